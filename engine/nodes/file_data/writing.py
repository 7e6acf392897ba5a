"""What Write file does. Each change is announced on the record first, so that a resume can tell whether it was made."""

import hashlib
import os
import stat
from pathlib import Path
from typing import Any

from engine.errors import InvalidInput, Refused
from engine.flow.wording import count
from engine.nodes.definition import Call, Values
from engine.nodes.file_data import contents
from engine.nodes.file_data.options import FileOptions, options_for
from engine.nodes.file_data.reading import file_bytes, withheld_files
from engine.nodes.file_data.replaced_files import keep_old
from engine.nodes.files.folders import PathSetting, file_path, folder_consents, own_folder
from engine.storage.files import Mark, change_mark, digest, file_digest, private_dir, size_in_words, write_atomic
from engine.storage.locks import locked

WRITE_PATH = PathSetting("path", "write")
_MOST_KNOWN_ENDS = 64
_known_ends: dict[tuple[Path, str], tuple[Mark, contents.FileEnd]] = {}
"""The files appended to lately, so that a loop reads each once and not for every item."""


def write_file(call: Call) -> Values:
    path, options = _target(call)
    mode, value = call.params["mode"], call.inputs.get("value")
    if mode == "append":
        # The lock is the profile's, as none may be left beside the user's file.
        with locked(call.services.data_dir / "locks" / f"append-{digest(str(path))[:1]}.lock", call.timeout_s):
            _append(call, path, value, options)
    elif mode == "new":
        _create(call, path, contents.whole_content(value, options))
    else:
        _replace(call, path, contents.whole_content(value, options))
    return {"path": str(path)}


def describe_write(call: Call) -> Values:
    """For a dry run, which meets the same faults as the real one."""
    path, options = _target(call)
    mode, value = call.params["mode"], call.inputs.get("value")
    if mode == "new" and path.exists():
        raise _is_taken(path)
    if mode != "append":
        verb, size = "replace" if path.exists() else "create", len(contents.whole_content(value, options))
    elif not _has_content(path):
        verb = "append to" if path in withheld_files(call.run_id) else "create"
        size = len(contents.first_content(value, options))
    elif not all(map(call.granted, folder_consents(call.vertex, WRITE_PATH))):
        # Fitting the rows to the file would read it.
        verb, size = "append to", len(contents.first_content(value, options))
    elif options.format in contents.REWRITTEN_FORMATS:
        old = file_bytes(path, options)
        verb, size = "append to", max(0, len(contents.content_with(old, value, options)) - len(old))
    else:
        verb, size = "append to", len(contents.added_bytes(_end_of(path, options), value, options))
    withheld_files(call.run_id).add(path)
    items = f"{count(len(value), 'item')}, " if isinstance(value, list) else ""
    call.info["would"] = f"Would {verb} {path} ({items}{size_in_words(size)})."
    return {"path": str(path)}


def _target(call: Call) -> tuple[Path, FileOptions]:
    path = file_path(call, WRITE_PATH)
    if call.params["path"].rstrip().endswith(("/", "\\")) or (path.exists() and not path.is_file()):
        raise InvalidInput(f"{path} is a folder or a device. The Path needs the name of a file.")
    if path.exists() and not os.access(path, os.W_OK):
        raise Refused(f"{path} is read-only, so it was left as it is.")
    return path, options_for(path.name, call.params, call.cancellation.raise_if_cancelled)


def _replace(call: Call, path: Path, data: bytes) -> None:
    if path.exists():
        kept = keep_old(path, call.folder)
        call.info["replaced"] = {"path": kept.path, "copy": kept.copy}
    _put(call, path, data)


def _create(call: Call, path: Path, data: bytes) -> None:
    if path.exists():
        if call.earlier.get("after") == file_digest(path):
            return
        raise _is_taken(path)
    _announce(call, {"after": _digest_of(data)})
    _make_parents(call, path)
    try:
        # Takes the name, which nobody else then can.
        path.touch(exist_ok=False)
    except FileExistsError:
        raise _is_taken(path) from None
    try:
        _put(call, path, data)
    except BaseException:
        path.unlink()
        raise


def _append(call: Call, path: Path, value: Any, options: FileOptions) -> None:
    if _was_appended(call.earlier, path):
        return
    if options.format in contents.REWRITTEN_FORMATS:
        old = file_bytes(path, options) if path.exists() else b""
        data = contents.content_with(old, value, options) if old else contents.first_content(value, options)
        _announce(call, {"before": _digest_of(old), "after": _digest_of(data)})
        _put(call, path, data)
        return
    end = _end_of(path, options) if _has_content(path) else None
    data = contents.added_bytes(end, value, options) if end else contents.first_content(value, options)
    offset = path.stat().st_size if end else 0
    _announce(call, {"offset": offset, "length": len(data), "added": _digest_of(data)})
    _make_parents(call, path)
    try:
        with path.open("ab") as stream:
            stream.write(data)
            stream.flush()
            os.fsync(stream.fileno())
    except OSError as error:
        if path.exists():
            os.truncate(path, offset)
        raise OSError(error.errno, error.strerror, str(path)) from error
    if end and data and (end.table or options.format not in ("csv", "tsv")):
        end.ends_a_line = True
        if len(_known_ends) >= _MOST_KNOWN_ENDS:
            _known_ends.clear()
        _known_ends[_end_key(path, options)] = change_mark(path), end


def _was_appended(earlier: dict[str, Any], path: Path) -> bool:
    """Whether an interrupted attempt got its rows in."""
    if not _has_content(path):
        return False
    if "offset" in earlier:
        with path.open("rb") as stream:
            stream.seek(earlier["offset"])
            return bool(_digest_of(stream.read(earlier["length"])) == earlier["added"])
    if "before" not in earlier or (now := file_digest(path)) == earlier["before"]:
        return False
    if now != earlier["after"]:
        raise InvalidInput(
            f"The append was interrupted, and {path} has changed since, so it may have these rows already. "
            "Look at it; then resume with --redo for this node, or bypass the node."
        )
    return True


def _end_of(path: Path, options: FileOptions) -> contents.FileEnd:
    known = _known_ends.get(_end_key(path, options))
    return known[1] if known and known[0] == change_mark(path) else contents.file_end(path, options)


def _end_key(path: Path, options: FileOptions) -> tuple[Path, str]:
    return path, repr((options.format, options.encoding, options.delimiter, options.decimal))


def _announce(call: Call, facts: dict[str, Any]) -> None:
    call.progress(facts)
    call.cancellation.raise_if_cancelled()


def _put(call: Call, path: Path, data: bytes) -> None:
    call.cancellation.raise_if_cancelled()
    _make_parents(call, path)
    # A new file can be read by whoever can read its folder.
    mode = stat.S_IMODE(path.stat().st_mode) if path.exists() else path.parent.stat().st_mode & 0o044 | 0o600
    write_atomic(path, data, mode)


def _make_parents(call: Call, path: Path) -> None:
    if not path.parent.is_dir():
        private_dir(own_folder(call.services.home, call.flow_id).parent)
        path.parent.mkdir(parents=True, exist_ok=True)


def _has_content(path: Path) -> bool:
    return path.exists() and path.stat().st_size > 0


def _digest_of(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def _is_taken(path: Path) -> InvalidInput:
    return InvalidInput(f"{path} exists already, and the mode new never replaces a file. Put the date in its name.")
