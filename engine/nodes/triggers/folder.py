"""The files that arrive or change in a folder, as a trigger's events."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePath

import msgspec
from msgspec import Struct

from engine.errors import ClewError, InvalidInput, NotFound, Refused
from engine.flow.graph import Vertex
from engine.flow.values import to_json, to_text
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.files.folders import PathSetting, folder_consents, own_folder, path_within
from engine.nodes.files.paths import is_inside
from engine.nodes.files.patterns import PathParts, matches, parse_patterns
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.triggers.source import Findings, NothingYet, Trigger, TriggerEvent, as_object
from engine.storage.files import private_dir

IDENTITY: tuple[str, ...] = ("folder", "pattern", "subfolders")
MAX_FILES = 5000
MAX_DEPTH = 4
_SETTING = PathSetting("folder", is_folder=True)
# What browsers, editors and copying tools call a file until it is whole.
_UNFINISHED = re.compile(r"(?:~|\.(?:part|partial|filepart|crdownload|download|tmp|swp))$")

FileState = tuple[int, int]
"""When it was last written, in nanoseconds, and its size."""


class FolderMemory(Struct, frozen=True):
    """Each is by a file's path within the folder."""

    known: dict[str, FileState] = {}
    unsettled: dict[str, FileState] = {}
    """New or changed at the last look. Such a file counts once a look finds it the same again."""
    gone: dict[str, FileState] = {}
    """One that comes back as it was, as when a disk is mounted again, is not new."""


def consents(profile: ProfileParts, vertex: Vertex) -> list[Consent]:
    return folder_consents(vertex, _SETTING)


def check(trigger: Trigger) -> None:
    _folder(trigger)
    _patterns(trigger)


def look(trigger: Trigger, memory: bytes | None) -> Findings:
    folder = _folder(trigger)
    files = _files_in(trigger, folder)
    before = FolderMemory(files) if memory is None else msgspec.json.decode(memory, type=FolderMemory)
    changes, after = changes_among(files, before)
    wanted = [
        _event(folder / name, change)
        for name, change in changes.items()
        if (change == "new" or trigger.params["on"] != "new") and _may_read(trigger, folder / name)
    ]
    return Findings(wanted, msgspec.json.encode(after))


def changes_among(files: dict[str, FileState], before: FolderMemory) -> tuple[dict[str, str], FolderMemory]:
    """`new` or `changed` for each file that has settled since, oldest first, and what to remember."""
    changes, after = {}, FolderMemory()
    for name, state in sorted(files.items(), key=lambda file: (file[1], file[0])):
        if state in (before.known.get(name), before.gone.get(name)):
            after.known[name] = state
        elif state == before.unsettled.get(name):
            after.known[name] = state
            changes[name] = "changed" if name in before.known else "new"
        else:
            after.unsettled[name] = state
            if name in before.known:
                after.known[name] = before.known[name]
    gone = [(name, state) for name, state in (before.gone | before.known).items() if name not in files]
    after.gone.update(gone[-MAX_FILES:])
    return changes, after


def without_departed(trigger: Trigger, memory: bytes, event: TriggerEvent) -> bytes:
    """A run may move its file away. Another of the same name is then new, though no look saw the gap."""
    path, remembered = Path(_named(event.value)[0]), msgspec.json.decode(memory, type=FolderMemory)
    with suppress(ClewError, OSError, ValueError):
        if not path.exists():
            remembered.known.pop(path.relative_to(_folder(trigger)).as_posix(), None)
    return msgspec.json.encode(remembered)


def newest(trigger: Trigger) -> TriggerEvent:
    folder = _folder(trigger)
    files = _files_in(trigger, folder)
    for name in sorted(files, key=files.__getitem__, reverse=True):
        if _may_read(trigger, folder / name):
            return _event(folder / name, "new")
    raise NothingYet(f"{folder} has no file that fits {trigger.params['pattern'] or '*'}.")


