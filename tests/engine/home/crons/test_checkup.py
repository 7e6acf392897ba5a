import json
import shutil
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.text.cron_words import job_facts
from engine.api import crons
from engine.errors import InvalidInput
from engine.home.crons.checkup import check_jobs
from engine.home.crons.jobs import HEALTHS, read_jobs
from engine.home.profiles import Home
from tests.support.crons import KEY, files_of, iso, job, put, write_jobs, write_skill


def report_of(home, **fields):
    write_jobs(home, job(**fields))
    return check_jobs(Home(home), remember=False).reports[0]


def problems(report):
    return {problem.kind: problem.message for problem in report.problems}


@pytest.mark.parametrize(
    ("fields", "health", "words"),
    [
        ({"enabled": False, "state": "completed", "repeat": {"times": 3, "completed": 3}}, "completed", "Completed"),
        ({"enabled": False, "last_status": "error"}, "paused", "Paused · Failed"),
        ({"state": "paused"}, "paused", "Paused"),
        ({"last_status": None}, "never", "Never run"),
        ({"last_status": "error", "last_delivery_error": "x"}, "error", "Failed"),
        ({"last_status": "blocked_config"}, "blocked", "Blocked"),
        ({"last_delivery_error": "chat not found"}, "undelivered", "Undelivered"),
        ({"last_status": "delivery_failed"}, "undelivered", "Undelivered"),
        ({}, "ok", "OK"),
        ({"last_status": "delivery_queued"}, "ok", "OK · being sent"),
        ({"last_status": "timed_out"}, "other", "Timed out"),
    ],
)
def test_health_is_the_first_that_fits(home, fields, health, words):
    report = report_of(home, **fields)
    assert (report.job.health, report.status_words) == (health, words)
    assert (report.trouble is not None) == (health in ("error", "blocked", "undelivered", "other"))


def test_counts_overlap_for_delivery_errors_and_bare_jobs(home):
    put(home / "scripts" / "a.py", "")
    write_jobs(
        home,
        job("a", last_status="error", last_delivery_error="x"),
        job("b", script="a.py"),
        job("c"),
        job("d", script="gone.py"),
    )
    assert check_jobs(Home(home)).counts == {"error": 1, "ok": 2, "trouble": 2, "delivery_error": 1, "unattached": 2}


def test_what_hermes_recorded(home):
    fields = {"enabled": False, "paused_at": "2026-08-15T12:00:00", "paused_reason": "too noisy", "failure_streak": 3}
    found = problems(report_of(home, last_status="error", last_error="Boom", last_delivery_error="gone", **fields))
    assert found == {
        "paused": "Paused since Sat 15 Aug 2026, 12:00: too noisy.",
        "last_error": "Boom",
        "failure_streak": "It has failed 3 times in a row.",
        "delivery_error": "The last run was not delivered: gone",
    }


def test_what_hermes_keeps_quiet_about(home):
    for relative in ("a/twin", "b/twin", "a/single"):
        write_skill(home, relative)
    report = report_of(
        home,
        skills=["twin", "single", "absent"],
        script="gone.py",
        deliver="local,telegram",
        next_run_at=iso(-3600),
        context_from=["removed"],
    )
    assert {(problem.kind, problem.about) for problem in report.problems} == {
        ("ambiguous_skill", "twin"),
        ("missing_skill", "absent"),
        ("missing_script", "gone.py"),
        ("unreachable_target", "telegram"),
        ("missing_context", "removed"),
        ("overdue", ""),
    }
    assert report.job.health == "ok"
    assert report.trouble.kind == "missing_script"


def test_a_scheduler_that_is_not_ticking_or_only_failing(home):
    write_jobs(home, job(), job("resting", enabled=False, next_run_at=iso(-9999)))
    assert check_jobs(Home(home)).scheduler == ""
    put(home / "cron" / "ticker_last_success", str(time.time() - 900))
    assert "has failed since" in check_jobs(Home(home)).scheduler
    put(home / "cron" / "ticker_heartbeat", str(time.time() - 900))
    active, resting = check_jobs(Home(home)).reports
    assert "has not ticked since" in problems(active)["scheduler"]
    assert list(problems(resting)) == ["paused"]


