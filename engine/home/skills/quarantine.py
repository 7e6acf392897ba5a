"""Reads which of a project's skills Hermes has quarantined as dangerous, from the verdicts that its scan stored."""

import hashlib
import os
from contextlib import suppress
from pathlib import Path

from engine.errors import ClewError
from engine.home.config import section
from engine.home.profiles import Home
from engine.storage.files import read_json

QUARANTINED = "Hermes' security scan found it dangerous."


def is_quarantined(home: Home, folder: Path) -> bool:
    """Whether Hermes' scan found this skill dangerous. False for files that Hermes has yet to scan."""
    verdicts = home.path / "cache" / "project_skill_scans"
    with suppress(ClewError, OSError):
        stored = verdicts.glob(f"{_content_digest(folder)}-*.json") if verdicts.is_dir() else ()
        return any(section(read_json(path)).get("verdict") == "dangerous" for path in stored)
    return False


def _content_digest(folder: Path) -> str:
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    hasher = hashlib.sha256()
    for name in sorted(files):
        hasher.update(os.fsencode(name) + b"\0")
        hasher.update(files[name].read_bytes())
    return hasher.hexdigest()
