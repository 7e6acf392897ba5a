"""Wires. Qt paints them itself: no Python runs for a wire while the view moves."""

from functools import cache

from PySide6.QtCore import QLineF, QPointF, Qt
from PySide6.QtGui import QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsPathItem

from widgets.canvas.card import CardItem
from widgets.canvas.data import Wire
from widgets.theme import colour, current
from widgets.theme.tokens import PORT_TONES


def curve(start: QPointF, end: QPointF) -> QPainterPath:
    across = end.x() - start.x()
    pull = QPointF(max(across / 2, 32) if across >= 0 else min(60 - across / 3, 200), 0)
    path = QPainterPath(start)
    path.cubicTo(start + pull, end - pull, end)
    return path


def wire_pen(port_type: str, dashed: bool = False, selected: bool = False) -> QPen:
    return _pen("accent" if selected else PORT_TONES.get(port_type, "wire"), dashed, selected, current())


@cache
def _pen(tone: str, dashed: bool, strong: bool, theme: str) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    return QPen(colour(tone, 255 if strong else 200), 3.6 if strong else 2.2, style, Qt.PenCapStyle.RoundCap)


class WireItem(QGraphicsPathItem):
    def __init__(self, wire: Wire, source: CardItem, target: CardItem) -> None:
        super().__init__()
        self.wire, self.source, self.target = wire, source, target
        source.wires.add(self)
        target.wires.add(self)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.restyle(False)
        self.follow()

    def restyle(self, selected: bool) -> None:
        self.setPen(wire_pen(self.wire.type, self.wire.dashed, selected))

    def follow(self) -> None:
        start = self.source.port_position(self.wire.source_port, True)
        end = self.target.port_position(self.wire.target_port, False)
        self.line = QLineF(start, end)
        self.setPath(curve(start, end))

    def outline(self, reach: float) -> QPainterPath:
        """The item's own shape also covers the area that the curve encloses."""
        stroker = QPainterPathStroker()
        stroker.setWidth(2 * reach)
        return stroker.createStroke(self.path())

    def detach(self) -> None:
        self.source.wires.discard(self)
        self.target.wires.discard(self)
