"""The uploads folder: copies of the files that the user dropped on the canvas or uploaded."""

import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from engine.errors import InvalidInput
from engine.flow.path_spelling import check_spelling
from engine.home.profiles import Home
from engine.nodes.files.paths import is_inside
from engine.nodes.files.store import draft_in
from engine.storage.files import MIB, file_digest, private_dir, size_in_words

MAX_BYTES = 25 * MIB
KEEP_DAYS = 30
_COPY_FOLDER = r"(?<![0-9a-f])[0-9a-f]{12}(?![0-9a-f])"


class Uploads:
    def __init__(self, home: Home) -> None:
        self._home = home
        self.folder = home.data_dir / "uploads"

    def add(self, name: str, content: bytes) -> Path:
        """Keep a copy. Any flow may read it, so call this only for the user's own act."""
        check_spelling(name)
        if not name.strip(". ") or Path(name).name != name:
            raise InvalidInput(f"{name!r} is not the name of a file.")
        if len(content) > MAX_BYTES:
            raise InvalidInput(f"{name} is {size_in_words(len(content))}; the limit is {size_in_words(MAX_BYTES)}.")
        with draft_in(self.folder) as draft:
            draft.write_bytes(content)
            return draft.replace(private_dir(self.folder / file_digest(draft)[:12]) / name)

    def holds(self, real: Path) -> bool:
        return is_inside(real, self.folder)

    def mark_used(self, real: Path) -> None:
        with suppress(OSError):
            os.utime(real.parent)

    def sweep(self) -> None:
        """Remove the copies that for 30 days no run has read and no flow, draft, template or schedule has named."""
        copies = [folder for folder in self.folder.glob("*/") if re.fullmatch(_COPY_FOLDER, folder.name)]
        named = self._named() if copies else set()
        for folder in copies:
            if folder.name in named:
                os.utime(folder)
            elif folder.stat().st_mtime < time.time() - KEEP_DAYS * 86400:
                shutil.rmtree(folder, ignore_errors=True)

    def _named(self) -> set[str]:
        # As bytes, so that a flow too damaged to open still keeps its files.
        documents = (
            path
            for name in ("flows", "drafts", "templates", "versions", "trash")
            for path in (self._home.data_dir / name).rglob("*.json")
        )
        scripts = (self._home.path / "scripts" / "clew").glob("*.py")
        pattern = re.compile(_COPY_FOLDER.encode() + rb"(?=[/\\])")
        return {name.decode() for path in (*documents, *scripts) for name in pattern.findall(path.read_bytes())}
