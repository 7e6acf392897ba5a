import json
import time
from datetime import datetime
from queue import SimpleQueue

import msgspec
import pytest
from msgspec.structs import replace

from engine.agent.table import call_tool
from engine.api import Actor, crons, overview
from engine.api.overview.flow_outlooks import NO_FLOW, FlowOutlooks
from engine.api.overview.forecast import spending_ahead
from engine.home.crons.conversion import JobConversion, RunCost
from engine.home.crons.converted_runs import record_converted_run
from engine.home.crons.jobs import job_of
from engine.in_hermes.job_file import converted
from engine.records.budgets import Allowance, StoredBudget, editing_budgets
from engine.records.options import RunOptions
from engine.records.spending import Amount, Charge
from engine.records.usage import PaidCall
from engine.triggers.active_flows import ActiveFlow, write_active
from tests.support.busy_homes import add_rows, save_output, session
from tests.support.crons import KEY, files_of, iso, job, put, write_jobs, write_routes
from tests.support.flows import build
from tests.support.serialised import api_of

CONFIG = "model: {provider: custom, default: big-1, base_url: 'http://127.0.0.1:9/v1'}\n"


@pytest.fixture
def work(home):
    """A second profile's folder."""
    put(home / "config.yaml", CONFIG)
    return put(home / "profiles" / "work" / "config.yaml", CONFIG).parent


def failed(job_id, error, **fields):
    return job(job_id, last_status="error", last_error=error, last_run_at=iso(-60), **fields)


def members(found):
    return {group.title: sorted(each.subject.id for each in group.concerns) for group in found.attention}


def paid(number, flow_id, cost, job_id=None, origin="cron"):
    run = (f"r_{number}", flow_id, flow_id.title(), origin, job_id)
    return PaidCall(f"c{number}", time.time(), *run, "llm", "done", "small-1", 1, 80, 20, cost)


def test_trouble_is_grouped_by_cause_over_all_profiles(api, home, work):
    script = {"script": "sync.sh", "no_agent": True}
    put(home / "scripts" / "sync.sh", "echo\n")
    write_jobs(
        home,
        failed("a", f"Error code: 401 - key {KEY} expired, request req_81"),
        failed("b", "AuthenticationError: HTTP 401 (req_77)"),
        failed("s1", "Script exited with code 1\nstderr:\nHTTP 401 from the shop at 09:14", **script),
        failed("s2", "Script exited with code 2\nstderr:\nHTTP 401 from the shop at 11:02", **script),
        failed("s3", "Script exited with code 1\nstderr:\nHTTP 404 from the shop at 11:02", **script),
        job("late", next_run_at=iso(-4000)),
        job("fine", name=f"Check {KEY}"),
        failed("paused", "Whatever", enabled=False, state="paused"),
    )
    write_jobs(work, failed("c", "Error code: 401 - key expired"), job("mute", last_delivery_error="Chat not found"))
    found = overview.current(api)

    assert list(members(found).values())[:2] == [["a", "b", "c"], ["s1", "s2"]]
    assert sorted(list(members(found).values())[2:]) == [["late"], ["mute"], ["s3"]]
    assert "no working key" in found.attention[0].title and "hermes model" in found.attention[0].advice
    assert all(group.advice and group.concerns[0].remedies for group in found.attention)
    assert [(each.name, each.jobs, each.concerns) for each in found.profiles] == [("default", 8, 6), ("work", 2, 2)]
    assert KEY not in repr(found)
    told = json.dumps(call_tool(api.as_agent(), "cron_overview", {}))
    assert "Name of a" in told and "Name of c" not in told


def test_runs_that_hermes_calls_ok_are_grouped_by_their_evidence(api, home, work):
    write_jobs(home, job("a"), job("b"), job("fine"))
    for job_id, runs in (("a", 3), ("b", 1)):
        for back in range(runs):
            save_output(
                home, job_id, time.time() - 60 - 3600 * back, "I could not reach the shop, so nothing was synced."
            )
    save_output(home, "fine", time.time() - 60, "Synced 12 orders.")

    [group] = overview.current(api, wait=True).attention
    assert sorted((each.subject.id, each.kind, each.bad_runs) for each in group.concerns) == [
        ("a", "suspect", 3),
        ("b", "suspect", 1),
    ]
    assert "could not reach the shop" in group.title


