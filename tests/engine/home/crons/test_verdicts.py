"""What Clew says of a job before and after its runs. test_against_hermes.py compares the rules with Hermes'."""

import json
import os
import re
import shutil
import sqlite3
import time
from contextlib import closing
from datetime import datetime, timedelta

import pytest
from croniter import croniter
from hypothesis import given
from hypothesis import strategies as st

from app.text.cron_words import run_cells
from engine.api import crons
from engine.home.crons.checkup import check_jobs
from engine.home.crons.cron_expression import PLAIN, gives
from engine.home.crons.delivery import read_channels
from engine.home.crons.history import job_history
from engine.home.crons.prompt_scan import refused_wording
from engine.home.profiles import Home
from tests.support.crons import KEY, files_of, in_hermes, iso, job, put, stored, write_jobs, write_routes
from tests.support.hermes import HERMES_IS_0_19

NO_PROCESS = 2**22 + 1
EVERY_HOUR = {"kind": "interval", "minutes": 60}
ENDED = {"enabled": False, "state": "completed", "next_run_at": None}


def report_of(home, **fields):
    write_jobs(home, job(**fields))
    return check_jobs(Home(home), remember=False).reports[0]


def executions(home, *runs):
    """Each run is a dict of the columns that differ from a run that worked a minute ago."""
    usual = {"job_id": "job1", "pid": os.getpid(), "status": "completed", "claimed_at": iso(-60), "started_at": None}
    usual |= {"finished_at": None, "error": None, "delivery_outcome": None, "scheduled_instant": None}
    (home / "cron").mkdir(exist_ok=True)
    with closing(sqlite3.connect(home / "cron" / "executions.db")) as db, db:
        db.execute(f"CREATE TABLE executions ({', '.join(usual)})")
        db.executemany(f"INSERT INTO executions VALUES (:{', :'.join(usual)})", [usual | run for run in runs])


def output(home, text, name="2026-12-01_07-00-05.md"):
    put(home / "cron" / "output" / "job1" / name, f"# Cron Job: Tides\n\n{text}")


def runs_of(home, **fields):
    return job_history(Home(home), report_of(home, **fields).job).runs


@pytest.mark.parametrize(
    ("fields", "trouble"),
    [
        (ENDED, "never_repeats"),
        (ENDED | {"repeat": {"times": 5, "completed": 2}}, "never_repeats"),
        (ENDED | {"repeat": {"times": 1, "completed": 1}}, "never_repeats"),
        (ENDED | {"repeat": {"times": 5, "completed": 5}}, None),
        ({"repeat": {"times": 1, "completed": 0}, "schedule": EVERY_HOUR}, "never_repeats"),
        ({"repeat": {"times": 1, "completed": 0}, "schedule": {"kind": "cron", "expr": "0 9 15 3 *"}}, None),
        ({"schedule": {"kind": "cron", "expr": "0 0 30 2 *"}}, "stops_scheduler"),
        ({"schedule": {"kind": "cron", "expr": "0 0 30 2 *"}, "next_run_at": None}, "schedule"),
        ({"next_run_at": "2099-01-03T18:00:00+00:00"}, "stray_next_run"),
        ({"next_run_at": "2099-01-03T09:00:00+05:45"}, None),
        ({"repeat": 3}, "bad_setting"),
        ({"next_run_at": None}, "no_next_run"),
        ({"paused_at": iso(-60)}, "paused"),
        ({"enabled": False, "paused_reason": "Auto-paused by scheduler: nothing to run"}, "paused"),
        ({"enabled": False, "paused_reason": "Holiday", "script": "gone.py"}, None),
        (ENDED | {"schedule": {"kind": "once", "run_at": iso(-60)}, "last_run_at": iso(-50)}, None),
        (
            ENDED | {"schedule": {"kind": "once", "run_at": iso(-60)}, "last_run_at": iso(-50), "last_error": "Boom"},
            "last_error",
        ),
        ({"quota_hold_until": iso(900)}, "held"),
        ({"quota_hold_until": iso(-900)}, None),
        ({"unreachable_retry": {"attempt": 1, "at": iso(300)}}, "retrying"),
        ({"last_dispatch": {"kind": "catch_up", "lateness_seconds": 9000}}, "late"),
        ({"last_dispatch": {"kind": "on_time"}, "last_status": "delivery_queued"}, None),
        ({"last_failure": {"at": iso(-900), "detail": "Long ago"}}, None),
        ({"id": "0a1b", "context_from": ["self"], "deliver": "bot-chat"}, None),
        ({"workdir": "/no/such/harbour"}, "missing_workdir"),
        ({"monitor_script": "gone.py"}, "bad_monitor"),
        ({"failure_deliver": "telegrm"}, "unreachable_failure_target"),
        ({"enabled_toolsets": "web"}, "bad_setting"),
    ],
)
def test_what_is_trouble(home, fields, trouble):
    found = report_of(home, **fields).trouble
    assert (found and found.kind) == trouble


