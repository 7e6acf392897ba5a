"""Notices: what happened to a user's data while perhaps nobody was looking, kept until a person has been told."""

import os
import time
from contextlib import suppress
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from engine.storage.files import write_json

SHOWN_FOR_S = 30 * 24 * 3600


class Notice(Struct, frozen=True, kw_only=True):
    key: str
    """Names its file. A later notice with the same key replaces it."""
    kind: Literal["damaged", "dropped"]
    message: str
    file: str = ""
    """A file in the data folder that it is about. Deleting that file ends the notice."""
    flow_id: str = ""
    """The flow that it is about."""
    time: float = msgspec.field(default_factory=time.time)
    pid: int = msgspec.field(default_factory=os.getpid)
    told: bool = False
    version: int = 1


def notices_folder(data_dir: Path) -> Path:
    return data_dir / "notices"


def post_notice(data_dir: Path, notice: Notice) -> None:
    write_json(notices_folder(data_dir) / f"{notice.key}.json", notice)


def recent_notices(data_dir: Path) -> list[Notice]:
    """Those of the last 30 days, and older ones that nobody has been told of. Oldest first."""
    found = []
    for path in notices_folder(data_dir).glob("*.json"):
        with suppress(OSError, ValueError, msgspec.DecodeError):
            notice = msgspec.json.decode(path.read_bytes(), type=Notice)
            if (not notice.told or notice.time > time.time() - SHOWN_FOR_S) and (data_dir / notice.file).exists():
                found.append(notice)
    return sorted(found, key=lambda notice: notice.time)


def untold_notices(data_dir: Path) -> list[Notice]:
    return [notice for notice in recent_notices(data_dir) if not notice.told]


def mark_told(data_dir: Path, notice: Notice) -> None:
    # On a read-only disk it is simply told again.
    with suppress(OSError):
        post_notice(data_dir, msgspec.structs.replace(notice, told=True))


def take_notices(data_dir: Path, person: bool) -> list[Notice]:
    """What a command is to say as it ends. With nobody there, only what it caused itself, and that stays untold."""
    notices = [notice for notice in untold_notices(data_dir) if person or notice.pid == os.getpid()]
    if person:
        for notice in notices:
            mark_told(data_dir, notice)
    return notices
