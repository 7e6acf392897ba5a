import os
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from app.text.cron_words import costs_in_words, money, silence_in_words
from engine.api import crons
from engine.errors import NotFound
from engine.home.crons.checkup import check_jobs
from engine.home.crons.history import job_history
from engine.home.crons.jobs import read_jobs
from engine.home.crons.runs import OUTPUT_SHOWN_BYTES, read_output, saved_outputs
from engine.home.profiles import Home
from tests.support.crons import KEY, files_of, iso, job, put, write_jobs

DAY = 86400


def table(path, name, columns, rows):
    with closing(sqlite3.connect(path)) as db, db:
        db.execute("PRAGMA journal_mode = WAL")
        db.execute(f"CREATE TABLE {name} ({columns})")
        db.executemany(f"INSERT INTO {name} VALUES ({','.join('?' * len(rows[0]))})", rows)


def executions(home, *runs):
    rows = [("job1", "builtin", os.getpid(), status, iso(-ago), iso(-ago), iso(9 - ago), None) for ago, status in runs]
    columns = "job_id, source, pid, status, claimed_at, started_at, finished_at, error"
    table(home / "cron" / "executions.db", "executions", columns, rows)


def session(ago, cost, status, job_id="job1", parent=None):
    started = time.time() - ago
    name = f"cron_{job_id}_{datetime.fromtimestamp(started):%Y%m%d_%H%M%S}"
    return (f"child of {parent}" if parent else name, parent, started, started + 5, 100, 20, cost, status)


def sessions(home, *rows):
    columns = (
        "id, parent_session_id, started_at, ended_at, input_tokens, output_tokens, estimated_cost_usd, cost_status"
    )
    table(home / "state.db", "sessions", columns, rows)


def output(home, ago, text):
    name = f"{datetime.fromtimestamp(time.time() - ago):%Y-%m-%d_%H-%M-%S}.md"
    return put(home / "cron" / "output" / "job1" / name, text)


def history_of(home):
    return job_history(Home(home), read_jobs(Home(home)).find("job1"))


def test_runs_that_sent_nothing_are_told_apart(api, home):
    write_jobs(home, job(last_delivery_error="gone"))
    answers = ("[SILENT]", "[silent] No change", "Two filtered\n\nNO_REPLY", "Silent retry worked", "News")
    for age, answer in enumerate(reversed(answers), 1):
        output(home, age * DAY, f"# Cron Job: A\n\n## Prompt\n\nOr say\n[SILENT]\n\n## Response\n\n{answer}\n")
    history = crons.runs(api, "job1")
    assert [run.status for run in history.runs] == ["undelivered", "ok", "silent", "silent", "silent"]
    assert silence_in_words(history) == ""
    del history.runs[:2]
    assert silence_in_words(history).startswith("The last 3 runs sent nothing")


def test_outcomes_outputs_and_costs_are_matched_and_nothing_is_written(api, home):
    write_jobs(home, job())
    executions(home, (2 * DAY, "failed"), (DAY, "completed"))
    first = session(DAY - 2, 0.25, "estimated")
    others = (
        session(2 * DAY - 2, 0, "unknown"),
        session(40 * DAY, 9, "estimated"),
        session(5, 7, "estimated", "job1_2"),
    )
    sessions(home, first, session(DAY - 4, 0.5, "estimated", parent=first[0]), *others)
    newest = output(home, DAY - 8, "Fine")
    output(home, 50 * DAY, "# Cron Job: Old (FAILED)\n")
    before = files_of(home)

    history = history_of(home)

    assert [run.status for run in history.runs] == ["ok", "error", "unknown", "error"]
    latest, failed = history.runs[:2]
    assert (latest.output.name, latest.output.size, latest.spend.tokens, latest.spend.cost_usd) == (
        newest.name,
        4,
        240,
        0.75,
    )
    assert money(failed.spend.cost_usd) == "unknown"
    words = costs_in_words(crons.runs(api, "job1"))
    assert words == "Last 30 days: 360 tokens in 2 runs, $0.75 (est.), and unknown for 1 run."
    assert files_of(home) == before


def test_costs_that_are_all_unknown_never_read_zero(api, home):
    write_jobs(home, job())
    sessions(home, session(60, 0, "unknown"), session(600, 0, None))
    assert costs_in_words(crons.runs(api, "job1")).endswith("cost unknown.")


def test_failures_in_a_row_are_counted_where_hermes_does_not(home):
    write_jobs(home, job(last_status="error"))
    executions(home, (500, "failed"), (400, "completed"), (300, "failed"), (200, "failed"), (100, "running"))
    (report,) = check_jobs(Home(home)).reports
    assert "It has failed 2 times in a row." in [problem.message for problem in report.problems]
    assert report.running


def test_a_long_output_is_cut_but_not_inside_a_secret(home):
    path = output(home, 5, "x" * (OUTPUT_SHOWN_BYTES - 13) + f" {KEY} and more")
    assert saved_outputs(Home(home), "job1")[0].cut
    assert read_output(Home(home), "job1", path.name) == "x" * (OUTPUT_SHOWN_BYTES - 13) + " "


def test_outputs_outside_the_jobs_folder_are_not_read(home):
    private = put(home / "private" / "notes.md", "private")
    folder = output(home, 5, "own").parent
    (folder / "link.md").symlink_to(private)
    (folder.parent / "linked").symlink_to(private.parent)
    assert len(saved_outputs(Home(home), "job1")) == 1
    for job_id, name in (
        ("job1", "link.md"),
        ("linked", "notes.md"),
        ("../../private", "notes.md"),
        ("job1", str(private)),
    ):
        with pytest.raises(NotFound):
            read_output(Home(home), job_id, name)
