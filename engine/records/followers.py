"""How far each Flow trigger has read the runs of the flow that it follows, so that none is deleted unread."""

import math
import time
from contextlib import suppress
from pathlib import Path

from engine.storage.files import write_atomic

_LONGEST_HOLD_S = 7 * 24 * 3600


def mark_read(data_dir: Path, flow_id: str, follower: str, until: float) -> None:
    """The follower has taken each of the flow's runs that ended before this time."""
    write_atomic(data_dir / "followers" / flow_id / follower, repr(until).encode())


def stop_following(data_dir: Path, follower: str) -> None:
    for path in (data_dir / "followers").glob(f"*/{follower}"):
        path.unlink(missing_ok=True)


def unread_since(data_dir: Path, flow_id: str) -> float:
    """From when on the flow's runs must be kept. A follower that has stopped reading holds a week's at most."""
    earliest = math.inf
    for path in (data_dir / "followers" / flow_id).glob("[!.]*"):
        with suppress(OSError, ValueError):
            earliest = min(earliest, float(path.read_bytes()))
    return max(earliest, time.time() - _LONGEST_HOLD_S)
