"""The folders of the engine's machine, for a picker in a window that may be on another."""

import itertools
import os
from pathlib import Path

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.errors import InvalidInput
from engine.nodes.files.folders import own_folder
from engine.nodes.files.paths import spelled_path

MAX_ENTRIES = 5000


class FolderEntry(Struct, frozen=True):
    name: str
    is_folder: bool
    size: int


class FolderListing(Struct, frozen=True):
    path: str
    parent: str
    """Empty at a root."""
    prefix: str
    """With an entry's name after it, what a setting stores. It is relative within the flow's own folder."""
    entries: list[FolderEntry]
    """Folders first. Hidden ones are left out."""
    is_cut: bool
    """There are more than `MAX_ENTRIES`."""
    rest: str
    """The part of the path that was asked for which is no folder: a file's name, or what does not exist."""
    places: dict[str, str]
    """Folders to start from, by title."""


@query(by="person")
def folder(context: Context, flow_id: str, typed: str = "") -> FolderListing:
    """The folder nearest to a path as a setting holds it. With none, the flow's own if it has files, or the user's."""
    own = own_folder(context.home, flow_id)
    places = ({"This flow's folder": str(own)} if flow_id else {}) | {"Home": str(Path.home())}
    start = own if own.is_dir() else Path.home()
    wanted = Path(os.path.normpath(own / spelled_path(typed))) if typed.strip() else start
    try:
        path = next(place for place in (wanted, *wanted.parents) if place == own or place.is_dir())
        entries = _entries_of(path) if path.is_dir() else []
    except OSError as error:
        raise InvalidInput(f"{wanted} can't be opened: {error.strerror}.") from None
    spelled = path.relative_to(own) if path.is_relative_to(own) else path
    return FolderListing(
        str(path),
        "" if path.parent == path else str(path.parent),
        "" if path == own else str(spelled).rstrip(os.sep) + os.sep,
        sorted(entries[:MAX_ENTRIES], key=lambda entry: (not entry.is_folder, entry.name.casefold())),
        len(entries) > MAX_ENTRIES,
        "" if wanted == path else str(wanted.relative_to(path)),
        places,
    )


def _entries_of(path: Path) -> list[FolderEntry]:
    with os.scandir(path) as found:
        # A name that is not valid text can't be stored in a flow.
        shown = (entry for entry in found if not entry.name.startswith(".") and _is_text(entry.name))
        return [_entry(entry) for entry in itertools.islice(shown, MAX_ENTRIES + 1)]


def _is_text(name: str) -> bool:
    return name.encode(errors="replace").decode() == name


def _entry(entry: os.DirEntry[str]) -> FolderEntry:
    try:
        return FolderEntry(entry.name, entry.is_dir(), entry.stat().st_size)
    except OSError:
        return FolderEntry(entry.name, False, 0)
