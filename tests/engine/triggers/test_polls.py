"""Polls, with no Hermes: what each source finds, and what becomes of each event."""

import os
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing
from pathlib import Path

import pytest
from msgspec.structs import replace

from engine.nodes.definition import Consent
from engine.records.json_record import run_record
from engine.records.pruning import RUNS_KEPT
from engine.triggers.readiness import NotReady
from engine.triggers.routes import run_route
from engine.triggers.schedules import run_job
from engine.triggers.scripts import Link, write_script
from tests.support.crons import job, put, write_jobs
from tests.support.flows import add_blocking_type, build, run, statuses
from tests.support.triggers import Feed, activated, echo_flow, link_to, record_job_run

NOTHING = (True, "")


@pytest.fixture
def inbox(tmp_path):
    (folder := tmp_path / "inbox").mkdir()
    return folder


def through(workspace, feed, perform, **fields):
    """A feed's titles go through a node that does this."""
    add_blocking_type(workspace, "test.step", lambda call: {"value": perform(call.inputs["value"])}, **fields)
    nodes = {"t": ("trigger.rss", {"url": feed.url}), "step": "test.step"}
    return activated(workspace, build(nodes, "t.title step.value"))


def test_feed_items_past_the_most_wait_oldest_first_even_when_they_have_left_the_feed(workspace, providers):
    feed = Feed(providers, 1, 2)
    flow, poll = activated(workspace, echo_flow("rss", "title", url=feed.url, max_items=2))
    assert poll() == NOTHING and not workspace.runs.recent()
    feed.numbers = [2, 3, 4, 5, 6, 7]
    assert poll() == (True, "Item 3\n\nItem 4")
    feed.numbers = [1, 8]
    assert [poll(), poll(), poll()] == [(True, "Item 5\n\nItem 6"), (True, "Item 7\n\nItem 8"), NOTHING]
    assert len(workspace.runs.recent(flow.id)) == 6


def test_a_feed_that_is_down_fails_the_poll_and_its_first_answer_is_only_remembered(workspace, providers):
    feed = Feed(providers, 1)
    feed.is_down = True
    _, poll = activated(workspace, echo_flow("rss", "title", url=feed.url))
    succeeded, cause = poll()
    assert not succeeded and "404" in cause
    feed.is_down = False
    assert poll() == NOTHING
    feed.numbers.append(2)
    assert poll() == (True, "Item 2")


def test_a_bad_item_fails_the_poll_once_and_can_be_resumed_and_holds_up_no_other(workspace, providers):
    feed, broken = Feed(providers), {"Item 1"}
    flow, poll = through(workspace, feed, lambda title: 1 / 0 if title in broken else title)
    feed.numbers = [1, 2]
    succeeded, cause = poll()
    good, bad = workspace.runs.recent(flow.id)
    assert not succeeded and cause.startswith("Item 1: ") and f"clew flow resume {bad.id}" in cause
    assert (good.status, bad.status) == ("done", "error") and poll() == NOTHING
    feed.numbers, _ = [], broken.clear()
    workspace.prepare_resume(bad.id).execute()
    assert list(workspace.runs.view(bad.id).results().values()) == ["Item 1"]


def test_events_wait_while_the_flow_lacks_a_grant_or_the_consent_to_feed_it(workspace, providers):
    feed, consent = Feed(providers), Consent("test", 1, "May it?")
    flow, poll = through(workspace, feed, str, consents=lambda vertex: [consent])
    feed.numbers = [1]
    workspace.grants.revoke(flow.id, "step")
    succeeded, cause = poll()
    assert not succeeded and "blocked until the user allows it" in cause and cause.endswith("later poll: 1.")
    workspace.grants.give(flow.id, "step", "test", 1)
    workspace.library.save(replace(flow, description="A person's edit keeps the consent."), flow)
    assert poll() == (True, "Item 1")
    feed.numbers = [2]
    workspace.grants.revoke(flow.id, "t", "trigger")
    succeeded, cause = poll()
    assert not succeeded and "Activate the flow again" in cause and len(workspace.runs.recent()) == 1


def test_a_poll_that_overlaps_another_takes_no_item_twice(workspace, providers):
    feed, entered, go_on, seen = Feed(providers), threading.Event(), threading.Event(), []

    def slowly(title):
        seen.append(title)
        entered.set()
        assert go_on.wait(60)
        return title

    _, poll = through(workspace, feed, slowly)
    feed.numbers = [1]
    (first := threading.Thread(target=poll)).start()
    assert entered.wait(60)
    feed.numbers = [1, 2]
    assert poll() == NOTHING
    go_on.set()
    first.join()
    assert poll() == NOTHING and seen == ["Item 1", "Item 2"]


