"""Lists a folder of flows, reading only the files that have changed."""

import os
import re
from pathlib import Path

from msgspec import Struct

from engine.errors import ClewError, InvalidInput, explain
from engine.flow.document import read_flow
from engine.flow.model import Flow
from engine.flow.references import references_of
from engine.storage.file_cache import FileCache, Stamp, stamp_of

SAFE_ID = re.compile(r"[\w-]{1,80}", re.ASCII)
# Fewer flows are read sooner than the cache is opened.
_CACHED_FROM = 50


class FlowEntry(Struct, frozen=True):
    """A flow as lists show it. A file that can't be read has a `problem` and hides no other."""

    id: str
    name: str
    description: str = ""
    revision: int = 0
    updated_at: str = ""
    nodes: int = 0
    problem: str = ""
    keywords: str = ""
    runs: tuple[str, ...] = ()
    """The flows that it runs, as its nodes name them, in lower case."""
    active: bool = False
    """Hermes fires its triggers. That is not in its file, so the API fills it in."""


class FlowListing:
    """The entries of one folder's flows."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, tuple[Stamp, FlowEntry]] = {}
        self._has_listed = False

    def entries(self) -> list[FlowEntry]:
        try:
            files = [file.path for file in os.scandir(self._folder) if file.name.endswith(".json")]
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return []
        # Each command and each tool call of the plugin is a new process, which would else read every flow.
        cache: FileCache[FlowEntry] | None = None
        if len(files) >= _CACHED_FROM and not self._has_listed:
            cache = FileCache(self._folder, "flows/entries", FlowEntry)
        self._has_listed = True
        entries = [entry for file in files if (entry := self.entry_at(file, cache))]
        if cache:
            cache.save()
        return entries

    def entry_at(self, file: str | Path, cache: FileCache[FlowEntry] | None = None) -> FlowEntry | None:
        """None if there is no such file."""
        file = os.fspath(file)
        try:
            stamp = stamp_of(os.stat(file))  # noqa: PTH116
            known = self._known.get(file)
            if known and known[0] == stamp:
                return known[1]
            entry = cache.get(stamp) if cache else None
            # Links to one file have one stamp.
            if entry is None or not file.endswith(f"{os.sep}{entry.id}.json"):
                path = Path(file)
                entry = _entry(path.stem, read_flow(flow_file(path.parent, path.stem)))
        except FileNotFoundError:
            return None
        except (ClewError, OSError) as error:
            path = Path(file)
            return FlowEntry(path.stem, path.name, problem=explain(error), keywords=path.name.casefold())
        self._known[file] = stamp, entry
        return cache.put(stamp, entry) if cache else entry


def flow_file(folder: Path, flow_id: str) -> Path:
    if not SAFE_ID.fullmatch(flow_id):
        raise InvalidInput(f"{flow_id!r} is not a flow id. Bring a flow file in with `clew flow import FILE`.")
    return folder / f"{flow_id}.json"


def _entry(flow_id: str, flow: Flow) -> FlowEntry:
    labels = {label for node in flow.nodes.values() for label in (node.title, node.type)}
    keywords = " ".join([flow_id, flow.name, flow.description, *labels]).casefold()
    runs = tuple(reference.casefold() for reference in references_of(flow))
    return FlowEntry(
        flow_id, flow.name, flow.description, flow.revision, flow.updated_at, len(flow.nodes), "", keywords, runs
    )
