"""The one way that Clew changes a text of Hermes': compare, keep the old text, replace."""

import hashlib
import stat
import time
from collections.abc import Callable
from pathlib import Path

from engine.errors import Conflict, InvalidInput
from engine.storage.files import MIB, read_bytes, utc_stamp, write_atomic, write_json
from engine.storage.locks import locked

VERSIONS_KEPT = 20


class ChangedOnDisk(Conflict):
    def __init__(self, what: str, current: str) -> None:
        super().__init__(f"{what} changed since you opened it. Nothing was written.")
        self.current = current


class GuardedWriter:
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
            if text != current:
                self._keep(kind, ref, current)
                store(text)

    def write_file(self, kind: str, ref: str, path: Path, expected: str, text: str) -> None:
        real = path.resolve()
        mode = stat.S_IMODE(real.stat().st_mode) if real.exists() else 0o600
        self.write(
            kind, ref, expected, text, lambda: exact_text(real), lambda new: write_atomic(real, new.encode(), mode)
        )

    def _keep(self, kind: str, ref: str, text: str) -> None:
        folder = self._history / kind / hashlib.sha256(ref.encode()).hexdigest()[:24]
        version = f"{time.time_ns():020d}"
        record = {"version": 1, "kind": kind, "ref": ref, "id": version, "saved_at": utc_stamp(), "content": text}
        write_json(folder / f"{version}.json", record)
        for old in sorted(folder.glob("*.json"))[:-VERSIONS_KEPT]:
            old.unlink()


def exact_text(path: Path) -> str:
    """With its BOM and line ends, so that writing it back gives the same bytes. No file reads as empty."""
    try:
        return read_bytes(path, 16 * MIB).decode() if path.exists() else ""
    except UnicodeDecodeError as error:
        raise InvalidInput(f"{path} is not UTF-8 text (byte {error.start}). Save it as UTF-8.") from None
