"""The canvas' pan and zoom: NodeGraphQt's viewer with a fixed scene, so that panning scrolls and does not repaint."""

from functools import lru_cache
from typing import Any

from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QBrush, QPainter, QPixmap, QResizeEvent, QTransform, QWheelEvent
from PySide6.QtWidgets import QGraphicsView

from widgets.canvas.nodegraph import NodeScene, NodeViewer
from widgets.theme import colour, current

MIN_ZOOM, MAX_ZOOM = 0.01, 2.5
_REACH = 2e8
_GRID = 24
_FIT_MARGIN = 24
_ZOOM_WORTH_ROOM = 0.5


class _Scene(NodeScene):
    def drawBackground(self, painter: QPainter, area: QRectF) -> None:
        """The view draws it, and an exported picture has its own."""


class Camera(NodeViewer):
    view_changed = Signal()
    zoom = 1.0
    kept_free = 0
    """Pixels on the right, where a pane may open. A graph that can do without them is fitted clear of them."""
    kept_free_below = 0
    """Pixels at the foot, where a notice may come."""

    def __init__(self) -> None:
        super().__init__()
        self.setSceneRect(-_REACH, -_REACH, 2 * _REACH, 2 * _REACH)
        self.setCacheMode(QGraphicsView.CacheModeFlag.CacheNone)
        self.setViewportUpdateMode(QGraphicsView.ViewportUpdateMode.SmartViewportUpdate)
        self.setTransformationAnchor(QGraphicsView.ViewportAnchor.NoAnchor)
        self.setFrameShape(QGraphicsView.Shape.NoFrame)
        # An opaque viewport is what lets Qt scroll it.
        self.viewport().setAttribute(Qt.WidgetAttribute.WA_OpaquePaintEvent)
        self._ctx_menu_bar.hide()
        # With no parent, this unused menu would outlive the canvas.
        self._search_widget.setParent(self, self._search_widget.windowFlags())
        self.setScene(_Scene(self))
        for helper in (self._LIVE_PIPE, self._SLICER_PIPE, self._cursor_text):
            self.scene().addItem(helper)
        self._fitted: tuple[QRectF, float] | None = None
        self.look_at(QPointF(), 1, QPointF())

    def look_at(self, point: QPointF, zoom: float, where: QPointF | None = None) -> None:
        """Put a scene point at a place in the view; by default its middle."""
        self._fitted = None
        self.zoom = max(MIN_ZOOM, min(MAX_ZOOM, zoom))
        self.setTransform(QTransform.fromScale(self.zoom, self.zoom))
        corner = point * self.zoom - (QRectF(self.viewport().rect()).center() if where is None else where)
        self.horizontalScrollBar().setValue(round(corner.x()))
        self.verticalScrollBar().setValue(round(corner.y()))
        self.view_changed.emit()

    def frame(self, area: QRectF, least_zoom: float = MIN_ZOOM) -> None:
        """Fit an area, and keep it fitted through resizes until the user moves the view."""
        room = QRectF(self.viewport().rect()).adjusted(_FIT_MARGIN, _FIT_MARGIN, -_FIT_MARGIN, -_FIT_MARGIN)
        room.adjust(0, 0, 0, -min(self.kept_free_below, room.height() / 6))
        if room.width() - self.kept_free >= area.width() * _ZOOM_WORTH_ROOM:
            room.adjust(0, 0, -self.kept_free, 0)
        zoom = min(1, room.width() / max(area.width(), 1), room.height() / max(area.height(), 1))
        if zoom >= least_zoom:
            self.look_at(area.center(), zoom, room.center())
        else:
            spare = max(0, room.height() - area.height() * least_zoom) / 2
            self.look_at(area.topLeft(), least_zoom, room.topLeft() + QPointF(0, spare))
        self._fitted = (area, least_zoom)

    def hold_still(self) -> None:
        """From now on a resize moves nothing."""
        self._fitted = None

    def zoom_by(self, factor: float, around: QPointF | None = None) -> None:
        around = QRectF(self.viewport().rect()).center() if around is None else around
        self.look_at(self.viewportTransform().inverted()[0].map(around), self.zoom * factor, around)

    def pan_by(self, right: float, down: float) -> None:
        """Move the view by so many pixels."""
        self._fitted = None
        for bar, pixels in ((self.horizontalScrollBar(), right), (self.verticalScrollBar(), down)):
            bar.setValue(bar.value() + round(pixels))
        self.view_changed.emit()

    def visible_area(self) -> QRectF:
        return self.mapToScene(self.viewport().rect()).boundingRect()

    def wheelEvent(self, event: QWheelEvent) -> None:
        zooming = event.modifiers() & Qt.KeyboardModifier.ControlModifier
        if event.phase() != Qt.ScrollPhase.NoScrollPhase and not zooming:
            self.pan_by(-event.pixelDelta().x(), -event.pixelDelta().y())
        elif event.angleDelta().x() or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.pan_by(-(event.angleDelta().x() or event.angleDelta().y()), 0)
        else:
            self.zoom_by(1.0012 ** event.angleDelta().y(), event.position())

    def resizeEvent(self, event: QResizeEvent) -> None:
        QGraphicsView.resizeEvent(self, event)
        if fitted := getattr(self, "_fitted", None):
            self.frame(*fitted)

    def drawBackground(self, painter: QPainter, area: QRectF | QRect) -> None:
        painter.save()
        pixels = painter.worldTransform().mapRect(QRectF(area)).toAlignedRect()
        origin = painter.worldTransform().map(QPointF()).toPoint()
        painter.resetTransform()
        step = round(_GRID * self.zoom)
        if step < 9:
            painter.fillRect(pixels, colour("canvas"))
        else:
            painter.setBrushOrigin(QPoint(origin.x() % step, origin.y() % step))
            painter.fillRect(pixels, _dots(step, current()))
        painter.restore()

    # NodeGraphQt calls these from its own mouse handling.

    def _update_scene(self) -> None:
        pass

    def _set_viewer_pan(self, right: float, down: float) -> None:
        self.pan_by(right * self.zoom, down * self.zoom)

    def _set_viewer_zoom(self, value: float, sensitivity: Any = None, pos: QPoint | None = None) -> None:
        self.zoom_by(1.03 if value > 0 else 1 / 1.03, QPointF(pos) if pos else None)


@lru_cache(maxsize=8)
def _dots(step: int, theme: str) -> QBrush:
    tile = QPixmap(step * 8, step * 8)
    tile.fill(colour("canvas"))
    size = 2 if step >= 18 else 1
    with QPainter(tile) as painter:
        for index in range(64):
            painter.fillRect(index % 8 * step, index // 8 * step, size, size, colour("grid"))
    return QBrush(tile)
