"""What a routine learns from its one chat: dates, parameters and its answer. The tools' results are given here."""

from datetime import datetime

import pytest
from msgspec.structs import replace

from engine.api import routines
from engine.errors import InvalidInput, Refused
from engine.flow.expressions.bound import BoundTemplate, parse_setting
from engine.flow.expressions.scope import RunClock
from engine.flow.step_dates import dates_now
from engine.flow.step_dependencies import port_of
from engine.learning.transcript import read_transcript
from engine.nodes.steps.answers import compute_answer, plain_text, step_text
from engine.nodes.steps.following import StaleValue, dated_step, filled_step
from engine.nodes.steps.permission import claim_of
from engine.records.options import RunOptions
from engine.records.steps import Step
from engine.records.store import new_header
from engine.routines import edits
from engine.routines.replay import scheduled_flow
from engine.routines.service import RoutineService
from tests.support.chats import OK, add_chat, agent_tool, shell
from tests.support.serialised import api_of

THURSDAY = datetime(2026, 4, 2, 12).timestamp()
LATER = RunClock(datetime(2027, 1, 13, 12).timestamp())
SAME, STOPS, PLAIN = "same", "stops", "plain"


def printed(text):
    return OK | {"output": text}


def saved(workspace, asked, *calls, answer=""):
    add_chat(workspace.home.path, "chat", *calls, asked=asked, answer=answer, cwd="/work", started_at=THURSDAY)
    return RoutineService(workspace).save("chore", read_transcript(workspace.home, "chat"))


def last_command(routine, *results):
    step = routine.steps[-1]
    inputs = {port_of(earlier.id): result for earlier, result in zip(routine.steps, results, strict=False)}
    try:
        dated = dated_step(step.args, "", step.dependencies, dates_now(step.dates, LATER))
        return filled_step(step.tool, *dated, routine.parameters, inputs).arguments["command"]
    except StaleValue:
        return STOPS


def said(routine, *outputs, **values):
    given = {step.id: printed(output) for step, output in zip(routine.steps, outputs, strict=True)}
    texts = {key: step_text(result) for key, result in given.items()} | values
    template = BoundTemplate("", parse_setting(routine.answer.template, "text"), texts, LATER)
    return compute_answer({"template": template, "otherwise": "Done."}, {"result": given[routine.answer.step]})["text"]


@pytest.mark.parametrize(
    ("asked", "then", "now"),
    [
        ("Back up my notes", "tar czf notes-2026-04-02.tgz notes", "tar czf notes-2027-01-13.tgz notes"),
        ("Back up", "cp db db20260402.1.bak", "cp db db20270113.1.bak"),
        ("Sales of yesterday", "./q 2026-04-01T00:00 2026-04-02T00:00", "./q 2027-01-12T00:00 2027-01-13T00:00"),
        ("Umsatz", "./q 02.04.2026 > 2026/04/x", "./q 13.01.2027 > 2027/01/x"),
        ("Start a page", "echo '# Thursday, April 2, 2026' > p", "echo '# Wednesday, January 13, 2027' > p"),
        ("Note yesterday", "echo April 1st, 2026 > p", "echo January 12th, 2027 > p"),
        ("The last 7 days", "git log --since=2026-03-26", "git log --since=2027-01-06"),
        ("This month so far", "./q 2026-04-01 2026-04-02", "./q 2027-01-01 2027-01-13"),
        ("All of last month", "./q 2026-03-01 2026-03-31 2026-03", "./q 2026-12-01 2026-12-31 2026-12"),
        ("Since Monday", "./q 2026-03-30", "./q 2027-01-11"),
        ("Today's rows", "python3 -c 'print(f\"2026-04-02 {1}\")'", "python3 -c 'print(f\"2027-01-13 {1}\")'"),
        ("Every Thursday, get today's rows", "./q 2026-04-02", "./q 2027-01-13"),
        ("From 2026-03-15 until today", "./q 2026-03-15 2026-04-02", "./q 2026-03-15 2027-01-13"),
        ("The rows of 2026-04-02", "./q 2026-04-02 > 20260402.csv", SAME),
        ("The rows of april 2nd", "./q 2026-04-02", SAME),
        ("The rows of Wednesday", "./q 2026-04-01", SAME),
        ("The rows of April", "./q 2026-04 2026-04-01 2026-04-30", SAME),
        ("The 2026 tax file", "cp tax-2026.pdf out", SAME),
        ("Plan the party", "echo 'June 20, 2026' 2026-06-20 2026_06_20 > p", SAME),
    ],
)
def test_a_date_follows_the_clock_unless_the_user_named_it(workspace, asked, then, now):
    assert last_command(saved(workspace, asked, shell(then))) == (then if now == SAME else now)


