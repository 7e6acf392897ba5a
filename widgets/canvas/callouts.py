"""Titles and statuses set beside the cards, as on a map, when the cards are too small to hold them."""

import math
from collections.abc import Iterator, Sequence
from itertools import chain, product

from PySide6.QtCore import QLineF, QPointF, QRect, QRectF, Qt
from PySide6.QtGui import QPainter, QPen, QRegion, QTransform

from widgets.canvas.card import CardItem
from widgets.canvas.card_layout import text_width
from widgets.canvas.card_painter import outline_tone, status_of
from widgets.theme import Size, colour, draw_icon, font
from widgets.theme.text import elide

MOST_CALLOUTS = 60
_HEIGHT, _LEAST_WIDTH, _MOST_WIDTH, _PAD, _GAP = 34, 104, 170, 6, 4
_RINGS = 8

Callout = tuple[CardItem, QRectF]
"""A card and the area of its label, in the scene's coordinates times the zoom."""


def place_callouts(cards: Sequence[CardItem], zoom: float, view: QRectF) -> list[Callout]:
    """Each takes the nearest free place in `view`, an area of the scene. No state is read, so none moves in a run."""
    scale = QTransform.fromScale(zoom, zoom)
    boxes = {item: scale.mapRect(item.area) for item in cards}
    taken, whole = QRegion(), QRectF()
    for box in boxes.values():
        taken, whole = taken.united(box.toAlignedRect()), whole.united(box)
    room = scale.mapRect(view).adjusted(4, 4, -4, -4)
    if not room.contains(whole):
        room.moveCenter(whole.center())
    bounds = room.united(whole).toRect()
    placed = []
    for item, box in sorted(boxes.items(), key=lambda pair: (pair[1].x(), pair[1].y())):
        width = min(_MOST_WIDTH, max(_LEAST_WIDTH, text_width(item.card.title[:60], Size.SMALL, True) + 2 * _PAD + 2))
        near = _spots_around(box, math.ceil(width), whole.width() >= whole.height())
        spots = chain(near, _spots_in(bounds, box, math.ceil(width)))
        if free := next((spot for spot in spots if bounds.contains(spot) and not taken.intersects(spot)), None):
            taken = taken.united(free.adjusted(-_GAP, -_GAP + 1, _GAP, _GAP - 1))
            placed.append((item, QRectF(free)))
    return placed


def _spots_around(box: QRectF, width: int, is_wide: bool) -> Iterator[QRect]:
    left, top = round(box.center().x() - width / 2), round(box.center().y() - _HEIGHT / 2)
    across, down = round((box.width() + width) / 2) + 2 * _GAP, round((box.height() + _HEIGHT) / 2) + 2 * _GAP
    for ring in range(_RINGS):
        rise = down + ring * (_HEIGHT + _GAP)
        above_and_below = [(aside, way * rise) for aside in (0, width // 2 - 8, 8 - width // 2) for way in (-1, 1)]
        beside = [(way * across, shift * ring * _HEIGHT // 3) for shift in (0, 1, -1) for way in (1, -1)]
        further = [(way * (across + width + _GAP), shift * (ring - 2) * 12) for shift in (1, -1) for way in (1, -1)]
        spots = above_and_below + beside if is_wide else beside + above_and_below
        for x, y in spots + (further if ring > 1 else []):
            yield QRect(left + x, top + y, width, _HEIGHT)


def _spots_in(bounds: QRect, box: QRectF, width: int) -> Iterator[QRect]:
    """Anywhere in the view, the nearest first."""
    corners = product(range(bounds.left(), bounds.right(), 32), range(bounds.top(), bounds.bottom(), _HEIGHT // 2 + 2))
    wanted = (box.center().x() - width / 2, box.center().y() - _HEIGHT / 2)
    for x, y in sorted(corners, key=lambda corner: math.dist(corner, wanted)):
        yield QRect(x, y, width, _HEIGHT)


def _nearest_in(area: QRectF, point: QPointF) -> QPointF:
    return QPointF(min(max(point.x(), area.left()), area.right()), min(max(point.y(), area.top()), area.bottom()))


def paint_callouts(painter: QPainter, callouts: Sequence[Callout], zoom: float) -> None:
    painter.save()
    painter.scale(1 / zoom, 1 / zoom)
    painter.setRenderHint(QPainter.RenderHint.Antialiasing)
    painter.setPen(QPen(colour("card_edge"), 1))
    for item, area in callouts:
        box = QTransform.fromScale(zoom, zoom).mapRect(item.area)
        end = _nearest_in(area.adjusted(6, 6, -6, -6), box.center())
        painter.drawLine(QLineF(_nearest_in(box, end), end))
    for item, area in callouts:
        tone = "accent" if item.isSelected() else outline_tone(item)
        painter.setPen(QPen(colour(tone or "card_edge"), 1.6 if tone else 1))
        painter.setBrush(colour("raised"))
        painter.drawRoundedRect(area.adjusted(0.5, 0.5, -0.5, -0.5), 6, 6)
        line = QRectF(area.left() + _PAD, area.top() + 3, area.width() - 2 * _PAD, 14)
        painter.setPen(colour("text"))
        painter.setFont(font(Size.SMALL, True))
        painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, elide(item.card.title, line.width(), Size.SMALL, True))
        name, tone, words = status_of(item) or (item.card.icon, "muted", item.card.subtitle)
        draw_icon(painter, QRectF(line.left(), line.bottom(), 12, 14), name, colour(tone), 12)
        line = line.translated(0, 14).adjusted(15, 0, 0, 0)
        painter.setFont(font(Size.SMALL))
        painter.drawText(line, Qt.AlignmentFlag.AlignVCenter, elide(words, line.width(), Size.SMALL))
    painter.restore()
