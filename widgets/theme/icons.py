"""Draws icons, as glyphs of the Phosphor font that QtAwesome ships. Importing QtAwesome itself costs 300 ms."""

import importlib.util
import json
from functools import cache
from pathlib import Path

from PySide6.QtCore import QRectF, QSize, Qt
from PySide6.QtGui import QAction, QColor, QFont, QFontDatabase, QIcon, QPaintEngine, QPainter, QPainterPath, QPixmap
from PySide6.QtWidgets import QAbstractButton, QApplication, QPushButton

from widgets.theme.style import colour, themes

_PIXMAP_SIZES = (16, 20, 32, 40)
# It takes more memory than all the others together, so only an icon that may need it has it.
_LARGE_SIZE = 64


@cache
def _glyphs() -> tuple[str, dict[str, str]]:
    spec = importlib.util.find_spec("qtawesome")
    assert spec and spec.origin
    folder = Path(spec.origin).parent / "fonts"
    family = QFontDatabase.applicationFontFamilies(
        QFontDatabase.addApplicationFont(str(next(folder.glob("phosphor*.ttf"))))
    )
    return family[0], json.loads(next(folder.glob("phosphor*.json")).read_bytes())


@cache
def _glyph_font(size: int) -> QFont:
    glyph_font = QFont(_glyphs()[0])
    glyph_font.setPixelSize(size)
    glyph_font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return glyph_font


def draw_icon(painter: QPainter, area: QRectF, name: str, ink: QColor, size: int = 16) -> None:
    glyph = chr(int(_glyphs()[1][name], 16))
    if painter.paintEngine().type() == QPaintEngine.Type.SVG:
        # Whoever opens the file does not have the font.
        outline = QPainterPath()
        outline.addText(0, 0, _glyph_font(size), glyph)
        painter.fillPath(outline.translated(area.center() - outline.boundingRect().center()), ink)
        return
    painter.setFont(_glyph_font(size))
    painter.setPen(ink)
    painter.drawText(area, Qt.AlignmentFlag.AlignCenter, glyph)


def icon(name: str, tone: str = "muted") -> QIcon:
    return _icon(name, tone, themes.dark)


@cache
def _icon(name: str, tone: str, dark: bool, spaced: bool = False, large: bool = False) -> QIcon:
    result = QIcon()
    inks = (
        (QIcon.Mode.Normal, QIcon.State.Off, colour(tone)),
        (QIcon.Mode.Normal, QIcon.State.On, colour("accent" if tone == "muted" else tone)),
        (QIcon.Mode.Disabled, QIcon.State.Off, colour("faint", 150)),
    )
    large = large or any(screen.devicePixelRatio() > 2 for screen in QApplication.screens())
    for size in (*_PIXMAP_SIZES, _LARGE_SIZE) if large else _PIXMAP_SIZES:
        for mode, state, ink in inks:
            pixmap = QPixmap(size * 5 // 4 if spaced else size, size)
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                draw_icon(painter, QRectF(0, 0, size, size), name, ink, size)
            result.addPixmap(pixmap, mode, state)
    return result


def set_icon(target: QAbstractButton | QAction, name: str, tone: str = "muted") -> None:
    """The icon follows the theme from then on."""
    target.setProperty("glyph", f"{name} {tone}")
    # A push button sets its text right against its icon, so that icon brings a gap of its own.
    if isinstance(target, QPushButton):
        target.setIconSize(QSize(20, 16))
    target.setIcon(
        _icon(name, tone, themes.dark, isinstance(target, QPushButton), bool(target.property("large_glyph")))
    )


def allow_large_icon(target: QAbstractButton | QAction) -> None:
    """For an icon that is shown at more than 20 pixels."""
    target.setProperty("large_glyph", True)
    if glyph := target.property("glyph"):
        set_icon(target, *glyph.split())


def _recolour() -> None:
    for widget in QApplication.allWidgets():
        for target in (widget, *widget.actions()):
            if isinstance(target, QAbstractButton | QAction) and (glyph := target.property("glyph")):
                set_icon(target, *glyph.split())


themes.changed.connect(_recolour)
