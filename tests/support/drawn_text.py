"""What a canvas really draws: its texts, with their size in pixels on screen, and its colours."""

from unittest import mock

from PySide6.QtCore import QRectF
from PySide6.QtGui import QPainter

from widgets.canvas.card_painter import CardPainter


def texts_drawn(canvas):
    """Each is (text, height of its type in pixels, the card that it is on or None)."""
    drawn, draw_text, painting = [], QPainter.drawText, [None]

    def record(painter, area, flags, text):
        # A card paints into a cache of its own, so only the view's texts have a place in the view.
        is_in_sight = painting[0] or QRectF(canvas.viewport().rect()).contains(painter.transform().mapRect(area))
        if is_in_sight:
            drawn.append((text, painter.font().pixelSize() * painter.transform().m22(), painting[0]))
        draw_text(painter, area, flags, text)

    paint = CardPainter.paint

    def paint_card(card_painter, zoom):
        item = card_painter._item
        painting[0] = item.card.id if canvas.visible_area().contains(item.area) else None
        paint(card_painter, zoom)
        painting[0] = None

    for item in canvas.board.shown:
        item.update()
    with mock.patch.object(QPainter, "drawText", record), mock.patch.object(CardPainter, "paint", paint_card):
        canvas.viewport().grab()
    return drawn


def contrast(one, other):
    """Of two QColors, as WCAG has it."""

    def luminance(colour):
        linear = [c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in colour.getRgbF()[:3]]
        return 0.2126 * linear[0] + 0.7152 * linear[1] + 0.0722 * linear[2] + 0.05

    dark, light = sorted((luminance(one), luminance(other)))
    return light / dark