KILLED_POLL = """
import os, sys
from pathlib import Path
from engine.home.profiles import Home
from engine.triggers.polls import fire
from engine.workspace import Workspace
from tests.support.flows import add_blocking_type
from tests.support.triggers import link_to
workspace = Workspace(Home(Path(sys.argv[1])))
def step(call):
    return os._exit(9) if call.inputs["value"] == "Item 2" else call.inputs
add_blocking_type(workspace, "test.step", step, effects=sys.argv[3])
fire(workspace, link_to(workspace.library.get(sys.argv[2])))
"""


@pytest.mark.parametrize("effects", ["none", "possible"])
def test_after_a_kill_the_next_poll_finishes_or_reports_each_run_and_repeats_none(workspace, providers, home, effects):
    feed, calls = Feed(providers), []
    flow, poll = through(workspace, feed, lambda title: calls.append(title) or title, effects=effects)
    feed.numbers = [1, 2, 3]
    assert subprocess.run([sys.executable, "-c", KILLED_POLL, home, flow.id, effects]).returncode == 9
    succeeded, text = poll()
    if effects == "none":
        assert (succeeded, text, calls) == (True, "Item 1\n\nItem 2\n\nItem 3", ["Item 2", "Item 3"])
    else:
        assert not succeeded and text.startswith("Item 2: ") and "clew flow resume" in text and calls == ["Item 3"]
    assert poll() == NOTHING and len(workspace.runs.recent()) == 3


def test_a_file_fires_once_it_is_whole_and_those_that_were_there_do_not(workspace, inbox):
    put(inbox / "old.csv", "old")
    _, poll = activated(workspace, echo_flow("folder", "name", folder=str(inbox), pattern="*.csv"))
    for name in ("Größe 1.CSV", "other.txt", ".hidden.csv", "~$lock.csv", "deep/below.csv"):
        put(inbox / name, "half")
    assert poll() == NOTHING
    put(inbox / "Größe 1.CSV", "half, and the rest")
    put(inbox / "old.csv", "changed")
    assert [poll(), poll(), poll()] == [NOTHING, (True, "Größe 1.CSV"), NOTHING]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [
        ("*.{csv,xlsx}", ["a.csv", "b.xlsx"]),
        ("in/**/*.csv", ["c.csv", "d.csv"]),
        ("in\\*.csv", ["c.csv"]),
        ("./*.csv", ["a.csv"]),
        ("*.part", ["e.csv.part"]),
        ("*.csv*", ["a.csv"]),
    ],
)
def test_a_folder_trigger_reads_a_pattern_as_list_files_does(workspace, inbox, pattern, expected):
    _, poll = activated(workspace, echo_flow("folder", "name", folder=str(inbox), pattern=pattern))
    for name in ("a.csv", "b.xlsx", "in/c.csv", "in/deep/d.csv", "e.csv.part"):
        put(inbox / name, "whole")
    assert poll() == NOTHING
    assert sorted(poll()[1].split()) == expected


def test_a_folder_trigger_whose_pattern_leads_out_of_its_folder_says_so(workspace, inbox):
    _, poll = activated(workspace, echo_flow("folder", "name", folder=str(inbox), pattern="../*.csv"))
    succeeded, cause = poll()
    assert not succeeded and "leads out of the folder" in cause


def test_changed_files_and_subfolders_fire_when_asked_for_with_the_file_itself(workspace, inbox, tmp_path):
    put(inbox / "a" / "old.txt", "old")
    flow, poll = activated(
        workspace, echo_flow("folder", "change", folder=str(inbox), on="New or changed", subfolders=True)
    )
    os.utime(put(inbox / "a" / "old.txt", "changed"), (1, 1))
    put(inbox / "empty.png", "")
    (inbox / "link.txt").symlink_to(put(tmp_path / "outside.txt", "not yours"))
    assert [poll(), poll()] == [NOTHING, (True, "changed\n\nnew")]
    outputs = workspace.runs.view(workspace.runs.recent(flow.id)[-1].id).outputs("t")
    assert outputs["path"] == str(inbox / "a" / "old.txt")
    assert Path(outputs["file"]["$media"]["path"]).read_text() == "changed"


