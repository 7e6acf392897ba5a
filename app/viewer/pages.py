"""What the large viewer steps through, and how each page is read off the GUI thread."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from app.viewer.files import is_gltf, viewing
from engine.errors import InvalidInput
from engine.flow.values import all_media, media_of, to_json, to_text
from engine.nodes.files.formats import kind_of_name
from engine.records.steps import Step
from engine.storage.files import MIB, read_text, size_in_words
from engine.storage.redact import redact_value
from widgets.viewers.files import Opened, open_media

MAX_TEXT = 16 * MIB

Pages = tuple[list[Any], int]
"""The values, and the index of the one to show first."""


class Content(Struct):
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
    return pages, start


def pages_of_run(nodes: list[tuple[str, list[Step]]], first: dict[str, Any]) -> Pages:
    """Each file of a run once, under the title of the node that had it first."""
    files: dict[str, Any] = {}
    for title, steps in sorted(nodes, key=lambda node: min((step[4] for step in node[1]), default=0)):
        for step in sorted(steps, key=lambda step: step[1]):
            for media in all_media(step[5]):
                files.setdefault(media.get("path", ""), {"$media": media | {"made_by": title}})
    return list(files.values()), list(files).index(first.get("path", ""))


def file_value(path: Path, kind: str) -> dict[str, Any]:
    return {"$media": {"kind": kind, "file": path.name, "path": str(path)}}


def pages_beside(path: Path, kind: str) -> Pages:
    """A file among the images, clips and models of its folder."""
    try:
        others = [other for other in path.parent.iterdir() if not other.name.startswith(".")]
        kinds = {other: "model3d" if is_gltf(other) else kind_of_name(other.name) for other in others}
    except OSError:
        kinds = {}
    shown = {other: its_kind for other, its_kind in kinds.items() if its_kind} | {path: kind}
    paths = sorted(shown, key=lambda other: other.name.casefold())
    return [file_value(other, shown[other]) for other in paths], paths.index(path)


def read_page(value: Any, masked: bool) -> Content:
    if not (media := media_of(value)):
        return _as_text(value, masked)
    path = Path(media.get("path", ""))
    with viewing(path) as kind:
        # A run holds a .gltf as a plain file, for which the window has not made ready to draw.
        if kind != "file" and not (is_gltf(path) and media.get("kind") == "file"):
            content = Content(open_media(path, kind))
        else:
            try:
                content = _as_text(read_text(path, MAX_TEXT), masked)
            except InvalidInput:
                content = Content()
            content.is_opaque = content.value is None or "\0" in content.text
    content.size = size_in_words(path.stat().st_size)
    return content


def _as_text(value: Any, masked: bool) -> Content:
    shown = redact_value(value) if masked else value
    parsed = to_json(shown)
    return Content(None, parsed if isinstance(parsed, dict | list) else shown, to_text(shown), shown != value)
