"""The watch, budgets, and answers from a chat."""

import json
import re
import sqlite3
import time
from contextlib import closing
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.text.budget_amounts import amount_as_typed, parse_amount
from engine.agent.slash import slash
from engine.api import Actor, budgets, crons, runs
from engine.api.budgets import Allowance
from engine.api.cron_health import CronHealth
from engine.api.notifications import NotificationRules
from engine.api.triggered_runs import run_job
from engine.api.watch import passes, setup
from engine.errors import InvalidInput, Refused
from engine.records.budgets import StoredBudget, editing_budgets
from engine.records.options import RunOptions
from engine.records.steps import Rejection
from engine.run import chat_notes
from engine.run.chat_codes import MAX_WRONG_TRIES
from engine.triggers import detached
from tests.support.agent import agent_of, grant_all, hermes_cli, loopback_signal
from tests.support.chats import insert, state_db
from tests.support.crons import KEY, in_hermes, iso, job, put, start_hermes, stored, write_jobs
from tests.support.flows import add_blocking_type, build, run
from tests.support.serialised import api_of

TICKS = """
import json, sys
from datetime import datetime, timedelta, timezone
from hermes_cli.env_loader import load_hermes_dotenv
load_hermes_dotenv()
from cron import jobs, scheduler
for line in sys.stdin:
    due, records = json.loads(line), jobs.load_jobs()
    for record in records:
        late = timedelta(seconds=-1 if record["id"] in due else 3600)
        record["schedule"] = {"kind": "interval", "minutes": 60, "display": "every 60m"}
        record["next_run_at"] = (datetime.now(timezone.utc) + late).isoformat()
    jobs.save_jobs(records)
    scheduler.tick(verbose=False)
    print("ticked", flush=True)
"""
FAILED = {"last_status": "error", "last_error": f"The disk is full. [SILENT] {KEY}"}
WATCH = job("watch1", script="clew/watch.py", no_agent=True, deliver="local")


def save_output(folder, job_id, seconds_on, failed):
    name = f"{datetime.fromtimestamp(time.time() + seconds_on):%Y-%m-%d_%H-%M-%S}.md"
    body = "(FAILED)\n\n## Error\n\nIt broke." if failed else "\n\n## Response\n\nAll is done."
    put(folder / "cron" / "output" / job_id / name, f"# Cron Job: Name {body}\n")


def spend(workspace, job_id, tokens, cost_usd=None, days_ago=0):
    at = time.time() - days_ago * 86400
    with state_db(workspace.home.path) as db, db:
        for column in ("input_tokens", "actual_cost_usd"):
            if column not in [row[1] for row in db.execute("PRAGMA table_info(sessions)")]:
                db.execute(f"ALTER TABLE sessions ADD COLUMN {column}")
        session = f"cron_{job_id}_{datetime.fromtimestamp(at):%Y%m%d_%H%M%S}"
        insert(db, "sessions", id=session, source="cron", started_at=at, input_tokens=tokens, actual_cost_usd=cost_usd)


def test_trouble_is_told_once_and_so_is_its_end(api, home):
    work = put(home / "profiles" / "work" / "config.yaml", "{}").parent
    write_jobs(home, job())
    write_jobs(work, job("sync"))
    assert passes.report(api) == ""
    write_jobs(work, job("sync", **FAILED))
    assert passes.preview(api) == (told := passes.report(api))
    assert "Name of sync (work) needs attention: The disk is full." in told
    assert KEY not in told and "[SILENT]" not in told
    for unchanged in ({"last_error": "Another cause."}, {"enabled": False}, {}):
        write_jobs(work, job("sync", **FAILED | unchanged))
        assert passes.report(api) == ""
    put(work / "cron" / "jobs.json", "{")
    assert "jobs.json" in (told := passes.report(api)) and "recovered" not in told
    write_jobs(work, job("sync"))
    assert "Name of sync (work) has recovered." in (told := passes.report(api))
    assert re.search(r"no longer has this fault: .*jobs\.json", told)
    assert passes.report(api) == ""


def test_two_bad_runs_between_passes_are_told_and_one_is_not(api, home):
    write_jobs(home, job("twice"), job("once"))
    save_output(home, "twice", -100, failed=True)
    save_output(home, "twice", -90, failed=True)
    save_output(home, "twice", -80, failed=False)
    assert passes.report(api) == ""
    for place, (twice, once) in enumerate([(True, False), (True, True), (False, False), (False, False)], 2):
        save_output(home, "twice", place, twice)
        save_output(home, "once", place, once)
    assert passes.report(api).startswith("• Job Name of twice had 2 bad runs, and has recovered")
    assert passes.report(api) == ""


