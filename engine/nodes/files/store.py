"""Puts files into a run's folder, as media values."""

import os
import re
import shutil
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import Any

from engine.errors import InvalidInput
from engine.nodes.files.formats import identify, plain_file
from engine.storage.files import MIB, file_digest, private_dir, size_in_words

MAX_BYTES = 200 * MIB
Media = dict[str, Any]
"""`{"$media": {kind, file, mime, path, source?, fetched?}}`."""


@contextmanager
def draft_in(folder: Path, suffix: str = ".part") -> Iterator[Path]:
    """A free name for a file that is on its way. Whatever is left under it is removed."""
    draft = private_dir(folder) / f".{os.urandom(6).hex()}{suffix}"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def check_file(path: Path, limit: int) -> None:
    try:
        status = path.stat()
    except FileNotFoundError:
        raise InvalidInput(f"There is no file {path}.") from None
    if not stat.S_ISREG(status.st_mode):
        raise InvalidInput(f"{path} is {'a folder' if stat.S_ISDIR(status.st_mode) else 'not a regular file'}.")
    if status.st_size > limit:
        raise InvalidInput(f"{path.name} is {size_in_words(status.st_size)}; the limit is {size_in_words(limit)}.")


def keep_copy(path: Path, folder: Path, wanted: str | None = None, name: str = "") -> Media:
    check_file(path, MAX_BYTES)
    with draft_in(folder) as draft:
        shutil.copyfile(path, draft)
        return keep(draft, name or path.name, wanted)


def keep(draft: Path, name: str, wanted: str | None = None, source: str = "") -> Media:
    """Checks a draft, and names it by its content. The kind `file` takes any bytes."""
    found = plain_file(name) if wanted == "file" else identify(draft, name, wanted)
    stem, suffix = _harmless(PurePath(name).stem) or found.kind, _harmless(found.suffix)
    ending = f".{suffix}" if suffix else ""
    path = draft.replace(draft.with_name(f"{stem}-{file_digest(draft)[:12]}{ending}"))
    media = {"kind": found.kind, "file": stem + ending, "mime": found.mime, "path": str(path)}
    return {"$media": media | ({"source": source, "fetched": int(time.time())} if source else {})}


def _harmless(text: str) -> str:
    """Such a name means nothing to a shell, a message or any file system."""
    return re.sub(r"[^\w-]+", "_", text).strip("_-")[:40]
