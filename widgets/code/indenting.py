"""What Tab, Shift+Tab, Enter and Backspace do. Each is one undo step."""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from PySide6.QtGui import QTextBlock, QTextCursor

from widgets.code.painting import TAB_COLUMNS, from_units

_CLOSERS = {"(": ")", "[": "]", "{": "}"}


def indent_unit(lines: list[str], language: str) -> str:
    """The step that the text already uses, else the one usual for its language."""
    leads = [_lead(line) for line in lines[:500] if line.strip()]
    steps = Counter(deeper[len(lead) :] for lead, deeper in pairwise(leads) if deeper.startswith(lead))
    usual = "    " if language in ("python", "shell") else "  "
    return max((usual, "  ", "    ", "\t"), key=lambda step: steps[step])


def tab(cursor: QTextCursor, unit: str) -> None:
    if not cursor.hasSelection():
        cursor.insertText(unit[len(_before(cursor)) % len(unit) :])
        return
    cursor.beginEditBlock()
    for block in _selected_blocks(cursor):
        if block.text():
            QTextCursor(block).insertText(unit)
    cursor.endEditBlock()


def back_tab(cursor: QTextCursor, unit: str) -> None:
    cursor.beginEditBlock()
    for block in _selected_blocks(cursor):
        text = block.text()
        spaces = min(len(text) - len(text.lstrip(" ")), len(unit.expandtabs(TAB_COLUMNS)))
        remover = QTextCursor(block)
        remover.setPosition(block.position() + (spaces or text.startswith("\t")), QTextCursor.MoveMode.KeepAnchor)
        remover.removeSelectedText()
    cursor.endEditBlock()


def new_line(cursor: QTextCursor, unit: str) -> None:
    cursor.beginEditBlock()
    cursor.removeSelectedText()
    before = _before(cursor)
    lead, last = _lead(before), before.rstrip()[-1:]
    closes = last in _CLOSERS and cursor.block().text()[len(before) :].startswith(_CLOSERS[last])
    cursor.insertText("\n" + lead + (unit if last == ":" or last in _CLOSERS else ""))
    if closes:
        inside = cursor.position()
        cursor.insertText("\n" + lead)
        cursor.setPosition(inside)
    cursor.endEditBlock()


def backspace(cursor: QTextCursor, unit: str) -> bool:
    """Whether the cursor was in an indent of spaces, of which one level has gone."""
    before = _before(cursor)
    if cursor.hasSelection() or not before or before.strip(" "):
        return False
    width = len(unit.expandtabs(TAB_COLUMNS))
    cursor.setPosition(cursor.position() - (len(before) % width or width), QTextCursor.MoveMode.KeepAnchor)
    cursor.removeSelectedText()
    return True


def _lead(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def _before(cursor: QTextCursor) -> str:
    line = cursor.block().text()
    return line[: from_units(line, cursor.positionInBlock())]


def _selected_blocks(cursor: QTextCursor) -> Iterator[QTextBlock]:
    """A selection that ends at the start of a line leaves that line out."""
    document = cursor.document()
    first = document.findBlock(cursor.selectionStart()).blockNumber()
    last = document.findBlock(cursor.selectionEnd() - cursor.hasSelection()).blockNumber()
    return map(document.findBlockByNumber, range(first, last + 1))
