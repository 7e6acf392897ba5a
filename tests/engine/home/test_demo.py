import time

import pytest

import engine.demo.routines
from engine.api import Actor, open_api, overview
from engine.demo.home import demo_home
from engine.home.crons.checkup import check_jobs
from engine.home.crons.history import job_history
from engine.home.crons.jobs import HEALTHS
from engine.home.webhooks import read_routes
from engine.home.webhooks.checkup import check_routes
from tests.support.crons import in_hermes


def test_the_demo_is_fresh_and_shows_each_kind_of_trouble(monkeypatch):
    home = demo_home()
    checkup = check_jobs(home)
    assert {report.job.health for report in checkup.reports} == set(HEALTHS) - {"other"}
    assert (checkup.notes, checkup.scheduler, len(checkup.in_trouble)) == ((), "", 5)
    assert all(report.job.next_run_at > time.time() - 120 for report in checkup.reports if report.job.active)
    assert not any(report.blocked for report in checkup.reports)
    history = job_history(home, checkup.find("Morning briefing").job)
    assert len(history.runs) == 22
    assert history.runs[0].output
    assert history.runs[0].spend.cost_usd > 0
    assert [r.route.name for r in check_routes(home, read_routes(home)) if r.trouble] == [
        "pricing-changed",
        "payment-failed",
    ]

    next_year = time.time() + 365 * 86400
    monkeypatch.setattr(time, "time", lambda: next_year)
    assert len(check_jobs(home).in_trouble) == 5


def test_the_demo_fills_every_part_of_the_overview_also_after_months(monkeypatch, tmp_path):
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "data")
    with monkeypatch.context() as earlier:
        earlier.setattr(time, "time", lambda now=time.time: now() - 70 * 86400)
        demo_home()
    with open_api(Actor("person"), demo=True) as api:
        found = overview.current(api, wait=True)
    groups = {frozenset(concern.subject.name for concern in group.concerns): group for group in found.attention}
    assert "no credit" in groups[frozenset({"Pull request triage", "Support digest"})].title
    [suspect] = groups[frozenset({"Sync my notes"})].concerns
    assert (suspect.kind, suspect.bad_runs) == ("suspect", 6)
    assert [each.waiting.question.text for each in found.questions] == ["Book Conference pass for 690.00?"]
    assert sum(bool(day.jobs.cost_usd) for day in found.spending.days) >= 29
    assert sum(runs.at <= found.now for runs in found.week) == 0
    assert found.spending.total.unpriced_tokens > 0
    assert len(found.spending.by_flow) == len(found.budgets) == 2
    assert {waste.kind for waste in found.waste} == {"often", "large_skills", "silent", "could_be_flow"}
    [saving] = found.savings
    assert (saving.runs, saving.fallbacks, saving.saved.cost_usd > 0) == (14, 3, True)


def test_hermes_can_use_the_demos_files(hermes):
    code = """
import cron.executions, cron.jobs, hermes_state
db = hermes_state.SessionDB()
db.create_session("new", "cli")
db.append_message("new", "user", "Hello")
latest = cron.executions.latest_execution("a1c3e5f70003")
print(len(cron.jobs.list_jobs(True)), latest["status"], len(db.get_messages("new")))"""
    assert in_hermes(demo_home().path, code).split() == ["14", "failed", "1"]


def test_a_demo_that_was_cut_short_is_made_again(monkeypatch, tmp_path):
    def interrupt(home):
        raise KeyboardInterrupt

    seeded = []
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "data")
    monkeypatch.setattr(engine.demo.routines, "seed", interrupt)
    with pytest.raises(KeyboardInterrupt):
        demo_home()
    monkeypatch.setattr(engine.demo.routines, "seed", seeded.append)
    assert demo_home().path == demo_home().path
    assert len(seeded) == 1
