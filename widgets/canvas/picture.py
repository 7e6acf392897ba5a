"""A canvas as a PNG or an SVG file."""

from PySide6.QtCore import QBuffer, QRectF, QSize
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QGraphicsItem

from widgets.canvas.surface import Surface
from widgets.theme import colour

_MARGIN = 48
_MAX_PIXELS = 48_000_000
_MAX_SIDE = 30_000


def picture_of(canvas: Surface, svg: bool) -> bytes:
    canvas.board.route(canvas.extent())
    area = canvas.extent().adjusted(-_MARGIN, -_MARGIN, _MARGIN, _MARGIN)
    width, height = area.width(), area.height()
    scale = 1 if svg else min(2, (_MAX_PIXELS / (width * height)) ** 0.5, _MAX_SIDE / max(width, height))
    size, buffer = QSize(max(1, round(width * scale)), max(1, round(height * scale))), QBuffer()
    device = QSvgGenerator() if svg else QImage(size, QImage.Format.Format_RGB32)
    if isinstance(device, QSvgGenerator):
        device.setOutputDevice(buffer)
        device.setSize(size)
        device.setViewBox(QRectF(0, 0, width, height))
    # Without their cache, cards paint in full detail and as shapes.
    modes = {item: item.cacheMode() for item in canvas.board.shown}
    selection = canvas.selection
    canvas.select([])
    for item in modes:
        item.setCacheMode(QGraphicsItem.CacheMode.NoCache)
    with QPainter(device) as painter:
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.scale(scale, scale)
        painter.translate(-area.topLeft())
        painter.fillRect(area, colour("canvas"))
        canvas.board.frames.paint(painter, area)
        canvas.scene().render(painter, area, area)
    for item, mode in modes.items():
        item.setCacheMode(mode)
    canvas.select(selection)
    if isinstance(device, QImage):
        device.save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())