def test_one_platform_that_is_not_set_up_is_one_cause_and_two_missing_scripts_are_two(api, home, work):
    scripts = (job(f"s{number}", script=f"part{number}.sh", no_agent=True) for number in (1, 2))
    write_jobs(home, job("a", deliver="telegram"), job("b", deliver="telegram:-100"), *scripts)
    assert sorted(members(overview.current(api)).values()) == [["a", "b"], ["s1"], ["s2"]]


def test_one_bad_file_hides_nothing_else(api, home, work):
    write_jobs(home, failed("a", "It broke"))
    put(home / "state.db", "not a database" * 100)
    put(home / "webhook_subscriptions.json", "{")
    put(work / "cron" / "jobs.json", "[{")
    add_rows(work, [session("gone", time.time(), 500, 2)])
    put(home / "profiles" / "odd" / "config.yaml", "a: [")
    found = overview.current(api)

    said = " ".join(each.message for group in found.attention for each in group.concerns)
    assert all(part in said for part in ("It broke", "state.db", "webhook_subscriptions.json", "jobs.json"))
    assert [(line.subject.name, line.amount.cost_usd) for line in found.spending.spenders] == [("Deleted job gone", 2)]
    assert found.spending.by_job[0].is_deleted


def test_a_stopped_gateway_is_one_cause_with_a_way_to_start_it(api, home, work):
    for folder in (home, work):
        write_jobs(folder, *(job(f"job{number}", next_run_at=iso(-900)) for number in range(3)))
        put(folder / "cron" / "ticker_heartbeat", str(time.time() - 5000))
    put(home / "config.yaml", CONFIG + "platforms: {webhook: {enabled: true}}\n")
    write_routes(home, hook={"prompt": "Look.", "secret": "a long secret of mine"})
    found = overview.current(api)

    [group] = found.attention
    assert (group.action, group.tone) == ("start_gateway", "bad")
    assert "gateway start" in group.advice and "gateway start" not in group.concerns[0].message
    assert sorted(each.kind for each in group.concerns) == ["route", "scheduler", "scheduler"]
    assert [(each.state, each.serves) for each in found.gateways] == [("stopped", ("default", "work"))]


def test_flows_that_fail_unattended_wait_or_have_lost_their_trigger(api, workspace, home, work):
    def run(flow, **options):
        return workspace.prepare_run(flow, RunOptions(**options)).execute().id

    def flow_of(name, text, node, wire):
        return workspace.library.add(
            build({"text": ("input.text", {"value": text}), "next": node}, wire, flow_id=name, name=name)
        )

    broken = flow_of("f_broken", "{", ("text.template", {"template": "{{ x | from_json }}"}), "text.text next.x")
    asking = flow_of("f_asking", "draft", "logic.ask", "text.text next.value")
    write_jobs(home, failed("nightly", "The flow failed"), job("mended"))
    run(broken)
    of_job, of_route = run(broken, origin="cron", job="nightly"), run(broken, origin="webhook", job="hook")
    run(broken, origin="cron", job="mended")
    run(broken, origin="cron", job="mended", inputs={"text": "{}"})
    run(asking, origin="cron", unattended=True)
    write_active(workspace.data_dir, "f_gone", ActiveFlow("f_gone"))
    found = overview.current(api)

    concerns = {(each.subject.id, each.kind, each.run_id) for group in found.attention for each in group.concerns}
    assert concerns == {("nightly", "last_error", of_job), (broken.id, "flow_run", of_route), ("f_gone", "trigger", "")}
    assert [(each.profile, each.waiting.run.flow_id) for each in found.questions] == [("default", asking.id)]