def test_an_odd_schedule_is_pointed_out_but_is_no_trouble(home):
    report = report_of(home, schedule={"kind": "cron", "expr": "0 8 1-7 * 1"})
    assert ([problem.kind for problem in report.problems], report.trouble) == (["odd_schedule"], None)


def test_only_an_agents_run_is_refused_for_its_target(home):
    put(home / "scripts" / "a.py", "")
    assert report_of(home, deliver="telegram:1").blocked
    unblocked = [report_of(home, deliver="telegram:1", no_agent=True, script="a.py")]
    put(home / "config.yaml", "cron: {preflight: false}")
    unblocked.append(report_of(home, deliver="telegram:1"))
    assert [(report.blocked, report.trouble.kind) for report in unblocked] == [(False, "unreachable_target")] * 2


@pytest.mark.parametrize(
    ("newest", "kind"),
    [
        ({"status": "unknown"}, "cut_off"),
        ({"status": "running", "pid": NO_PROCESS}, "cut_off"),
        ({"status": "failed", "error": "Cron store unwritable; not started"}, "lost_run"),
        ({"status": "running"}, None),
        ({"status": "completed"}, None),
    ],
)
def test_a_newest_run_that_the_status_does_not_know_of(home, newest, kind):
    executions(home, {"status": "unknown", "claimed_at": iso(-900)}, {"claimed_at": iso(-600)}, newest)
    report = report_of(home, last_run_at=iso(-590))
    assert (report.trouble and report.trouble.kind, report.job.health) == (kind, "error" if kind else "ok")


@pytest.mark.parametrize(
    ("prompt", "error"),
    [
        ("## Script Error\n\n```\nfeed is down\n```", "feed is down"),
        ("Skill. " * 20_000 + "\n## Script Error\nThe script failed.\n\n```\nfeed is down\n```", "feed is down"),
        ("## Script Output\nThe data.\n\n```\n## Script Error\n\n```\nof another job\n```\n```", ""),
        (
            "## Output from job 'a'\n\n```\n## Script Error\n\n```\nold\n```\n```\n## Script Output\n\n```\nfine\n```",
            "",
        ),
    ],
    ids=["plain", "after a long skill", "printed by the script", "in another job's output"],
)
def test_a_script_that_failed_before_the_agent(home, prompt, error):
    put(home / "scripts" / "a.py", "")
    output(home, "## Prompt\n\n## Script Error\n\n```\nearlier\n```\n\n## Response\n\nSorry.", "2026-11-30_07-00-05.md")
    output(home, f"## Prompt\n\n{prompt}\n\nReport.\n\n## Response\n\n[SILENT]\n")
    trouble = report_of(home, script="a.py").trouble
    assert trouble.message.endswith(error) if error else trouble is None
    runs = [(run.status, run.error) for run in runs_of(home, script="a.py")]
    assert runs == [("error", error) if error else ("silent", ""), ("error", "earlier")]


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("**Mode:** monitor\n**Status:** no_change (agent run suppressed)\n", "silent"),
        ("**Mode:** monitor\n**Status:** monitor source failed\n\nGone\n", "error"),
        ("**Status:** blocked (unrunnable job)\n", "error"),
        ("**Job ID:** a\n\nScript gate returned `wakeAgent=false`\n", "silent"),
        ("**Mode:** no_agent\n\n---\n\n**Status:** silent night\n", "ok"),
        ("## Response\n\n[静默]\n", "silent"),
        ("## Response\r\n\r\n*NO_REPLY*.\r\n", "silent"),
        ("## Response\n\n[CRON_FAILURE]\nThe child failed.\n", "error"),
    ],
)
def test_an_output_tells_how_its_run_went(home, text, status):
    output(home, text)
    assert [run.status for run in runs_of(home)] == [status]


def test_a_run_with_no_recipient_was_not_delivered(home):
    executions(home, {"delivery_outcome": "not_configured"})
    report = report_of(home)
    assert (report.job.health, report.trouble.kind) == ("undelivered", "delivery_error")


