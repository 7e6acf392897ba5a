"""The files that a run replaced, kept in its folder so that they can be put back."""

import shutil
from pathlib import Path

import msgspec
from msgspec import Struct

from engine.storage.files import file_digest, private_dir


class ReplacedFile(Struct, frozen=True):
    path: str
    copy: str
    """Where its old bytes are kept."""


def keep_old(path: Path, run_folder: Path) -> ReplacedFile:
    folder = private_dir(run_folder / "replaced" / file_digest(path)[:12])
    kept = ReplacedFile(str(path), str(folder / path.name))
    shutil.copyfile(path, kept.copy)
    with _index(run_folder).open("ab") as stream:
        stream.write(msgspec.json.encode(kept) + b"\n")
    return kept


def replaced_by(run_folder: Path) -> list[ReplacedFile]:
    """Each file as it was before the run first replaced it."""
    lines = _index(run_folder).read_bytes().split(b"\n")[:-1] if _index(run_folder).exists() else []
    first: dict[str, ReplacedFile] = {}
    for line in lines:
        kept = msgspec.json.decode(line, type=ReplacedFile)
        first.setdefault(kept.path, kept)
    return list(first.values())


def _index(run_folder: Path) -> Path:
    return run_folder / "replaced" / "index.jsonl"