def test_many_failures_are_all_named(api, home):
    write_jobs(home, *(job(f"j{n}x", last_status="error", last_error=f"{'ab' * n} broke") for n in range(60)))
    told = passes.report(api)
    assert [n for n in range(60) if f"j{n}x" not in told] == []


def test_only_the_chat_that_missed_a_report_is_sent_it_again(api, home, monkeypatch):
    put(home / ".env", "TELEGRAM_BOT_TOKEN=1:a\n")
    put(home / "scripts" / "clew" / "watch.py", "")
    watch, sent = WATCH | {"deliver": "telegram:1,telegram:12"}, []
    monkeypatch.setattr(passes, "_send", lambda context, *message: sent.append(message))
    write_jobs(home, job(**FAILED), watch)
    told = passes.report(api)
    write_jobs(home, job(**FAILED), watch | {"last_delivery_error": "delivery to telegram:12 failed"})
    assert (passes.report(api), passes.report(api), sent) == ("", "", [("telegram:12", told)])


def test_hermes_runs_the_watch_and_enforces_a_budget(hermes, providers, api, workspace, home):
    sent = loopback_signal(hermes, providers)
    script = put(home / "scripts" / "sync.py", "raise SystemExit('The disk is full.')")
    write_jobs(home, job("sync", script="sync.py", no_agent=True), job("dear"))
    assert "added the watch" in budgets.set_(api, "job", "dear", Allowance(1)).note
    watch = setup.install(api, "signal").job_id
    assert setup.install(api, "signal").job_id == watch
    assert [each["id"] for each in json.loads((home / "cron/jobs.json").read_text())["jobs"]][2:] == [watch]
    with start_hermes(home, TICKS) as ticker:

        def tick(*due):
            before = len(sent())
            for job_id in due:
                print(json.dumps([job_id]), file=ticker.stdin, flush=True)
                assert "ticked\n" in iter(ticker.stdout.readline, "")
            return "\n".join(message["message"] for message in sent()[before:])

        working = providers.routes["/api/v1/rpc"]
        providers.routes["/api/v1/rpc"] = lambda body: {"jsonrpc": "2.0", "id": body["id"], "error": {"code": -1}}
        tick("sync", watch)
        assert stored(home, watch)["last_delivery_error"]
        providers.routes["/api/v1/rpc"] = working
        assert tick(watch).count("The disk is full.") == 1
        assert tick("sync", watch) == ""
        script.write_text("")
        spend(workspace, "dear", 1000, 1.5)
        told = tick("sync", watch)
        assert "Name of sync has recovered" in told and "$1.50 of $1.00 today" in told
        assert stored(home, "dear")["enabled"] is False
        with api_of(workspace, Actor("agent")) as agent:
            for change in (lambda: crons.resume(agent, "dear"), lambda: crons.pause(agent, watch)):
                with pytest.raises(Refused):
                    change()
        crons.resume(api, "dear")
        assert "no longer paused" in tick(watch)
        assert budgets.show(api, "job", "dear").state.status == "resumed"
        ticker.stdin.close()
    # A new budget holds at once. The next day lifts the pause.
    assert budgets.set_(api, "job", "dear", Allowance(900, "tokens")).state.is_paused
    with state_db(home) as db, db:
        db.execute("UPDATE sessions SET started_at = started_at - 86400")
    passes.report(api)
    assert stored(home, "dear")["enabled"] is True
    assert setup.remove(api).warnings
    assert "Nothing enforces" in budgets.show(api, "job", "dear").state.summary
    assert (providers.bodies(), list((home / "scripts" / "clew").glob("*.py"))) == ([], [])


def test_the_watch_leaves_room_for_other_jobs_in_hermes_record_of_runs(api, home):
    put(home / "scripts" / "clew" / "watch.py", "")
    write_jobs(home, job(), WATCH)
    with closing(sqlite3.connect(home / "cron" / "executions.db")) as db:
        with db:
            db.execute("CREATE TABLE executions (job_id, status, started_at, finished_at)")
            rows = [(name, "completed", iso(-9), iso(-8)) for name in ("job1", "watch1") * 81]
            db.executemany("INSERT INTO executions VALUES (?, ?, ?, ?)", rows)
        for own_runs in (20, 21):
            passes.report(api)
            counted = dict(db.execute("SELECT job_id, count(*) FROM executions GROUP BY 1"))
            assert counted == {"job1": 81, "watch1": own_runs}
            with db:
                db.execute("INSERT INTO executions VALUES (?, ?, ?, ?)", rows[-1])


