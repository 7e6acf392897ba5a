import sqlite3
import time
from contextlib import closing
from datetime import date, datetime, timedelta
from zoneinfo import ZoneInfo

from engine.home.profiles import Home
from engine.records.spending import Amount, read_ledger, total_of, totals_by
from tests.support.busy_homes import add_rows, session
from tests.support.chat_model import script, tool_call
from tests.support.crons import in_hermes, job, put, write_jobs

DAY = 86400


def by_job(home, days=30):
    ledger = read_ledger(Home(home), date.today() - timedelta(days=days))
    assert not ledger.notes
    return totals_by(ledger.charges, lambda charge: charge.job_id)


def test_a_job_is_charged_for_its_runs_their_delegates_side_tasks_and_trials(home):
    now = time.time()
    run = session("a_b", now - 60, 1000, 0.5)
    add_rows(
        home,
        [
            run,
            session("x", now, 200, 0.25, id="delegate", source="subagent", parent_session_id=run["id"]),
            session("x", now, 300, None, id="its delegate", parent_session_id="delegate"),
            session("x", now, 400, 0.125, id="cron_trial_a_b_20300101_090000_ab12"),
            session("x", now, 9000, 9, id="a chat", source="cli"),
            session("x", now, 9000, 9, id="circle", parent_session_id="circle"),
            session("a_b", now - 40 * DAY, 9000, 9),
            session("odd", now, started_at="soon"),
        ],
    )
    usage = {"session_id": run["id"], "cost_status": "estimated"}
    parts = [("big-1", "", 600, 0.25), ("big-2", "", 400, 0.25), ("small", "compression", 50, 1)]
    names = ("model", "task", "input_tokens", "estimated_cost_usd")
    add_rows(home, [usage | dict(zip(names, part, strict=True)) for part in parts], "session_model_usage")

    assert by_job(home) == {"a_b": Amount(1950, 1.875, 300, 2)}
    charges = read_ledger(Home(home), date.today() - timedelta(days=1)).charges
    tokens = {model: amount.tokens for model, amount in totals_by(charges, lambda charge: charge.model).items()}
    assert tokens == {"big-1": 1500, "big-2": 400, "small": 50}
    assert sum(charge.runs for charge in charges) == 1


def test_days_are_those_of_hermes_clock(home):
    put(home / "config.yaml", "timezone: Asia/Kathmandu\n")
    midnight = datetime.now(ZoneInfo("Asia/Kathmandu")).replace(hour=0, minute=0, second=0, microsecond=0)
    add_rows(home, [session("a", midnight.timestamp() - 1, 500), session("a", midnight.timestamp(), 700)])
    assert total_of(read_ledger(Home(home), midnight.date()).charges).tokens == 700


def test_the_cache_of_old_sessions_follows_new_growing_and_deleted_ones(home):
    now = time.time()
    add_rows(home, [*(session("a", now - 20 * DAY + 1000 * n, 200) for n in range(1200)), session("b", now - 9, 200)])
    assert by_job(home)["a"].tokens == by_job(home)["a"].tokens == 240_000
    assert list((home.parent / "user").rglob("spending/*"))

    add_rows(home, [session("a", now - 2 * DAY, 500)])
    with closing(sqlite3.connect(home / "state.db", isolation_level=None)) as db:
        db.execute("UPDATE sessions SET input_tokens = 800 WHERE id LIKE 'cron_b%'")
        assert {job: amount.tokens for job, amount in by_job(home).items()} == {"a": 240_500, "b": 900}
        db.execute("DELETE FROM sessions WHERE rowid = 7")
    assert by_job(home)["a"].tokens == 240_300


def test_an_unknown_cost_is_told_in_tokens():
    amounts = [Amount(35_400, None, 35_400, 2), Amount(9000, 1.2, 999_900, 1), Amount(0, None, 0, 3), Amount(5, 0.001)]
    assert [each.words for each in amounts] == ["35k tokens", "$1.20 + 1M tokens", "3 unpriced calls", "< $0.01"]


def test_a_real_run_is_charged_all_the_tokens_that_its_provider_counted(hermes, home, providers):
    delegating = tool_call("delegate_task", goal="Look up the tides.", tasks=[{"goal": "Look up the tides."}])
    script(providers, delegating, "High water is at noon.", "It is at noon.")
    write_jobs(home, job("0123456789ab"))
    in_hermes(home, "from cron import jobs, scheduler; assert scheduler.run_job(jobs.load_jobs()[0])[0]")
    asked = len(providers.bodies())
    assert asked >= 3 and by_job(home) == {"0123456789ab": Amount(30 * asked, None, 30 * asked, asked)}
