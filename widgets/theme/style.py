"""Puts the light or the dark theme on the application."""

from functools import cache
from string import Template

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication, QWidget

import resources
from widgets.theme.tokens import MONO, SANS, TONES, Size

_THEMED = "themed"
_ROLES = {
    "surface": ("Window",),
    "field": ("Base",),
    "hover": ("AlternateBase",),
    "raised": ("Button", "ToolTipBase"),
    "text": ("WindowText", "Text", "ButtonText", "ToolTipText"),
    "faint": ("PlaceholderText",),
    "action": ("Highlight", "Accent"),
    "on_action": ("HighlightedText",),
    "accent": ("Link", "LinkVisited"),
}


class Themes(QObject):
    changed = Signal()
    choice = ""
    dark = False
    sheet = ""

    def follow_system(self) -> None:
        if self.choice == "system":
            apply_theme("system")


themes = Themes()


def current() -> str:
    return "dark" if themes.dark else "light"


def colour(tone: str, alpha: int = 255) -> QColor:
    return _colour(tone, themes.dark, alpha)


@cache
def _colour(tone: str, dark: bool, alpha: int) -> QColor:
    value = QColor(TONES[tone][dark])
    value.setAlpha(alpha)
    return value


@cache
def font(size: int = Size.BODY, bold: bool = False, mono: bool = False) -> QFont:
    value = QFont(MONO if mono else SANS)
    value.setPixelSize(size)
    value.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    # Hinted text changes width with the canvas' zoom, and would overrun where it was elided.
    value.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    return value


def apply_theme(choice: str) -> None:
    """Put a theme on the application: `system`, `light` or `dark`."""
    application = QApplication.instance()
    assert isinstance(application, QApplication)
    if not themes.choice:
        application.setStyle("Fusion")
        application.setFont(font())
        application.styleHints().colorSchemeChanged.connect(themes.follow_system)
    system_is_dark = application.styleHints().colorScheme() == Qt.ColorScheme.Dark
    themes.choice, themes.dark = choice, system_is_dark if choice == "system" else choice == "dark"
    palette = QPalette(colour("raised"), colour("surface"))
    for tone, roles in _ROLES.items():
        for role in roles:
            palette.setColor(QPalette.ColorRole[role], colour(tone))
    application.setPalette(palette)
    tokens = {tone: pair[themes.dark] for tone, pair in TONES.items()}
    sheet = Template((resources.ROOT / "style.qss").read_text("utf-8"))
    icons = (resources.ROOT / "icons").as_posix()
    themes.sheet = sheet.substitute(tokens, icons=icons, size_title=Size.TITLE, size_small=Size.SMALL)
    for window in application.topLevelWidgets():
        if window.property(_THEMED):
            window.setStyleSheet(themes.sheet)
    themes.changed.emit()


def follow_theme(window: QWidget) -> None:
    """Give the stylesheet to a window, menu or card's panel, which has no parent, now and after each change of theme.

    On the application it would restyle a part each time that is put into a larger one, which doubles a page's opening.
    """
    window.setProperty(_THEMED, True)
    window.setStyleSheet(themes.sheet)