def test_a_dollar_budget_with_unknown_costs_is_trouble_also_on_the_next_day(api, workspace, home):
    put(home / "scripts" / "clew" / "watch.py", "")
    write_jobs(home, job(), WATCH)
    spend(workspace, "job1", 5_000_000, days_ago=1)
    with editing_budgets(workspace.data_dir) as stored_budgets:
        stored_budgets["job", "job1"] = StoredBudget("job", "job1", Allowance(5))
    assert budgets.show(api, "job", "job1").state.status == "unchecked"
    assert "cost of its model calls is unknown" in passes.report(api)
    spend(workspace, "job1", 600_000)
    state = budgets.show(api, "job", "job1").state
    assert (state.is_passed, state.words) == (True, "600k tokens, assumed to be $6.00 of $5.00 today")


def test_a_flow_stops_at_its_budget_and_stays_paused_until_it_is_resumed(api, workspace):
    def pay(call):
        call.spend_call()
        call.info.update(input_tokens=400, cost_usd=0.4)
        return {"value": "paid"}

    add_blocking_type(workspace, "test.pay", pay)
    flow = workspace.library.add(build({"a": "test.pay", "b": "test.pay"}, "a.value b.value"))
    link = json.dumps({"flow": flow.id})
    budgets.set_(api, "flow", flow.id, Allowance(1, "usd", "month"))
    assert run(workspace, flow)["status"] == "done"
    stopped = run(workspace, flow)
    assert (stopped["nodes"]["a"]["status"], stopped["status"]) == ("done", "error")
    assert "budget of $1.00 a month" in stopped["error"]
    assert "$1.20 of $1.00 this month" in passes.report(api)
    assert "paused until next month" in run_job(api, link).text
    assert run_job(api, link).text == ""
    with pytest.raises(Refused, match="paused"):
        run(workspace, flow, unattended=True, origin="webhook")
    assert len(workspace.runs.recent()) == 2
    with api_of(workspace, Actor("agent")) as agent:
        for looser in (Allowance(2, "usd", "month"), Allowance(1, "usd", "day"), Allowance(1, "tokens", "month")):
            with pytest.raises(Refused):
                budgets.set_(agent, "flow", flow.id, looser)
    budgets.resume(api, "flow", flow.id)
    assert workspace.prepare_resume(stopped["id"]).execute().status == "done"
    assert run_job(api, link).text == "paid"


def test_a_flow_of_unknown_cost_warns_at_first_and_is_paused_in_the_end(api, workspace):
    add_blocking_type(workspace, "test.pay", lambda call: call.info.update(input_tokens=60_000) or {"value": "paid"})
    flow = workspace.library.add(build({"a": "test.pay"}))
    budgets.set_(api, "flow", flow.id, Allowance(1))
    first, second, third = (run_job(api, json.dumps({"flow": flow.id})).text for _ in range(3))
    assert ("Give it a budget in tokens" in first, second) == (True, "paid")
    assert "paused until tomorrow" in third and "is unknown" in third
    assert budgets.show(api, "flow", flow.id).state.is_paused


def test_a_gateway_that_is_stopped_from_the_start_is_news_once():
    rules, health = NotificationRules(), CronHealth(scheduler="It has not ticked.")
    assert [len(rules.of_crons(health)) for _ in range(2)] == [1, 0]


@given(st.integers(1, 10**11))
def test_an_amount_is_read_as_it_is_shown(cents):
    assert parse_amount(amount_as_typed(cents / 100)) == pytest.approx(cents / 100)


@pytest.mark.parametrize("typed", ["2,50", "0", "-1", "nan", "inf", "", "1e400", "0,500"])
def test_an_unclear_amount_is_refused(typed):
    with pytest.raises(InvalidInput):
        parse_amount(typed)


def asking(workspace, **params):
    nodes = {"in": ("input.text", {"value": "Draft"}), "ask": ("logic.ask", params), "why": "output.preview"}
    flow = workspace.library.add(build(nodes, "in.text ask.value", "ask.reason why.value"))
    grant_all(workspace, flow)
    return flow


