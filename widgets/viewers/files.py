"""Opens a media file in the viewer for its kind. Each viewer loads its libraries only when a file needs them."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QImage

from widgets.viewers.errors import Unviewable
from widgets.viewers.media_view import MediaView

_OTHER_MODEL_SUFFIXES = (".3ds", ".3mf", ".blend", ".dae", ".fbx", ".obj", ".ply", ".stl", ".usd", ".usdz")


@dataclass
class Opened:
    make_view: Callable[[], MediaView]
    """To be called on the GUI thread."""
    notes: list[str] = field(default_factory=list)


def warm_up(kind: str) -> None:
    """Start loading what this kind's viewer needs. Call it on the GUI thread, before `open_media`."""
    if kind == "model3d":
        from widgets.viewers.model.stage import stage

        stage()


def open_media(path: Path, kind: str) -> Opened:
    """Reads and decodes, so call it off the GUI thread."""
    if kind == "image":
        from widgets.viewers.image_view import ImageView
        from widgets.viewers.pictures import read_picture

        return Opened(partial(ImageView, read_picture(path)))
    if kind == "model3d":
        from widgets.viewers.model.loading import load_model
        from widgets.viewers.model.stage import rehearse
        from widgets.viewers.model.view import ModelView

        model = load_model(path, rehearse)
        return Opened(partial(ModelView, model), model.notes)
    from widgets.viewers.playback import load_multimedia

    load_multimedia()
    from widgets.viewers.player_view import PlayerView

    return Opened(partial(PlayerView, path, kind == "video"))


def still_of(path: Path, kind: str, size: QSize) -> tuple[QImage, dict[str, Any]]:
    """A picture of a file that fits in `size`, and facts about it. Only an image's may be made off the GUI thread."""
    facts: dict[str, Any] = {}
    if kind == "image":
        from widgets.viewers.pictures import read_picture

        image = read_picture(path, max(size.width(), size.height())).sizes[0]
    elif kind == "video":
        from widgets.viewers.playback import poster_frame

        image = poster_frame(path)
    elif kind == "model3d":
        warm_up(kind)
        image, facts = _model_still(path, size)
    elif path.suffix.lower() in _OTHER_MODEL_SUFFIXES:
        raise Unviewable(f"The viewer does not read {path.suffix.lower()} models. Export it as .glb.")
    else:
        raise Unviewable("Only images, videos and 3D models have a picture.")
    if image.size().boundedTo(size) != image.size():
        fitting = image.size().scaled(size, Qt.AspectRatioMode.KeepAspectRatio).expandedTo(QSize(1, 1))
        image = image.scaled(fitting, mode=Qt.TransformationMode.SmoothTransformation)
    return image, facts


def _model_still(path: Path, size: QSize) -> tuple[QImage, dict[str, Any]]:
    from widgets.viewers.model.camera import OrbitCamera
    from widgets.viewers.model.loading import load_model
    from widgets.viewers.model.renderer import Shot
    from widgets.viewers.model.stage import rehearse, stage

    model = load_model(path, partial(rehearse, smooth=True))
    shot = Shot(OrbitCamera().fitted(model, size.width() / size.height()), size.width(), size.height())
    try:
        image = stage().draw(model, shot).result()
    finally:
        stage().forget(model)
    return image, {"triangles": model.triangles, "size": (model.high - model.low).tolist(), "notes": model.notes}
