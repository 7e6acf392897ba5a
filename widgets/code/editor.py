"""A text area with its find bar."""

from PySide6.QtCore import QEvent, Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QWidget

from widgets.code.find_bar import FindBar
from widgets.code.hunks import FindHunks
from widgets.code.keys import KEY_EVENTS, Keys, take_key
from widgets.code.masks import FindSecrets
from widgets.code.text_area import TextArea
from widgets.parts import column, named


class CodeEditor(QWidget):
    edited = Signal()

    def __init__(
        self, name: str, secrets: FindSecrets, read_only: bool = False, find_hunks: FindHunks | None = None
    ) -> None:
        """Without `find_hunks`, an edit to a text of mixed line ends gives every line the commonest end."""
        super().__init__()
        self.find_hunks = find_hunks
        self.area = named(name, TextArea(secrets))
        self.finder = FindBar(self.area)
        self.setLayout(column(self.finder, self.area, spacing=0))
        self.setFocusProxy(self.area)
        self.set_read_only(read_only)
        self.area.textChanged.connect(self.edited)

    def set_text(self, text: str, filename: str = "", first_line: int = 1, keep_place: bool = False) -> None:
        """Load a text. `filename` or a shebang gives the language. Undo starts afresh."""
        bar = self.area.verticalScrollBar()
        position, scrolled = self.area.textCursor().position(), bar.value()
        self.area.first_line = first_line
        blocked = self.blockSignals(True)
        self.area.load(text, filename)
        self.blockSignals(blocked)
        if keep_place:
            cursor = self.area.textCursor()
            cursor.setPosition(min(position, self.area.document().characterCount() - 1))
            self.area.setTextCursor(cursor)
            bar.setValue(scrolled)
        else:
            self.area.masks.reveal_all(False)

    def text(self) -> str:
        """The text, with the BOM, the line ends and the secrets that it came with."""
        return self.area.exact_text(self.find_hunks)

    def retype(self, text: str) -> None:
        """Replace everything, as one step that can be undone."""
        cursor = self.area.textCursor()
        cursor.select(QTextCursor.SelectionType.Document)
        cursor.insertText(text)

    def set_read_only(self, read_only: bool) -> None:
        self.area.setReadOnly(read_only)
        self.area.setTabChangesFocus(read_only)
        self.finder.close_bar()

    def go_to_line(self, line: int) -> None:
        number = max(0, min(line - self.area.first_line, self.area.blockCount() - 1))
        self.area.setTextCursor(QTextCursor(self.area.document().findBlockByNumber(number)))
        self.area.centerCursor()

    def event(self, event: QEvent) -> bool:
        return (event.type() in KEY_EVENTS and take_key(event, self.shortcuts())) or super().event(event)

    def shortcuts(self) -> Keys:
        return {
            "Ctrl+F": lambda: self.finder.open(replacing=False),
            "Ctrl+H": lambda: self.finder.open(replacing=True),
            "Ctrl+Alt+F": lambda: self.finder.open(replacing=True),
            "F3": lambda: self.finder.step(1),
            "Shift+F3": lambda: self.finder.step(-1),
            **({} if self.finder.isHidden() else {"Esc": self.finder.close_bar}),
        }