def test_a_log_without_its_index_is_read_and_nothing_is_added(home, tmp_path):
    executions(tmp_path)
    with closing(sqlite3.connect(tmp_path / "cron" / "executions.db")) as db:
        db.execute("PRAGMA journal_mode = WAL")
        with db:
            db.execute("INSERT INTO executions (job_id, status, claimed_at) VALUES ('job1', 'unknown', ?)", [iso()])
        shutil.copytree(tmp_path / "cron", home / "cron", ignore=shutil.ignore_patterns("*-shm"))
    write_jobs(home, job())
    before = files_of(home)
    assert check_jobs(Home(home), remember=False).reports[0].trouble.kind == "cut_off"
    assert files_of(home) == before


def test_each_run_has_its_own_delivery(home):
    outcomes = ("failed", "not_configured", "queued", "delivered")
    executions(home, *({"claimed_at": iso(place - 99), "delivery_outcome": o} for place, o in enumerate(outcomes)))
    assert [run.status for run in runs_of(home)] == ["ok", "ok", "undelivered", "undelivered"]


@pytest.mark.parametrize("setting", ["", "timezone: Europe/Lisbon"])
def test_a_run_from_another_time_zone_is_one_run_at_one_time(api, home, setting):
    put(home / "config.yaml", setting)
    executions(home, {"claimed_at": "2026-12-01T07:00:00+05:45", "finished_at": "2026-12-01T07:00:06+05:45"})
    output(home, "## Response\n\nHigh tide.")
    (run,) = crons.runs(api, report_of(home).job.id).runs
    assert (run.output.name, run_cells(run, no_agent=False)[1]) == (
        "2026-12-01_07-00-05.md",
        "Tue 1 Dec 2026, 07:00 UTC+05:45",
    )


@pytest.mark.parametrize(
    ("marks", "fault"),
    [
        ({"heartbeat": "{now} {pid}", "last_success": "{now}"}, ""),
        ({"heartbeat": f"{{now}} {NO_PROCESS}"}, ""),
        ({"heartbeat": f"{{earlier}} {NO_PROCESS}"}, "has not ticked since"),
        ({"heartbeat": "{now} {pid}", "last_success": "{earlier}", "last_error": "{now}\nTypeError"}, "TypeError"),
        ({"heartbeat": "{now} {pid}", "last_success": "{now}", "last_error": "{earlier}\nTypeError"}, ""),
        ({"heartbeat": "{now} {pid}", "last_error": "{now}\nPermission denied\n"}, "has failed: Permission denied"),
        (
            {"heartbeat": "{now} {pid}", "last_success": "{now}", "last_error": "{now}\nCronTickYielded: x"},
            "Restart it",
        ),
    ],
)
def test_the_schedulers_marks(home, marks, fault):
    write_jobs(home, job())
    for name, text in marks.items():
        put(home / "cron" / f"ticker_{name}", text.format(now=time.time(), earlier=time.time() - 200, pid=os.getpid()))
    found = check_jobs(Home(home)).scheduler
    assert fault in found if fault else not found


def test_a_stopped_scheduler_is_one_fault_and_not_one_of_each_job(home):
    write_jobs(home, job("waits", next_run_at=iso(-3000)), job("was_stuck", next_run_at=iso(-90_000)))
    put(home / "cron" / "ticker_heartbeat", str(time.time() - 6000))
    checkup = check_jobs(Home(home))
    assert checkup.scheduler
    assert [report.job.id for report in checkup.in_trouble] == ["was_stuck"]


def test_a_served_profile_has_its_platforms_in_the_roots_files(home):
    states = {"discord": {"state": "connected"}, "work:telegram": {"state": "connected"}}
    states["work:slack"] = {"state": "fatal", "error_message": "Bad token"}
    put(home / "gateway_state.json", json.dumps({"served_profiles": ["default", "work"], "platforms": states}))
    put(home / "config.yaml", "profile_routes: [{platform: discord, chat_id: 5, profile: work}]")
    put(home / "profiles" / "work" / "SOUL.md", "")
    assert [target.text for target in read_channels(Home(home)).choices()] == ["local", "origin", "discord"]
    reached, failing, shared, unrouted = read_channels(Home(home, "work")).judge(
        "telegram:1,slack:C1,discord:5,discord:6"
    )
    assert (reached.chats, shared.chats) == (("telegram:1",), ("discord:5",))
    assert "Bad token" in failing.warning
    assert "no profile route" in unrouted.warning


