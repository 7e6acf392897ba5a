"""The chip above the message box, which shows what goes with the next message."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QFrame, QPlainTextEdit

from app.text.on_screen import OnScreen
from widgets.parts import ElidedLabel, Glyph, column, icon_button, named, row
from widgets.theme import Size, Space, font, set_icon

_TEXT_HEIGHT = 190


class ScreenChip(QFrame):
    removed = Signal()

    def __init__(self, removable: bool = True) -> None:
        super().__init__()
        self.setProperty("role", "chip")
        self.shown: OnScreen | None = None
        self._glyph, self._words = Glyph("monitor", size=15), ElidedLabel(role="small")
        self._look = icon_button("eye", "Show what is sent" if removable else "Show what was sent", self._toggle)
        self.text = named("What is on screen", QPlainTextEdit(readOnly=True, tabChangesFocus=True))
        self.text.setFont(font(Size.SMALL, mono=True))
        self.text.setFixedHeight(_TEXT_HEIGHT)
        head = row(self._glyph, self._words, self._look, spacing=Space.XS)
        head.setStretch(1, 1)
        if removable:
            head.addWidget(icon_button("x", "Don't send what is on screen", self.removed.emit))
        layout = column(self.text, head, spacing=0)
        layout.setContentsMargins(Space.S, 0, 2, 0)
        self.setLayout(layout)
        self.text.hide()

    def show_screen(self, shown: OnScreen | None) -> None:
        self.shown = shown
        self.setHidden(shown is None)
        if shown:
            self._glyph.set(*(("warning-fill", "bad") if shown.error else ("monitor", "muted")))
            self._words.setText(f"{shown.in_words}, and its error" if shown.error else shown.in_words)
            self.setAccessibleName(f"On screen: {self._words.text()}")
            if not self.text.isHidden():
                self.text.setPlainText(shown.for_agent)

    def _toggle(self) -> None:
        opens = self.text.isHidden()
        self.text.setPlainText(self.shown.for_agent if opens and self.shown else "")
        self.text.setVisible(opens)
        set_icon(self._look, "eye-slash" if opens else "eye")
        if layout := self.layout():
            layout.setContentsMargins(Space.S, Space.S if opens else 0, Space.S if opens else 2, 0)
