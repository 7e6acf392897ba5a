import threading
from types import SimpleNamespace

import pytest
from PySide6.QtCore import QPointF
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QAbstractButton, QApplication, QMenu

from app.editing import EditPanel, EditTarget, EntryMeaning, ListEntries, StoredText
from app.shell.page import Page
from engine.api.texts import TextRef
from engine.errors import InvalidInput
from tests.support.user import on_canvas
from widgets.canvas import Canvas, Card
from widgets.parts import column

KEY = "sk-proj-abcdefghijklmnop1234"
SCRIPT = f'\ufeffimport os\r\n\r\nKEY = "{KEY}"\r\n\r\ndef main():\r\n    print("hi")\r\n'
CHOICES = ListEntries(("local", "slack"), lambda entries: [EntryMeaning(entry.upper()) for entry in entries])


@pytest.fixture(params=["card", "pane"])
def bench(request, open_window, workspace, user):
    """Gives `open(text, **target)`: the panel on a real file, in a card or in a pane of a real window."""
    window = open_window()
    path = workspace.home.path / "scripts" / "job.py"
    path.parent.mkdir(exist_ok=True)
    stored = StoredText(window.api, TextRef("script", "job.py"))

    def open_(text=SCRIPT, read_only=False, **changes):
        path.write_bytes(text.encode())
        page = Page(window)
        page.read_only = read_only
        page.setParent(window)
        page.setGeometry(window.rect())
        fields = {
            "title": "job.py",
            "read": stored.read,
            "write": stored.write,
            "history": stored.history,
            "filename": "job.py",
        }
        panel = EditPanel(page, EditTarget(**fields | changes))
        canvas = Canvas("Thread") if request.param == "card" else None
        page.setLayout(column(canvas or panel))
        page.show()
        if canvas:
            canvas.show_graph([Card("script", "Script", icon="code"), Card("next", "Prompt", x=900)], [])
            panel.open_in(canvas, "script")
        panel.setFocus()
        user.until(lambda: panel.editor.text() == text)

        def at(widget, point=None):
            point = widget.rect().center() if point is None else point
            if not canvas:
                return widget.mapToGlobal(point)
            return on_canvas(canvas, panel.graphicsProxyWidget().mapToScene(QPointF(widget.mapTo(panel, point))))

        def push(name):
            found = user.find(QAbstractButton, name, panel)
            user.until(found.isEnabled)
            user.qtbot.wait(30)
            user.click(at(found))

        return SimpleNamespace(panel=panel, path=path, canvas=canvas, at=at, push=push, window=window)

    return open_


def test_a_save_keeps_bom_line_ends_and_the_masked_secret(bench, user):
    b = bench(note="Reaches 2 crons.")
    user.type("x")
    user.press("Return", "ctrl+End")
    assert b.panel.note.text() == "Reaches 2 crons."
    user.type("if x:\nrun()")
    user.press("Return", "BackSpace", "Tab", "shift+Tab", "ctrl+Return")
    user.until(lambda: b.panel.mode == "view")
    assert b.path.read_bytes().decode() == SCRIPT + "if x:\r\n    run()\r\n"


def test_escape_cancels_and_the_edit_can_be_brought_back(bench, user):
    b = bench("one\n")
    b.push("Edit")
    user.type("typed ")
    user.press("Escape")
    user.until(lambda: b.panel.mode == "view")
    assert (b.panel.editor.text(), b.path.read_text()) == ("one\n", "one\n")
    b.push("Bring my edit back")
    user.until(lambda: b.panel.editor.text() == "typed one\n" and b.panel.dirty)
    if b.canvas:
        user.press("Escape", "Escape")
        user.until(lambda: b.canvas.board.cards["script"].panel is None)


def test_a_change_on_disk_stops_the_save_and_both_can_be_combined(bench, user):
    b = bench("a\nb\nc\n")
    user.press("Return")
    user.type("mine ")
    b.path.write_text("a\nb\ntheirs\n")
    user.press("ctrl+Return")
    user.until(lambda: b.panel.mode == "conflict")
    assert (b.path.read_text(), b.panel.diff.changes) == ("a\nb\ntheirs\n", 2)
    b.push("Keep editing")
    user.type("too ")
    b.push("Combine both")
    user.press("ctrl+Return")
    user.until(lambda: b.path.read_text() == "mine too a\nb\ntheirs\n")


