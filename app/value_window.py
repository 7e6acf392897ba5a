"""Opens a value large, redacted until the user asks to see it."""

from collections.abc import Callable
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QDialog, QStackedLayout, QWidget

from app.background import Background
from engine.flow.values import to_json, to_text
from engine.storage.redact import redact_value
from widgets.parts import ElidedLabel, button, column, frame, row
from widgets.theme import Space
from widgets.viewers.value import ValueView


class ValueWindow(QDialog):
    def __init__(self, parent: QWidget, title: str, fetch: Callable[[], Any]) -> None:
        """`fetch` runs off the GUI thread."""
        super().__init__(parent)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setWindowTitle(title)
        self.resize(760, 560)
        self._fetch = fetch
        self.text = ""
        heading = ElidedLabel(title, "title")
        self._reveal = button("Reveal secrets", lambda: self._load(masked=False), "quiet", "eye")
        copy = button("Copy", lambda: QGuiApplication.clipboard().setText(self.text), icon="copy")
        self._views = QStackedLayout()
        layout = column(
            frame(row(heading, None, self._reveal, copy, margins=(Space.L, Space.S)), "bar"), self._views, spacing=0
        )
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self._reveal.hide()
        self._background = Background(self, heading.setText)
        self._load(masked=True)
        self.show()

    def _load(self, masked: bool) -> None:
        def prepare() -> tuple[Any, str, bool]:
            value = self._fetch()
            shown = redact_value(value) if masked else value
            parsed = to_json(shown)
            return parsed if isinstance(parsed, dict | list) else shown, to_text(shown), shown != value

        self._background.run(prepare, self._show)

    def _show(self, prepared: tuple[Any, str, bool]) -> None:
        value, self.text, has_masks = prepared
        self.view = ValueView(value, self.text)
        self._views.setCurrentIndex(self._views.addWidget(self.view))
        self._reveal.setVisible(has_masks)