@pytest.mark.parametrize(
    ("asked", "look", "then", "later", "command", "now"),
    [
        (
            "Note it",
            "date",
            "Thu Apr  2 12:00:00 UTC 2026",
            "Wed Jan 13 12:00:00 UTC 2027",
            "touch 2026-04-02.md",
            "touch 2027-01-13.md",
        ),
        ("Note it", "date +%F", "2026-04-02", "2027-01-13", "touch 2026-04-02.md", "touch '2027-01-13'.md"),
        (
            "Note the date of the backup",
            "./get-last",
            "2026-04-02",
            "2027-01-09",
            "touch 2026-04-02",
            "touch '2027-01-09'",
        ),
        (
            "Copy today's log",
            "ls",
            "2026-04-01.log\n2026-04-02.log",
            "2027-01-12.log\n2027-01-13.log",
            "cp 2026-04-02.log o",
            "cp 2027-01-13.log o",
        ),
        (
            "Copy the oldest log",
            "ls",
            "2026-04-01.log\n2026-04-02.log",
            "2027-01-02.log\n2027-01-12.log",
            "cp 2026-04-01.log o",
            STOPS,
        ),
        (
            "Start a page",
            "ls",
            "2026-04-01.md",
            "2026-04-01.md\n2026-04-02.md",
            "echo Plans > 2026-04-02.md",
            "echo Plans > 2027-01-13.md",
        ),
        ("Log the total", "./sum", "15", "32", "echo '2026-04-02,15' >> log", "echo '2027-01-13,32' >> log"),
    ],
)
def test_a_date_beside_earlier_results(workspace, asked, look, then, later, command, now):
    routine = saved(workspace, asked, shell(look, printed(then)), shell(command))
    assert last_command(routine, printed(later)) == now


def test_a_date_is_part_of_the_grant_and_can_be_fixed_or_made_a_parameter(workspace):
    routine = saved(workspace, "Back up", shell("cp db db-2026-04-02"))
    fixed = edits.fix_values(routine, 0)
    assert last_command(fixed) == "cp db db-2026-04-02"
    assert claim_of(fixed, fixed.steps[0]) != claim_of(routine, routine.steps[0])
    assert edits.add_parameter(routine, "day", "2026-04-02").steps[0].dates == {}
    with pytest.raises(InvalidInput, match="gives no date"):
        dates_now({"2026-04-02": "'a; b'"}, LATER)


@pytest.mark.parametrize(
    ("asked", "call", "expected"),
    [
        ("What's the weather in Berlin?", shell("curl -s wttr.in/Berlin"), {"name": "Berlin"}),
        ("Pack my March notes", shell("tar czf out.tgz notes/march"), {"month": "march"}),
        (
            "Export project apollo to out/a.csv.",
            shell("./x.sh --project apollo > out/a.csv"),
            {"project": "apollo", "file": "out/a.csv"},
        ),
        (
            'Find "heat pumps" for me',
            ("web_search", {"query": "heat pumps", "limit": 5}, {"ok": 1}),
            {"query": "heat pumps"},
        ),
        (
            "Bill the customer Acme Corp for 2026-03-15",
            shell("./bill 'Acme Corp' 2026-03-15"),
            {"customer": "Acme Corp", "date": "2026-03-15"},
        ),
        ("Run report.py and sort the list", shell("python3 report.py | sort > list"), {}),
        ("Log in with password Hunter22x", shell("./login --password Hunter22x"), {}),
        ("Greet Ada on the server", shell("ssh box echo Ada"), {}),
    ],
)
def test_the_users_own_values_are_suggested(workspace, asked, call, expected):
    routine = saved(workspace, asked, call)
    assert (routine.suggestions, routine.parameters) == (expected, {})
    if expected:
        accepted = edits.accept_suggestions(routine)
        assert (accepted.parameters, accepted.suggestions) == (expected, {})


