import json
import os
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest

from engine.home import state_db
from engine.home.crons.jobs import read_jobs
from engine.home.crons.judging import judge, store
from engine.home.crons.judging.standing import judge_runs
from engine.home.profiles import Home
from tests.support.crons import KEY, job, put, write_jobs

SKILL = "If the push failed, say that it failed.\n## Response\n" * 2000


def save(home, day, answer, job_id="job1", name="Backup"):
    path = home / "cron" / "output" / job_id / f"2026-01-{day:02}_09-00-00.md"
    frame = f"**Response Characters:** {len(answer)}\n## Response\n\n{answer}\n"
    put(path, f"# Cron Job: {name}\n\n**Job ID:** {job_id}\n\n## Prompt\n\n{SKILL}\n\n{frame}")
    return path


def statuses(clew):
    return [run["status"] for run in clew("cron", "runs", "job1", "--json").json["runs"]]


def listed(clew):
    first = clew("cron", "list", "--json").json[0]
    return first["health"], [problem["kind"] for problem in first["problems"] if problem["kind"] != "scheduler"]


@pytest.fixture(autouse=True)
def one_job(home):
    write_jobs(home, job())


def test_a_run_that_says_it_failed_is_suspect_until_one_works(clew, home):
    for day, answer in enumerate(("Pushed.", "[SILENT]", "The push failed.", f"Push failed: bad key {KEY}"), 1):
        path = save(home, day, answer)
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert statuses(clew) == ["suspect", "suspect", "silent", "ok"]
    assert listed(clew) == ("suspect", ["suspect"])
    assert "last 2 runs" in clew("cron", "show", "job1").out
    [newest, _] = clew("cron", "runs", "job1", "--only", "suspect", "--json").json["runs"]
    assert newest["evidence"] == "It says that it failed: “Push failed: bad key [REDACTED]”"
    save(home, 5, "Pushed.")
    assert listed(clew) == ("ok", [])


def test_a_mark_holds_for_like_runs_only(clew, home):
    answers = ("Copied 0 files at 09:01.", "Copied 12 files at 09:02.", "Copied 0 files at 09:07.")
    answers += ("Ping 17 to the old host failed.", "The backup failed: disk full.", "Ping 2 to the old host failed.")
    for day, answer in enumerate(answers, 1):
        save(home, day, answer)
    assert clew("cron", "mark", "job1", "fine", "--json").json == {"fine": 2, "failed": 0}
    clew("cron", "mark", "job1", "failed", "6")
    assert statuses(clew) == ["ok", "suspect", "ok", "suspect", "ok", "suspect"]
    clew("cron", "unmark", "job1", "3")
    assert statuses(clew) == ["suspect", "suspect", "suspect", "suspect", "ok", "suspect"]
    clew("cron", "unmark", "job1", "--all")
    assert statuses(clew)[3:] == ["ok", "ok", "ok"]
    save(home, 7, "(No response generated)")
    assert (clew("cron", "mark", "job1", "fine").status, listed(clew)[0]) == (1, "error")


def test_expectations(clew, home):
    save(home, 1, "Pushed 3 files.")
    save(home, 2, "Looked around.")
    clew("cron", "expect", "job1", "--answer", "'Pushed' in answer")
    assert statuses(clew) == ["suspect", "ok"]
    assert clew("cron", "expect", "job1", "--answer", "'x' in anser").status == 2
    assert clew("cron", "expect", "job1", "--success-within", "soon").status == 2

    [missing] = clew("cron", "expect", "job1", "--clear", "--file", "dump.sql", "--json").json["unmet"]
    assert missing == "dump.sql should change every 1 d, but it is missing."
    put(home / "dump.sql", "")
    assert listed(clew) == ("ok", [])
    os.utime(home / "dump.sql", (0, time.time() - 7200))
    clew("cron", "expect", "job1", "--file-within", "90m", "--success-within", "26h")
    assert listed(clew)[1] == ["unmet_expectation", "unmet_expectation"]


def test_a_short_answer_with_trouble_departs_from_a_past_of_long_ones(clew, home):
    odd = "The page was unavailable, so here is only the heading of today's five stories."
    save(home, 1, odd, name="News")
    assert statuses(clew) == ["ok"]
    for day in range(2, 7):
        save(home, day, "A long story of the harbour. " * 60, name="News")
    save(home, 7, odd, name="News")
    assert listed(clew)[0] == "suspect"