def test_the_command_counts_each_call_once_and_no_unknown_cost_as_nothing(clew, workspace, home, work):
    now = time.time()
    write_jobs(home, job("mixed"), job("starter"), failed("free", "It broke"))
    write_jobs(work, job("dear"))
    add_rows(
        home, [session("mixed", now - 9, 1000, 0.5), session("mixed", now, 3000, None), session("free", now, 700, None)]
    )
    add_rows(work, [session("dear", now, 500, 4)])
    calls = [
        paid(1, "digest", 1, "starter"),
        paid(2, "digest", 0.25, None, "cli"),
        paid(3, "hooked", None, "mixed", "webhook"),
    ]
    workspace.runs.usage.put(calls)
    with editing_budgets(workspace.data_dir) as budgets:
        budgets["job", "starter"] = StoredBudget("job", "starter", Allowance(0.5, "usd", "day"))
    document = clew("overview", "--json").json

    assert [(row["profile"], row["id"], row["tokens"], row["cost_usd"]) for row in document["spend"]] == [
        ("work", "dear", 500, 4),
        ("default", "starter", 100, 1),
        ("default", "mixed", 4000, 0.5),
        ("default", "digest", 100, 0.25),
        ("default", "free", 700, None),
        ("default", "hooked", 100, None),
    ]
    assert (
        document["trouble"][0].items()
        >= {"profile": "default", "id": "free", "name": "Name of free", "message": "It broke"}.items()
    )
    assert [(row["id"], row["problem"]) for row in document["trouble"][1:]] == [("starter", "budget")]
    assert document["budgets"][0]["share"] == 2
    spending = document["spending"]
    assert spending["total"] == {"tokens": 5500, "cost_usd": 5.75, "unpriced_tokens": 3800, "unpriced_calls": 5}
    assert sum(line["amount"]["tokens"] for line in spending["by_model"]) == 5500
    assert sum(day["jobs"]["tokens"] + day["flows"]["tokens"] for day in spending["days"]) == 5500
    assert spending["by_flow"][0]["amount"]["cost_usd"] == 1.25
    printed = clew("overview").out
    assert "$0.50 + 3k tokens" in printed and "700 tokens" in printed and "$0.00" not in printed


def test_profiles_whose_clocks_show_different_dates_add_up(api, home, work):
    for folder, zone in ((home, "Pacific/Pago_Pago"), (work, "Pacific/Kiritimati")):
        put(folder / "config.yaml", f"{CONFIG}timezone: {zone}\n")
        add_rows(folder, [session("a", time.time() - 86400 * back, 1000, 1) for back in range(40)])
    spending = overview.current(api).spending
    assert [day.jobs.cost_usd for day in spending.days] == [2] * 30
    assert (spending.today.cost_usd, spending.total.cost_usd) == (2, 60)


def test_a_change_in_another_profile_shows_at_once(api, workspace, home, work, monkeypatch):
    script = put(work / "scripts" / "shop" / "sync.py", "print()")
    write_jobs(work, job("a", script="shop/sync.py", no_agent=True), job("b"), job("c", next_run_at=iso(-290)))
    save_output(work, "b", time.time() - 90, "Synced 12 orders.")
    api.subscribe(overview.OverviewChanged, (news := SimpleQueue()).put)
    news.get(timeout=30)

    def in_trouble():
        return sorted(each for ids in members(overview.current(api, wait=True)).values() for each in ids)

    assert in_trouble() == []
    script.unlink()
    assert in_trouble() == ["a"]
    save_output(work, "b", time.time(), "I could not reach the shop, so nothing was synced.")
    assert in_trouble() == ["a", "b"]
    now = time.time
    monkeypatch.setattr(time, "time", lambda: now() + 20)
    assert in_trouble() == ["a", "b", "c"]


def test_a_history_that_could_not_be_read_is_tried_again(workspace, monkeypatch):
    def unreadable(*_):
        raise OSError("It is busy.")

    monkeypatch.setattr("engine.learning.outlook.read_good_runs", unreadable)
    outlooks, daily, now = FlowOutlooks(workspace), job_of(workspace.home, job()), time.time
    outlooks.work_out(daily, 5)
    assert outlooks.known(daily, 5) == NO_FLOW
    monkeypatch.setattr(time, "time", lambda: now() + 700)
    assert outlooks.known(daily, 5) is None


@pytest.mark.parametrize(
    ("schedule", "days", "fields", "usd"),
    [
        ("0 9 * * *", range(1, 11), {}, 20),
        ("0 9 * * *", (9, 10), {"script": "gate.py"}, 20),
        ("0 9 * * *", (1, 10), {"script": "gate.py"}, 20 / 7),
        ("0 9 * * *", range(1, 11), {"enabled": False}, 0),
        ("0 * * * *", (10,), {}, 20 * 24 - 1),
        ("0 9 10 * *", (10,), {}, 0),
        ("0 9 10 * *", (10,), {"script": "gate.py"}, 0),
        ("0 9 * * *", (10,), {"repeat": {"times": 9, "completed": 4}}, 5),
        ("0 9 1,20 * *", (1,), {}, 1),
    ],
)
def test_the_forecast_goes_by_what_will_run_again(workspace, schedule, days, fields, usd):
    now = datetime(2030, 6, 11).astimezone()
    found = job_of(workspace.home, job(schedule={"kind": "cron", "expr": schedule}, **fields))
    found = replace(found, next_run_at=found.schedule.upcoming(1, now.timestamp())[0])
    charges = [Charge(f"2030-06-{day:02}", "job1", "", "", "m", Amount(1000, 1), 1) for day in days]
    assert (spending_ahead(charges, now, [found]).cost_usd or 0) == pytest.approx(usd)