def outputs(trigger: Trigger, call: Call, value: str) -> Values:
    from engine.nodes.files.store import MAX_BYTES, keep_copy

    text, change = _named(value)
    named = {"file": None, "path": text, "name": PurePath(text).name, "change": change}
    if not trigger.params["folder"].strip() or len(trigger.granted) < len(consents(trigger.profile, trigger.vertex)):
        call.info["note"] = "It has no folder that it may read, so it gives only the path."
        return named
    path = _permitted(trigger, text, _folder(trigger))
    if not path.is_file():
        raise NotFound(f"There is no file {path}.")
    if path.stat().st_size > MAX_BYTES:
        call.info["note"] = "The file is too large to keep with the run, so only its path is given."
        del named["file"]
        return named | {"path": str(path)}
    try:
        media = keep_copy(path, call.folder)
    except InvalidInput:
        # An empty or oddly named file is still a file.
        media = keep_copy(path, call.folder, "file")
    return named | {"file": media, "path": str(path)}


def _named(value: str) -> tuple[str, str]:
    """The path and the change in a value, which is an event's or just a path."""
    event = as_object(to_json(value))
    return to_text(event.get("path", value)).strip(), to_text(event.get("change", "new"))


def _event(path: Path, change: str) -> TriggerEvent:
    return TriggerEvent(path.name, to_text({"path": str(path), "change": change}))


def _folder(trigger: Trigger) -> Path:
    folder = _permitted(trigger, trigger.required("folder", "Choose the folder to watch."))
    if is_inside(folder, own_folder(trigger.profile.home, trigger.flow_id)):
        private_dir(folder)
    if not folder.is_dir():
        raise NotFound(f"There is no folder {folder}.")
    return folder


def _permitted(trigger: Trigger, text: str, base: Path | None = None) -> Path:
    granted = [Path(name) for consent in trigger.granted for name in consent.scope]
    return path_within(trigger.profile.home, trigger.flow_id, granted, text, base=base)


def _may_read(trigger: Trigger, path: Path) -> bool:
    """Not credentials, nor a link that leads out of the folder."""
    try:
        _permitted(trigger, str(path))
    except Refused:
        return False
    except InvalidInput:
        pass  # Its run says what is wrong with its name.
    return True


def _patterns(trigger: Trigger) -> list[PathParts]:
    return parse_patterns(trigger.params["pattern"], trigger.params["subfolders"])


def _files_in(trigger: Trigger, folder: Path) -> dict[str, FileState]:
    patterns, files = _patterns(trigger), {}
    for names, entry in _entries(str(folder), (), patterns):
        if any(_fits(names, pattern) for pattern in patterns):
            with suppress(FileNotFoundError):
                status = entry.stat()
                # A name that is not UTF-8 still gets its run, which says that it can't be read.
                files["/".join(names).encode(errors="replace").decode()] = (status.st_mtime_ns, status.st_size)
            if len(files) > MAX_FILES:
                raise InvalidInput(
                    f"{folder} has more than {MAX_FILES:,} files that fit. Move old ones out, or narrow the pattern."
                )
    return files


def _fits(names: PathParts, pattern: PathParts) -> bool:
    if _UNFINISHED.search(names[-1].casefold()) and not _UNFINISHED.search(pattern[-1]):
        return False
    return matches(names, pattern, is_folder=False)


def _entries(folder: str, above: PathParts, patterns: list[PathParts]) -> Iterator[tuple[PathParts, os.DirEntry[str]]]:
    with os.scandir(folder) as entries:
        for entry in entries:
            names = (*above, entry.name)
            if entry.is_file():
                yield names, entry
            elif (
                len(names) <= MAX_DEPTH
                and entry.is_dir(follow_symlinks=False)
                and any(matches(names, pattern, is_folder=True) for pattern in patterns)
            ):
                # Such as lost+found: it must not hide the rest.
                with suppress(FileNotFoundError, PermissionError):
                    yield from _entries(entry.path, names, patterns)
