import json
import shlex
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.api import crons, journal, runs
from engine.conversion.adopting import undo
from engine.conversion.handover import steps_begun
from engine.conversion.running import _FlowAttempt
from engine.errors import Conflict, Refused
from engine.home.crons.conversion import RunCost
from engine.home.crons.editing import CronEditor
from engine.home.crons.history import job_history
from engine.home.crons.jobs import read_jobs
from engine.home.crons.runs import cron_sessions
from engine.home.crons.takeover_note import calls_in_note, without_note
from engine.in_hermes.job_file import converted, unconverted
from engine.records.options import RunOptions
from engine.records.steps import Step
from engine.records.view import RunView
from engine.triggers.readiness import NotReady, require_ready
from engine.triggers.scripts import own_scripts
from tests.support.conversions import add_disk_job, keep_disk_flow
from tests.support.converted_jobs import convert, hourly, job_of, prompt_in, report_of, saved_flow, tick
from tests.support.crons import job, put, stored, write_jobs, write_skill
from tests.support.gateway import signal_variables
from tests.support.hermes import REPO

CONVERSION = {"flow": "f_1", "script": "clew/c.py", "adopted_at": 1, "instructions": {}, "agent_run": {}}
KEYS = st.sampled_from(["script", "no_agent", "monitor_url", "monitor_script", "interpreter", "prompt", "other"])


def says(workspace, text):
    return saved_flow(
        workspace, {"text": ("input.text", {"value": text}), "end": "output.preview"}, "text.text end.value"
    )


@given(st.dictionaries(KEYS, st.sampled_from([None, "", "a.py", False])))
def test_undoing_gives_the_same_keys_in_the_same_order(record):
    assert json.dumps(unconverted(converted(record, CONVERSION))) == json.dumps(record)


def test_undoing_keeps_what_another_program_has_set_since():
    changed = converted({"script": "own.py", "monitor_url": "http://a"}, CONVERSION) | {"script": "new.py"}
    assert unconverted(changed) == {"script": "new.py", "monitor_url": "http://a"}


def test_a_converted_job_is_edited_copied_deleted_and_put_back_as_the_agents_job(hermes, workspace, api, home):
    for name in ("own.py", "other.py"):
        put(home / "scripts" / name, "print(1)")
    original = job(script="own.py", repeat={"times": 9, "completed": 4}, enabled=False, state="paused", mine=[1])
    write_jobs(home, original, job("alone", script="own.py", no_agent=True), job("keyless", provider="deepseek"))
    editor, flow = CronEditor(workspace.home, workspace.bridge), says(workspace, "Hello")
    with pytest.raises(Refused, match="no agent to convert"):
        convert(workspace, "alone", flow)
    with pytest.raises(Refused, match="Put DEEPSEEK_API_KEY"):
        convert(workspace, "keyless", flow)
    ungranted = saved_flow(workspace, {"run": ("shell.command", {"command": "true"})})
    workspace.grants.revoke(ungranted.id)
    with pytest.raises(NotReady, match="needs your grant"):
        convert(workspace, "job1", ungranted)
    convert(workspace, "job1", flow)
    assert stored(home)["no_agent"] and (home / "scripts" / stored(home)["script"]).is_file()
    view = crons.show(api, "job1")
    assert (view.flow.name, view.job.script, view.conversion.flow_runs) == (flow.name, "own.py", 0)
    undo(workspace, editor, job_of(workspace, "job1"))
    assert stored(home) == original and not own_scripts(workspace.home)

    undone = journal.entries(api, "job", "job1").entries[0]
    journal.undo(api, undone.id)
    assert job_of(workspace, "job1").conversion.flow == flow.id and own_scripts(workspace.home)
    copy = stored(home, crons.duplicate(api, "job1").id)
    assert (copy["script"], copy["no_agent"], "clew_conversion" in copy) == ("own.py", False, False)
    crons.delete(api, "job1")
    crons.restore(api, "job1")
    crons.edit(api, "job1", {"name": "Renamed"})
    assert stored(home)["no_agent"] and own_scripts(workspace.home) and not report_of(workspace, "job1").learn_again
    crons.edit(api, "job1", {"script": "other.py"})
    assert "script changed" in report_of(workspace, "job1").learn_again
    convert(workspace, "job1", says(workspace, "Learned again"))
    assert not report_of(workspace, "job1").learn_again
    undo(workspace, editor, job_of(workspace, "job1"))
    assert (stored(home)["name"], stored(home)["script"], "no_agent" in stored(home)) == ("Renamed", "other.py", False)