def test_a_folder_that_is_gone_fails_the_poll_and_its_files_are_not_new_when_it_is_back(workspace, inbox):
    put(inbox / "old.txt", "old")
    _, poll = activated(workspace, echo_flow("folder", "name", folder=str(inbox)))
    away = inbox.rename(inbox.with_name("away"))
    assert poll() == (False, f"Folder trigger: There is no folder {inbox}.")
    inbox.mkdir()
    assert poll() == NOTHING
    inbox.rmdir()
    away.rename(inbox)
    assert [poll(), poll()] == [NOTHING, NOTHING]


def test_a_file_is_new_again_after_its_run_moved_the_last_of_that_name_away(workspace, inbox):
    add_blocking_type(workspace, "test.move", lambda call: {"value": Path(call.inputs["value"]).unlink() or "Moved"})
    nodes = {"t": ("trigger.folder", {"folder": str(inbox)}), "move": "test.move"}
    _, poll = activated(workspace, build(nodes, "t.path move.value"))
    for text in ("first", "the second"):
        put(inbox / "scan.txt", text)
        assert [poll(), poll()] == [NOTHING, (True, "Moved")]


@pytest.mark.parametrize(
    ("when", "expected"),
    [("succeeded", "Two\n\nFour"), ("failed", "No model"), ("finished", "Two\n\nNo model\n\nFour")],
)
def test_each_run_of_a_job_between_two_polls_fires_once(workspace, home, when, expected):
    write_jobs(home, job())
    record_job_run(home, 1, "One")
    _, poll = activated(workspace, echo_flow("job", "text", job="name of JOB1", when=when))
    record_job_run(home, 2, "Two")
    record_job_run(home, 3, error="No model")
    record_job_run(home, 4, "Four")
    write_jobs(home, job(name="Renamed"))
    assert poll() == (True, expected)
    with closing(sqlite3.connect(home / "cron" / "executions.db")) as db, db:
        db.execute("DELETE FROM executions")
    assert poll() == NOTHING
    write_jobs(home)
    assert poll() == (False, "Cron job trigger: There is no cron job 'name of JOB1'.")


@pytest.mark.parametrize(("when", "fired"), [("succeeded", 1), ("failed", 0)])
def test_a_suspect_run_of_a_job_counts_as_failed(workspace, home, when, fired):
    answers = ("I could not push the notes: the server answered Permission denied.", "Pushed.")
    write_jobs(home, job(name="Sync"))
    _, poll = activated(workspace, echo_flow("job", "text", job="job1", when=when))
    for number, answer in enumerate(answers, 1):
        record_job_run(home, number, answer)
    assert poll() == (True, answers[fired])


def test_the_last_run_of_a_job_that_hermes_has_dropped_still_fires(workspace, home):
    write_jobs(home, job())
    _, poll = activated(workspace, echo_flow("job", "text", job="job1"))
    record_job_run(home, 1, "Last")
    write_jobs(home)
    assert poll() == (True, "Last")


def test_every_run_of_a_followed_flow_fires_though_more_end_than_are_kept(workspace):
    source = workspace.library.add(build({"in": "input.text"}, name="Source"))
    run(workspace, source, inputs={"in": "before"})
    _, poll = activated(workspace, echo_flow("flow", "result", flow="Source"))
    for number in range(RUNS_KEPT + 3):
        run(workspace, source, inputs={"in": f"n{number}"})
    run(workspace, source, inputs={"in": "dry"}, dry_run=True)
    succeeded, text = poll()
    assert succeeded and [line for line in text.splitlines() if "Text" in line] == [
        f'  "Text": "n{number}"' for number in range(RUNS_KEPT + 3)
    ]
    assert poll() == NOTHING


def test_a_flow_trigger_for_failures_gets_the_failed_run(workspace):
    add_blocking_type(workspace, "test.divide", lambda call: {"value": 1 / len(call.inputs["value"])})
    source = workspace.library.add(build({"in": "input.text", "divide": "test.divide"}, "in.text divide.value"))
    follower, poll = activated(workspace, echo_flow("flow", "status", flow=source.id, when="failed"))
    run(workspace, source, inputs={"in": "fine"})
    failed = run(workspace, source)
    assert poll() == (True, "error")
    assert workspace.runs.view(workspace.runs.recent(follower.id)[0].id).outputs("t")["run"]["id"] == failed["id"]


