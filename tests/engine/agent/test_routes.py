"""What runs a flow by itself keeps to that flow, and loses no event or result."""

import json
import os
import sys
import threading
from contextlib import ExitStack

import pytest
from msgspec.structs import replace

from engine.api import schedules
from engine.errors import NotFound
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.home.webhooks import read_routes
from engine.triggers import detached, event_queue
from engine.triggers.route_reports import route_reports
from engine.triggers.routes import add_flow_route, link_for, remove_flow_route, run_route
from engine.triggers.schedules import run_job, schedule_flow, scheduled, unschedule
from engine.triggers.scripts import Link, write_script
from engine.workspace import Workspace
from tests.support.agent import hermes_cli, loopback_signal
from tests.support.crons import files_of, put, write_routes
from tests.support.flows import add_blocking_type, build
from tests.support.gateway import eventually
from tests.support.hermes import HERMES_IS_0_19
from tests.support.serialised import api_of


def echo(name="Echo"):
    return build({"body": ("input.text", {"value": name}), "out": "output.preview"}, "body.text out.value", name=name)


def test_a_link_follows_a_rename_and_takes_no_other_flow(workspace):
    library = workspace.library
    flow = library.add(echo("Prices"))
    library.add(echo("Prices OLD"))
    library.save(replace(flow, name="Costs"), flow)
    assert run_job(workspace, Link(flow.id)) == (True, "Prices")
    library.add(echo(flow.id))
    library.path(flow.id).unlink()
    with pytest.raises(NotFound, match="was deleted"):
        run_job(workspace, Link(flow.id))
    write_routes(
        workspace.home.path, hook={"secret": "s", "script": write_script(workspace.home, "a", Link(flow.id, "hook"))}
    )
    (report,) = route_reports(workspace.home, read_routes(workspace.home), lambda: workspace)
    assert "was deleted" in report.trouble.message


@pytest.mark.parametrize("origin", ["cron", "webhook"])
def test_a_slow_run_is_delivered_however_many_overtake_it(hermes, providers, workspace, origin):
    sent = loopback_signal(hermes, providers)
    overtaken = []

    def first_is_slow(call):
        if overtaken:
            return {"value": "quick"}
        overtaken.append(True)
        for _ in range(40):
            run_job(workspace, Link(flow.id))
        return {"value": "slow"}

    add_blocking_type(workspace, "test.slow", first_is_slow)
    nodes = {"body": "input.text", "slow": "test.slow", "out": "output.preview"}
    flow = workspace.library.add(build(nodes, "body.text slow.value", "slow.value out.value"))
    if origin == "cron":
        assert run_job(workspace, Link(flow.id)) == (True, "slow")
    else:
        run_route(workspace, Link(flow.id, "hook", "body", ["signal"]), "{}")
        assert [message["message"] for message in sent()] == ["slow"]


def test_a_failed_events_payload_outlives_later_runs(workspace):
    nodes = {"body": "input.json", "pick": ("json.pick", {"path": "title"})}
    link = Link(workspace.library.add(build(nodes, "body.value pick.data")).id, "hook", "body")
    run_route(workspace, link, '{"other": 1}')
    (failed,) = workspace.runs.recent()
    for _ in range(40):
        run_route(workspace, link, '{"title": "a"}')
    assert (failed.status, workspace.runs.setup(failed.id).options.inputs) == ("error", {"body": '{"other": 1}'})


