"""An image that zooms and pans."""

from PySide6.QtCore import QPointF, QRectF, Qt, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QMovie, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from widgets.parts import label
from widgets.theme import Space
from widgets.viewers.media_view import MediaView, paint_backdrop
from widgets.viewers.pictures import Picture

MAX_ZOOM = 32
_STEP = 1.25
_KEY_PAN = 60
_ARROWS = {Qt.Key.Key_Left: (1, 0), Qt.Key.Key_Right: (-1, 0), Qt.Key.Key_Up: (0, 1), Qt.Key.Key_Down: (0, -1)}


class ImageSurface(QWidget):
    zoomed = Signal(float)

    def __init__(self, sizes: list[QImage]) -> None:
        """`sizes` is the image, then ever smaller copies of it."""
        super().__init__()
        self.setAccessibleName("Image")
        self.sizes = sizes
        self.zoom = 1.0
        self.offset = QPointF()
        """Of the image's centre from the widget's."""
        self._fitted = True
        self._held = QPointF()

    def fit(self) -> None:
        self.zoom_to(0)

    def zoom_to(self, zoom: float, about: QPointF | None = None) -> None:
        """It can't get smaller than fits. The point `about` stays where it is."""
        room, size = self.size().toSizeF(), self.sizes[0].size()
        least = max(1e-4, min(1, (room.width() - Space.XL) / size.width(), (room.height() - Space.XL) / size.height()))
        zoom = max(least, min(MAX_ZOOM, zoom))
        anchor = QPointF() if about is None else about - QRectF(self.rect()).center()
        self.offset = anchor + (self.offset - anchor) * (zoom / self.zoom)
        self.zoom, self._fitted = zoom, zoom == least
        self.pan(QPointF())
        self.setCursor(Qt.CursorShape.ArrowCursor if self._fitted else Qt.CursorShape.OpenHandCursor)
        self.zoomed.emit(zoom)

    def pan(self, step: QPointF) -> None:
        spare = (self.sizes[0].size().toSizeF() * self.zoom - self.size().toSizeF()) / 2
        across, down, moved = max(0, spare.width()), max(0, spare.height()), self.offset + step
        self.offset = QPointF(max(-across, min(across, moved.x())), max(-down, min(down, moved.y())))
        self.update()

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(QPointF(), self.sizes[0].size().toSizeF() * self.zoom)
        area.moveCenter(QRectF(self.rect()).center() + self.offset)
        area.moveTopLeft(area.topLeft().toPoint())
        # Qt samples only four pixels, so a large image drawn small would shimmer.
        wanted = area.width() * self.devicePixelRatio()
        source = next((image for image in reversed(self.sizes) if image.width() >= wanted), self.sizes[0])
        with QPainter(self) as painter:
            paint_backdrop(painter, QRectF(self.rect()), "Theme")
            paint_backdrop(painter, area.intersected(QRectF(self.rect())).adjusted(0, 0, -1, -1), "Checks")
            painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform, self.zoom < 4)
            painter.drawImage(area, source)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self.zoom_to(0 if self._fitted else self.zoom)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom_to(self.zoom * _STEP ** (event.angleDelta().y() / 120), event.position())

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self.pan(event.position() - self._held)
        self._held = event.position()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._held = event.position()
        self.zoom_to(max(1, 2 * self.zoom) if self._fitted else 0, event.position())

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if not self._fitted and (step := _ARROWS.get(Qt.Key(event.key()))):
            self.pan(QPointF(*step) * _KEY_PAN)
        else:
            event.ignore()


class ImageView(MediaView):
    def __init__(self, picture: Picture) -> None:
        super().__init__()
        surface = self.surface = ImageSurface(picture.sizes)
        percent = label(role="muted")
        percent.setAlignment(Qt.AlignmentFlag.AlignCenter)
        percent.setMinimumWidth(48)
        surface.zoomed.connect(lambda zoom: percent.setText(f"{zoom:.0%}"))
        self.arrange(
            surface,
            None,
            self.tool("magnifying-glass-minus", "Zoom out", lambda: surface.zoom_to(surface.zoom / _STEP), "-"),
            percent,
            self.tool("magnifying-glass-plus", "Zoom in", lambda: surface.zoom_to(surface.zoom * _STEP), "+", "="),
            self.tool("number-square-one", "Actual size", lambda: surface.zoom_to(1), "1"),
            self.tool("corners-out", "Fit to the window", surface.fit, "F"),
            None,
        )
        self._movie = QMovie(self)
        self._movie.frameChanged.connect(self._show_frame)
        if picture.animation:
            self._movie.setFileName(str(picture.animation))
            self._movie.start()

    def start(self) -> None:
        self.described.emit("{} × {}".format(*self.surface.sizes[0].size().toTuple()))

    def _show_frame(self) -> None:
        self.surface.sizes = [self._movie.currentImage()]
        self.surface.update()
