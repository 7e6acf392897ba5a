"""The large viewer's pages, one for each value or file, and reading them off the GUI thread."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal, NamedTuple, Protocol

from msgspec import Struct

from app.viewer.files import is_gltf, local_path_of, viewing
from engine.api import Api
from engine.api.masking import MASK, redact
from engine.api.own_files import MIB, read_text, size_in_words
from engine.api.own_media import kind_of_name
from engine.errors import InvalidInput
from engine.flow.values import all_media, media_of, to_json, to_text
from engine.records.steps import Step
from widgets.viewers.files import Opened, open_media

MAX_TEXT = 16 * MIB

PageMasking = Literal["screen", "result", "none"]


class Pages(NamedTuple):
    values: list[Any]
    first: int
    """The index of the one to show first."""


class PageSource(Protocol):
    """Where the viewer's pages come from. Both methods may block."""

    def pages(self, masking: PageMasking) -> Pages: ...

    def local_path(self, media: dict[str, Any]) -> Path: ...


def one_value(value: Any) -> Pages:
    return pages_of([value])


class ProfileValues(Struct, frozen=True):
    """Values that the engine holds, such as a run's results. They are asked for again to reveal or save them."""

    api: Api
    fetch: Callable[[Api], Any]
    paginate: Callable[[Any], Pages] = one_value

    def pages(self, masking: PageMasking) -> Pages:
        return self.paginate(self.fetch(self.api.masked_as(masking)))

    def local_path(self, media: dict[str, Any]) -> Path:
        return local_path_of(self.api, media.get("path", ""))


class OwnFolder(Struct, frozen=True):
    """A file of this machine, among the images, clips and models of its folder."""

    path: Path
    kind: str

    def pages(self, masking: PageMasking) -> Pages:
        return pages_beside(self.path, self.kind)

    def local_path(self, media: dict[str, Any]) -> Path:
        return Path(media["path"])


class Content(Struct):
    """One page, read and ready to show."""

    opened: Opened | None = None
    value: Any = None
    text: str = ""
    has_masks: bool = False
    size: str = ""
    is_opaque: bool = False
    """A file that no viewer reads."""


def are_files(value: Any) -> bool:
    return bool(media_of(value) or (isinstance(value, list) and value and all(map(media_of, value))))


def pages_of(results: list[Any], first: int = 0) -> Pages:
    """Each file in a result gets a page of its own, after the result's page if that holds anything else."""
    pages: list[Any] = []
    start = 0
    for index, result in enumerate(results):
        start = len(pages) if index == first else start
        if not are_files(result):
            pages.append(result)
        pages += ({"$media": media} for media in all_media(result))
    return Pages(pages, start)


def pages_of_run(nodes: list[tuple[str, list[Step]]], first: dict[str, Any]) -> Pages:
    """Each file of a run once, under the title of the node that had it first."""

    def first_ending(node: tuple[str, list[Step]]) -> float:
        _, steps = node
        return min((step.ended for step in steps), default=0)

    files: dict[str, Any] = {}
    for title, steps in sorted(nodes, key=first_ending):
        for step in sorted(steps, key=lambda step: step.item):
            for media in all_media(step.outputs):
                files.setdefault(media.get("path", ""), {"$media": media | {"made_by": title}})
    return Pages(list(files.values()), list(files).index(first.get("path", "")))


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


def read_page(source: PageSource, pages: list[Any], index: int, masked: bool) -> Content:
    """Read one page for showing. `pages` are as the source gave them for the screen."""
    if not (media := media_of(pages[index])):
        content = _as_text(pages[index] if masked else source.pages("none").values[index])
        content.has_masks = masked and MASK in content.text
        return content
    path = source.local_path(media)
    with viewing(path) as kind:
        # A run holds a .gltf as a plain file, for which the window has not made ready to draw.
        if kind != "file" and not (is_gltf(path) and media.get("kind") == "file"):
            content = Content(open_media(path, kind))
        else:
            try:
                # A file's bytes arrive whole, so its text is masked here.
                text = read_text(path, MAX_TEXT)
                shown = redact(text) if masked else text
                content = _as_text(shown)
                content.has_masks = shown != text
            except InvalidInput:
                content = Content()
            content.is_opaque = content.value is None or "\0" in content.text
    content.size = size_in_words(path.stat().st_size)
    return content


def _as_text(value: Any) -> Content:
    parsed = to_json(value)
    return Content(None, parsed if isinstance(parsed, dict | list) else value, to_text(value))
