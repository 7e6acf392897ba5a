"""What the viewers of images, clips and models share: a surface, a bar of tools under it, and a backdrop."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QActionGroup, QBrush, QColor, QImage, QPainter, QRadialGradient, QShortcut
from PySide6.QtWidgets import QMenu, QToolButton, QWidget

from widgets.parts import LayoutPart, column, frame, icon_button, row, tooltip
from widgets.theme import Space, colour

BACKDROPS = ("Theme", "White", "Grey", "Black", "Checks")
_PLAIN = {"White": Qt.GlobalColor.white, "Grey": Qt.GlobalColor.darkGray, "Black": Qt.GlobalColor.black}
_CHECK = 8


class MediaView(QWidget):
    described = Signal(str)
    """Such as "1024 × 768", once it is known."""
    failed = Signal(str)
    snapshot_taken = Signal(QImage)

    def arrange(self, surface: QWidget, *tools: LayoutPart) -> None:
        layout = column(surface, frame(row(*tools, spacing=Space.XS, margins=(Space.M, 6)), "pane"), spacing=0)
        layout.setStretch(0, 1)
        self.setLayout(layout)
        surface.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setFocusProxy(surface)

    def start(self) -> None:
        """Begin showing or playing. It is called once the view's signals are connected."""

    def stop(self) -> None:
        """Let go of what the view holds. It is called before the view is deleted."""

    def tool(self, icon: str, name: str, act: Callable[[], object], *keys: str) -> QToolButton:
        tool = icon_button(icon, name, act)
        tool.setToolTip(tooltip(f"{name} ({keys[0]})" if keys else name))
        tool.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for key in keys:
            QShortcut(key, self).activated.connect(tool.click)
        return tool

    def switch(self, icon: str, name: str, turn: Callable[[bool], object], key: str) -> QToolButton:
        tool = self.tool(icon, name, lambda: None, key)
        tool.setCheckable(True)
        tool.toggled.connect(turn)
        return tool

    def chooser(self, icon: str, name: str, choices: tuple[str, ...], pick: Callable[[str], object]) -> QToolButton:
        """A tool button with a menu of choices. The first choice is the one in force."""
        menu, group = QMenu(self), QActionGroup(self)
        for choice in choices:
            entry = group.addAction(menu.addAction(choice, partial(pick, choice)))
            entry.setCheckable(True)
            entry.setChecked(choice == choices[0])
        tool = self.tool(icon, name, lambda: menu.popup(tool.mapToGlobal(tool.rect().topLeft())), name[0])
        return tool


def paint_backdrop(painter: QPainter, area: QRectF, backdrop: str) -> None:
    if backdrop == "Studio":
        # Neither white nor black, so that a model of either colour keeps its outline.
        glow = QRadialGradient(area.center(), max(area.width(), area.height()) * 0.7)
        glow.setStops([(0, colour("border_strong")), (1, colour("canvas"))])
        painter.fillRect(area, QBrush(glow))
        return
    if backdrop != "Checks":
        painter.fillRect(area, QColor(_PLAIN[backdrop]) if backdrop in _PLAIN else colour("canvas"))
        return
    tile = QImage(2, 2, QImage.Format.Format_RGB32)
    tile.fill(colour("raised"))
    for corner in range(2):
        tile.setPixelColor(corner, corner, colour("border_strong"))
    painter.fillRect(area, QBrush(tile.scaled(2 * _CHECK, 2 * _CHECK)))
