"""The journal of changes to jobs, routes and scripts, and Undo."""

import json
import sqlite3
import time
from contextlib import closing

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from engine.api import Actor, Api, crons, journal, route_changes, texts
from engine.api.texts import TextRef
from engine.errors import Conflict, Refused
from engine.home.journal import store
from tests.support.crons import KEY, files_of, in_hermes, iso, job, put, stored, write_jobs, write_routes
from tests.support.serialised import api_of

BY_HERMES = """
from cron import jobs, scheduler
scheduler.tick(verbose=False)
jobs.update_job("edited", {"prompt": "Say more."})
jobs.pause_job("paused", "Too loud")
jobs.remove_job("removed")
"""


@pytest.fixture
def api(workspace):
    with api_of(workspace) as opened:
        yield opened


def told(api, kind="job", of=""):
    return [(each.thing, each.action, each.author.kind) for each in journal.entries(api, kind, of).entries]


def newest(api, kind, of):
    return journal.entries(api, kind, of).entries[0].id


def test_what_hermes_and_clew_do_is_told_apart_and_undone_and_a_tick_is_no_change(hermes, api, home):
    put(home / "scripts" / "a.sh", "echo 1")
    due = {"script": "a.sh", "no_agent": True, "next_run_at": iso(-5), "schedule": {"kind": "interval", "minutes": 9}}
    once = due | {"schedule": {"kind": "once", "run_at": iso(-5)}, "repeat": {"times": 1, "completed": 0}}
    last = due | {"repeat": {"times": 3, "completed": 2}}
    ticked = [job("due", **due), job("once", **once), job("last", **last)]
    write_jobs(home, *ticked, job("edited", deliver="signl"), job("paused"), job("removed", mine=1))
    assert told(api) == []
    in_hermes(home, BY_HERMES)
    assert stored(home, "due")["last_run_at"]
    outside = [("edited", "edited", "unknown"), ("paused", "paused", "unknown"), ("removed", "deleted", "unknown")]
    assert sorted(told(api)) == outside

    first = newest(api, "job", "edited")
    assert "-Say hello.\n+Say more." in journal.patch(api, first)
    crons.edit(Api(api.connection, Actor("agent", chat="c1")), "edited", {"name": "New", "deliver": "local"})
    second = journal.entries(api, "job", "New").entries[0]
    assert (second.fields, second.author) == (("name", "deliver"), journal.ChangeAuthor("agent", True, "c1"))
    with pytest.raises(Conflict):
        journal.undo(api, first)
    with pytest.raises(Refused):
        journal.undo(Api(api.connection, Actor("agent")), second.id)
    journal.undo(api, second.id)
    undone = journal.undo(api, first)
    assert (stored(home, "edited")["prompt"], stored(home, "edited")["deliver"]) == ("Say hello.", "signl")
    assert undone.undoes == first
    journal.undo(api, undone.id)
    assert stored(home, "edited")["prompt"] == "Say more."

    resumed = journal.undo(api, newest(api, "job", "paused"))
    assert stored(home, "paused")["enabled"]
    journal.undo(api, resumed.id)
    assert stored(home, "paused")["paused_reason"] == "Too loud"
    back = journal.undo(api, newest(api, "job", "Name of removed"))
    assert stored(home, "removed")["mine"] == 1
    journal.undo(api, back.id)
    assert [each.id for each in crons.deleted(api).jobs] == ["removed"]


def test_a_routes_secret_is_never_shown_and_comes_back(api, home):
    route = {"prompt": "Read it.", "secret": "first-plain-words", "deliver_extra": {"chat_id": "4711"}}
    file = write_routes(home, hook=route, other={"secret": "s"})
    told(api, "route")
    write_routes(home, hook=route | {"secret": "second-plain-words", "prompt": "Was first-plain-words."})
    assert sorted(told(api, "route")) == [("hook", "edited", "unknown"), ("other", "deleted", "unknown")]
    entry_id = newest(api, "route", "hook")
    shown = journal.diff(api.revealing(), entry_id)
    assert "plain-words" not in repr(shown) and "4711" not in repr(shown) and "secret: (changed" in shown.new
    journal.undo(api, entry_id)
    journal.undo(api, newest(api, "route", "other"))
    assert json.loads(file.read_text()) == {"hook": route, "other": {"secret": "s"}}
    texts.replace(api, TextRef("route", "hook", "prompt"), "Mine.")
    assert told(api, "route")[0] == ("hook", "edited", "person")
    route_changes.delete(api, "hook")
    back = journal.undo(api, newest(api, "route", "hook"))
    assert json.loads(file.read_text())["hook"]["secret"] == route["secret"] and not route_changes.deleted(api).routes
    journal.undo(api, back.id)
    assert [each.name for each in route_changes.deleted(api).routes] == ["hook"]


def test_the_agent_is_named_only_where_its_call_made_the_change(api, home):
    script = put(home / "scripts" / "a.py", f"KEY = '{KEY}'\n")
    write_jobs(home, job("a", script="a.py"), job("b"), job("c"))
    told(api)
    calls = [
        ("cronjob", {"action": "update", "job_id": "a"}),
        ("cronjob", {"action": "run", "job_id": "b"}),
        ("terminal", {"command": "hermes cron remove c"}),
        ("write_file", {"path": str(script)}),
    ]
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.execute("CREATE TABLE messages (id INTEGER PRIMARY KEY, timestamp, session_id, tool_calls)")
        made = json.dumps([{"function": {"name": name, "arguments": json.dumps(given)}} for name, given in calls])
        db.execute("INSERT INTO messages VALUES (1, ?, 'chat', ?)", (time.time(), made))
    write_jobs(home, job("a", script="a.py", model="m"), job("b", model="m"))
    put(script, "KEY = None\n")
    assert {thing: who for thing, _, who in told(api)} == {"a": "agent", "b": "unknown", "c": "agent", "a.py": "agent"}
    assert KEY not in journal.patch(api, newest(api, "job", "a"))


def test_a_broken_file_is_no_deletion_a_reader_writes_nothing_and_old_entries_go(api, home, monkeypatch):
    reader = Api(api.connection, Actor("person", read_only=True))
    file = write_jobs(home, job())
    for _ in range(2):
        before = files_of(home)
        assert told(reader) == [] and files_of(home) == before
        told(api)
    put(file, '{"jobs": [')
    found = journal.entries(api, "job")
    assert found.entries == [] and "not valid JSON" in found.notes[0]
    monkeypatch.setattr(store, "MOST_ENTRIES", 3)
    for number in range(5):
        write_jobs(home, job(prompt=f"Half a pair \ud800 {number}"))
        told(api)
    assert [each.id for each in journal.entries(reader, "job").entries] == [5, 4, 3]
    assert "? 4" in journal.diff(reader, 5).new


@settings(max_examples=15, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(st.none() | st.sampled_from(["", "a", "\ufeffb\r\n", "é\n"]), min_size=1, max_size=5))
def test_undoing_every_change_of_a_script_gives_its_first_bytes(api, home, versions):
    script = put(home / "scripts" / "a.py", "first\r\n")
    write_jobs(home, job(script="a.py"))
    known = {each.id for each in journal.entries(api, "job").entries}
    for text in versions:
        script.unlink(missing_ok=True) if text is None else put(script, text)
        told(api)
    for entry in journal.entries(api, "job").entries:
        if entry.id not in known:
            journal.undo(api, entry.id)
    assert script.read_bytes() == b"first\r\n"