@pytest.mark.parametrize(
    ("deliver", "origin", "env", "reaches"),
    [
        (None, None, "", [True]),
        ("origin", None, "", [False]),
        ("origin", {"platform": "local"}, "SLACK_HOME_CHANNEL=", [False]),
        ("origin", None, '\ufeffexport SLACK_HOME_CHANNEL="C1"\r\n', [True]),
        ("origin, telegram", {"platform": "telegram", "chat_id": 5}, "", [True, True]),
        (
            ["Matrix", "discord", "discord:12"],
            None,
            "MATRIX_HOME_ROOM=!a\n# DISCORD_HOME_CHANNEL=1",
            [True, False, True],
        ),
        ("all,telegarm:1,slack:", None, "", [False, False, False]),
        ("discord:#general,discord:#gone", None, "", [True, False]),
    ],
)
def test_whom_targets_reach(home, deliver, origin, env, reaches):
    keys = ("SLACK_BOT_TOKEN", "TELEGRAM_BOT_TOKEN", "DISCORD_BOT_TOKEN", "MATRIX_ACCESS_TOKEN")
    put(home / ".env", env + "".join(f"\n{name}=made-up" for name in keys))
    put(home / "channel_directory.json", json.dumps({"platforms": {"discord": [{"id": "7", "name": "general"}]}}))
    assert [not target.warning for target in report_of(home, deliver=deliver, origin=origin).targets] == reaches


@pytest.mark.parametrize(
    ("files", "deliver", "why"),
    [
        ({".env": "TELEGRAM_BOT_TOKEN=1\nDISCORD_HOME_CHANNEL=2"}, "discord", "Discord is not set up"),
        ({".env": "TELEGRAM_BOT_TOKEN=1"}, "discord:12", "Discord is not set up"),
        ({".env": "TELEGRAM_BOT_TOKEN=1\nTWILIO_ACCOUNT_SID=2"}, "sms:+15550100", ""),
        ({".env": "OPENAI_API_KEY=1"}, "discord:12", "Discord is not set up"),
        ({"config.yaml": "secrets: {bitwarden: {enabled: true}}\nDISCORD_HOME_CHANNEL: 1"}, "discord:12", ""),
        ({"config.yaml": "platforms: {slack: {enabled: false}}"}, "slack:C1", "switched off"),
        ({"gateway_state.json": '{"platforms": {"slack": {"state": "connected"}}}'}, "slack:C1", ""),
        (
            {"gateway_state.json": '{"platforms": {"slack": {"state": "fatal", "error_message": "Bad token"}}}'},
            "slack:C1",
            "Bad token",
        ),
        ({".env": "TELEGRAM_BOT_TOKEN=1", "config.yaml": "platforms: {slack: {token: a}}"}, "slack:C1", "switched on"),
        ({}, "origin", "no platform has a home channel"),
    ],
)
def test_a_platform_that_cannot_send_reaches_nobody(home, files, deliver, why, monkeypatch):
    monkeypatch.setenv("MATRIX_OS", "A variable of some other program")
    for name, text in files.items():
        put(home / name, text)
    (target,) = report_of(home, deliver=deliver, origin={"platform": "api_server", "chat_id": "1"}).targets
    assert why in target.warning if why else not target.warning


def test_context_from_an_id_that_hermes_skips(home):
    write_jobs(home, job(context_from=["0a1b", "my-slug"]), job("0a1b"), job("my-slug"))
    assert [problem.about for problem in check_jobs(Home(home)).reports[0].problems] == ["my-slug"]


def test_a_huge_error_becomes_its_first_and_last_line(home):
    error = "Script exited\n" + "frame\n" * 75_000 + f"ValueError: {'x' * 280} {KEY}"
    message = problems(report_of(home, last_status="error", last_error=error))["last_error"]
    assert message.startswith("Script exited …\nValueError: xxx")
    assert len(message) < 700
    assert "sk-proj" not in message


