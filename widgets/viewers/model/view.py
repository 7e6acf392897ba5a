"""Shows the frames that the stage draws, and turns the mouse and the keys into moves of the camera."""

import math
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import replace

from PySide6.QtCore import QPointF, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QImage, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent, QWheelEvent
from PySide6.QtWidgets import QWidget

from widgets.viewers.errors import Unviewable
from widgets.viewers.media_view import BACKDROPS, MediaView, paint_backdrop
from widgets.viewers.model.camera import OrbitCamera
from widgets.viewers.model.data import Model3D
from widgets.viewers.model.renderer import LIGHTINGS, Shot
from widgets.viewers.model.stage import stage

_ZOOM_STEP = 1.2
_TURN_PER_SECOND = 0.6
_KEY_STEP = 24
_ARROWS = {Qt.Key.Key_Left: (-1, 0), Qt.Key.Key_Right: (1, 0), Qt.Key.Key_Up: (0, -1), Qt.Key.Key_Down: (0, 1)}
_BACKDROPS = ("Studio", *BACKDROPS)
_WIRE = (0.06, 0.07, 0.11, 0.6)


class ModelSurface(QWidget):
    failed = Signal(str)
    _drawn = Signal(object, object)

    def __init__(self, model: Model3D) -> None:
        super().__init__()
        self.setAccessibleName("3D model")
        self.setCursor(Qt.CursorShape.OpenHandCursor)
        self.model = model
        self.wanted = Shot(OrbitCamera(), 1, 1, smooth=False)
        self.shown: Shot | None = None
        self.frame = QImage()
        self.backdrop = _BACKDROPS[0]
        self._fitted = True
        self._drawing = self._released = False
        self._held = QPointF()
        self._turned_at = 0.0
        self._turner = QTimer(self, interval=16)
        self._turner.timeout.connect(self._turn)
        # Smooth edges cost several times as much on software GL, so they wait until the model is still.
        self._stillness = QTimer(self, singleShot=True, interval=150)
        self._stillness.timeout.connect(self._refine)
        self._drawn.connect(self._show, Qt.ConnectionType.QueuedConnection)

    def want(self, shot: Shot) -> None:
        self.wanted = replace(shot, smooth=False)
        self._stillness.stop()
        self._draw_next()

    def look(self, camera: OrbitCamera, fitted: bool = False) -> None:
        self._fitted = fitted
        self.want(replace(self.wanted, camera=camera))

    def fit(self) -> None:
        self.look(self.wanted.camera.fitted(self.model, self.wanted.width / self.wanted.height), fitted=True)

    def zoom(self, steps: float) -> None:
        self.look(self.wanted.camera.zoomed(_ZOOM_STEP**steps))

    def set_wireframe(self, on: bool) -> None:
        self.want(replace(self.wanted, wire_colour=_WIRE if on else None))

    def set_lighting(self, lighting: str) -> None:
        self.want(replace(self.wanted, lighting=lighting))

    def set_backdrop(self, backdrop: str) -> None:
        self.backdrop = backdrop
        self.update()

    def set_turning(self, on: bool) -> None:
        self._turned_at = time.monotonic()
        (self._turner.start if on else self._turner.stop)()

    def release(self) -> None:
        self._turner.stop()
        self._stillness.stop()
        self._released = True
        stage().forget(self.model)

    def paintEvent(self, event: QPaintEvent) -> None:
        area = QRectF(QPointF(), self.frame.size().toSizeF().scaled(self.size(), Qt.AspectRatioMode.KeepAspectRatio))
        area.moveCenter(QRectF(self.rect()).center())
        with QPainter(self) as painter:
            paint_backdrop(painter, QRectF(self.rect()), self.backdrop)
            painter.drawImage(area, self.frame)

    def resizeEvent(self, event: QResizeEvent) -> None:
        pixels = self.size() * self.devicePixelRatio()
        self.wanted = replace(self.wanted, width=max(1, pixels.width()), height=max(1, pixels.height()))
        if self._fitted:
            self.fit()
        else:
            self.want(self.wanted)

    def wheelEvent(self, event: QWheelEvent) -> None:
        self.zoom(event.angleDelta().y() / 120)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self._held = event.position()

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._move(event.position() - self._held, event, pans=event.buttons() != Qt.MouseButton.LeftButton)
        self._held = event.position()

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self._held = event.position()
        self.fit()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if step := _ARROWS.get(Qt.Key(event.key())):
            self._move(QPointF(*step) * _KEY_STEP, event)
        else:
            event.ignore()

    def _move(self, pixels: QPointF, event: QMouseEvent | QKeyEvent, pans: bool = False) -> None:
        step, camera = pixels / self.height(), self.wanted.camera
        if pans or event.modifiers() & Qt.KeyboardModifier.ShiftModifier:
            self.look(camera.panned(step.x(), step.y()))
        else:
            self.look(camera.orbited(step.x() * 1.5 * math.pi, step.y() * 1.5 * math.pi), self._fitted)

    def _turn(self) -> None:
        before, self._turned_at = self._turned_at, time.monotonic()
        self.look(self.wanted.camera.orbited((self._turned_at - before) * _TURN_PER_SECOND, 0), self._fitted)

    def _refine(self) -> None:
        self.wanted = replace(self.wanted, smooth=True)
        self._draw_next()

    def _draw_next(self) -> None:
        """One frame at a time, and always the newest wish: moves made meanwhile are not queued."""
        if self._drawing or self._released or self.wanted == self.shown:
            return
        shot, self._drawing = self.wanted, True

        def arrived(future: Future[QImage]) -> None:
            with suppress(RuntimeError):  # The viewer has closed.
                self._drawn.emit(shot, future)

        stage().draw(self.model, shot).add_done_callback(arrived)

    def _show(self, shot: Shot, future: Future[QImage]) -> None:
        try:
            self.frame = future.result()
        except Unviewable as error:
            self.failed.emit(str(error))
            return
        self.shown, self._drawing = shot, False
        self.update()
        if self.wanted == shot and not shot.smooth:
            self._stillness.start()
        self._draw_next()


class ModelView(MediaView):
    def __init__(self, model: Model3D) -> None:
        super().__init__()
        surface = self.surface = ModelSurface(model)
        surface.failed.connect(self.failed)
        self.arrange(
            surface,
            None,
            self.tool("magnifying-glass-minus", "Zoom out", lambda: surface.zoom(-1), "-"),
            self.tool("magnifying-glass-plus", "Zoom in", lambda: surface.zoom(1), "+", "="),
            self.tool("corners-out", "Fit to the window", surface.fit, "F"),
            self.switch("arrows-clockwise", "Rotate by itself", surface.set_turning, "R"),
            self.switch("globe", "Wireframe", surface.set_wireframe, "W"),
            self.chooser("sun", "Lighting", tuple(LIGHTINGS), surface.set_lighting),
            self.chooser("paint-bucket", "Background", _BACKDROPS, surface.set_backdrop),
            self.tool("camera", "Save a snapshot", lambda: self.snapshot_taken.emit(surface.grab().toImage()), "S"),
            None,
        )

    def start(self) -> None:
        self.described.emit(self.surface.model.description)

    def stop(self) -> None:
        self.surface.release()
