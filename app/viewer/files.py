"""Tells what a file on this machine really is before a viewer gets it, and saves pictures."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from engine.api import Api
from engine.api.own_files import write_atomic
from engine.api.own_media import identify
from engine.errors import InvalidInput
from widgets.viewers.errors import Unviewable

if TYPE_CHECKING:
    from PySide6.QtGui import QImage

SAVED_MODE = 0o644


@contextmanager
def viewing(path: Path) -> Iterator[str]:
    """Gives the file's kind, by its bytes: FFmpeg must never be handed a playlist, which could name any address."""
    if not path.is_file():
        raise InvalidInput(f"{path} is not a file." if path.exists() else f"{path} is not there.")
    try:
        kind = identify(path).kind
        yield "model3d" if kind == "file" and is_gltf(path) else kind
    except Unviewable as error:
        raise InvalidInput(f"{path.name} can't be shown. {error}") from None


def local_path_of(api: Api, path: str) -> Path:
    """A file on this machine with the bytes of a media value, whose `path` is the engine's. It may block."""
    from engine.api import media

    return api.local_file(media.file_id(api, path))


def is_gltf(path: Path) -> bool:
    """Whether a file is a .gltf model. That is JSON, so its first bytes don't tell."""
    return path.suffix.lower() == ".gltf"


def save_png(image: "QImage", path: Path) -> None:
    from PySide6.QtCore import QBuffer

    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    write_atomic(path, bytes(buffer.data().data()), SAVED_MODE)