@pytest.mark.parametrize(
    ("after", "cause"),
    [
        ("\x1b[31mKeyError: 'a'\x1b[0m\nrow 1\nrow 2", "KeyError: 'a'"),
        ("curl: no route\nstdout:\nValueError: only printed\nrow 2", "curl: no route"),
    ],
)
def test_the_cause_is_found_before_what_a_script_printed(home, after, cause):
    report = report_of(home, last_status="error", last_error=f"Script exited\nstderr:\n{after}", failure_streak="3")
    assert [problem.message for problem in report.problems] == [
        f"Script exited …\n{cause}",
        "It has failed 3 times in a row.",
    ]


@pytest.mark.parametrize(
    "shape",
    [
        lambda entry: "\ufeff" + json.dumps({"jobs": [entry]}, indent=1).replace("\n", "\r\n"),
        lambda entry: json.dumps([entry]),
        lambda entry: json.dumps({"jobs": {entry.pop("id"): entry}}),
        lambda entry: json.dumps({"jobs": [entry]}).replace("\\n", "\n"),
        lambda entry: json.dumps({"jobs": [{"job_id": entry.pop("id"), "skill": entry.pop("skills")[0], **entry}]}),
        lambda entry: json.dumps({"jobs": [7, entry | {"skills": "s", "schedule": "0 9 * * *", "deliver": ["local"]}]}),
    ],
)
def test_other_shapes_read_the_same(home, shape):
    put(home / "cron" / "jobs.json", shape(job(prompt="a\nb", skills=["s"])))
    (found,) = read_jobs(Home(home)).jobs
    facts = (found.id, found.prompt, found.skills, found.schedule.words, found.deliver)
    assert facts == ("job1", "a\nb", ("s",), "Every day at 09:00", ("local",))


def test_bad_entries_and_files_hide_nothing_else(home):
    write_jobs(home, job(), None, job(), stray=job("lost"))
    put(home / "config.yaml", "a: [\n")
    put(home / "cron" / "executions.db", "no database " * 20)
    checkup = check_jobs(Home(home))
    assert [report.job.id for report in checkup.reports] == ["job1", "job1#3"]
    for cause in ("'stray'", "Entry 2", "repeats the id", "config.yaml is not valid YAML: line 2", "executions.db"):
        assert any(cause in note for note in checkup.notes)


def test_invalid_json_names_the_file_and_line(home):
    put(home / "cron" / "jobs.json", '{\n"jobs": [\n{"id" 1}]}')
    with pytest.raises(InvalidInput, match=r"jobs\.json is not valid JSON: line 3"):
        check_jobs(Home(home))


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(st.characters(), max_size=12)
    | st.sampled_from(
        ["cron", "once", "interval", "0001-01-01", "9999-12-31T23:59:59-12:00", "* * * * *", "\0", "~x", "x" * 5000]
    ),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(
            st.sampled_from(["kind", "expr", "minutes", "run_at", "platform", "chat_id", "times", "at", "completed"]),
            inner,
        )
    ),
    max_leaves=5,
)
FIELDS = [
    *job(),
    *("skills", "skill", "script", "origin", "repeat", "context_from", "last_error", "failure_streak", "no_agent"),
    *("failure_deliver", "workdir", "monitor_script", "monitor_url", "monitor_state", "interpreter", "paused_at"),
    *("model", "provider", "base_url", "enabled_toolsets", "last_dispatch", "last_failure", "quota_hold_until"),
    *("unreachable_retry", "last_delivery_unverified", "last_fire_error", "last_run_at"),
]


@given(st.dictionaries(st.sampled_from(FIELDS), JSON, max_size=6))
def test_any_values_give_a_report(api, home, fields):
    write_jobs(home, job() | fields)
    (row,) = crons.listing(api).jobs
    assert row.health in HEALTHS
    assert dict(job_facts(crons.show(api, row.id)))["Next run"]


def test_every_shared_file_opens_and_nothing_is_written(home, shared):
    for case in sorted((shared / "cron").iterdir()):
        shutil.rmtree(home / "cron", ignore_errors=True)
        document = json.loads(put(home / "cron" / "jobs.json", (case / "jobs.json").read_text()).read_bytes())
        before = files_of(home)
        reports = check_jobs(Home(home), remember=False).reports
        assert len({r.job.id for r in reports}) == len(document["jobs"] if isinstance(document, dict) else document)
        assert all(report.job.schedule.kind != "unknown" for report in reports)
        assert files_of(home) == before
