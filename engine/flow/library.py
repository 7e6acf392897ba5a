"""The user's flows on disk: one file each, a trash, and drafts of unsaved work."""

import os
import re
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, Conflict, InvalidInput, NotFound, explain
from engine.flow.document import MAX_FILE_BYTES, flow_from_json, flow_to_json, read_flow
from engine.flow.interface import RUN_FLOW
from engine.flow.model import Flow
from engine.flow.versions import Versions
from engine.storage.files import (
    Mark,
    change_mark,
    digest,
    new_id,
    pretty_json,
    private_dir,
    read_json,
    utc_stamp,
    write_atomic,
    write_json,
)
from engine.storage.grants import Grants
from engine.storage.locks import locked

TRASH_DAYS = 30
Author = Literal["user", "agent", "import"]
_SAFE_ID = re.compile(r"[\w-]{1,80}", re.ASCII)


class StaleRevision(Conflict):
    def __init__(self, stored: Flow | None) -> None:
        what = f"is now at revision {stored.revision}" if stored else "was deleted"
        super().__init__(f"The flow changed elsewhere and {what}. Nothing was saved.")
        self.stored = stored


class Entry(Struct, frozen=True):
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


class Draft(Struct, frozen=True):
    base: Flow
    flow: Flow


def write_flow(path: Path, flow: Flow) -> None:
    data = pretty_json(flow_to_json(flow)) + b"\n"
    if len(data) > MAX_FILE_BYTES:
        raise InvalidInput(f"The flow is over {MAX_FILE_BYTES >> 20} MiB, and could not be opened again.")
    write_atomic(path, data)


