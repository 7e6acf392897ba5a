"""The gateway that serves a profile: how it is, what it logs, and starting it with Hermes' own command."""

import re
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.bridge.locate import child_environment, find_runtime
from engine.errors import ClewError, Refused
from engine.home.config import config_in_effect
from engine.home.crons.schedule import date_in_words, zone_of
from engine.home.crons.scheduler import scheduler_state
from engine.home.gateway_state import gateway_state, running_gateway
from engine.home.problems import COLOUR_CODE
from engine.home.profiles import Home
from engine.storage.files import private_dir
from engine.storage.redact import redact

if TYPE_CHECKING:
    import subprocess

_TAIL_BYTES = 256 * 1024
_PATIENCE_S = 120
_OUTPUT = "gateway-output.log"
# What `hermes gateway start` says where it has no service to start. In a container it also exits with 0.
_NO_SERVICE = re.compile(r"gateway (?:run|install)|Run manually|Not supported on this platform")


class PlatformStatus(Struct, frozen=True):
    name: str
    """Such as telegram. That of a served profile is `profile:platform`."""
    state: str
    """Hermes' word: connected, retrying, fatal and so on."""
    error: str = ""


class GatewayStatus(Struct, frozen=True):
    profile: str
    """The one that starts it."""
    state: Literal["running", "stopped", "stalled"]
    """`stalled` runs, yet its scheduler does not."""
    words: str
    detail: str = ""
    serves: tuple[str, ...] = ()
    """The profiles that depend on it."""
    pid: int | None = None
    platforms: tuple[PlatformStatus, ...] = ()
    """Only while it runs."""
    is_new: bool = False
    """It has just started. Its first tick comes once it has connected to its platforms."""


def gateway_home(home: Home) -> Home:
    """The profile whose gateway serves this one, or would."""
    if home.profile == "default":
        return home
    from engine.home.webhooks.rules import route_rules
    from engine.home.webhooks.serving import serving_home

    root = Home(home.root, "default", home.demo)
    shared = running_gateway(root)
    return root if shared and home.profile in shared.served_profiles else serving_home(home, route_rules(home))


def gateway_status(home: Home) -> GatewayStatus:
    owner = gateway_home(home)
    state, config = gateway_state(owner), config_in_effect(owner.config_file)
    zone = zone_of(owner, config)
    fault = scheduler_state(owner, config, zone).fault
    serves = tuple(dict.fromkeys([owner.profile, home.profile, *state.served_profiles]))
    # No process serves the demo home.
    if not (state.running or (home.demo and not fault)):
        seen = f"It was last seen on {date_in_words(state.heartbeat_at, zone)}. " if state.heartbeat_at else ""
        detail = f"{seen}No cron job runs and no webhook route is served until it starts."
        return GatewayStatus(owner.profile, "stopped", "Not running", detail, serves)
    platforms = tuple(PlatformStatus(name, found.state, found.error) for name, found in state.platforms.items())
    is_new = _has_just_started(state.pid)
    if fault and not is_new:
        return GatewayStatus(owner.profile, "stalled", "Runs no jobs", fault, serves, state.pid, platforms)
    return GatewayStatus(owner.profile, "running", "Running", "", serves, state.pid, platforms, is_new)


def gateway_log(home: Home, lines: int) -> str:
    """Masked. Empty if it has never run."""
    return _tail(gateway_home(home).path / "logs" / "gateway.log", lines)


def start_gateway(home: Home, restart: bool, cancellation: Cancellation) -> GatewayStatus:
    """As Hermes' service where one is installed, and else as a process of its own. A running one is left running."""
    if home.demo:
        raise Refused("The demo home has no gateway.")
    owner = gateway_home(home)
    before = running_gateway(owner)
    if before and not restart:
        if home.profile in (owner.profile, *before.served_profiles):
            return gateway_status(home)
        # The shared gateway runs, and this profile was taken off it.
        process = _launch(home, "start")
        _await_gateway(home, process, None, cancellation)
        return gateway_status(home)
    process = _launch(owner, "restart" if before else "start")
    if not _await_gateway(owner, process, before.pid if before else None, cancellation, may_lack_service=not before):
        _await_gateway(owner, _launch(owner, "run"), None, cancellation)
    return gateway_status(home)


def _launch(home: Home, verb: str) -> "subprocess.Popen[bytes]":
    """Apart from this process, its streams and its signals, since it may become the gateway."""
    import subprocess

    from engine.bridge.child import SERVER
    from engine.home.settings import load_settings

    runtime = find_runtime(home.root, load_settings(home).hermes_python)
    words = [*([] if home.profile == "default" else ["-p", home.profile]), "gateway", verb]
    with (private_dir(home.data_dir) / _OUTPUT).open("wb") as output:
        process = subprocess.Popen(
            [runtime.python, "-I", "-u", str(SERVER.with_name("launch_command.py")), *runtime.paths, "hermes", *words],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
            cwd=home.path,
            env=child_environment() | {"HERMES_HOME": str(home.path)},
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
    threading.Thread(target=process.wait, name="reaper", daemon=True).start()
    return process


def _await_gateway(
    home: Home,
    process: "subprocess.Popen[bytes]",
    old_pid: int | None,
    cancellation: Cancellation,
    may_lack_service: bool = False,
) -> bool:
    """True once it serves the profile. False if the command found no service to start."""
    deadline = time.monotonic() + _PATIENCE_S
    while True:
        state = running_gateway(owner := gateway_home(home))
        if (
            state
            and state.pid != old_pid
            and state.is_ready
            and (home == owner or home.profile in state.served_profiles)
        ):
            return True
        is_late = time.monotonic() > deadline
        if process.returncode is not None or is_late:
            said = _tail(home.data_dir / _OUTPUT, 12)
            lacks_service = not is_late and _NO_SERVICE.search(said)
            if lacks_service and may_lack_service:
                return False
            if process.returncode or is_late or lacks_service:
                fault = f"is not running after {_PATIENCE_S} seconds" if is_late else "did not start"
                raise ClewError(f"Hermes' gateway {fault}. Hermes said:\n{said or gateway_log(home, 12) or 'nothing'}")
        cancellation.sleep(0.2)


def _has_just_started(pid: int | None) -> bool:
    import psutil

    with suppress(psutil.Error):
        return pid is not None and time.time() - psutil.Process(pid).create_time() < _PATIENCE_S
    return False


def _tail(path: Path, lines: int) -> str:
    try:
        with path.open("rb") as stream:
            start = stream.seek(max(0, path.stat().st_size - _TAIL_BYTES))
            text = stream.read(_TAIL_BYTES).decode("utf-8-sig", "replace")
    except FileNotFoundError:
        return ""
    # Masked before it is cut, since a key may span lines. The line that the start falls in may begin inside one.
    whole_lines = redact(COLOUR_CODE.sub("", text)).splitlines()[1 if start else 0 :]
    return "\n".join(whole_lines[-max(1, lines) :])
