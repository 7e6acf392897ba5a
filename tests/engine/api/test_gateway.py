import json
import os
import sys
import time
from contextlib import suppress

import psutil
import pytest

from engine.api import cron_health, gateway
from engine.bridge.locate import Runtime
from engine.errors import ClewError
from engine.home import gateway_control
from engine.home.gateway_state import gateway_state
from engine.storage.locks import locked
from tests.support.crons import KEY, in_hermes, iso, job, put, write_jobs


@pytest.fixture
def service(home, monkeypatch):
    """A Hermes whose gateway is a service. Gives the file in which its commands are noted."""
    state = {"pid": os.getpid(), "gateway_state": "running", "updated_at": iso()}
    source = f"""
import json, pathlib, sys
def main():
    home = pathlib.Path({str(home)!r})
    with (home / "commands").open("a") as commands:
        print(*sys.argv[1:], file=commands)
    if (home / "broken").exists():
        sys.exit("The unit failed: token={KEY}")
    pid = {{"pid": {os.getppid()}}} if "restart" in sys.argv else {{}}
    (home / "gateway_state.json").write_text(json.dumps({state!r} | pid))
"""
    put(home.parent / "source" / "hermes_cli" / "main.py", source)
    runtime = Runtime(sys.executable, "a test", (str(home.parent / "source"),))
    monkeypatch.setattr(gateway_control, "find_runtime", lambda *_: runtime)
    return home / "commands"


def test_a_service_is_started_once_restarted_on_request_and_its_failure_told(api, home, service):
    broken = put(home / "broken", "")
    with pytest.raises(ClewError, match="The unit failed") as failure:
        gateway.start(api)
    assert KEY not in str(failure.value)
    broken.unlink()
    assert gateway.start(api).pid == gateway.start(api).pid == os.getpid()
    assert gateway.start(api, restart=True).pid == os.getppid()
    assert service.read_text().splitlines() == [f"-p default gateway {verb}" for verb in ("start", "start", "restart")]


@pytest.mark.skipif(os.name == "nt", reason="Only a lock of POSIX tells a container with the same paths apart")
def test_a_killed_gateway_is_stopped_at_once_and_one_in_a_container_is_not(api, home):
    def state(**fields):
        record = {"pid": 2**22 + 1, "gateway_state": "running", "updated_at": iso()}
        put(home / "gateway_state.json", json.dumps(record | fields))
        return gateway.status(api).state, bool(cron_health.current(api).scheduler)

    write_jobs(home, job())
    put(home / "cron" / "ticker_heartbeat", f"{time.time()} {2**22 + 1}")
    with locked(home / "gateway.lock"):
        assert state(hermes_home=str(home)) == ("running", False)
    put(home / "gateway.lock", "{}")
    assert state(hermes_home="/opt/in a container") == ("running", False)
    assert state(hermes_home=str(home)) == state(argv=[sys.executable]) == ("stopped", True)


def test_the_log_is_its_masked_end(api, home):
    assert gateway.log(api) == ""
    put(home / "logs" / "gateway.log", "old line\r\n" * 50_000 + f"\x1b[31mrefused {KEY}\x1b[0m\r\nlast\r\n")
    *_, refused, last = lines = gateway.log(api.revealing(), lines=3).splitlines()
    assert (len(lines), last) == (3, "last") and refused.startswith("refused") and KEY not in refused


def test_with_no_service_a_real_gateway_starts_and_outlives_the_command(
    hermes, clew, workspace, home, providers, monkeypatch
):
    for name in ("HTTP_PROXY", "HTTPS_PROXY"):
        monkeypatch.setenv(name, providers.url)
    monkeypatch.setenv("NO_PROXY", "127.0.0.1,localhost")
    assert clew("gateway", "status", "--json").json["state"] == "stopped"
    try:
        started = clew("gateway", "start", "--json")
        assert started.json.get("state") == "running", started.err
        found = in_hermes(home, "from gateway.status import get_running_pid; print(get_running_pid())")
        assert json.loads(found) == started.json["pid"]
        assert "ateway" in clew("gateway", "log").out
    finally:
        if pid := gateway_state(workspace.home).pid:
            with suppress(psutil.NoSuchProcess):
                psutil.Process(pid).kill()
