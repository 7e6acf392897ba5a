"""What a Hermes gateway says of itself and of its platforms, in gateway_state.json."""

import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError
from engine.home.config import section
from engine.home.lenient_reading import moment_of, names_of, text_of
from engine.home.problems import gist
from engine.home.profiles import Home
from engine.storage.files import read_json

FRESH_S = 150
"""Heartbeats come every minute. One this young counts for more than a process id, which may be a container's."""


class PlatformState(Struct, frozen=True):
    state: str
    """Hermes' word: connected, retrying, fatal and so on."""
    error: str = ""
    address: str = ""
    """Where it listens, if it does and Hermes records that."""


class GatewayState(Struct, frozen=True):
    """What gateway_state.json says. The file outlives its gateway, and may still say "running"."""

    platforms: dict[str, PlatformState]
    """Those of a served profile are named `profile:platform`."""
    served_profiles: tuple[str, ...]
    """Empty if it serves only the profile that started it."""
    pid: int | None
    stopped: bool
    """It said that it has ended."""
    updated_at: float | None
    heartbeat_at: float
    is_ready: bool = False
    """It said that it has finished starting."""
    was_killed: bool = False
    """It is known to be gone, though its heartbeat is fresh."""

    @property
    def process_is_here(self) -> bool:
        from engine.storage.processes import alive_since

        return self.pid is not None and alive_since(self.pid, self.updated_at or time.time())

    @property
    def running(self) -> bool:
        has_ended = self.stopped or self.was_killed
        return not has_ended and (abs(time.time() - self.heartbeat_at) < FRESH_S or self.process_is_here)


def gateway_state(home: Home) -> GatewayState:
    """Read the state of the last gateway that this profile started."""
    record, heartbeat = _record(home.path / "gateway_state.json"), _record(home.path / "state" / "gateway.heartbeat")
    pid, updated_at = record.get("pid"), moment_of(record.get("updated_at"))
    beat_at = moment_of(heartbeat.get("updated_at")) if heartbeat.get("pid") == pid else None
    state = GatewayState(
        platforms={
            name: PlatformState(
                text_of(entry.get("state")),
                gist(text_of(entry.get("error_message"))),
                text_of(entry.get("listener_base")),
            )
            for name, entry in section(record, "platforms").items()
            if isinstance(entry, dict)
        },
        served_profiles=names_of(record.get("served_profiles")),
        pid=pid if isinstance(pid, int) and 0 < pid < 2**31 else None,
        stopped=not record or record.get("gateway_state") in ("stopped", "startup_failed"),
        updated_at=updated_at,
        heartbeat_at=max(updated_at or 0, beat_at or 0),
        is_ready=record.get("gateway_state") in ("running", "degraded"),
    )
    is_in_doubt = state.running and state.pid is not None and not state.process_is_here
    return replace(state, was_killed=True) if is_in_doubt and _was_killed(home, record) else state


def running_gateway(home: Home) -> GatewayState | None:
    """The gateway that this profile started."""
    state = gateway_state(home)
    return state if state.running else None


def serving_gateway(home: Home) -> GatewayState:
    """The default profile's gateway if that serves this profile, else its own, with this profile's platforms alone."""
    state, owner = gateway_state(Home(home.root)), ""
    if home.profile != "default":
        state, owner = (state, home.profile) if home.profile in state.served_profiles else (gateway_state(home), "")
    own = {key.rpartition(":")[2]: found for key, found in state.platforms.items() if key.rpartition(":")[0] == owner}
    return replace(state, platforms=own)


def _was_killed(home: Home, record: dict[str, Any]) -> bool:
    """Of a gateway whose process is not here. One in a container has other paths, or else still holds its lock."""
    # Hermes 0.19 names only its program.
    words = record.get("argv")
    path = text_of(record.get("hermes_home") or (words[0] if isinstance(words, list) and words else ""))
    if not (os.path.isabs(path) and os.path.exists(path)):  # noqa: PTH110, PTH117
        return False
    if sys.platform == "win32":
        return bool(Path(path).drive)
    import fcntl

    with suppress(OSError), (home.path / "gateway.lock").open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
        return True
    return False


def _record(path: Path) -> dict[str, Any]:
    with suppress(ClewError, OSError):
        return section(read_json(path))
    return {}
