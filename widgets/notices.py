"""Ways to tell the user something without a dialog."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QFrame, QLabel, QSizePolicy, QWidget

from widgets.parts import Glyph, button, column, frame, icon_button, label, row
from widgets.theme import Space

BannerActions = Mapping[str, Callable[[], object]]
_ICONS = {"accent": "info-fill", "good": "check-circle-fill", "warn": "warning-fill", "bad": "x-circle-fill"}


class Banners(QWidget):
    """Messages above the thing that they are about. A new one replaces the one with its key."""

    def __init__(self) -> None:
        super().__init__()
        self._stack = column(spacing=0)
        self.setLayout(self._stack)
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Maximum)
        self.shown: dict[str, QFrame] = {}

    def post(
        self, key: str, text: str, tone: str = "bad", choices: BannerActions | None = None, closable: bool = True
    ) -> None:
        """Show a banner. Tones: accent, good, warn, bad. Taking a choice removes the banner."""
        self.dismiss(key)
        layout = row(Glyph(_ICONS[tone], tone), margins=(Space.M, Space.S))
        layout.addWidget(label(text if len(text) <= 600 else text[:600] + "…", wrap=True), 1)
        for title, chosen in (choices or {}).items():
            layout.addWidget(button(title, self._taking(key, chosen)))
        if closable:
            layout.addWidget(icon_button("x", "Dismiss", lambda: self.dismiss(key)))
        banner = self.shown[key] = frame(layout)
        banner.setProperty("banner", tone)
        banner.setAccessibleName(text)
        self._stack.addWidget(banner)

    def keep(self, key: str, text: str, tone: str = "bad", choices: BannerActions | None = None) -> None:
        """Show a banner for a state, while it has a text.

        One with the same text stays, so no click or focus is lost.
        """
        if not text:
            self.dismiss(key)
        elif text != self.text(key):
            self.post(key, text, tone, choices, closable=False)

    def text(self, key: str) -> str:
        return self.shown[key].accessibleName() if key in self.shown else ""

    def dismiss(self, *keys: str) -> None:
        for key in keys:
            if banner := self.shown.pop(key, None):
                banner.hide()
                banner.deleteLater()

    def _taking(self, key: str, chosen: Callable[[], object]) -> Callable[[], None]:
        def take() -> None:
            self.dismiss(key)
            chosen()

        return take


class Toast(QLabel):
    """A line that confirms an action, and goes by itself."""

    def __init__(self, parent: QWidget) -> None:
        super().__init__(parent, textFormat=Qt.TextFormat.PlainText)
        self.setProperty("role", "toast")
        self.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._timer = QTimer(self, singleShot=True, interval=3500)
        self._timer.timeout.connect(self.hide)
        self.hide()

    def say(self, text: str) -> None:
        room = self.window().rect()
        self.setText(self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, room.width() - 120))
        self.adjustSize()
        # Above the row of buttons at the foot of a page, where Undo save appears at the same moment.
        self.move((room.width() - self.width()) // 2, room.height() - self.height() - 3 * Space.XL)
        self.show()
        self.raise_()
        self._timer.start()


class EmptyState(QWidget):
    """Says what belongs in an empty place, and offers the first action."""

    def __init__(self, icon: str, title: str, text: str, choices: BannerActions | None = None) -> None:
        super().__init__()
        self.title, self.text = label(title, "title", wrap=True), label(text, "muted", wrap=True)
        self.setAccessibleName(title)
        for line in (self.title, self.text):
            line.setAlignment(Qt.AlignmentFlag.AlignCenter)
        buttons = [
            button(name, act, "" if index else "primary") for index, (name, act) in enumerate((choices or {}).items())
        ]
        glyph = row(None, Glyph(icon, "faint", 40), None)
        self.setLayout(
            column(
                None, glyph, self.title, self.text, row(None, *buttons, None), None, spacing=Space.M, margins=Space.L
            )
        )