def test_each_cause_of_a_fallback_is_recorded_and_three_ask_for_learning_again(workspace, home):
    def attempt(flow_id, **more):
        conversion = CONVERSION | {"flow": flow_id, "agent_run": {"model_calls": 2, "tokens": 500, "cost_usd": 0.5}}
        write_jobs(home, converted(job(), conversion | more))
        made = _FlowAttempt(workspace, job_of(workspace, "job1"))
        made.note({})
        return made.cause or made.message

    assert attempt(says(workspace, "Hello").id) == "Hello" and attempt(says(workspace, "[SILENT]").id) == ""
    assert attempt("f_gone") == "The job's flow was deleted."
    assert "prompt changed" in attempt(says(workspace, "Hello").id, instructions={"prompt": "0"})
    write_jobs(home, converted(job(), CONVERSION))
    assert not report_of(workspace, "job1").learn_again
    ungranted = saved_flow(workspace, {"run": ("shell.command", {"command": "true"})})
    workspace.grants.revoke(ungranted.id)
    assert "blocked until" in attempt(ungranted.id)
    assert "no.such" in attempt(saved_flow(workspace, {"odd": "no.such"}).id)
    put(home / "config.yaml", "cron:\n  script_timeout_seconds: 1\n")
    nodes = {"in": ("input.text", {"value": "a"}), "wait": ("logic.wait", {"seconds": 20})}
    assert "did not end within" in attempt(saved_flow(workspace, nodes, "in.text wait.value").id)
    report = report_of(workspace, "job1")
    assert (report.flow_runs, report.fallbacks, report.saved) == (2, 5, RunCost(4, 1000, 1))
    assert report.learn_again == "The agent took over 5 of its last 7 runs."


def test_a_run_that_was_taken_over_is_not_offered_for_resuming(workspace, api, home):
    flow = saved_flow(workspace, {"check": ("logic.check", {"condition": "false"})})
    write_jobs(home, converted(job(), CONVERSION | {"flow": flow.id}))
    assert _FlowAttempt(workspace, job_of(workspace, "job1")).note({})
    view = RunView.of(runs.read_latest(api, flow.id))
    assert (view.header.status, view.is_taken_over, view.can_be_resumed) == ("error", True, False)


_KILLED_AT_THE_WRITE = """
import os, runpy, sys
from engine.home.crons.editing import CronEditor
write, when = CronEditor.write_one, sys.argv.pop(1)
CronEditor.write_one = lambda *given: (when == "after" and write(*given), os._exit(9))
runpy.run_module("app", run_name="__main__")
"""


def test_a_kill_during_adoption_leaves_the_job_with_its_agent_or_wholly_adopted(hermes, workspace, home):
    def adopt_until(when):
        arguments = [sys.executable, "-c", _KILLED_AT_THE_WRITE, when, "cron", "convert", "job1", "--adopt", "--yes"]
        assert subprocess.run(arguments, cwd=REPO, capture_output=True).returncode == 9

    add_disk_job(home)
    flow, before = keep_disk_flow(workspace), stored(home)
    adopt_until("before")
    assert stored(home) == before
    adopt_until("after")
    adopted = job_of(workspace, "job1")
    assert adopted.conversion.flow == flow.id and (home / "scripts" / stored(home)["script"]).is_file()
    require_ready(workspace, flow)
    undo(workspace, CronEditor(workspace.home, workspace.bridge), adopted)
    assert stored(home) == before and not own_scripts(workspace.home)


