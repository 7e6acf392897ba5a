"""Wires. Qt paints them itself: no Python runs for a wire while the view moves."""

import itertools
from functools import cache

from PySide6.QtCore import QLineF, QPointF, QRectF, Qt
from PySide6.QtGui import QPainter, QPainterPath, QPainterPathStroker, QPen
from PySide6.QtWidgets import QGraphicsPathItem

from widgets.canvas.card import CardItem
from widgets.canvas.card_layout import short_number, text_width
from widgets.canvas.card_painter import DISTANT_ZOOM
from widgets.canvas.data import Wire
from widgets.canvas.routing import Point, pull_of
from widgets.theme import Size, colour, current, draw_icon, font
from widgets.theme.tokens import PORT_TONES

INSERT_RADIUS = 10
"""Of the button that inserts a card, in pixels."""
_CORNER = 14
_MOST_COMPARED = 40


def curve(start: QPointF, end: QPointF) -> QPainterPath:
    pull = QPointF(pull_of((start.x(), start.y()), (end.x(), end.y())), 0)
    path = QPainterPath(start)
    path.cubicTo(start + pull, end - pull, end)
    return path


def add_rounded(path: QPainterPath, points: list[QPointF], radius: float = _CORNER) -> None:
    """Add straight runs through these points, with rounded corners."""

    def towards(corner: QPointF, other: QPointF) -> QPointF:
        length = QLineF(corner, other).length()
        return corner + (other - corner) * (min(radius / length, 0.5) if length else 0)

    path.moveTo(points[0])
    for before, corner, after in zip(points, points[1:], points[2:], strict=False):
        path.lineTo(towards(corner, before))
        path.quadTo(corner, towards(corner, after))
    path.lineTo(points[-1])


def wire_pen(port_type: str, dashed: bool = False, selected: bool = False) -> QPen:
    return _pen("accent" if selected else PORT_TONES.get(port_type, "wire"), dashed, selected, current())


@cache
def _pen(tone: str, dashed: bool, strong: bool, theme: str) -> QPen:
    style = Qt.PenStyle.DashLine if dashed else Qt.PenStyle.SolidLine
    pen = QPen(colour(tone), 3 if strong else 1.8, style, Qt.PenCapStyle.RoundCap)
    # As wide at any zoom, or it would fade into the ground.
    pen.setCosmetic(True)
    return pen


class WireItem(QGraphicsPathItem):
    """It has no path until the router gives it one."""

    has_path = False
    """One that fits its ends as they are now."""
    lanes: tuple[tuple[int, int], ...] = ()
    middle = QPointF()
    """Where its count and its button go."""
    line = QLineF()
    span: QRectF

    def __init__(self, wire: Wire, source: CardItem, target: CardItem) -> None:
        super().__init__()
        self.wire, self.source, self.target = wire, source, target
        source.wires.add(self)
        target.wires.add(self)
        self.setAcceptedMouseButtons(Qt.MouseButton.NoButton)
        self.restyle(False)
        self.follow()

    @property
    def ends(self) -> tuple[Point, Point]:
        return (self.line.x1(), self.line.y1()), (self.line.x2(), self.line.y2())

    def restyle(self, selected: bool) -> None:
        self.setPen(wire_pen(self.wire.type, self.wire.dashed, selected))

    def follow(self) -> bool:
        """Take up where its cards are now. True if it needs a new path."""
        start = self.source.port_position(self.wire.source_port, True)
        end = self.target.port_position(self.wire.target_port, False)
        self.repaint_count()
        before, self.line = self.line, QLineF(start, end)
        if self.has_path and (shift := start - before.p1()) == end - before.p2():
            self.setPath(self.path().translated(shift))
            self.middle, self.span = self.middle + shift, self.span.translated(shift)
            self.repaint_count()
            return False
        if self.has_path:
            self.has_path = False
            self.setPath(QPainterPath())
        self.span = QRectF(start, end).normalized().adjusted(-40, -40, 40, 40)
        return True

    def take_path(self, corners: list[Point] | None) -> None:
        """None is a plain curve."""
        self.repaint_count()
        if corners:
            points, path = [QPointF(*corner) for corner in corners], QPainterPath()
            add_rounded(path, points)
            runs = (QLineF(*pair) for pair in itertools.pairwise(points))
            self.middle = max(runs, key=lambda run: abs(run.dx()) + abs(run.dy()) / 8).center()
        else:
            path, self.middle = curve(self.line.p1(), self.line.p2()), self.line.center()
        self.has_path = True
        self.span = path.controlPointRect().adjusted(-40, -40, 40, 40)
        self.setPath(path)
        self.repaint_count()

    def repaint_count(self) -> None:
        """It is drawn over the scene, which does not know when it changes."""
        if self.has_path:
            self.scene().update(QRectF(self.middle.x() - 60, self.middle.y() - 42, 120, 84))

    def shares_its_count(self) -> bool:
        """Another wire from its output shows the count in about the same place."""
        others = self.source.wires if len(self.source.wires) < _MOST_COMPARED else ()
        earlier = (other for other in others if other.wire.id < self.wire.id and other.line.p1() == self.line.p1())
        offsets = (other.middle - self.middle for other in earlier if other.has_path)
        return any(abs(offset.x()) < 56 and abs(offset.y()) < 18 for offset in offsets)

    def outline(self, reach: float) -> QPainterPath:
        """The item's own shape also covers the area that the curve encloses."""
        stroker = QPainterPathStroker()
        stroker.setWidth(2 * reach)
        return stroker.createStroke(self.path())

    def detach(self) -> None:
        self.source.wires.discard(self)
        self.target.wires.discard(self)


def paint_count(painter: QPainter, middle: QPointF, number: int, zoom: float) -> None:
    """From afar, the number alone, and only where it tells of a list."""
    is_far = zoom < DISTANT_ZOOM
    if is_far and number == 1:
        return
    size = max(Size.SMALL, round(9.5 / zoom))
    text = f"{short_number(number)} item{'' if number == 1 else 's'}"
    if is_far or text_width(text, size) > 50:
        text = short_number(number)
    pill = QRectF(0, 0, max(text_width(text, size) + size * 0.6, size * 1.4), size * 1.4)
    pill.moveCenter(middle - QPointF(0, pill.height() / 2 + 2))
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour("canvas", 210))
    painter.drawRoundedRect(pill, pill.height() / 2, pill.height() / 2)
    painter.setPen(colour("text"))
    painter.setFont(font(size))
    painter.drawText(pill, Qt.AlignmentFlag.AlignCenter, text)


def paint_insert_button(painter: QPainter, middle: QPointF, zoom: float) -> None:
    radius = INSERT_RADIUS / zoom
    painter.setPen(Qt.PenStyle.NoPen)
    painter.setBrush(colour("action"))
    painter.drawEllipse(middle, radius, radius)
    face = QRectF(middle.x() - radius, middle.y() - radius, 2 * radius, 2 * radius)
    draw_icon(painter, face, "plus-bold", colour("on_action"), round(1.3 * radius))