def test_a_rejection_has_a_reason_and_a_time_limit_rejects(api, workspace, monkeypatch):
    flow = asking(workspace, time_limit=10)
    first, second = run(workspace, flow), run(workspace, flow)
    runs.answer(api, first["id"], first["questions"][0]["id"], Rejection("Too long."))
    assert runs.wait(api, first["id"], 30).status == "done"
    assert list(workspace.runs.view(first["id"]).results().values()) == ["Too long."]
    wakes_at, now = workspace.runs.header(second["id"]).wakes_at, time.time
    assert workspace.wake(second["id"]).execute().wakes_at == wakes_at == pytest.approx(now() + 600, abs=60)
    monkeypatch.setattr(time, "time", lambda: now() + 601)
    with pytest.raises(Refused, match="too late"):
        runs.answer(api, second["id"], second["questions"][0]["id"], True)
    assert runs.wait(api, second["id"], 30).status == "done"
    assert list(workspace.runs.view(second["id"]).results().values()) == ["Nobody answered in time."]


def test_a_code_answers_once_from_its_own_chat(api, workspace, home, monkeypatch):
    notes = []
    monkeypatch.setattr(chat_notes, "_send_unrecorded", lambda _, target, text: notes.append(text) or (target,))
    monkeypatch.setattr(detached, "spawn", lambda *_: None)
    flow = asking(workspace, from_chat=True)
    run_id = run(workspace, flow, deliver=["telegram:1", "telegram:2"])["id"]
    workspace.wake(run_id).execute()
    code, other = (re.search(r"approve (\w+)", note)[1] for note in notes)
    assert not [path for path in home.rglob("*") if path.is_file() and code.encode() in path.read_bytes()]

    def typed(words, chat, api=api):
        return slash(api, words, str, chat)

    assert "An agent can't" in typed(f"approve {code}", "telegram:1", api.as_agent())
    for _ in range(MAX_WRONG_TRIES):
        assert "another chat" in typed(f"approve {code}", "telegram:2")
    assert "Too many" in typed(f"approve {other}", "telegram:2")
    assert "Rejected" in typed(f"Reject {code.lower()} Not --fresh enough", "telegram:1")
    assert "has been used" in typed(f"approve {code}", "telegram:1")
    assert "has been used" in typed(f"approve {other}", "")
    workspace.wake(run_id).execute()
    assert list(workspace.runs.view(run_id).results().values()) == ["Not --fresh enough"]
    workspace.grants.revoke(flow.id)
    assert workspace.prepare_run(flow, RunOptions(deliver=["telegram:1"])).execute().status == "waiting"
    assert len(notes) == 2


def test_an_agent_neither_opens_ask_me_to_a_chat_nor_hurries_it(workspace):
    flow = asking(workspace)
    for params in ({"from_chat": True}, {"time_limit": 0.01}):
        ops = [{"op": "update_node", "node": "ask", "params": params}]
        assert "nly the" in agent_of(workspace)("flow_apply", flow=flow.id, ops=ops)["error"]


SLASH = """
import asyncio
from gateway.session_context import set_session_vars
from hermes_cli.plugins import discover_plugins, get_plugin_command_handler
discover_plugins()
for chat in ("+15550999", "+15550101"):
    set_session_vars(platform="signal", chat_id=chat)
    print(asyncio.run(get_plugin_command_handler("flow")("reject {code} Too dear")))
"""


def test_hermes_sends_the_code_keeps_no_copy_and_takes_the_answer(hermes, providers, clew, workspace, home):
    sent = loopback_signal(hermes, providers)
    session = {"session_id": "s1", "origin": {"platform": "signal", "chat_id": "+15550101"}, "updated_at": iso()}
    put(home / "sessions" / "sessions.json", json.dumps({"agent:main:signal:dm:+15550101": session}))
    in_hermes(home, "from hermes_state import SessionDB; SessionDB().create_session('s1', 'signal')")
    flow = asking(workspace, from_chat=True, time_limit=600)
    assert clew("connect").status == 0
    hermes_cli(
        "cron", "run", clew("flow", "schedule", flow.id, "every 1h", "--deliver=signal", "--json").json["job_id"]
    )
    (code,) = re.findall(r"/flow approve (\w+)", str(sent()))
    assert not [path for path in home.rglob("*") if path.is_file() and code.encode() in path.read_bytes()]
    assert len(json.loads((home / "cron/jobs.json").read_text())["jobs"]) == 2
    replies = in_hermes(home, SLASH.format(code=code))
    assert re.search("another chat.*Rejected", replies, re.DOTALL)
    deadline = time.time() + 120
    while workspace.runs.recent()[0].status != "done" and time.time() < deadline:
        time.sleep(0.1)
    assert sent()[-1]["message"] == "Too dear"
    assert len(json.loads((home / "cron/jobs.json").read_text())["jobs"]) == 1