def test_overwriting_keeps_the_other_text_in_history_and_it_can_be_reverted_to(bench, user):
    b = bench("a\n")
    user.press("Return")
    user.type("mine ")
    b.path.write_text("theirs\n")
    b.panel.reload()
    b.push("Compare")
    b.push("Overwrite")
    user.until(lambda: b.path.read_text() == "mine a\n")
    b.push("History")
    b.push("Revert to this")
    user.until(lambda: b.panel.editor.text() == "theirs\n")
    assert b.path.read_text() == "theirs\n"


def test_a_refused_save_says_why_and_loses_nothing(bench, user):
    def refuse(expected, text):
        raise InvalidInput("The frontmatter has no name.")

    b = bench("a\n", write=refuse)
    user.press("Return")
    user.type("b")
    user.press("ctrl+Return")
    user.until(lambda: b.panel.banners.text("error") == "The frontmatter has no name.")
    assert (b.panel.mode, b.panel.editor.text()) == ("edit", "ba\n")


def test_what_is_typed_during_a_slow_save_stays(bench, user):
    release = threading.Event()
    b = bench("a\n", write=lambda expected, text: release.wait(30) and b.path.write_text(text))
    user.press("Return", "1", "ctrl+Return", "2")
    user.until(lambda: b.panel.editor.text() == "12a\n")
    release.set()
    user.until(lambda: b.panel.note.text() != "Saving…")
    assert (b.path.read_text(), b.panel.editor.text(), b.panel.dirty) == ("1a\n", "12a\n", True)


def test_read_only_shows_masks_and_copies_them_until_a_click(bench, user):
    b = bench(read_only=True)
    area = b.panel.editor.area
    user.press("Return", "x", "ctrl+a", "ctrl+c")
    user.until(lambda: "•" * len(KEY) in QGuiApplication.clipboard().text())
    assert (b.panel.mode, b.panel.editor.text()) == ("view", SCRIPT)
    user.click(b.at(area.viewport(), area.masked[0][0].center().toPoint()))
    user.press("ctrl+a", "ctrl+c")
    user.until(lambda: KEY in QGuiApplication.clipboard().text())


def test_find_replace_wheel_and_menu(bench, user):
    b = bench("".join(f"old_{n} = 1\n" for n in range(200)))
    area = b.panel.editor.area
    user.click(b.at(area.viewport()), button=5, times=3)
    user.until(lambda: area.verticalScrollBar().value() > 0)
    assert not b.canvas or b.canvas.zoom == 1
    user.click(b.at(area.viewport()), button=3)
    menu = user.until(QApplication.activePopupWidget)
    assert isinstance(menu, QMenu)
    assert (menu.pos() - b.at(area.viewport())).manhattanLength() < 10
    user.press("Escape")
    user.until(lambda: not QApplication.activePopupWidget())
    user.press("Return", "ctrl+h")
    user.type("OLD_")
    user.click(b.at(b.panel.editor.finder.replacement))
    user.type(r"\1")
    b.push("Replace all")
    user.press("Escape")
    user.until(b.panel.editor.finder.isHidden)
    assert b.panel.editor.text().startswith("\\10 = 1\n\\11 = 1")
    user.press("ctrl+z")
    user.until(lambda: not b.panel.dirty)


def test_choices_edit_the_list_and_the_save_can_be_undone(bench, user):
    b = bench("local", filename="", choices=CHOICES)
    for name in ("slack", "local"):
        b.push(name)
    user.press("ctrl+End")
    user.type(", irc:1")
    user.until(lambda: b.panel.choices.rows[2][2].text() == "IRC:1")
    assert [(box.isChecked(), words.text()) for box, _, words in b.panel.choices.rows[:3]] == [
        (False, "LOCAL"),
        (True, "SLACK"),
        (True, "IRC:1"),
    ]
    user.press("ctrl+Return")
    user.until(lambda: b.path.read_text() == "slack, irc:1")
    b.push("Undo save")
    user.until(lambda: b.path.read_text() == "local")


def test_choices_are_reached_and_ticked_by_keyboard_while_editing(bench, user):
    b = bench("local", filename="", choices=CHOICES)
    # They stand above the text. A card has an order of its own.
    step = "Tab" if b.panel.graphicsProxyWidget() else "shift+Tab"
    user.press("Return", step, "space", step, "space", "ctrl+Return")
    user.until(lambda: b.path.read_text() == "slack")


def test_a_mask_that_was_copied_and_pasted_back_is_not_saved(bench, user):
    b = bench()
    user.press("ctrl+a", "ctrl+c", "Return", "ctrl+a", "ctrl+v", "ctrl+Return")
    user.until(lambda: "mask in place of a secret" in b.panel.banners.text("error"))
    assert (b.path.read_bytes().decode(), b.panel.dirty) == (SCRIPT, True)
