"""Files on their way to a viewer: what they really are, and their faults as Clew's errors."""

import mimetypes
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from engine.errors import InvalidInput
from engine.storage.files import write_atomic
from widgets.viewers.errors import Unviewable

if TYPE_CHECKING:
    from PySide6.QtGui import QImage

SAVED_MODE = 0o644


def kind_by_name(path: Path) -> str:
    family = (mimetypes.guess_type(path.name)[0] or "").partition("/")[0]
    return "model3d" if path.suffix.lower() == ".glb" else family if family in ("image", "audio", "video") else "file"


@contextmanager
def viewing(path: Path) -> Iterator[str]:
    """Gives the file's kind."""
    if not path.is_file():
        raise InvalidInput(f"{path} is not a file." if path.exists() else f"{path} is not there.")
    try:
        yield kind_by_name(path)
    except Unviewable as error:
        raise InvalidInput(f"{path.name} can't be shown. {error}") from None


def save_png(image: "QImage", path: Path) -> None:
    from PySide6.QtCore import QBuffer

    buffer = QBuffer()
    image.save(buffer, "PNG")  # type: ignore[call-overload]
    write_atomic(path, bytes(buffer.data().data()), SAVED_MODE)
