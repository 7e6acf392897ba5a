"""`Panel`, the titled card that each part of the Overview stands on."""

from PySide6.QtWidgets import QFrame, QWidget

from widgets.parts import ElidedLabel, Glyph, column, label, row
from widgets.theme import Space


class Panel(QFrame):
    def __init__(self, title: str, icon: str, *content: QWidget) -> None:
        """The last of the content takes the room that is left."""
        super().__init__()
        self.setProperty("role", "panel")
        self.setAccessibleName(title)
        self.summary = ElidedLabel(role="muted")
        self.heading = row(Glyph(icon, size=16), label(title, "strong"), self.summary, margins=(Space.S, 2))
        self.heading.setStretchFactor(self.summary, 1)
        self.body = column(self.heading, *content, spacing=6, margins=(Space.S, Space.S))
        self.body.setStretchFactor(content[-1], 1)
        self.setLayout(self.body)
