"""The large viewer's pages, one for each value or file, and reading them off the GUI thread."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from app.viewer.files import is_gltf, local_path_of, viewing
from app.viewer.values.held import FileText, HeldValue, ShownValue
from engine.api import Api
from engine.api.own_files import MIB, read_text, size_in_words
from engine.api.own_media import PagedValue, kind_of_name
from engine.api.results import ResultPages
from engine.api.values import ValueOutline
from engine.errors import InvalidInput
from widgets.viewers.files import Opened, open_media

MAX_TEXT = 16 * MIB


class Pages(NamedTuple):
    values: Sequence[Any]
    """Each is a file, as a media value, or a HeldValue."""
    first: int
    """The index of the one to show first."""


class PageSource(Protocol):
    """Where the viewer's pages come from. Both methods may block."""

    def pages(self) -> Pages: ...

    def local_path(self, media: dict[str, Any]) -> Path: ...


class ProfileValues(Struct, frozen=True):
    """Values that the engine holds, such as a run's results."""

    api: Api
    fetch: Callable[[], ResultPages]

    def pages(self) -> Pages:
        found = self.fetch()
        whole = HeldValue(self.api, found.handle)
        shown = [{"$media": file} if file else whole.part((index,)) for index, file in enumerate(found.files)]
        return Pages(shown, found.first)

    def local_path(self, media: dict[str, Any]) -> Path:
        return local_path_of(self.api, media.get("path", ""))


class OwnFolder(Struct, frozen=True):
    """A file of this machine, among the images, clips and models of its folder."""

    path: Path
    kind: str

    def pages(self) -> Pages:
        return pages_beside(self.path, self.kind)

    def local_path(self, media: dict[str, Any]) -> Path:
        return Path(media["path"])


class Content(Struct):
    """One page, read and ready to show."""

    opened: Opened | None = None
    value: ShownValue | None = None
    """With neither, it is a file that no viewer reads."""
    outline: ValueOutline | None = None
    size: str = ""


def file_value(path: Path, kind: str) -> dict[str, Any]:
    return {"$media": {"kind": kind, "file": path.name, "path": str(path)}}


def pages_beside(path: Path, kind: str) -> Pages:
    try:
        others = [other for other in path.parent.iterdir() if not other.name.startswith(".")]
        kinds = {other: "model3d" if is_gltf(other) else kind_of_name(other.name) for other in others}
    except OSError:
        kinds = {}
    shown = {other: its_kind for other, its_kind in kinds.items() if its_kind} | {path: kind}
    paths = sorted(shown, key=lambda other: other.name.casefold())
    return Pages([file_value(other, shown[other]) for other in paths], paths.index(path))


def read_page(source: PageSource, page: Any) -> Content:
    """Read one page for showing."""
    if isinstance(page, HeldValue):
        return Content(None, page, page.outline())
    media = page["$media"]
    path = source.local_path(media)
    with viewing(path) as kind:
        # A run holds a .gltf as a plain file, for which the window has not made ready to draw.
        if kind != "file" and not (is_gltf(path) and media.get("kind") == "file"):
            content = Content(open_media(path, kind))
        else:
            content = _text_of(path)
    content.size = size_in_words(path.stat().st_size)
    return content


def _text_of(path: Path) -> Content:
    try:
        text = read_text(path, MAX_TEXT)
    except InvalidInput:
        return Content()
    value = FileText(PagedValue(text))
    return Content() if "\0" in text else Content(None, value, value.outline())
