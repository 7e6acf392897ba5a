"""Find and replace. What is typed is looked for as it stands, and put in as it stands."""

import bisect
import re

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QTextCursor
from PySide6.QtWidgets import QLineEdit, QWidget

from widgets.code.painting import from_units, to_units
from widgets.code.text_area import ENTER_KEYS, TextArea
from widgets.parts import button, column, frame, icon_button, label, named, row, set_role
from widgets.theme import Space


class FindBar(QWidget):
    def __init__(self, area: TextArea) -> None:
        super().__init__()
        self._area = area
        self.query = named("Find", QLineEdit(placeholderText="Find"))
        self.replacement = named("Replace with", QLineEdit(placeholderText="Replace with"))
        self.tally = label(role="small")
        self._case = icon_button("text-aa", "Match case")
        self._case.setCheckable(True)
        self._replacing = frame(
            row(self.replacement, button("Replace", self.replace), button("Replace all", self.replace_all))
        )
        finding = row(
            self.query,
            self.tally,
            self._case,
            icon_button("arrow-up", "Previous match (Shift+Enter)", lambda: self.step(-1)),
            icon_button("arrow-down", "Next match (Enter)", lambda: self.step(1)),
            icon_button("x", "Close (Esc)", self.close_bar),
            spacing=Space.XS,
        )
        self.setLayout(column(finding, self._replacing, spacing=Space.XS, margins=Space.XS))
        self.query.textChanged.connect(lambda: self.step(0))
        self._case.toggled.connect(lambda: self.step(0))
        self.hide()

    def open(self, replacing: bool) -> None:
        selected = self._area.createMimeDataFromSelection().text()
        if selected and "\n" not in selected:
            self.query.setText(selected)
        self._replacing.setVisible(replacing and not self._area.isReadOnly())
        self.show()
        self.step(0)
        self.query.selectAll()
        self.query.setFocus()

    def close_bar(self) -> None:
        if not self.isHidden():
            self._area.sought = None
            self._area.redraw()
            self._area.setFocus()
            self.hide()

    def step(self, direction: int) -> None:
        """Select the next match (1), the one before (-1), or the first from where the selection starts (0)."""
        text, spans = self._search()
        if spans:
            cursor = self._area.textCursor()
            here = from_units(text, cursor.selectionEnd() if direction > 0 else cursor.selectionStart())
            index = (bisect.bisect_left(spans, (here, 0)) - (direction < 0)) % len(spans)
            self._area.setTextCursor(self._selecting(text, *spans[index]))
            self.tally.setText(f"{index + 1:,} of {len(spans):,}")

    def replace(self) -> None:
        self.step(0)
        cursor = self._area.textCursor()
        if self._area.sought and self._area.sought.fullmatch(cursor.selectedText()):
            cursor.insertText(self.replacement.text())
            self._area.setTextCursor(cursor)
            self.step(0)

    def replace_all(self) -> None:
        text, spans = self._search()
        if spans and self._area.sought:
            start, end, replacement = spans[0][0], spans[-1][1], self.replacement.text()
            self._selecting(text, start, end).insertText(self._area.sought.sub(lambda _: replacement, text[start:end]))
            self.tally.setText(f"{len(spans):,} replaced")

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() not in ENTER_KEYS or event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            event.ignore()
        elif self.focusWidget() is self.replacement:
            self.replace()
        else:
            self.step(-1 if event.modifiers() & Qt.KeyboardModifier.ShiftModifier else 1)

    def _search(self) -> tuple[str, list[tuple[int, int]]]:
        query, text = self.query.text(), "\n".join(self._area.lines)
        flags = re.NOFLAG if self._case.isChecked() else re.IGNORECASE
        self._area.sought = re.compile(re.escape(query), flags) if query else None
        spans = [match.span() for match in self._area.sought.finditer(text)] if self._area.sought else []
        self.tally.setText("No match" if query and not spans else "")
        set_role(self.query, "invalid", bool(query and not spans))
        self._area.redraw()
        return text, spans

    def _selecting(self, text: str, start: int, end: int) -> QTextCursor:
        cursor = self._area.textCursor()
        cursor.setPosition(to_units(text, start))
        cursor.setPosition(to_units(text, end), QTextCursor.MoveMode.KeepAnchor)
        return cursor