def test_events_wait_in_order_while_every_slot_is_taken(workspace, monkeypatch):
    monkeypatch.setattr(detached, "MAX_AT_ONCE", 1)
    monkeypatch.setattr(event_queue, "MAX_QUEUED", 3)
    link = Link(workspace.library.add(echo()).id, "hook", "body")
    senders = [threading.Thread(target=run_route, args=(workspace, link, text)) for text in "abcd"]
    queue = workspace.data_dir / "webhook-queue"
    with ExitStack() as busy:
        busy.enter_context(detached.slot(workspace))
        for count, sender in enumerate(senders[:3], 1):
            sender.start()
            eventually(lambda count=count: len(list(queue.glob("*.json"))) == count)
        senders[3].start()
        (refused,) = eventually(lambda: [run for run in workspace.runs.recent() if run.error])
        assert "waiting for their turn" in refused.error
    for sender in senders:
        sender.join()
    done = [run for run in workspace.runs.recent()[::-1] if run.status == "done"]
    assert [workspace.runs.view(run.id).outputs("body")["text"] for run in done] == ["a", "b", "c"]
    assert list(queue.iterdir()) == []


def test_an_event_outlasts_a_process_that_dies_before_its_run_begins(workspace, monkeypatch):
    link = Link(workspace.library.add(echo()).id, "hook", "body")
    with monkeypatch.context() as dying, pytest.raises(SystemExit):
        dying.setattr(workspace, "prepare_run", lambda *_: sys.exit())
        run_route(workspace, link, "first")
    run_route(workspace, link, "second")
    runs = workspace.runs.recent()[::-1]
    assert [workspace.runs.view(run.id).outputs("body")["text"] for run in runs] == ["first", "second"]


def test_a_finished_job_keeps_its_script_while_hermes_keeps_the_job(hermes, workspace):
    flow = workspace.library.add(echo())
    hermes_cli("cron", "run", job_id := schedule_flow(workspace, flow.id, "in 2h"))
    (script,) = (workspace.home.path / "scripts").rglob("*.py")
    os.utime(script, (0, 0))
    run_job(workspace, Link(flow.id))
    assert script.exists() == (job_id in [job.id for job in read_jobs(workspace.home).jobs]) != HERMES_IS_0_19


def test_what_is_removed_stays_in_the_trash(hermes, workspace):
    flow = workspace.library.add(echo())
    job_id = schedule_flow(workspace, flow.id, "every 1h")
    put(workspace.home.path / "cron" / "output" / job_id / "run.md", "An earlier result")
    made = add_flow_route(workspace, link_for(workspace, flow, flow.id, "hook", "", "local"), lambda consent: True)
    with pytest.raises(NotFound):
        remove_flow_route(workspace, "ho")
    unschedule(workspace, job_id)
    remove_flow_route(workspace, "hook")
    assert (scheduled(workspace.home), read_routes(workspace.home).routes) == ([], ())
    kept = b"".join(filter(None, files_of(workspace.data_dir / "trash").values())).decode()
    assert all(text in kept for text in ("An earlier result", job_id, made.secret, "'route': 'hook'", "'key': 'job_"))


def test_a_flow_route_in_a_profiles_own_file_is_listed_and_mended(home, clew):
    put(home / "profiles" / "work" / "SOUL.md", "")
    with Workspace(Home(home, "work")) as workspace:
        flow = workspace.library.add(echo())
        entry = {"secret": "hush", "script": write_script(workspace.home, "route-echo", Link(flow.id, "echo", "body"))}
        write_routes(workspace.home.path, echo=entry)
        assert "webhook move echo" in schedules.of_flow(api_of(workspace), flow.id).problems[0]
        assert [row["status"] for row in clew("--profile", "work", "flow", "schedules", "--json").json] == ["skipped"]
        moved = clew("--profile", "work", "webhook", "move", "echo", "--json").json
        assert moved["url"] == "http://localhost:8644/p/work/webhooks/echo"
        assert json.loads((home / "webhook_subscriptions.json").read_text()) == {"echo": entry | {"profile": "work"}}
        assert schedules.of_flow(api_of(workspace), flow.id).problems == []


def test_a_schedule_that_rarely_means_what_was_meant_is_warned_of(hermes, workspace, clew):
    made = clew("flow", "schedule", workspace.library.add(echo()).id, "0 8 1-7 * 1", "--json")
    (warning,) = read_jobs(workspace.home).jobs[0].schedule.warnings
    assert (made.json["warnings"].count(warning), warning in made.err) == (1, True)