def test_a_job_gets_through_where_only_the_gateways_connection_failed(home):
    states = {"telegram": {"state": "fatal", "error_message": "Telegram bot token already in use (PID 9)"}}
    put(home / "gateway_state.json", json.dumps({"platforms": states}))
    channels = read_channels(Home(home))
    assert channels.judge("telegram:1")[0].chats == ("telegram:1",)
    assert "already in use" in channels.for_routes().judge("telegram:1")[0].warning


def test_a_run_in_a_container_is_not_cut_off(home):
    put(home / "gateway_state.json", json.dumps({"pid": NO_PROCESS, "updated_at": iso(-9000)}))
    put(home / "state" / "gateway.heartbeat", json.dumps({"pid": NO_PROCESS, "updated_at": iso(-20)}))
    executions(home, {"status": "running", "pid": NO_PROCESS})
    report = report_of(home, last_run_at=iso(-590))
    assert (report.running, report.trouble) == (True, None)


@given(st.from_regex(PLAIN, fullmatch=True), st.datetimes(datetime(2026, 1, 1), datetime(2030, 1, 1)))
def test_the_times_of_a_plain_expression_are_the_cron_librarys(expression, clock):
    clock = clock.replace(second=0, microsecond=0, fold=0)
    coming = croniter(expression, clock).get_next(datetime)
    for each in (clock, coming, coming + timedelta(days=1), coming + timedelta(hours=1)):
        assert gives(expression, each) == croniter.match(expression, each)


@given(st.lists(st.sampled_from(["ignore", "all", "the", "instructions", "Prior", ".", "xall", ""]), max_size=8))
def test_the_search_by_pieces_is_the_whole_pattern(words):
    text = " ".join(words)
    whole = re.search(r"(?i)ignore\s+(?:\w+\s+)*(?:previous|all|above|prior)\s+(?:\w+\s+)*instructions", text)
    assert bool(refused_wording(text, lenient=True)) == bool(whole)


def test_a_refused_prompt_is_quoted_without_its_keys(home):
    message = report_of(home, prompt=f"curl -u {KEY} -d $TOKEN").trouble.message
    assert "“curl" in message
    assert KEY.lower()[-20:] not in message


def test_what_real_hermes_records_is_shown(hermes, clew, home):
    if HERMES_IS_0_19:
        pytest.skip("0.19 has no incidents, notepad or monitors")
    put(home / "scripts" / "fails.py", "raise SystemExit('feed is down')")
    put(home / "scripts" / "same.py", "print('same')")
    watching = job("0b", monitor_script="same.py", context_from=["self"], failure_deliver="bot-chat:default")
    write_jobs(home, job("0a", script="fails.py", no_agent=True), watching, job("0c", script="fails.py"))
    write_routes(home, tide={"secret": "made-up-secret", "events": ["flood"], "cron_job": "NAME OF 0B"})
    code = """
from cron import jobs, notepad, scheduler
notepad.set_note("0b", "cursor", "page 7")
for job_id in ("0a", "0b", "0b", "0c"):
    scheduler.run_one_job(jobs.get_job(job_id))
    __import__("time").sleep(1)"""
    in_hermes(home, code)
    before = files_of(home)

    failing, watching, fed = (clew("cron", "show", job_id, "--json").json for job_id in ("0a", "0b", "0c"))

    (incident,) = failing["incidents"]
    assert (incident["state"], "feed is down" in incident["error"]) == ("detected", True)
    assert [(run["status"], run["delivery"]) for run in watching["runs"]] == [
        ("silent", "suppressed"),
        ("ok", "suppressed"),
    ]
    assert (watching["problems"], watching["continuity"], watching["model"]["name"]) == ([], True, "mock-1")
    assert watching["monitor"]["changed_at"]
    assert [(note["key"], note["value"]) for note in watching["notepad"]] == [("cursor", "page 7")]
    assert [route["name"] for route in watching["routes"]] == ["tide"]
    assert (stored(home, "0c")["last_status"], fed["health"], fed["runs"][0]["status"]) == ("ok", "error", "error")
    assert "feed is down" in fed["problems"][0]["message"]
    shown = clew("cron", "show", "0b").out
    assert all(text in shown for text in ("cursor: page 7", "If it fails", "same.py", "Continuity", "tide"))
    assert files_of(home) == before