def keep_calls(home, calls):
    session = "cron_job1_20260101_085900"
    with closing(sqlite3.connect(home / "state.db")) as db, db:
        db.execute("CREATE TABLE sessions (id, ended_at)")
        columns = "id INTEGER PRIMARY KEY, session_id, role, content, tool_calls, tool_call_id, tool_name"
        db.execute(f"CREATE TABLE messages ({columns})")
        db.execute("INSERT INTO sessions VALUES (?, ?)", (session, datetime(2026, 1, 1, 9).timestamp() + 0.4))
        for number, (command, code) in enumerate(calls):
            call = {"id": f"c{number}", "function": {"name": "terminal", "arguments": json.dumps({"command": command})}}
            result = json.dumps({"output": "said so", "exit_code": code, "error": None})
            db.execute(
                "INSERT INTO messages VALUES (NULL, ?, 'assistant', '', ?, NULL, NULL)", (session, json.dumps([call]))
            )
            db.execute(
                "INSERT INTO messages VALUES (NULL, ?, 'tool', ?, NULL, ?, 'terminal')", (session, result, call["id"])
            )


def judged(home):
    jobs = read_jobs(Home(home)).jobs
    return [run.status for run in judge_runs(Home(home), jobs, None).runs(jobs[0])]


@pytest.mark.parametrize(
    ("name", "calls", "status"),
    [
        ("Backup", [("./backup.sh", 2)], "suspect"),
        ("Backup", [("git push", 1), ("git status", 0)], "suspect"),
        ("Backup", [("git push", 1), ("git pull && git push", 0)], "ok"),
        ("Site monitor", [("curl localhost", 7)], "ok"),
    ],
)
def test_tool_results_outweigh_a_cheerful_answer(home, name, calls, status):
    save(home, 1, "All done.", name=name)
    keep_calls(home, calls)
    assert judged(home) == [status]


def test_a_verdict_made_while_the_tool_results_were_locked_is_made_again(home, monkeypatch):
    monkeypatch.setattr(state_db, "_BUSY_TIMEOUT_S", 0)
    save(home, 1, "All done.")
    os.utime(save(home, 2, "All done.").parent, (0, 1))
    keep_calls(home, [("./backup.sh", 2)])
    with closing(sqlite3.connect(home / "state.db")) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        assert judged(home) == ["ok", "ok"]
    assert judged(home) == ["ok", "suspect"]


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b"  \n", b"\t\r\n"])
def test_line_ends_do_not_change_a_verdict(home, line_end):
    paths = [save(home, day, "The backup failed.") for day in (1, 2, 3)]
    put(paths[1], "# Cron Job: Backup\n\n**Mode:** no_agent (script)\n\n---\n\nERROR: upload failed\n")
    put(paths[2], "# Cron Job: Backup\n\n## Prompt\n\n## Script Error\n\n```\nexit 1\n```\n\n## Response\n\nFine.\n")
    for path in paths:
        path.write_bytes(path.read_bytes().replace(b"\n", line_end))
    assert judged(home) == ["error", "suspect", "suspect"]


def test_each_output_is_read_once_and_a_streak_outlasts_pruning(home, monkeypatch):
    paths = [save(home, day, "The backup failed." if day > 2 else "Pushed.") for day in range(1, 7)]
    read, reader = [], judge.read_saved_run
    monkeypatch.setattr(judge, "read_saved_run", lambda path, *more: read.append(path) or reader(path, *more))
    jobs = read_jobs(Home(home)).jobs
    assert (judge_runs(Home(home), jobs, None, whole=False).whole, len(read)) == (False, 5)
    assert (judge_runs(Home(home), jobs, None).whole, len(read)) == (True, 6)
    store._opened.cache_clear()
    for path in paths[:4]:
        path.unlink()
    save(home, 7, "The backup failed.")
    standing = judge_runs(Home(home), jobs, None).standing(jobs[0])
    assert (len(read), standing.streak, standing.last_success_at) == (7, 5, datetime(2026, 1, 2, 9).timestamp())
