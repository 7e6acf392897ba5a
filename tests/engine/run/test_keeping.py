"""What the run store keeps, for how long, and through what."""

import os
import time

import pytest
from msgspec.structs import replace

from engine.errors import ClewError, Conflict, NotFound, Refused
from engine.records import pruning
from engine.records.json_record import run_record
from engine.records.options import RunOptions
from engine.records.pruning import DAY_S, MAX_WAITING, RUNS_KEPT
from engine.records.store import RunSetup, new_header
from engine.records.watch import WAITING_READ, RunWatch
from engine.run.outbox import deliver, deliver_again
from engine.storage.database import damaged_copies
from engine.storage.notices import recent_notices
from engine.storage.trash import keep_in_trash
from engine.workspace import Workspace
from tests.support.flows import add_blocking_type, build, run

TEXT = ("input.text", {"value": "hello"})
QUICK = build({"a": TEXT})
WORKING = build({"a": TEXT, "work": "work"}, "a.text work.value")
ASKING = build({"a": TEXT, "ask": "logic.ask"}, "a.text ask.value")
DEAD_PID = 2**22 + 1


def fail(call):
    raise ClewError("It is down.")


def overtake(workspace):
    for _ in range(RUNS_KEPT + 1):
        run(workspace, QUICK)


def kept(workspace):
    return {header.id for header in workspace.runs.recent(None, -1)}


def days_later(monkeypatch, days):
    real = time.time
    monkeypatch.setattr(time, "time", lambda: real() + days * DAY_S)


def abandon(workspace, run_id, **options):
    header = replace(new_header(run_id, QUICK, "cli"), pid=DEAD_PID)
    workspace.runs.begin(header, RunSetup(QUICK, RunOptions(**options), {}))
    return header


@pytest.fixture
def sent(workspace, monkeypatch):
    """The messages by target. A target that is not in it is down."""
    messages = {"slack": []}

    def call(method, params, **_):
        if params["target"] not in messages:
            raise ClewError("It is down.")
        messages[params["target"]].append(params["message"])
        return {"success": True}

    monkeypatch.setattr(workspace.bridge, "call", call)
    return messages


def test_a_slow_run_is_not_pruned_by_those_that_overtook_it(workspace):
    add_blocking_type(workspace, "work", lambda call: overtake(workspace) or call.inputs)
    assert run(workspace, WORKING)["nodes"]["work"]["outputs"] == {"value": "hello"}
    assert len(kept(workspace)) == RUNS_KEPT


def test_a_run_does_not_prune_itself_when_others_end_just_after_it(workspace, monkeypatch):
    prune = workspace.runs.prune

    def late(flow_id):
        with Workspace(workspace.home) as other:
            monkeypatch.setattr(other.runs, "prune", lambda flow_id: None)
            overtake(other)
        prune(flow_id)

    monkeypatch.setattr(workspace.runs, "prune", late)
    assert run(workspace, QUICK)["status"] == "done"


def test_unfinished_runs_outlive_successes_for_thirty_days_and_waiting_ones_for_good(workspace, monkeypatch):
    add_blocking_type(workspace, "work", fail)
    waiting, stopped, failed = (run(workspace, flow)["id"] for flow in (ASKING, ASKING, WORKING))
    workspace.runs.signals.send(stopped, "stop")
    unfinished = {stopped, failed, run(workspace, QUICK, deliver=["slack"])["id"], abandon(workspace, "r_killed").id}
    days_later(monkeypatch, 29)
    overtake(workspace)
    assert {header.id for header in workspace.runs.listed("f_test")[RUNS_KEPT:]} == {waiting, *unfinished}
    assert workspace.runs.view(failed).outputs("a") == {"text": "hello"}
    assert workspace.runs.latest_statuses() == {"f_test": "waiting"}
    days_later(monkeypatch, 2)
    run(workspace, QUICK)
    assert kept(workspace) & {waiting, *unfinished} == {waiting}
    assert not workspace.runs.folder(failed).exists() and not recent_notices(workspace.data_dir)
    with pytest.raises(NotFound, match="for 30 days"):
        workspace.prepare_resume(failed)


def test_a_result_that_a_chat_may_yet_fetch_stays_for_a_day(workspace, monkeypatch):
    asked = run(workspace, QUICK, origin="chat")["id"]
    overtake(workspace)
    assert asked in kept(workspace)
    days_later(monkeypatch, 1)
    run(workspace, QUICK)
    assert asked not in kept(workspace)


def test_past_the_size_the_oldest_failures_go_and_the_user_is_told(workspace, monkeypatch):
    add_blocking_type(workspace, "work", fail)
    safe = {run(workspace, ASKING)["id"], run(workspace, QUICK, deliver=["slack"])["id"]}
    safe.add(run(workspace, replace(WORKING, id="f_other"))["id"])
    failed = [run(workspace, WORKING)["id"] for _ in range(3)]
    monkeypatch.setattr(pruning, "UNFINISHED_BYTES", workspace.runs.header(failed[0]).size * 2.5)
    failed.append(run(workspace, WORKING)["id"])
    assert kept(workspace) == {*safe, *failed[2:]}
    [notice] = recent_notices(workspace.data_dir)
    assert "runs of Test passed" in notice.message


