"""The whole graph in a corner of the canvas. A click or a drag moves the view."""

from PySide6.QtCore import QEvent, QObject, QPointF, QRectF, Qt, QTimer
from PySide6.QtGui import QMouseEvent, QPainter, QPaintEvent, QPixmap, QShowEvent, QTransform
from PySide6.QtWidgets import QWidget

from widgets.canvas.surface import Surface
from widgets.theme import Space, colour, current

_REDRAW_MS = 250


class Minimap(QWidget):
    def __init__(self, canvas: Surface) -> None:
        super().__init__(canvas)
        self._canvas = canvas
        self._picture = QPixmap()
        self._transform = QTransform()
        self._drawn: object = None
        self.setAccessibleName("Minimap")
        self.setFixedSize(190, 124)
        self.setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._timer = QTimer(self, singleShot=True, interval=_REDRAW_MS)
        self._timer.timeout.connect(self._redraw)
        canvas.view_changed.connect(self.update)
        canvas.selection_changed.connect(self._go_to_corner)
        canvas.viewport().installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._go_to_corner()
            self.update()
        elif event.type() == QEvent.Type.Paint and self.isVisible():
            # The graph is drawn again a few times a second at most, so that dragging stays smooth.
            is_stale = self._drawn != (self._canvas.board.changes, current())
            if is_stale and not self._timer.isActive():
                self._timer.start()
        return False

    def showEvent(self, event: QShowEvent) -> None:
        self._go_to_corner()

    def paintEvent(self, event: QPaintEvent) -> None:
        if self._picture.isNull():
            self._redraw()
        with QPainter(self) as painter:
            painter.drawPixmap(0, 0, self._picture)
            painter.setPen(colour("accent"))
            painter.setBrush(colour("accent", 26))
            painter.drawRect(self._transform.mapRect(self._canvas.visible_area()))
            painter.setPen(colour("border_strong"))
            painter.setBrush(Qt.BrushStyle.NoBrush)
            painter.drawRect(self.rect().adjusted(0, 0, -1, -1))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._canvas.look_at(self._transform.inverted()[0].map(event.position()), self._canvas.zoom)

    mouseMoveEvent = mousePressEvent

    def _go_to_corner(self) -> None:
        # Never while the canvas paints: Qt would leave a part of the map where it was.
        room = self._canvas.rect()
        left = room.right() - self.width() - Space.M
        foot = self.rect().translated(left, room.bottom() - self.height() - Space.M)
        head = self.rect().translated(left, Space.M)
        card = self._canvas.selected_rect()
        self.move((head if foot.intersects(card) and not head.intersects(card) else foot).topLeft())

    def _redraw(self) -> None:
        self._drawn = (self._canvas.board.changes, current())
        extent, room = self._canvas.extent(), QRectF(self.rect()).adjusted(8, 8, -8, -8)
        scale = min(room.width() / max(extent.width(), 1), room.height() / max(extent.height(), 1), 0.2)
        shift: QPointF = room.center() - extent.center() * scale
        self._transform = QTransform(scale, 0, 0, scale, shift.x(), shift.y())
        self._picture = QPixmap(self.size() * self.devicePixelRatio())
        self._picture.setDevicePixelRatio(self.devicePixelRatio())
        self._picture.fill(colour("surface"))
        with QPainter(self._picture) as painter:
            painter.setTransform(self._transform)
            self._canvas.board.paint_overview(painter)
        self.update()
