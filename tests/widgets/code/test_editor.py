import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt
from PySide6.QtGui import QTextCursor

from engine.line_diff import find_hunks
from engine.storage.redact import secret_spans
from widgets.code import CodeEditor
from widgets.code.languages import coloured_lines, language_of
from widgets.theme import colour

AWKWARD = st.text('ab \t\n\r\u2028\u2029\ufdd0\ufeff\xa0\ufffc\x00\x0c🙂é"#', max_size=30)
PEM = "-----BEGIN RSA PRIVATE KEY-----\n" + "MIIEowIBAAKCAQEA\n" * 90 + "-----END RSA PRIVATE KEY-----"


@pytest.fixture
def editor(qtbot):
    widget = CodeEditor("Code", secret_spans, find_hunks=find_hunks)
    qtbot.addWidget(widget)
    widget.resize(600, 400)
    with qtbot.waitExposed(widget):
        widget.show()
    return widget


def select(editor, start, end=None):
    cursor = editor.area.textCursor()
    cursor.setPosition(start)
    cursor.setPosition(start if end is None else end, QTextCursor.MoveMode.KeepAnchor)
    editor.area.setTextCursor(cursor)
    return cursor


@pytest.mark.parametrize(
    ("filename", "text", "language"),
    [
        ("JOB.PY", "", "python"),
        ("job", "\ufeff#!/usr/bin/env -S python3.12 -u\r\n", "python"),
        ("job.txt", "#!/bin/sh\n", "shell"),
        ("job", "#!/usr/bin/env node", "javascript"),
        ("job.sh", "#!/usr/bin/python", "shell"),
        ("SKILL.md", "", "markdown"),
        ("a.yml", "", "yaml"),
        ("a.json", "", "json"),
        ("py", "hello", ""),
    ],
)
def test_the_language_comes_from_the_extension_or_else_the_shebang(filename, text, language):
    assert language_of(filename, text) == language


@given(
    st.sampled_from(["python", "shell", "javascript", "markdown", "yaml", "json"]),
    st.text("a1 \n:-#\"'`*{[$/<", max_size=60),
)
def test_every_line_gets_spans_that_lie_within_it(language, text):
    lines = text.split("\n")
    found = list(coloured_lines(language, text))
    assert len(found) == len(lines)
    assert all(
        0 <= start < end <= len(line) for line, spans in zip(lines, found, strict=True) for start, end, _ in spans
    )


@given(AWKWARD)
def test_any_text_comes_back_as_it_went_in(editor, text):
    editor.set_text(text)
    assert editor.text() == text


def test_an_edit_keeps_mixed_line_ends(editor):
    editor.set_text("\ufeffa\r\nb\nc\rd\r\ne\r\n")
    select(editor, 3).insertText("!")
    select(editor, 0).insertText("new\n")
    assert editor.text() == "\ufeffnew\r\na\r\nb!\nc\rd\r\ne\r\n"


@given(
    st.lists(
        st.tuples(st.integers(0, 40), st.integers(0, 8), st.text('x \n"#🙂', max_size=6), st.booleans()), max_size=8
    )
)
def test_colours_and_lines_follow_edits_and_undo(editor, qtbot, edits):
    original = 'def f():\n    """doc\n    more"""\n    return 1\n'
    editor.set_text(original, "a.py")
    area = editor.area
    for start, length, typed, undo in edits:
        cursor = select(editor, 0)
        cursor.movePosition(QTextCursor.MoveOperation.NextCharacter, n=start)
        cursor.movePosition(QTextCursor.MoveOperation.NextCharacter, QTextCursor.MoveMode.KeepAnchor, length)
        cursor.insertText(typed)
        if undo:
            area.undo()
        area.viewport().repaint()
        assert area.lines == editor.text().split("\n")
    while area.document().isUndoAvailable():
        area.undo()
    assert "\n".join(area.lines) == editor.text() == original


@pytest.mark.parametrize(
    ("filename", "opener", "closer", "tone"),
    [("a.py", 'x = """', '"""', "green"), ("a.js", "/*", "*/", "muted"), ("a.sh", "cat <<END", "END", "green")],
)
def test_opening_a_long_string_far_above_recolours_the_view(editor, qtbot, filename, opener, closer, tone):
    editor.set_text("\n" + "if 1\n" * 400 + f"{closer}\n", filename)
    editor.go_to_line(300)

    def inks():
        return [
            entry.format.foreground().color()
            for entry in editor.area.document().findBlockByNumber(299).layout().formats()
        ]

    qtbot.waitUntil(lambda: colour("purple") in inks())
    QTextCursor(editor.area.document()).insertText(opener)
    qtbot.waitUntil(lambda: inks() == [colour(tone)])


@pytest.mark.parametrize(
    ("text", "selection", "key", "expected"),
    [
        ("a\n\nb\nc", (0, 5), Qt.Key.Key_Tab, "    a\n\n    b\nc"),
        ("ab", (1,), Qt.Key.Key_Tab, "a   b"),
        ("if a:\n\tb", (7,), Qt.Key.Key_Tab, "if a:\n\t\tb"),
        ("     a\n  b\n\tc", (1, 13), Qt.Key.Key_Backtab, " a\nb\nc"),
        ("    a", (5,), Qt.Key.Key_Return, "    a\n    "),
        ("if '🙂':", (8,), Qt.Key.Key_Return, "if '🙂':\n    "),
        ("f([])", (3,), Qt.Key.Key_Return, "f([\n    \n])"),
        ("if a:\n  b:", (10,), Qt.Key.Key_Return, "if a:\n  b:\n    "),
        ("        a", (8,), Qt.Key.Key_Backspace, "    a"),
        ("      a", (6,), Qt.Key.Key_Backspace, "    a"),
        ("a    ", (5,), Qt.Key.Key_Backspace, "a   "),
    ],
)
def test_indenting_keys_are_one_undo_step(editor, qtbot, text, selection, key, expected):
    editor.set_text(text, "a.py")
    select(editor, *selection)
    qtbot.keyClick(editor.area, key)
    assert editor.text() == expected
    editor.area.undo()
    assert editor.text() == text


def test_prose_wraps_within_the_view(editor, qtbot):
    editor.set_text("a " * 200 + "\n" * 120, "SKILL.md")
    qtbot.waitUntil(lambda: editor.area.firstVisibleBlock().layout().lineCount() > 1)
    assert editor.area.firstVisibleBlock().layout().lineAt(0).width() < editor.area.viewport().width()


def test_find_wraps_and_replace_takes_one_match_at_a_time(editor):
    editor.set_text("🙂 a.b A.B axb\na.b")
    finder = editor.finder
    finder.open(replacing=True)
    finder.query.setText("a.b")
    finder.step(-1)
    assert finder.tally.text() == "3 of 3"
    finder.replacement.setText("a.b.c")
    finder.replace()
    finder.replace()
    assert editor.text() == "🙂 a.b.c A.B axb\na.b.c"


def test_a_key_whose_first_line_is_out_of_view_is_masked(editor):
    editor.set_text("\n" * 50 + PEM + "\nafter")
    assert [editor.area.masks.covered(line) for line in (51, 140, 142)] == ["•" * 16, "•" * 16, "after"]


def test_cutting_and_pasting_a_masked_line_keeps_the_secret(editor):
    editor.set_text("token = hunter2hunter2\nrest\n")
    assert editor.area.masks.hidden(0)
    select(editor, 0, 23)
    editor.area.cut()
    select(editor, 5)
    editor.area.paste()
    assert editor.text() == "rest\ntoken = hunter2hunter2\n"
    assert editor.area.masks.covered(1) == "token = " + "•" * 14
