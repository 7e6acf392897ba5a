"""The trash for files that have no history of their own: a copy of each stays for 30 days."""

import shutil
import time
from contextlib import suppress
from pathlib import Path

from engine.storage.files import new_id, private_dir

TRASH_DAYS = 30
KEPT_FOR_S = TRASH_DAYS * 24 * 3600


def keep_in_trash(data_dir: Path, path: Path) -> Path | None:
    """Copies a file or folder that is about to be deleted. Gives the copy, or None if there is no such path."""
    if not path.exists():
        return None
    trash = data_dir / "trash"
    for entry in trash.glob("*"):
        with suppress(OSError):
            if entry.stat().st_mtime < time.time() - KEPT_FOR_S:
                shutil.rmtree(entry)
    copy = private_dir(trash / new_id(time.strftime("%Y-%m-%d_%H-%M-%S"), 6)) / path.name
    if path.is_dir():
        shutil.copytree(path, copy, symlinks=True)
    else:
        shutil.copy2(path, copy)
    return copy
