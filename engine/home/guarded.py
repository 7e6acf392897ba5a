"""The guarded write, by which Clew changes any text of Hermes': compare, keep the old text, replace."""

import hashlib
import re
import stat
import time
from collections.abc import Callable
from pathlib import Path

from msgspec import Struct

from engine.errors import ClewError, Conflict, InvalidInput, Refused, explain
from engine.home.profiles import Home
from engine.storage.files import MIB, read_bytes, read_json, utc_stamp, write_atomic, write_json
from engine.storage.locks import locked
from engine.storage.redact import MASK, secret_spans
from engine.storage.trash import KEPT_FOR_S

VERSIONS_KEPT = 20
"""However old they are. Further ones are kept for 30 days."""
_MASKS = re.compile(f"{re.escape(MASK)}|•{{4,}}")
_NOTHING_WRITTEN = ("conflict", "bad_request", "refused", "not_found", "no_hermes")


class ChangedOnDisk(Conflict):
    current: str
    """The text as it is stored now."""

    def __init__(self, what: str, current: str) -> None:
        super().__init__(f"{what} changed since you opened it. Nothing was written.")
        self.current = current


class TextVersion(Struct, frozen=True):
    """A text as it was until a save replaced it."""

    id: str
    """The time of that save, in epoch nanoseconds of 20 digits."""
    saved_at: str
    content: str
    source: str
    problem: str = ""
    """Why it could not be read. It has no content then."""


class GuardedWriter:
    """Replaces a text only while it is as expected, and keeps the old one in Clew's history."""

    def __init__(self, data_dir: Path) -> None:
        self._history = data_dir / "history"
        self._lock = data_dir / "locks" / "edits.lock"

    def write(
        self, kind: str, ref: str, expected: str, text: str, read: Callable[[], str], store: Callable[[str], None]
    ) -> None:
        with locked(self._lock):
            current = read()
            if current != expected:
                raise ChangedOnDisk(ref, current)
            if text == current:
                return
            kept = self._keep(kind, ref, current)
            try:
                store(text)
            except (ClewError, OSError) as error:
                # A run of failed saves must not push real versions out.
                if not isinstance(error, ClewError) or error.code in _NOTHING_WRITTEN:
                    kept.unlink()
                raise
            _prune(kept.parent)

    def remember(self, kind: str, ref: str, text: str) -> None:
        """Keep a text that a write with a guard of its own has replaced."""
        with locked(self._lock):
            _prune(self._keep(kind, ref, text).parent)

    def write_file(self, kind: str, ref: str, path: Path, expected: str, text: str) -> None:
        real = path.resolve()
        mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else 0o600
        self.write(
            kind, ref, expected, text, lambda: exact_text(real), lambda new: write_atomic(real, new.encode(), mode)
        )

    def _keep(self, kind: str, ref: str, text: str) -> Path:
        folder = _folder(self._history, kind, ref)
        # A clock that was set back must not make the newest version the first to go.
        newest = max((int(path.stem) for path in _version_files(folder)), default=0)
        version = f"{max(time.time_ns(), newest + 1):020d}"
        record = {"version": 1, "kind": kind, "ref": ref, "id": version, "saved_at": utc_stamp(), "content": text}
        write_json(folder / f"{version}.json", record)
        return folder / f"{version}.json"


def versions(home: Home, kind: str, ref: str, ariadne_ref: str | None = None) -> list[TextVersion]:
    """A text's earlier versions, newest first. `ariadne_ref` is Ariadne's Thread's name for it, if not `ref`."""
    ariadne = home.path / "plugin-data" / "ariadne-thread" / "history"
    folders = {
        "Clew": _folder(home.data_dir / "history", kind, ref),
        "Ariadne's Thread": _folder(ariadne, kind, ref if ariadne_ref is None else ariadne_ref),
    }
    found = [_read_version(path, source) for source, folder in folders.items() for path in _version_files(folder)]
    return sorted(found, key=lambda version: version.id, reverse=True)


def refuse_masks(old: str, new: str) -> None:
    """Raises Refused for a text that was printed or copied with its masks: saving it would lose its secrets."""
    if len(_MASKS.findall(new)) > len(_MASKS.findall(old)) and any(old[a:b] not in new for a, b in secret_spans(old)):
        raise Refused("The new text holds a mask in place of a secret. Start from the text with its secrets revealed.")


def _folder(history: Path, kind: str, ref: str) -> Path:
    return history / kind / hashlib.sha256(ref.encode()).hexdigest()[:24]


def _prune(folder: Path) -> None:
    for old in _version_files(folder)[:-VERSIONS_KEPT]:
        if int(old.stem) / 10**9 < time.time() - KEPT_FOR_S:
            old.unlink()


def _version_files(folder: Path) -> list[Path]:
    return sorted(folder.glob("[0-9]" * 20 + ".json"))


def _read_version(path: Path, source: str) -> TextVersion:
    saved_at = utc_stamp(int(path.stem) // 10**9)
    try:
        record = read_json(path, 100 * MIB)
        if not isinstance(record, dict) or not isinstance(record.get("content"), str):
            raise InvalidInput(f"{path} holds no text.")
    except (ClewError, OSError) as error:
        return TextVersion(path.stem, saved_at, "", source, explain(error))
    return TextVersion(path.stem, str(record.get("saved_at") or saved_at), record["content"], source)


def exact_text(path: Path) -> str:
    """A file's text with its BOM and line ends, so that it can be written back the same. No file reads as empty."""
    try:
        return read_bytes(path, 16 * MIB).decode() if path.exists() else ""
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