def test_a_jobs_page_has_the_overviews_sums_whatever_one_row_holds(api, workspace, home):
    now = time.time()
    write_jobs(home, job())
    rows = [session("job1", now - 3 * 3600 * back, 1000, 0.25) for back in range(1, 260)]
    trial = session("job1", now - 9, id="cron_trial_job1_20300101_000000_ab12")
    odd = [session("job1", now - 20, estimated_cost_usd="n/a"), session("job1", now - 30, started_at="noon")]
    add_rows(home, [*rows, trial, *odd])
    workspace.runs.usage.put([paid(1, "digest", 1, "job1")])
    [line], costs = overview.current(api).spending.spenders, crons.runs(api, "job1").costs
    assert (costs.tokens, costs.cost_usd, costs.unpriced_tokens) == (line.amount.tokens, line.amount.cost_usd, 1000)


def test_waste_is_pointed_out_once_older_runs_are_judged_in_the_background(workspace, home, work):
    often = {"kind": "interval", "minutes": 5}
    put(home / "skills" / "huge" / "SKILL.md", "---\nname: huge\ndescription: Huge.\n---\n" + "Do it.\n" * 9000)
    put(home / "scripts" / "look.sh", "echo\n")
    cheap = job("cheap", schedule=often, script="look.sh", no_agent=True)
    write_jobs(home, job("often", schedule=often), job("heavy", skills=["huge"]), job("quiet"), job("fine"), cheap)
    for back in range(1, 21):
        save_output(home, "quiet", time.time() - 3600 * back, "[SILENT]")
        save_output(home, "fine", time.time() - 3600 * back, "High water is at noon." if back % 2 else "[SILENT]")
    before, news = files_of(home), SimpleQueue()
    with api_of(workspace, Actor("person", read_only=True)) as api:
        api.subscribe(overview.OverviewChanged, news.put)
        while len((found := overview.current(api)).waste) < 3:
            news.get(timeout=60)
        waste = {(each.subject.id, each.kind) for each in found.waste}
        assert waste == {("often", "often"), ("heavy", "large_skills"), ("quiet", "silent")}
        assert len([runs for runs in found.week if runs.subject.id == "often"]) <= 10
        assert files_of(home) == before

        write_jobs(work, failed("new", "It broke"))
        while "It broke" not in members(overview.current(api)):
            news.get(timeout=30)


def test_a_converted_job_shows_its_saving_and_its_mounting_fallbacks(api, workspace, home, work):
    conversion = JobConversion("f_1", "clew/c.py", time.time() - 900, {}, RunCost(3, 9000, 0.5))
    write_jobs(
        home, record := converted(job(schedule={"kind": "interval", "minutes": 5}), msgspec.to_builtins(conversion))
    )
    for number, cause in enumerate(["", "", "It changed", "It changed", "It changed"]):
        record_converted_run(workspace.home, job_of(workspace.home, record), time.time() - 600 + number, cause=cause)
    found = overview.current(api)

    assert [(each.runs, each.fallbacks, each.saved) for each in found.savings] == [(5, 3, Amount(18_000, 1))]
    assert any("took over 3 of its last 5" in each.message for group in found.attention for each in group.concerns)
    assert not found.waste and not found.week[0].has_agent


def test_a_job_that_says_the_same_each_day_could_be_a_flow(api, home, work):
    answer = "Water the ferns."
    write_jobs(home, job(prompt=(prompt := f"Reply with exactly this: {answer}")))
    for run in (session("job1", time.time() - 86400 * back) for back in range(1, 5)):
        asked = f"[IMPORTANT: You are running as a scheduled cron job.]\n\n{prompt}"
        said = {"session_id": run["id"], "timestamp": run["started_at"]}
        add_rows(home, [run])
        add_rows(
            home,
            [said | {"role": "user", "content": asked}, said | {"role": "assistant", "content": answer}],
            "messages",
        )
        save_output(home, "job1", run["ended_at"], answer)

    [waste] = overview.current(api, wait=True).waste
    assert (waste.kind, waste.amount.tokens) == ("could_be_flow", 4000) and "no model" in waste.message
