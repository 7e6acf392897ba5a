"""What a running Hermes gateway says of itself."""

import time
from contextlib import suppress

from msgspec import Struct

from engine.errors import ClewError
from engine.home.config import section
from engine.home.lenient_reading import moment_of, names_of, text_of
from engine.home.problems import gist
from engine.home.profiles import Home
from engine.storage.files import read_json


class PlatformState(Struct, frozen=True):
    state: str
    """Hermes' word: connected, retrying, fatal and so on."""
    error: str = ""
    address: str = ""
    """Where it listens, if it does and Hermes records that."""


class RunningGateway(Struct, frozen=True):
    platforms: dict[str, PlatformState]
    served_profiles: tuple[str, ...] = ()
    """Empty if it serves only the profile that started it."""


def running_gateway(home: Home) -> RunningGateway | None:
    """The gateway that this profile started. Its file outlives it, and may still say "running"."""
    with suppress(ClewError, OSError):
        record = section(read_json(home.path / "gateway_state.json"))
        if record.get("gateway_state") not in ("stopped", "startup_failed") and _lives(record):
            platforms = {
                name: PlatformState(
                    text_of(entry.get("state")),
                    gist(text_of(entry.get("error_message"))),
                    text_of(entry.get("listener_base")),
                )
                for name, entry in section(record, "platforms").items()
                if isinstance(entry, dict)
            }
            return RunningGateway(platforms, names_of(record.get("served_profiles")))
    return None


def _lives(record: dict[str, object]) -> bool:
    from engine.storage.processes import alive_since

    pid = record.get("pid")
    return (
        isinstance(pid, int)
        and 0 < pid < 2**31
        and alive_since(pid, moment_of(record.get("updated_at")) or time.time())
    )
