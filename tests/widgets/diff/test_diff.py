from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PySide6.QtCore import Qt

from engine.storage.redact import secret_spans
from widgets.diff import DiffPane
from widgets.diff.comparison import NO_LINE, TextComparison, changed_words
from widgets.diff.shortest_edit import shortest_edit

TEXT = st.text("ab \n\r", max_size=25)


@pytest.fixture
def pane(qtbot):
    widget = DiffPane(secret_spans)
    qtbot.addWidget(widget)
    widget.resize(900, 400)
    with qtbot.waitExposed(widget):
        widget.show()
    return widget


@given(TEXT, TEXT, st.booleans())
def test_rows_hold_each_line_once_and_no_difference_is_hidden(old, new, unified):
    comparison = TextComparison(old, new)
    rows, changes = comparison.rows(unified)
    for side, lines in enumerate((comparison.old, comparison.new)):
        assert [row[side] for row in rows if row[side] != NO_LINE] == list(range(len(lines)))
    assert all(comparison.old[a] == comparison.new[b] for a, b, differs in rows if not differs)
    assert [index for change in changes for index in change] == [n for n, row in enumerate(rows) if row[2]]
    assert bool(changes) == (old != new)


def test_changed_words_are_marked():
    old, new = "send the daily report to ops", "send the weekly sales report to dev"
    marks = changed_words(old, new)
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


@given(st.text("abc", max_size=14), st.text("abc", max_size=14))
def test_the_edit_is_right_and_as_short_as_can_be(old, new):
    @cache
    def common(a, b):
        if not a or not b:
            return 0
        return 1 + common(a[1:], b[1:]) if a[0] == b[0] else max(common(a[1:], b), common(a, b[1:]))

    changes, edited = shortest_edit(old, new, 10_000), old
    for before, after in reversed(changes):
        edited = edited[: before.start] + new[after.start : after.stop] + edited[before.stop :]
    assert edited == new
    assert sum(len(before) for before, _ in changes) == len(old) - common(old, new)


def test_a_text_of_repeated_lines_shows_only_what_changed():
    old = "ok\nfailed\nok\n" * 3000
    comparison = TextComparison(old, f"start\n{old}end\n")
    assert (comparison.added, comparison.removed) == (2, 0)


def test_a_bom_shows_only_where_one_text_lacks_it():
    assert TextComparison("\ufeffa", "\ufeffb").old == ["a"]
    assert TextComparison("\ufeffa", "a").changes == 1
