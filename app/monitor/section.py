"""`Section`, the titled card that each part of the monitor stands on."""

from PySide6.QtWidgets import QFrame, QWidget

from widgets.parts import ElidedLabel, column, label, row
from widgets.theme import Space


class Section(QFrame):
    def __init__(self, title: str, *content: QWidget) -> None:
        """The last of the content takes the room that is left."""
        super().__init__()
        self.setProperty("role", "panel")
        self.setAccessibleName(title)
        self.summary = ElidedLabel(role="note")
        self.heading = row(label(title, "strong"), self.summary, margins=(Space.S, 2))
        self.heading.setStretchFactor(self.summary, 1)
        body = column(self.heading, *content, spacing=2, margins=6)
        body.setStretchFactor(content[-1], 1)
        self.setLayout(body)
