"""What List files does."""

import os
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from engine.errors import ClewError, InvalidInput
from engine.nodes.definition import Call, Values
from engine.nodes.files.folders import PathSetting, own_folder, permitted_path
from engine.nodes.files.paths import is_inside, readable, real_path
from engine.nodes.files.patterns import PathParts, matches, parse_patterns
from engine.storage.files import utc_stamp

LIST_FOLDER = PathSetting("folder", is_folder=True)
MAX_FILES = 100_000
MAX_ENTRIES_SEEN = 1_000_000


def list_files(call: Call) -> Values:
    home, folder = call.services.home, permitted_path(call, LIST_FOLDER, call.params["folder"])
    own = real_path(own_folder(home, call.flow_id))
    if not folder.is_dir() and folder != own:
        raise InvalidInput(f"{folder} is a file, not a folder." if folder.exists() else f"There is no folder {folder}.")
    hermes, is_own = real_path(home.root), folder.is_relative_to(own)
    entries: list[dict[str, Any]] = []
    unreadable: list[str] = []
    for path in files_in(folder, call.params["pattern"], call.params["subfolders"], unreadable.append):
        call.cancellation.raise_if_cancelled()
        try:
            # Asking is slow, and other files hold no credentials that Clew knows of.
            may_be_secret = not is_own and (f"{os.sep}." in str(path) or path.is_relative_to(hermes))
            if (may_be_secret or path.is_symlink()) and not is_inside(readable(path, home), folder):
                unreadable.append(path.name)
            else:
                entries.append(entry_of(path, folder))
        except (ClewError, OSError):
            unreadable.append(path.name)
        if len(entries) > MAX_FILES:
            raise InvalidInput(f"More than {MAX_FILES:,} files in {folder} match, the limit. Narrow the Pattern.")
    if unreadable:
        call.info["note"] = f"Left out, as this node may not or can't read them: {', '.join(unreadable[:10])}."
    return {"files": sorted(entries, key=lambda entry: (entry["relative"].casefold(), entry["relative"]))}


def entry_of(path: Path, folder: Path) -> dict[str, Any]:
    status, relative = path.stat(), path.relative_to(folder).as_posix()
    if not relative.isprintable() and re.search(r"[\x00-\x1f\ud800-\udfff]", relative):
        raise InvalidInput(f"{relative!a} is no name that a flow can use.")
    return {
        "path": str(path),
        "name": path.name,
        "stem": path.stem,
        "extension": path.suffix.removeprefix(".").lower(),
        "relative": relative,
        "size": status.st_size,
        "modified": utc_stamp(status.st_mtime),
    }


def files_in(folder: Path, pattern: str, subfolders: bool, skipped: Callable[[str], object]) -> Iterator[Path]:
    """The files that match a Pattern setting.

    `skipped` hears of each folder below that can't be read. No link to a folder is followed.
    """
    patterns = parse_patterns(pattern, subfolders)
    pending: list[PathParts] = [()] if folder.is_dir() else []
    seen = 0
    while pending:
        above = pending.pop()
        try:
            with os.scandir(folder.joinpath(*above)) as scan:
                found = list(scan)
        except OSError:
            if not above:
                raise
            skipped(above[-1])
            continue
        if (seen := seen + len(found)) > MAX_ENTRIES_SEEN:
            raise InvalidInput(
                f"{folder} holds more than {MAX_ENTRIES_SEEN:,} files, the limit. Name a folder below it."
            )
        for entry in found:
            names, is_folder = (*above, entry.name), entry.is_dir(follow_symlinks=False)
            if any(matches(names, parts, is_folder) for parts in patterns):
                if is_folder:
                    pending.append(names)
                elif entry.is_file():
                    yield Path(entry.path)