class Library:
    def __init__(self, data_dir: Path, grants: Grants) -> None:
        self.folder = data_dir / "flows"
        self._trash = self.folder / ".trash"
        self._drafts = data_dir / "drafts"
        self._lock = data_dir / "locks" / "flows.lock"
        self._grants = grants
        self.on_saved: Callable[[Flow], object] = lambda flow: None
        self.versions = Versions(data_dir)
        self._read: dict[str, tuple[Mark, Flow]] = {}
        self._listed: dict[Path, tuple[Mark, Entry]] = {}

    def entries(self, query: str = "") -> list[Entry]:
        """Newest first."""
        words = query.casefold().split()
        found = [entry for entry in self._scan(self.folder) if all(word in entry.keywords for word in words)]
        return sorted(found, key=lambda entry: (entry.updated_at, entry.name), reverse=True)

    def path(self, flow_id: str) -> Path:
        return _file(self.folder, flow_id)

    def get(self, flow_id: str) -> Flow:
        flow = self.stored(flow_id)
        if flow is None:
            raise NotFound(f"There is no flow with the id {flow_id!r}.")
        return flow

    def stored(self, flow_id: str) -> Flow | None:
        try:
            return replace(read_flow(self.path(flow_id)), id=flow_id)
        except FileNotFoundError:
            return None

    def peek(self, reference: str) -> Flow:
        """As `find`, but an unchanged file is not read again. For asking often."""
        known = self._read.get(reference)
        with suppress(OSError):
            if known and known[0] == change_mark(self.path(known[1].id)):
                return known[1]
        flow_id = self.find_id(reference)
        self._read[reference] = (change_mark(self.path(flow_id)), self.get(flow_id))
        return self._read[reference][1]

    def find(self, reference: str) -> Flow:
        return self.get(self.find_id(reference))

    def find_id(self, reference: str) -> str:
        """By id, by name, or by the start of one name. The file may be damaged."""
        if _SAFE_ID.fullmatch(reference) and self.path(reference).exists():
            return reference
        wanted, entries = reference.strip().casefold(), self.entries()
        found = [entry for entry in entries if entry.name.casefold() == wanted] or [
            entry for entry in entries if wanted and entry.name.casefold().startswith(wanted)
        ]
        if not found:
            raise NotFound(f"No flow has the name or id {reference!r}. `clew flow list` shows them.")
        if len(found) > 1:
            choices = ", ".join(f"{entry.name} ({entry.id})" for entry in found[:8])
            raise InvalidInput(f"{reference!r} fits several flows: {choices}. Use an id.")
        return found[0].id

    def open(self, reference: str) -> Flow:
        """As `find`, or any flow file. An outside file's id comes from its path, so it borrows no grant."""
        if not os.path.isfile(reference):  # noqa: PTH113 - a long name is not an error here
            if reference.lower().endswith(".json") and os.sep in reference:
                raise NotFound(f"There is no file {reference}.")
            return self.find(reference)
        path = Path(reference).resolve()
        if path.parent == self.folder.resolve():
            return self.get(path.stem)
        return replace(read_flow(path), id=f"file_{digest(str(path))[:10]}")

    def add(self, flow: Flow, author: Author = "user") -> Flow:
        """Store it as a new flow, under a new id and so with no grants."""
        return self.save(replace(flow, id=new_id("f", 10), revision=0, created_at=""), None, author)

    def duplicate(self, flow: Flow, label: str = "copy") -> Flow:
        return self.add(replace(flow, name=f"{flow.name} ({label})"))

    def save(self, flow: Flow, base: Flow | None, author: Author = "user") -> Flow:
        """`base` is the stored flow that the edit started from. Any change since then refuses the save."""
        with locked(self._lock):
            stored = self.stored(flow.id)
            if stored != base:
                raise StaleRevision(stored)
            if author != "user":
                self._revoke_with_callers(flow, stored or flow)
            now = utc_stamp()
            revision = (base.revision if base else 0) + 1
            saved = replace(flow, revision=revision, created_at=flow.created_at or now, updated_at=now)
            self.versions.keep(saved, author)
            write_flow(self.path(flow.id), saved)
        self.on_saved(saved)
        return saved

    def restore_version(self, flow_id: str, revision: int, author: Author = "user") -> Flow:
        """An earlier version becomes the newest. Its grants don't come back with it."""
        earlier = self.versions.get(flow_id, revision)
        try:
            stored = self.get(flow_id)
        except InvalidInput:
            stored = self.mend(flow_id)
        self._grants.revoke(flow_id)
        return self.save(replace(earlier, id=flow_id), stored, author)

    def mend(self, flow_id: str) -> Flow:
        """A damaged file goes to the trash, and the last save takes its place."""
        kept = self.versions.list(flow_id)
        if not kept:
            raise NotFound("No saved version of this flow is kept.")
        flow = self.versions.get(flow_id, kept[0].revision)
        self.delete(flow_id)
        write_flow(self.path(flow_id), flow)
        return flow

    def delete(self, flow_id: str) -> None:
        with locked(self._lock):
            if not self.path(flow_id).exists():
                raise NotFound(f"There is no flow with the id {flow_id!r}.")
            self._grants.revoke(flow_id)
            self.path(flow_id).replace(_file(private_dir(self._trash), f"{flow_id}--{time.time_ns()}"))
        self.empty_old_trash()

    def trashed(self) -> list[Entry]:
        """Each id is `<flow id>--<when it was deleted>`, and `updated_at` is that time."""
        entries = [replace(entry, updated_at=utc_stamp(_deleted_at(entry.id))) for entry in self._scan(self._trash)]
        return sorted(entries, key=lambda entry: _deleted_at(entry.id), reverse=True)

    def restore(self, reference: str) -> Flow:
        """Bring back the newest deleted flow with this trash id, flow id or name."""
        for entry in self.trashed():
            flow_id = entry.id.rpartition("--")[0]
            if reference in (entry.id, flow_id) or reference.casefold() == entry.name.casefold():
                with locked(self._lock):
                    flow_id = new_id("f", 10) if self.path(flow_id).exists() else flow_id
                    _file(self._trash, entry.id).replace(self.path(flow_id))
                return self.get(flow_id)
        raise NotFound(f"The trash holds no flow {reference!r}.")

    def empty_old_trash(self) -> None:
        for path in self._trash.glob("*--*.json"):
            if 0 < _deleted_at(path.stem) < time.time() - TRASH_DAYS * 86400:
                path.unlink(missing_ok=True)
                if not self.path(flow_id := path.stem.rpartition("--")[0]).exists():
                    self.versions.forget(flow_id)

    def keep_draft(self, draft: Draft) -> None:
        """Drafts are per process, so that two windows don't overwrite each other's."""
        document = {"version": 1, "base": flow_to_json(draft.base), "flow": flow_to_json(draft.flow)}
        write_json(self._draft_file(draft.flow.id), document)

    def drop_draft(self, flow_id: str) -> None:
        self._draft_file(flow_id).unlink(missing_ok=True)

    def claim_draft(self, flow_id: str) -> Draft | None:
        """Unsaved work on this flow, left by this process or by one that has ended."""
        from engine.storage.processes import alive_since

        own = self._draft_file(flow_id)
        for path in () if own.exists() else self._drafts.glob(f"{flow_id}--*.json"):
            if not alive_since(int(path.stem.rpartition("--")[2]), path.stat().st_mtime):
                path.replace(own)
                break
        if not own.exists():
            return None
        document = read_json(own, 4 * MAX_FILE_BYTES)
        return Draft(flow_from_json(document["base"]), flow_from_json(document["flow"]))

    def with_drafts(self) -> set[str]:
        return {path.stem.rpartition("--")[0] for path in self._drafts.glob("*--*.json")}

    def _revoke_with_callers(self, flow: Flow, before: Flow) -> None:
        """What a flow gives may reach a granted node of any flow that runs it, by its new name or its old."""
        callers = [entry for entry in self._scan(self.folder) if entry.runs]
        pending, seen = [(flow.id, flow.name), (flow.id, before.name)], {flow.id}
        while pending:
            flow_id, name = pending.pop()
            self._grants.revoke(flow_id)
            for entry in callers:
                if entry.id not in seen and any(
                    ref == flow_id.casefold() or name.casefold().startswith(ref) for ref in entry.runs
                ):
                    seen.add(entry.id)
                    pending.append((entry.id, entry.name))

    def _draft_file(self, flow_id: str) -> Path:
        return _file(self._drafts, f"{flow_id}--{os.getpid()}")

    def _scan(self, folder: Path) -> list[Entry]:
        entries = []
        for path in folder.glob("*.json"):
            try:
                mark = change_mark(path)
                if path not in self._listed or self._listed[path][0] != mark:
                    self._listed[path] = (mark, _entry(path.stem, read_flow(_file(folder, path.stem))))
                entries.append(self._listed[path][1])
            except FileNotFoundError:
                continue
            except (ClewError, OSError) as error:
                entries.append(Entry(path.stem, path.name, problem=explain(error), keywords=path.name.casefold()))
        return entries


def _file(folder: Path, flow_id: str) -> Path:
    if not _SAFE_ID.fullmatch(flow_id):
        raise InvalidInput(f"{flow_id!r} is not a flow id. Bring a flow file in with `clew flow import FILE`.")
    return folder / f"{flow_id}.json"


def _deleted_at(trash_id: str) -> float:
    stamp = trash_id.rpartition("--")[2]
    return int(stamp) / 1e9 if stamp.isdecimal() else 0


def _entry(flow_id: str, flow: Flow) -> Entry:
    labels = {label for node in flow.nodes.values() for label in (node.title, node.type)}
    keywords = " ".join([flow_id, flow.name, flow.description, *labels]).casefold()
    runs = tuple(str(n.params.get("flow")).strip().casefold() for n in flow.nodes.values() if n.type == RUN_FLOW)
    return Entry(
        flow_id, flow.name, flow.description, flow.revision, flow.updated_at, len(flow.nodes), "", keywords, runs
    )
