import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt

from engine.line_diff import find_hunks
from engine.storage.redact import secret_spans
from widgets.diff import DiffPane
from widgets.diff.comparison import NO_LINE, TextComparison, changed_words

TEXT = st.text("ab \n\r", max_size=25)


@pytest.fixture
def pane(qtbot):
    widget = DiffPane(secret_spans, find_hunks)
    qtbot.addWidget(widget)
    widget.resize(900, 400)
    with qtbot.waitExposed(widget):
        widget.show()
    return widget


@given(TEXT, TEXT, st.booleans())
def test_rows_hold_each_line_once_and_no_difference_is_hidden(old, new, unified):
    comparison = TextComparison(old, new, find_hunks)
    rows, changes = comparison.rows(unified)
    for side, lines in enumerate((comparison.old, comparison.new)):
        assert [row[side] for row in rows if row[side] != NO_LINE] == list(range(len(lines)))
    assert all(comparison.old[a] == comparison.new[b] for a, b, differs in rows if not differs)
    assert [index for change in changes for index in change] == [n for n, row in enumerate(rows) if row[2]]
    assert bool(changes) == (old != new)


def test_changed_words_are_marked():
    old, new = "send the daily report to ops", "send the weekly sales report to dev"
    marks = changed_words(old, new, find_hunks)
    assert [old[a:b] for a, b in marks[0]] == ["daily", "ops"]
    assert [new[a:b] for a, b in marks[1]] == ["weekly sales", "dev"]


@given(st.text("ab \n\t🙂\u202e", max_size=40), st.text("ab \n\t🙂", max_size=40), st.booleans())
def test_the_new_side_can_be_copied_whole(pane, qtbot, old, new, long):
    new = "x" * 4500 * long + new + "."
    pane.show_texts(old, new, "a.md")
    pane.view.viewport().repaint()
    qtbot.keyClick(pane.view, Qt.Key.Key_A, Qt.KeyboardModifier.ControlModifier)
    assert pane.view.selected_text() == new


@pytest.mark.parametrize("unified", [False, True])
def test_next_and_previous_bring_each_change_into_view(pane, qtbot, unified):
    old = [f"line {n} " + "word " * (n % 60) for n in range(900)]
    new = [f"password: secret-{n}" if n in (200, 500, 899) else line for n, line in enumerate(old)]
    pane.show_texts("\n".join(old), "\n".join(new))
    pane.set_unified(unified)

    def in_view():
        pane.view.viewport().repaint()
        return [secret for _, _, secret in pane.view.masked]

    assert in_view() == ["secret-200"]
    qtbot.keyClick(pane.view, Qt.Key.Key_F7)
    assert in_view() == ["secret-500"]
    for _ in range(2):
        qtbot.keyClick(pane.view, Qt.Key.Key_F7, Qt.KeyboardModifier.ShiftModifier)
    qtbot.waitUntil(lambda: in_view() == ["secret-899"])
    assert pane.summary.text().startswith("Change 3 of 3")
    qtbot.mouseClick(pane.view.viewport(), Qt.MouseButton.LeftButton, pos=pane.view.masked[0][0].center().toPoint())
    assert in_view() == []


def test_a_text_of_repeated_lines_shows_only_what_changed():
    old = "ok\nfailed\nok\n" * 3000
    comparison = TextComparison(old, f"start\n{old}end\n", find_hunks)
    assert (comparison.added, comparison.removed) == (2, 0)


def test_a_bom_shows_only_where_one_text_lacks_it():
    assert TextComparison("\ufeffa", "\ufeffb", find_hunks).old == ["a"]
    assert TextComparison("\ufeffa", "a", find_hunks).changes == 1