@pytest.mark.parametrize(
    ("asked", "then", "answer", "later", "now"),
    [
        ("Total sales?", "1520", "Sales came to 1,520 euros.", "88100", "Sales came to 88,100 euros."),
        (
            "Today's orders?",
            "orders: 12\nrevenue: 340.5",
            "On 2026-04-02: 12 orders, revenue 340.5. Let me know if you need more!",
            "orders: 7\nrevenue: 90.5",
            "On 2027-01-13: 7 orders, revenue 90.5.",
        ),
        (
            "Price?",
            '{"coin": {"usd": 61.5}}',
            "The price is $61.5.",
            '{"coin": {"usd": 70.25}}',
            "The price is $70.25.",
        ),
        (
            "List the tasks",
            "buy milk\ncall Bo",
            "Your tasks:\nbuy milk\ncall Bo",
            "rest\nread\nrun",
            "Your tasks:\nrest\nread\nrun",
        ),
        ("Orders?", "orders: 12", "You have 12 orders.", "The shop is closed", PLAIN),
        ("Disk?", "used: 40%", "The disk is fine, at 40%.", "used: 99%", PLAIN),
        ("Disk?", "used: 40%", "It is at 40%, so you have room.", "used: 99%", PLAIN),
        ("Sum?", "a 10\nb 5", "Together that is 15.", "a 1\nb 2", PLAIN),
        ("Who bought most?", "alice,90\nbob,20", "The top buyer is alice, with 90.", "alice,10\nbob,80", PLAIN),
        ("Tasks?", "buy milk\ncall Bo", "There are two: get milk and ring Bo.", "rest", PLAIN),
        (
            "Status?",
            "state: running\nload: 3.5",
            "It is running at load 3.5.",
            "state: stopped\nload: 0.1",
            "It is stopped at load 0.1.",
        ),
        ("Show the report", "All of it", "Finished", "Other text", PLAIN),
    ],
)
def test_the_answer_is_the_chats_with_new_values_or_else_the_result(workspace, asked, then, answer, later, now):
    routine = saved(workspace, asked, shell("./get", printed(then)), answer=answer)
    assert said(routine, later) == (later if now == PLAIN else now)


def test_the_answer_follows_a_parameter_and_goes_with_what_it_names(workspace):
    calls = shell("./count.sh Berlin", printed("41")), shell("cp visits.db kept.db")
    routine = saved(workspace, "Count visits in Berlin", *calls, answer="Berlin had 41 visits. Copied to kept.db.")
    routine = edits.accept_suggestions(routine)
    assert said(routine, "7", "", name="Oslo") == "Oslo had 7 visits. Copied to kept.db."
    assert said(edits.remove_parameter(routine, "name"), "7", "") == "Berlin had 7 visits. Copied to kept.db."
    assert said(edits.change_step(routine, 1, {"command": "cp visits.db new.db"}), "7", "") == "7"
    assert said(edits.remove_step(routine, 0), "") == "Done."


def test_a_result_that_reports_trouble_is_not_given_as_done():
    assert plain_text(printed('{"ok": false, "error": "The database is down"}')).splitlines() == [
        "ok: false",
        "error: The database is down",
    ]
    assert plain_text(printed('{"ok": true, "error": "", "isError": false, "rows": 2}')) == "rows: 2"


def stopped(workspace, routine, at, values=None, by_agent=False):
    """Records a replay that failed at its first step."""
    flow = scheduled_flow(routine, values or {})
    setup = workspace.prepare_run(flow, RunOptions(by_agent=by_agent)).setup
    workspace.runs.begin(header := replace(new_header("r_stopped", flow, "routine"), started=at), setup)
    workspace.runs.append(header, 1, [Step(routine.steps[0].id, (), "error", 0, 1, None, {})])
    workspace.runs.finish(header.ended_as("error", "It failed.", 1))


def test_a_repair_on_the_next_day_keeps_today_and_yesterday_apart(workspace):
    then = {"path": "2026-04-02.md", "content": "Sales of 2026-04-01, noted 2026-04-02"}
    routine = saved(workspace, "Note yesterday's sales", ("write_file", then, {"bytes_written": 1}))
    stopped(workspace, routine, THURSDAY + 86400)
    api = api_of(workspace)
    sent = routines.report(api, "r_stopped").stopped.args
    assert sent == {"path": "2026-04-03.md", "content": "Sales of 2026-04-02, noted 2026-04-03"}
    routines.repair_step(api, "chore", {"content": f"# {sent['content']}"})
    (step,) = RoutineService(workspace).find("chore").steps
    later = dated_step(step.args, "", (), dates_now(step.dates, LATER))[0]
    assert later == {"path": "2027-01-13.md", "content": "# Sales of 2027-01-12, noted 2027-01-13"}


def test_an_agents_earlier_value_does_not_reach_a_step_that_was_allowed_since(workspace):
    routine = saved(workspace, "Tidy up", shell("rm old.log"))
    routine = RoutineService(workspace).update(routine, edits.add_parameter(routine, "file", "old.log"))
    stopped(workspace, routine, THURSDAY, {"file": "thesis.tex"}, by_agent=True)
    with pytest.raises(Refused, match="only a person may set its file"):
        agent_tool(workspace, "resume_routine", name="chore")


def test_no_result_is_given_as_json():
    assert plain_text({"bytes_written": 5, "resolved_path": "/a/b.md"}) == "Wrote /a/b.md."
    assert plain_text({"success": True}) == plain_text(OK) == ""
    found = {"result": '{"open_issues": [{"id": 1, "title": "Leak"}], "total": 1}'}
    assert plain_text(found) == "open issues:\n  - id: 1\n    title: Leak\ntotal: 1"