def test_a_tick_runs_the_flow_and_the_agent_takes_over_a_strange_result(hermes, providers, workspace, home, tmp_path):
    hermes(env=signal_variables(providers))
    providers.answer = lambda body: "[SILENT]" if "Script Error" in json.dumps(body) else "The agent's report"
    log = tmp_path / "log"
    put(home / "scripts" / "stock.py", f"open({str(log)!r}, 'a').write('script\\n')\nprint('<html>Bad gateway</html>')")
    write_skill(home, "stocktaking")
    fed = {"skills": ["stocktaking"], "model": "mock-2", "enabled_toolsets": ["file"]}
    write_jobs(home, hourly("aa"), hourly("bb"), hourly("cc", script="stock.py", **fed), hourly("dd", script="gone.py"))
    convert(workspace, "aa", says(workspace, "Drink water"))
    convert(workspace, "dd", says(workspace, "All is well"))
    convert(workspace, "bb", says(workspace, "[SILENT]"))
    nodes = {
        "note": ("shell.command", {"command": f"echo noted >> '{log.as_posix()}'; echo ''"}),
        "script": "input.text",
        "look": ("shell.command", {"command": "echo Service Unavailable"}),
        "send": ("shell.command", {"command": f"echo sent >> '{log.as_posix()}'"}),
        "end": "output.preview",
    }
    wires = ("script.text note.after", "note.text look.after", "look.text send.stdin", "send.text end.value")
    seen = {"look": [{"text": json.dumps({"left": left})} for left in (3, 4)]}
    convert(workspace, "cc", saved_flow(workspace, nodes, *wires, seen=seen))

    sent, requests = tick(home, providers, "aa", "bb", "cc", "dd")
    (request,) = (each for each in requests if "Script Error" not in prompt_in(each))
    runs = [job_history(workspace.home, each).runs for each in read_jobs(workspace.home).jobs]
    assert [(run.status, bool(run.spend)) for (run,) in runs] == [
        ("ok", False),
        ("silent", False),
        ("ok", True),
        ("error", True),
    ]
    assert len(sent) == 2 and all(any(text in each for each in sent) for text in ("Drink water", "The agent's report"))
    assert log.read_text().split() == ["script", "noted"]
    prompt, tools = prompt_in(request), {tool["function"]["name"] for tool in request["tools"]}
    assert request["model"] == "mock-2" and "read_file" in tools and "terminal" not in tools
    assert all(part in without_note(prompt) for part in ("Say hello.", "Do it.", "Bad gateway"))
    assert [arguments["command"][:10] for _, arguments, _ in calls_in_note(prompt)] == ["echo noted", "echo Servi"]
    assert len(cron_sessions(workspace.home, "cc")) == 1 and stored(home, "cc")["last_status"] == "ok"
    assert report_of(workspace, "aa").saved == RunCost(3, 9000, 0.03)
    (fallback,) = report_of(workspace, "cc").latest_fallbacks
    assert "not a JSON object" in fallback.cause
    put(home / "skills" / "stocktaking" / "SKILL.md", "Count it twice.")
    assert "skill stocktaking changed" in report_of(workspace, "cc").learn_again
    with pytest.raises(Conflict, match="twice"):
        workspace.prepare_resume(fallback.run_id)


def test_the_agent_is_told_each_step_as_it_was_run_and_which_has_an_unknown_outcome(workspace):
    nodes = {
        "name": ("input.text", {"value": "it's"}),
        "say": ("shell.command", {"command": "say {{name}}", "timeout_s": 9}),
        "step": ("routine.step", {"tool": "terminal", "arguments": '{"command": "tell {{name}}"}'}),
        "later": ("shell.command", {"command": "never"}),
    }
    run = workspace.prepare_run(saved_flow(workspace, nodes, "name.text say.name", "name.text step.name"), RunOptions())
    view = RunView(run.header, run.setup)
    view.apply(
        [
            Step("name", (), "done", 0, 0, {"text": "it's"}, None),
            Step("say", (), "done", 1, 2, {"text": "x" * 9000, "stderr": "", "exit_code": 0}, None),
            Step("step", (), "cancelled", 2, 3, None, None),
            Step("later", (), "skipped", 3, 3, None, None),
        ]
    )
    steps = steps_begun(workspace, view, run.plan.clock)
    told = [(step.outcome, step.tool, shlex.split(step.arguments["command"]), step.is_cut) for step in steps]
    assert told == [("done", "terminal", ["say", "it's"], True), ("unknown", "terminal", ["tell", "it's"], False)]
    assert list(steps[0].arguments) == ["command"]
