"""The user's flows on disk: one file each, a trash, and drafts of unsaved work."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import Conflict, InvalidInput, NotFound
from engine.flow.document import MAX_FILE_BYTES, flow_from_json, flow_to_bytes, flow_to_json, read_flow
from engine.flow.listing import SAFE_ID, FlowEntry, FlowListing, flow_file
from engine.flow.model import Flow
from engine.flow.references import with_ids, with_names
from engine.flow.versions import Versions
from engine.storage.files import (
    Mark,
    change_mark,
    digest,
    new_id,
    read_json,
    utc_stamp,
    write_atomic,
    write_json,
)
from engine.storage.grants import Grants
from engine.storage.locks import locked
from engine.storage.trash import keep_in_trash
from engine.storage.trash_folder import TrashedFile, TrashFolder

Author = Literal["user", "agent", "import"]
_LIBRARY_ID = re.compile(r"f_[a-zA-Z0-9]{1,40}")
_RELEASED = "-released"


class StaleRevision(Conflict):
    """A save that did not start from what is stored now."""

    stored: Flow | None
    """None if the flow was deleted."""

    def __init__(self, stored: Flow | None) -> None:
        what = f"is now at revision {stored.revision}" if stored else "was deleted"
        super().__init__(f"The flow changed elsewhere and {what}. Nothing was saved.")
        self.stored = stored


class Draft(Struct, frozen=True):
    """Unsaved work: a flow as it was edited, and the stored flow that the edits started from."""

    base: Flow
    flow: Flow


def write_flow(path: Path, flow: Flow) -> None:
    write_atomic(path, flow_to_bytes(flow))


class Library:
    """The flows of one profile."""

    def __init__(self, data_dir: Path, grants: Grants) -> None:
        self.folder = data_dir / "flows"
        self._data_dir = data_dir
        self._trash = TrashFolder(self.folder, "flow")
        self._drafts = data_dir / "drafts"
        self._lock = data_dir / "locks" / "flows.lock"
        self._grants = grants
        self.on_saved: Callable[[Flow], object] = lambda flow: None
        self.on_gone: Callable[[str], object] = lambda flow_id: None
        """Is told when a flow has left the trash for good."""
        self.versions = Versions(data_dir)
        self._read: dict[str, tuple[tuple[Mark, Mark], Flow]] = {}
        self._listing = FlowListing(self.folder)

    def entries(self, query: str = "") -> list[FlowEntry]:
        """The flows that match every word of the query, newest first."""
        words = query.casefold().split()
        found = [entry for entry in self._listing.entries() if all(word in entry.keywords for word in words)]
        return sorted(found, key=lambda entry: (entry.updated_at, entry.name), reverse=True)

    def path(self, flow_id: str) -> Path:
        return flow_file(self.folder, flow_id)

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
            if known and known[0] == self._marks(known[1].id):
                return known[1]
        flow_id = self.find_id(reference)
        self._read[reference] = (self._marks(flow_id), self.get(flow_id))
        return self._read[reference][1]

    def _marks(self, flow_id: str) -> tuple[Mark, Mark]:
        # The folder's too, since a second flow may have taken the name.
        return change_mark(self.folder), change_mark(self.path(flow_id))

    def find(self, reference: str) -> Flow:
        return self.get(self.find_id(reference))

    def find_id(self, reference: str) -> str:
        """The id of the flow with this id or whole name, in any letter case. Its file may be damaged."""
        if SAFE_ID.fullmatch(reference) and self.path(reference).exists():
            return reference
        found = [entry for entry in self.entries() if entry.name.strip().casefold() == reference.strip().casefold()]
        if not found:
            for file in self._trash.files():
                if file.original_id == reference:
                    name = self._name_in_trash(file)
                    raise NotFound(f"The flow {name} is in the trash. `clew flow restore {reference}` brings it back.")
            raise NotFound(f"No flow has the name or id {reference!r}. `clew flow list` shows them.")
        if len(found) > 1:
            choices = ", ".join(f"{entry.name} ({entry.id})" for entry in found[:8])
            raise InvalidInput(f"{reference!r} fits several flows: {choices}. Use an id.")
        return found[0].id

    def open(self, reference: str) -> Flow:
        """As `find`, or any flow file on this machine."""
        if not os.path.isfile(reference):  # noqa: PTH113 - a long name is not an error here
            if reference.lower().endswith(".json") and Path(reference).name != reference:
                raise NotFound(f"There is no file {reference}.")
            return self.find(reference)
        path = Path(reference).resolve()
        return self.from_file(read_flow(path), path)

    def from_file(self, flow: Flow, path: Path) -> Flow:
        """The flow that was read from this path. An outside file's id comes from its path, so it borrows no grant."""
        if path.parent == self.folder.resolve():
            return self.get(path.stem)
        return with_ids(replace(flow, id=f"file_{digest(str(path))[:10]}"), self._id_of)

    def with_flow_names(self, flow: Flow) -> Flow:
        """The flow with what another library needs to find the flows that it runs."""
        return with_names(with_ids(flow, self._id_of), {entry.id: entry.name for entry in self.entries()}.get)

    def add(self, flow: Flow, author: Author = "user") -> Flow:
        """Store it as a new flow, under a new id and so with no grants."""
        return self.save(replace(flow, id=new_id("f", 10), revision=0, created_at=""), None, author)

    def add_imported(self, flow: Flow) -> Flow:
        """As `add`, but a free id is kept, since other flows, prompts and scripts refer to it. It has no grants."""
        in_trash = any(file.original_id == flow.id for file in self._trash.files())
        if _LIBRARY_ID.fullmatch(flow.id) and not in_trash and not self.path(flow.id).exists():
            return self.save(flow, None, "import")
        return self.add(flow, "import")

    def duplicate(self, flow: Flow, label: str = "copy", author: Author = "user") -> Flow:
        return self.add(replace(flow, name=f"{flow.name} ({label})"), author)

    def save(self, flow: Flow, base: Flow | None, author: Author = "user") -> Flow:
        """Store an edit of the stored flow `base`. Raises StaleRevision if that has changed since."""
        with locked(self._lock):
            stored = self.stored(flow.id)
            if stored != base:
                raise StaleRevision(stored)
            if author != "user":
                self._revoke_with_callers(flow, stored or flow)
            renamed = stored is None or stored.name != flow.name
            if renamed:
                self._bind_callers({flow.name, (stored or flow).name}, but=flow.id)
            flow, now = with_ids(flow, self._id_of), utc_stamp()
            revision = (base.revision if base else self.versions.last_revision(flow.id)) + 1
            saved = replace(flow, revision=revision, created_at=flow.created_at or now, updated_at=now)
            self.versions.keep(saved, author)
            write_flow(self.path(flow.id), saved)
            if renamed:
                self._bind_callers({flow.name}, but=flow.id)
        self.on_saved(saved)
        return saved

    def restore_version(self, flow_id: str, revision: int, author: Author = "user") -> Flow:
        """Save an earlier version as the newest. Its grants don't come back with it."""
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
            entry = self._listing.entry_at(self.path(flow_id))
            if entry is None:
                raise NotFound(f"There is no flow with the id {flow_id!r}.")
            self._grants.revoke(flow_id)
            # Its own references too, for when it is restored.
            self._bind_callers({entry.name, *entry.runs})
            self._trash.put(self.path(flow_id))
        self.empty_old_trash()

    def take_back_add(self, flow_id: str) -> None:
        """Remove, with no trace, a flow that was just added as one part of a change that then failed."""
        with locked(self._lock):
            self.path(flow_id).unlink(missing_ok=True)
            self.versions.forget(flow_id)

    def trashed(self) -> list[FlowEntry]:
        """The deleted flows, the last first. Each id is its id in the trash; `updated_at` is when it was deleted."""
        listed = ((file, self._listing.entry_at(file.path)) for file in self._trash.files())
        return [replace(entry, updated_at=utc_stamp(file.deleted_at)) for file, entry in listed if entry]

    def restore(self, reference: str) -> Flow:
        """Bring back a deleted flow, by its id in the trash, its own id or its name."""
        with locked(self._lock):
            file = self._trash.find(reference, self._name_in_trash)
            self._bind_callers({self._name_in_trash(file)})
            flow_id = new_id("f", 10) if self.path(file.original_id).exists() else file.original_id
            self._trash.take_back(file, self.path(flow_id))
        return self.get(flow_id)

    def empty_old_trash(self) -> None:
        emptied = {file.original_id for file in self._trash.empty_old()}
        for flow_id in emptied - {file.original_id for file in self._trash.files()}:
            if not (self.folder / f"{flow_id}.json").exists():
                self.versions.forget(flow_id)
                self.on_gone(flow_id)

    def keep_draft(self, draft: Draft) -> None:
        """Store unsaved work. Drafts are per process, so that two windows don't overwrite each other's."""
        document = {"version": 1, "base": flow_to_json(draft.base), "flow": flow_to_json(draft.flow)}
        write_json(self._draft_file(draft.flow.id), document)

    def drop_draft(self, flow_id: str) -> None:
        self._draft_file(flow_id).unlink(missing_ok=True)

    def release_drafts(self) -> None:
        """Let any window claim this process' drafts. Its own window is out of reach, and may be gone for good."""
        for path in list(self._drafts.glob(f"*--{os.getpid()}.json")):
            path.replace(path.with_stem(path.stem + _RELEASED))

    def take_drafts_back(self) -> None:
        """Those that were released, and that no other window has claimed."""
        for path in list(self._drafts.glob(f"*--{os.getpid()}{_RELEASED}.json")):
            own = path.with_stem(path.stem.removesuffix(_RELEASED))
            with suppress(FileNotFoundError):
                if own.exists():
                    path.unlink()
                else:
                    path.replace(own)

    def keep_discarded(self, flow: Flow) -> None:
        """Unsaved work that the user throws away goes to the trash, as a file that can be imported."""
        path = self._drafts / f"{flow.id}.json"
        write_flow(path, flow)
        keep_in_trash(self._data_dir, path)
        path.unlink()

    def claim_draft(self, flow_id: str) -> Draft | None:
        """Unsaved work on this flow, left by this process, or by one that has ended or has released it."""
        from engine.storage.processes import alive_since

        own = self._draft_file(flow_id)
        others = [] if own.exists() else self._drafts.glob(f"{flow_id}--*.json")
        for path in others:
            process = path.stem.rpartition("--")[2]
            has_ended = process.isdecimal() and not alive_since(int(process), path.stat().st_mtime)
            if has_ended or process.endswith(_RELEASED):
                path.replace(own)
                break
        if not own.exists():
            return None
        try:
            document = read_json(own, 4 * MAX_FILE_BYTES)
            parts = document if isinstance(document, dict) else {}
            return Draft(flow_from_json(parts.get("base"), str(own)), flow_from_json(parts.get("flow"), str(own)))
        except InvalidInput as error:
            kept = keep_in_trash(self._data_dir, own)
            own.unlink()
            raise InvalidInput(f"Their file is damaged, and has been moved to {kept}.") from error

    def with_drafts(self) -> set[str]:
        return {path.stem.rpartition("--")[0] for path in self._drafts.glob("*--*.json")}

    def _revoke_with_callers(self, flow: Flow, before: Flow) -> None:
        """What a flow gives may reach a granted node of any flow that runs it, by its new name or its old."""
        callers = [entry for entry in self._listing.entries() if entry.runs]
        pending, seen = [(flow.id, flow.name), (flow.id, before.name)], {flow.id}
        while pending:
            flow_id, name = pending.pop()
            self._grants.revoke(flow_id)
            for entry in callers:
                if entry.id not in seen and {flow_id.casefold(), name.casefold()} & set(entry.runs):
                    seen.add(entry.id)
                    pending.append((entry.id, entry.name))

    def _bind_callers(self, names: set[str], but: str = "") -> None:
        """Stored references by these names become ids, before the names come to mean another flow or none."""
        wanted = {name.strip().casefold() for name in names}
        for entry in self._listing.entries():
            if entry.id != but and not wanted.isdisjoint(entry.runs):
                caller = self.get(entry.id)
                if (bound := with_ids(caller, self._id_of)) is not caller:
                    write_flow(self.path(entry.id), bound)

    def _id_of(self, reference: str) -> str | None:
        try:
            return self.find_id(reference)
        except (NotFound, InvalidInput):
            return None

    def _draft_file(self, flow_id: str) -> Path:
        return flow_file(self._drafts, f"{flow_id}--{os.getpid()}")

    def _name_in_trash(self, file: TrashedFile) -> str:
        entry = self._listing.entry_at(file.path)
        return entry.name if entry else ""
