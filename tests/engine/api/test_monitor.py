import os
import sqlite3
import threading
import time
from contextlib import closing
from datetime import datetime, timedelta

from engine.api import monitor
from engine.api.monitor import reader
from engine.records.pruning import RUNS_KEPT
from tests.support.busy_homes import add_rows, save_output, session
from tests.support.crons import KEY, iso, job, put, write_jobs
from tests.support.flows import add_blocking_type, build, run
from tests.support.serialised import api_of

GOOD = build({"a": ("input.text", {"value": "x"})}, flow_id="f_good", name="Good")
BAD = build({"t": ("text.template", {"template": "{{ 1 / 0 }}"})}, flow_id="f_bad", name="Bad")
REFUSED = f"I could not push the notes: the server answered Permission denied for {KEY}."
MIDNIGHT = datetime.combine(datetime.today(), datetime.min.time())


def at(hours):
    return (MIDNIGHT + timedelta(hours=hours)).timestamp()


def executions(home, *rows):
    """Each is a job, a status, and how long ago it began and ended."""
    with closing(sqlite3.connect(home / "cron" / "executions.db")) as db, db:
        db.execute("CREATE TABLE executions (job_id, pid, status, started_at, finished_at, error)")
        for job_id, status, began, ended in rows:
            row = (job_id, os.getpid(), status, iso(-began), None if ended is None else iso(-ended))
            db.execute("INSERT INTO executions VALUES (?, ?, ?, ?, ?, 'boom')", row)


def lanes(day):
    return {lane.name: [each.status for each in lane.runs] for lane in day.lanes}


def failures(api):
    return [(failure.name, failure.times) for failure in monitor.today(api).failures]


def test_the_day_has_every_run_since_midnight_and_the_next_day_has_none(api, home, workspace, monkeypatch):
    write_jobs(home, job("sync", name="Sync"), job("slow", name="Slow"))
    for hours, answer in ((-1, REFUSED), (0, REFUSED), (0.05, "Pushed."), (1, "[SILENT]"), (2, "Pushed.")):
        save_output(home, "sync", at(hours), answer)
    executions(home, ("slow", "completed", 200_040, 200_000), ("slow", "running", 5, None))
    add_rows(
        home, [session("sync", at(-1), cost=9), session("sync", at(0), cost=0.25), session("slow", at(0), 35_000, None)]
    )
    run(workspace, GOOD)

    day = monitor.today(api)
    assert lanes(day) == {"Sync": ["suspect", "silent", "ok"], "Slow": ["running"], "Good": ["done"]}
    sync = day.lanes[0]
    assert (sync.total, sync.suspect, sync.runs[0].others) == (4, 1, 1)
    assert "Permission denied" in sync.runs[0].evidence
    assert KEY not in sync.runs[0].evidence
    assert [(each.name, round(each.usual_s)) for each in day.running_jobs] == [("Slow", 40)]
    assert day.spent.words == "$0.25 + 35k tokens"
    assert [(each.name, each.amount.words) for each in day.spenders] == [("Sync", "$0.25"), ("Slow", "35k tokens")]

    class Tomorrow(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime.now(tz) + timedelta(days=1)

    monkeypatch.setattr(reader, "datetime", Tomorrow)
    next_day = monitor.today(api)
    assert (next_day.start, lanes(next_day), next_day.spent.words) == (day.end, {"Slow": ["running"]}, "Nothing")


def test_runs_that_were_seen_stay_when_the_store_prunes_them(api, workspace):
    for _ in range(2):
        for _ in range(RUNS_KEPT - 10):
            run(workspace, GOOD)
        (lane,) = monitor.today(api).lanes
    assert lane.total == 2 * (RUNS_KEPT - 10) > len(workspace.runs.recent(limit=100))


def test_a_schedules_failure_shows_once_and_names_its_node_once(api, home, workspace):
    failed = run(workspace, BAD, origin="cron", job="job1")
    write_jobs(home, job(name="Nightly", last_status="error", last_error="boom", last_run_at=iso()))
    executions(home, ("job1", "failed", 3, 0))
    day = monitor.today(api)
    assert [(lane.name, lane.total, lane.runs[0].run_id) for lane in day.lanes] == [("Nightly", 1, failed["id"])]
    assert [failure.cause.count("Template: ") for failure in day.failures] == [1]
    monitor.dismiss(api, day.failures)
    assert not failures(api)


def test_a_flows_failures_stay_dismissed_until_it_fails_again(api, workspace):
    for _ in range(3):
        run(workspace, BAD)
    assert failures(api) == [("Bad", 3)]
    monitor.dismiss(api, monitor.today(api).failures)
    with api_of(workspace) as restarted:
        assert (failures(restarted), monitor.today(restarted).dismissed) == ([], 1)
        run(workspace, BAD)
        assert failures(restarted) == [("Bad", 1)]
        monitor.bring_back(restarted)
        assert failures(restarted) == [("Bad", 4)]


def test_a_job_stays_dismissed_until_it_has_worked_and_fails_anew(api, home):
    write_jobs(home, job(name="Sync"))
    save_output(home, "job1", at(-9), REFUSED)
    monitor.dismiss(api, monitor.today(api).failures)
    save_output(home, "job1", at(-8), REFUSED)
    assert not failures(api)
    save_output(home, "job1", at(-7), "Pushed.")
    save_output(home, "job1", at(-6), REFUSED)
    assert failures(api) == [("Sync", 1)]


def test_a_trouble_that_was_mended_is_news_when_it_is_back(api, home):
    write_jobs(home, job(name="Sync", script="sync.py"))
    monitor.dismiss(api, monitor.today(api).failures)
    script = put(home / "scripts" / "sync.py", "print(1)")
    assert monitor.today(api).dismissed == 0
    script.unlink()
    assert failures(api) == [("Sync", 1)]


def test_damaged_files_hide_no_other_failure(api, home, workspace):
    run(workspace, BAD)
    put(home / "cron" / "jobs.json", "{,")
    put(workspace.home.data_dir / "dismissed.json", '{"flows": 3}')
    day = monitor.today(api)
    assert (failures(api), len(day.notes)) == ([("Bad", 1)], 1)
    monitor.dismiss(api, day.failures)
    assert not failures(api)


def test_progress_counts_nodes_and_a_loops_items(api, workspace):
    release = threading.Event()
    add_blocking_type(workspace, "test.wait", lambda call: (call.inputs["value"] != "d" or release.wait(30)) and {})
    nodes = {"a": ("input.json", {"value": '["a", "b", "c", "d"]'}), "each": "logic.foreach", "w": "test.wait"}
    flow = build(nodes, "a.value each.list", "each.item w.value")
    thread = threading.Thread(target=run, args=(workspace, flow))
    thread.start()
    try:
        deadline, found = time.monotonic() + 30, []
        while [(each.items_ended, each.items) for each in found] != [(3, 4)]:
            assert time.monotonic() < deadline, found
            time.sleep(0.02)
            found = list(monitor.progress(api, ["r_gone", *(each.id for each in workspace.runs.recent())]).values())
    finally:
        release.set()
        thread.join()
    assert (found[0].nodes_ended, found[0].nodes, found[0].share) == (2, 3, 2.75 / 3)