def test_a_result_is_delivered_again_only_to_those_that_lack_it(workspace, sent):
    run_id = run(workspace, QUICK, deliver=["telegram", "slack"], origin="webhook")["id"]
    assert "Not delivered to telegram" in deliver(workspace, workspace.runs, run_id, "hello")
    overtake(workspace)
    assert deliver_again(workspace, workspace.runs, run_id)[1]
    header = workspace.runs.header(run_id)
    assert (header.undelivered, header.unsent, header.error.count("Not delivered")) == (True, ("telegram",), 1)
    sent["telegram"] = []
    assert deliver_again(workspace, workspace.runs, run_id) == (["telegram"], "")
    assert (sent, workspace.runs.header(run_id).error) == ({"slack": ["hello"], "telegram": ["hello"]}, "")
    with pytest.raises(Conflict, match="already"):
        deliver_again(workspace, workspace.runs, run_id)


def test_a_run_that_was_killed_before_it_delivered_is_a_failure(workspace, clew):
    workspace.runs.finish(replace(abandon(workspace, "r_killed", deliver=["slack"]), status="done"))
    watch = RunWatch(workspace.data_dir)
    [header] = watch.overview().failures
    watch.close()
    assert header.undelivered and "Not delivered to slack" in header.error
    assert clew("flow", "deliver", "r_killed", "--json").json["delivered"] == ["slack"]


def test_a_resume_or_an_answer_keeps_the_start_and_adds_to_the_duration(workspace, monkeypatch):
    first = workspace.runs.header(run(workspace, ASKING)["id"])
    workspace.runs.finish(replace(first, ms=14_700))
    [question] = workspace.runs.view(first.id).questions()
    days_later(monkeypatch, 3)
    newer = run(workspace, QUICK)["id"]
    live = workspace.answer(first.id, question.id, True).execute()
    stored = workspace.runs.header(first.id)
    assert (stored.started, stored.ms) == (live.started, live.ms)
    assert stored.started == first.started and 14_700 < stored.ms < DAY_S * 1000
    assert [header.id for header in workspace.runs.recent()] == [first.id, newer]


def test_a_resumed_run_is_alive_though_its_process_is_younger_than_the_run(workspace):
    header = replace(new_header("r_old", QUICK, "cli"), started=1, pid=os.getppid())
    workspace.runs.begin(header, RunSetup(QUICK, RunOptions(), {}))
    assert workspace.runs.header("r_old").status == "running"


def test_a_schedule_stops_asking_until_its_questions_are_dealt_with(workspace):
    waiting = [run(workspace, ASKING, origin="cron", job="a")["id"] for _ in range(MAX_WAITING)]
    with pytest.raises(Refused, match="10 of its earlier runs still wait"):
        run(workspace, ASKING, origin="cron", job="a")
    assert kept(workspace) == set(waiting)
    assert run(workspace, ASKING, origin="cron", job="b")["status"] == "waiting"
    workspace.runs.signals.send(waiting[0], "stop")
    assert run(workspace, ASKING, origin="cron", job="a")["status"] == "waiting"


def test_every_waiting_run_is_counted_and_listed(workspace, clew):
    waiting = [run(workspace, ASKING, origin="webhook")["id"] for _ in range(WAITING_READ + 5)]
    watch = RunWatch(workspace.data_dir)
    overview = watch.overview()
    watch.close()
    assert [one.run.id for one in overview.waiting] == waiting[:WAITING_READ] and overview.more_waiting == 5
    assert [header.id for header in overview.runs] == waiting[::-1]
    assert [record["id"] for record in clew("flow", "runs", "--json").json] == waiting[::-1]
    assert sorted(workspace.runs.signals.stop_waiting("f_test")) == sorted(waiting)
    assert workspace.prepare_resume(waiting[0]).execute().status == "waiting"


def test_no_run_is_lost_with_the_database_not_even_the_one_under_way(workspace):
    def spoil(call):
        workspace.runs.close()
        workspace.runs.path.write_bytes(b"junk" * 5000)
        return call.inputs

    add_blocking_type(workspace, "work", spoil)
    waiting, done = run(workspace, ASKING), run(workspace, QUICK)
    assert run(workspace, WORKING)["status"] == "done"
    assert [run_record(workspace.runs.view(old["id"])) for old in (waiting, done)] == [waiting, done]
    assert workspace.answer(waiting["id"], waiting["questions"][0]["id"], True).execute().status == "done"
    assert len(damaged_copies(workspace.runs.path)) == 1


def test_a_command_says_what_it_set_aside(workspace, clew):
    flow = workspace.library.add(QUICK)
    workspace.runs.path.write_text("not a database " * 100)
    done = clew("flow", "run", flow.id, "--json")
    assert (done.status, done.json["status"]) == (0, "done") and "runs.db was damaged" in done.err


def test_the_trash_keeps_a_copy_for_thirty_days(tmp_path, monkeypatch):
    (folder := tmp_path / "outputs").mkdir()
    (folder / "one.md").write_text("result")
    copy = keep_in_trash(tmp_path / "data", folder)
    for days, stays in ((29, True), (2, False)):
        days_later(monkeypatch, days)
        assert keep_in_trash(tmp_path / "data", folder / "one.md").read_text() == "result"
        assert (copy / "one.md").exists() == stays
