"""Trying a job, reading a run's answer and checking a script, against real Hermes."""

import json
import sqlite3
import threading
import time
from contextlib import closing

import psutil
import pytest

from engine.api import Actor, Api, crons, texts
from engine.api.crons import ScriptLine
from engine.api.texts import BadSyntax, TextRef
from engine.errors import Cancelled, InvalidInput, Refused
from tests.support.crons import KEY, in_hermes, iso, job, put, stored, write_jobs, write_skill
from tests.support.hermes import HERMES_IS_0_19
from tests.support.serialised import api_of

TICK = "from cron import scheduler; scheduler.tick(verbose=False)"
PAUSED = {"enabled": False, "state": "paused", "schedule": {"kind": "interval", "minutes": 60}}
WRITES_A_NOTE = "from cron import notepad; notepad.set_note('ab12', 'seen', {})\n"


@pytest.fixture
def api(workspace):
    with api_of(workspace) as opened:
        yield opened


def traces(home):
    """All that a run leaves behind, but for the bytes of SQLite's files."""
    paths = [*(home / "cron").rglob("*"), *(home / "skills").glob(".usage*")]
    found = {path: path.read_bytes() for path in paths if path.is_file() and ".db" not in path.name}
    for name, table in (("notepad", "cron_notepad"), ("executions", "executions")):
        if (path := home / "cron" / f"{name}.db").exists():
            with closing(sqlite3.connect(path)) as db:
                found[name] = db.execute(f"SELECT * FROM {table}").fetchall()
    return {key: value for key, value in found.items() if value}


def test_a_trial_sends_what_a_tick_sends_and_leaves_no_trace(hermes, api, home, providers, tmp_path):
    hermes(env={"SIGNAL_HTTP_URL": providers.url, "SIGNAL_ACCOUNT": "+15550100", "SIGNAL_HOME_CHANNEL": "+15550101"})
    providers.routes["/api/v1/rpc"] = lambda body: {"jsonrpc": "2.0", "id": body["id"], "result": {"timestamp": 1}}
    write_skill(home, "notes")
    ran, boats = tmp_path / "ran", put(tmp_path / "boats.txt", "Seven boats.")
    script = f"open({str(ran)!r}, 'a').write('x')\nprint('Tide: high ✓')\n"
    put(home / "scripts" / "watch.sh", "echo calm")
    put(home / "cron" / "output" / "cd34" / "2026-01-01_09-00-00.md", "Wind from the west.")
    fields = {"prompt": f"Count the boats with {KEY}.", "skills": ["notes", "gone"], "script": "tide.py"}
    fields |= {"context_from": ["cd34"], "deliver": "signal", "repeat": {"times": 9, "completed": 2}}
    if not HERMES_IS_0_19:
        fields["monitor_script"] = "watch.sh"
        in_hermes(home, WRITES_A_NOTE.format("'before'"))
    put(home / "scripts" / "tide.py", script)
    write_jobs(home, job("ab12", **fields, **PAUSED))
    before = traces(home)

    unrun = crons.try_job(api, "ab12", "prompt")
    assert not ran.exists() and not unrun.is_exact and KEY not in unrun.prompt
    assert all(part in unrun.prompt for part in ("Do it.", "‹what the script prints›", "Wind from the west."))
    exact = crons.try_job(api.revealing(), "ab12", "prompt_with_script")
    assert (ran.read_text(), exact.characters, providers.bodies()) == ("x", len(exact.prompt), [])

    def answer(body):
        if "tools" not in body or body["messages"][-1]["role"] == "tool":
            return "**Seven** boats."
        function = {"name": "read_file", "arguments": json.dumps({"path": str(boats)})}
        return {"content": None, "tool_calls": [{"id": "c1", "type": "function", "function": function}]}

    providers.answer = answer
    tried = crons.try_job(api.revealing(), "ab12", "run")
    assert (tried.ok, tried.answer.text, tried.prompt) == (True, "**Seven** boats.", exact.prompt)
    assert [(call.tool, "Seven boats." in call.result) for call in tried.answer.calls] == [("read_file", True)]
    assert traces(home) == before and not providers.bodies("/api/v1/rpc")
    assert crons.runs(api, "ab12").runs == []

    providers.requests.clear()
    write_jobs(home, stored(home, "ab12") | {"enabled": True, "state": "scheduled", "next_run_at": iso(-5)})
    in_hermes(home, TICK)
    assert next(body for body in providers.bodies() if "tools" in body)["messages"][-1]["content"] == exact.prompt
    assert providers.bodies("/api/v1/rpc")
    real = crons.answer(api, "ab12")
    assert (real.text, real.is_markdown, real.calls[0].tool) == ("**Seven** boats.", True, "read_file")
    assert crons.runs(api, "ab12").failure_rate == 0


def test_a_script_is_checked_run_alone_and_stopped(hermes, api, home, tmp_path):
    file, ref = put(home / "scripts" / "tide.py", "print(1)\n"), TextRef("script", "tide.py")
    put(home / "scripts" / "a.sh", "echo 1\n")
    write_jobs(home, job("ab12", script="tide.py", **PAUSED), job("bare"))
    for broken, text, line in ((ref, "x = 1\nif x\n  pass\n", 2), (TextRef("script", "a.sh"), "echo\nfi\n", 2)):
        with pytest.raises(BadSyntax) as refusal:
            texts.replace(api, broken, text)
        assert refusal.value.line == line
    assert file.read_text() == "print(1)\n"
    newer_grammar = "type Tide = int\n"
    if HERMES_IS_0_19:
        with pytest.raises(BadSyntax):
            texts.replace(api, ref, newer_grammar)
    texts.replace(api, ref, newer_grammar, check=not HERMES_IS_0_19)

    note = "\n" if HERMES_IS_0_19 else WRITES_A_NOTE.format("'trial'")
    texts.replace(api, ref, f"{note}def tide():\n    return 1 / 0\ntide()\n")
    before = traces(home)
    failed = crons.try_job(api, "ab12", "script")
    assert (failed.ok, failed.answer.script_line) == (False, ScriptLine("tide.py", 3))
    assert "ZeroDivisionError" in failed.answer.error and bool(failed.answer.notes) != HERMES_IS_0_19
    assert traces(home) == before
    with pytest.raises(Refused):
        crons.try_job(Api(api.connection, Actor("agent")), "ab12", "script")
    with pytest.raises(InvalidInput):
        crons.try_job(api, "bare", "script")

    pid = tmp_path / "pid"
    put(file, f"{note}import os, time\nopen({str(pid)!r}, 'w').write(str(os.getpid()))\ntime.sleep(120)\n")
    task = api.new_task()

    def stop_once_it_runs():
        deadline = time.monotonic() + 60
        while not (pid.exists() and pid.read_text()) and time.monotonic() < deadline:
            time.sleep(0.05)
        task.stop()

    threading.Thread(target=stop_once_it_runs).start()
    with pytest.raises(Cancelled):
        crons.try_job(task, "ab12", "run")
    assert not psutil.pid_exists(int(pid.read_text())) and traces(home) == before