def test_a_chain_of_flows_stops_at_five_and_says_so(workspace):
    flow, poll = activated(workspace, echo_flow("flow", "status", flow="Echo"))
    run(workspace, flow, inputs={"t": "{}"})
    assert [poll() for _ in range(5)] == [(True, "done")] * 5
    succeeded, cause = poll()
    assert not succeeded and "stops at 5" in cause
    assert poll() == NOTHING and len(workspace.runs.recent()) == 6


def test_when_one_trigger_fires_the_branches_of_the_others_are_skipped(workspace, providers):
    feed = Feed(providers)
    nodes = {
        "clock": ("trigger.schedule", {"value": "only for tests"}),
        "t": ("trigger.rss", {"url": feed.url}),
        "time": "output.preview",
        "title": "output.preview",
    }
    _, poll = activated(workspace, build(nodes, "clock.time time.value", "t.title title.value"))
    feed.numbers = [2]
    assert poll() == (True, "Item 2")
    record = run_record(workspace.runs.view(workspace.runs.recent()[0].id))
    assert statuses(record) == {"clock": "skipped", "t": "done", "time": "skipped", "title": "done"}
    succeeded, time = poll("clock")
    assert succeeded and time[:2] == "20" and "Item" not in time


def test_a_run_by_hand_uses_the_newest_real_data_and_uses_none_up(workspace, providers, inbox, home):
    feed, source = Feed(providers), workspace.library.add(build({"in": ("input.text", {"value": "Hi"})}))
    write_jobs(home, job())
    stored = [
        activated(workspace, echo_flow("rss", "title", url=feed.url)),
        activated(workspace, echo_flow("folder", "name", folder=str(inbox))),
        activated(workspace, echo_flow("job", "text", job="job1")),
        activated(workspace, echo_flow("flow", "result", flow=source.id)),
    ]
    for flow, _ in (*stored, activated(workspace, echo_flow("webhook", "body"))):
        record = run(workspace, flow)
        assert record["status"] == "error" and "give this node a test value" in record["nodes"]["t"]["error"]
    feed.numbers = [1, 2]
    os.utime(put(inbox / "z.txt", "z"), (1, 1))
    put(inbox / "a.txt", "a")
    record_job_run(home, 1, "One")
    record_job_run(home, 2, "Two")
    run(workspace, source)
    results = [workspace.runs.view(run(workspace, flow)["id"]).outputs("t") for flow, _ in stored]
    assert [results[0]["title"], results[1]["name"], results[2]["text"], results[3]["result"]] == [
        *("Item 2", "a.txt", "Two", {"Text": "Hi"})
    ]
    assert stored[0][1]() == (True, "Item 1\n\nItem 2") and stored[2][1]() == (True, "One\n\nTwo")


def test_a_given_path_can_not_leave_the_watched_folder(workspace, inbox, tmp_path):
    flow, _ = activated(workspace, echo_flow("folder", "file", folder=str(inbox)))
    record = run(workspace, flow, inputs={"t": str(put(tmp_path / "outside.txt", "not yours"))})
    assert "outside the folders" in record["nodes"]["t"]["error"]


def test_an_empty_poll_loads_no_parser_and_writes_no_run(workspace, providers, home):
    flow, _ = activated(workspace, echo_flow("rss", "title", url=Feed(providers, 1).url))
    script = home / "scripts" / write_script(workspace.home, "poll", link_to(flow))
    text = script.read_text().replace("'-E',", "'-E', '-X', 'importtime',")
    done = subprocess.run([sys.executable, "-c", text], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "") and "engine.nodes.triggers.feed" in done.stderr
    assert not [name for name in (" feedparser", "jinja2", "PySide6") if name in done.stderr]
    assert not (workspace.data_dir / "runs").exists()


def test_a_plain_schedule_never_takes_the_newest_data_again_and_again(workspace, providers):
    news = workspace.library.add(echo_flow("rss", "title", url=Feed(providers, 1).url))
    with pytest.raises(NotReady, match="fires only when the flow is activated"):
        run_job(workspace, Link(news.id))
    hook = workspace.library.add(echo_flow("webhook", "text", name="Hook"))
    run_route(workspace, Link(hook.id, "hook", "t"), '{"order": 1}')
    assert run(workspace, hook)["nodes"]["t"]["outputs"]["body"] == {"order": 1}
    assert run_job(workspace, Link(hook.id)) == (True, "{}")
