"""The one OpenGL context, on a thread of its own, so that a slow frame never holds up a window."""

from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import TYPE_CHECKING

from PySide6.QtGui import QGuiApplication, QImage, QOffscreenSurface, QOpenGLContext, QSurfaceFormat

from widgets.viewers.errors import Unviewable

if TYPE_CHECKING:
    from widgets.viewers.model.data import Model3D
    from widgets.viewers.model.renderer import Renderer, Shot

_VERSION = (3, 3)
_MISSING = (
    "3D models need OpenGL 3.3, which this display does not offer. Update the graphics driver, or on Linux install "
    "Mesa (libgl1 and libgl1-mesa-dri)."
)


class Stage:
    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "opengl")
        self._format = QSurfaceFormat()
        self._format.setVersion(*_VERSION)
        self._format.setProfile(QSurfaceFormat.OpenGLContextProfile.CoreProfile)
        self._format.setRenderableType(QSurfaceFormat.RenderableType.OpenGL)
        self._surface: QOffscreenSurface | None = None
        # These platforms have no OpenGL, and crash if they are asked for it.
        if QGuiApplication.platformName() not in ("offscreen", "minimal"):
            self._surface = QOffscreenSurface()
            self._surface.setFormat(self._format)
            self._surface.create()
        self._renderer = self._thread.submit(self._start)

    def draw(self, model: "Model3D", shot: "Shot") -> Future[QImage]:
        return self._thread.submit(lambda: self._renderer.result().draw(model, shot))

    def forget(self, model: "Model3D") -> None:
        self._thread.submit(lambda: self._renderer.result().forget(model))

    def _start(self) -> "Renderer":
        if self._surface is None:
            raise Unviewable(_MISSING)
        context = QOpenGLContext()
        context.setFormat(self._format)
        if not (context.create() and context.format().version() >= _VERSION and context.makeCurrent(self._surface)):
            raise Unviewable(_MISSING)
        from widgets.viewers.model.gl import Gl
        from widgets.viewers.model.renderer import Renderer

        return Renderer(Gl(context))


@cache
def stage() -> Stage:
    """The one Stage. Call it first on the GUI thread. The driver then loads while a model is read."""
    return Stage()


def rehearse(stand_in: "Model3D", smooth: bool = False) -> None:
    """Draw a stand-in, so that its shaders compile. Any thread may; it does nothing before `stage` was first called."""
    from widgets.viewers.model.camera import OrbitCamera
    from widgets.viewers.model.renderer import Shot

    if stage.cache_info().currsize:
        stage().draw(stand_in, Shot(OrbitCamera(), 64, 64, smooth=smooth))
        stage().forget(stand_in)
