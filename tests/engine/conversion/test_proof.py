"""The proof passes a right flow, fails each kind of wrong one, and does nothing real."""

from datetime import timedelta

import pytest

from engine.bridge.cancellation import Cancellation
from engine.conversion.messages import MessageJudge, RunTexts
from engine.conversion.proving import runs_to_learn_from
from engine.conversion.reviewing import Prover
from engine.conversion.saving import expected_saving
from engine.home.crons.jobs import read_jobs
from engine.learning.agent_runs import NotLearnable, read_good_runs
from tests.support.conversions import FIRST_RUN, USED, add_agent_runs, add_disk_job, disk_flow, printed
from tests.support.crons import files_of, job, write_jobs
from tests.support.flows import build


def history_of(workspace):
    return read_good_runs(workspace.home, read_jobs(workspace.home, None).find("job1"))


def prove(workspace, flow):
    history = history_of(workspace)
    seen = [run.id for run in runs_to_learn_from(history)]
    return Prover(workspace, history, Cancellation()).as_it_is(flow, seen).proof


def shell(command, **settings):
    return "shell.command", {"command": command, **settings}


def template(text):
    return "text.template", {"template": text}


def model(prompt, **settings):
    return "llm.complete", {"template": prompt, **settings}


def with_runs(home, runs, prompt="Do the job.", **fields):
    write_jobs(home, job(prompt=prompt, **fields))
    add_agent_runs(home, runs, prompt)


def test_a_right_flow_matches_through_strays_failed_tries_and_other_wording(workspace, home):
    add_disk_job(home)
    proof = prove(workspace, disk_flow())
    assert (proof.reason, proof.matched, proof.learned_from) == ("", 3, 6)
    assert [run.message_verdict for run in proof.runs] == ["same", "same", "reworded"]
    assert [call.verdict for call in proof.runs[0].calls] == ["left_out", "same", "same"]
    assert "2026-03-10" in proof.runs[0].calls[-1].flow
    saving = expected_saving(workspace.home, history_of(workspace), proof)
    assert (saving.calls_before, saving.calls_after, saving.runs, saving.cost_usd) == (3.56, 0, 30, 0.6)
    assert (saving.model_calls, saving.tokens) == (107, 642_700)


WRONG = {
    "an effect is missing": (disk_flow(log=None), "does not make the call terminal: echo"),
    "an extra call": (disk_flow(more=shell("rm -r /srv/old")), "did not make the call terminal: rm -r"),
    "a call twice": (disk_flow(more=shell("df --output=pcent /")), "did not make the call terminal: df"),
    "a stale date": (disk_flow(log=shell("echo {{ used }} >> /var/log/disk-2026-03-10.log")), "in 2 of the 3 runs"),
    "a stale value": (disk_flow(say=template("The disk is 44% full.{{ used and '' }}")), "has “44” where"),
    "a wrong sum": (disk_flow(say=template("The disk is {{ 100 - used | int }}% full.")), "differs"),
    "no figure": (disk_flow(say=template("The disk is full.{{ used and '' }}")), "lacks “44”"),
    "an alarm": (disk_flow(say=template("Disk check FAILED: {{ used }}% full.")), "another outcome"),
    "silence": (disk_flow(say=template("[SILENT]{{ used and '' }}")), "The flow stays silent"),
    "a blind model": (disk_flow(say=model("How full is the disk?{{ used and '' }}")), "not given “44”"),
    "a model with no task": (disk_flow(say=model("{{ used }}")), "not told the job's task"),
    "a model's command": (
        disk_flow("say.text log.used", without=["used.text log.used"], say=model("Disk: {{ used }}")),
        "did not make the call",
    ),
    "it always stops": (
        disk_flow("used.text check.value", check=("logic.check", {"condition": "value == 'x'"})),
        "The flow stops in 3 of the 3",
    ),
    "an effect that no run reaches": (
        disk_flow(
            "used.text rare.value",
            "rare.true wipe.after",
            rare=("logic.if", {"op": "contains", "compare": "99"}),
            wipe=shell("rm -r /srv/old"),
        ),
        "no past run reaches it",
    ),
}


@pytest.mark.parametrize("wrong", WRONG)
def test_a_wrong_flow_is_refused(workspace, home, wrong):
    add_disk_job(home)
    flow, reason = WRONG[wrong]
    assert reason in prove(workspace, flow).reason


def test_a_model_that_is_given_the_facts_passes_and_is_labelled(workspace, home):
    add_disk_job(home)
    proof = prove(workspace, disk_flow(say=model("Say how full the disk is: {{ used }}%")))
    assert not proof.reason
    assert {(run.message_verdict, run.flow_model_calls) for run in proof.runs} == {("by_model", 1)}
    assert proof.runs[0].flow_message == "Say how full the disk is: 44%"


def test_no_type_of_node_does_anything_real_or_leaves_a_trace(workspace, home, tmp_path, providers, monkeypatch):
    made, written = tmp_path / "made", tmp_path / "written.txt"
    calls = [printed(f"touch {made}"), ("write_file", {"path": str(written), "content": "x"}, {"bytes_written": 1})]
    with_runs(home, [(calls, "Done.")] * 5)
    asked = []
    monkeypatch.setattr(workspace.bridge, "call", lambda method, *more, **options: asked.append(method))
    nodes = {
        "touch": shell(f"touch {made}"),
        "x": template("x"),
        "write": ("file.write", {"path": str(written)}),
        "post": ("http.request", {"url": providers.url, "method": "POST"}),
        "feed": ("feed.read", {"urls": [providers.url]}),
        "send": ("output.send_message", {"target": "telegram", "message": "Hello"}),
        "agent": ("agent.run", {"template": "Go."}),
        "model": model("Go.", cache=True),
        "step": ("routine.step", {"tool": "terminal", "arguments": {"command": f"mkdir {made}"}, "retries": 3}),
        "keep": "state.set",
        "wait": ("logic.wait", {"seconds": 3000}),
        "ask": "logic.ask",
    }
    flow = build(nodes, "x.text write.value", "x.text keep.value", "x.text ask.value")
    history_of(workspace)
    before = {path: content for path, content in files_of(tmp_path).items() if "state.db" not in path.name}
    proof = prove(workspace, flow)
    assert "can't be proven" in proof.reason
    assert [call.verdict for call in proof.runs[0].calls] == ["same", "same", "extra"]
    after = {path: content for path, content in files_of(tmp_path).items() if "state.db" not in path.name}
    assert (asked, providers.requests, after) == ([], [], before)


def test_effects_keep_their_order_and_their_folder(workspace, home):
    with_runs(home, [([printed("git add ."), printed("git push")], "Pushed.")] * 5, workdir="/srv/notes")

    def reason(*wires, folder="/srv/notes"):
        steps = {"add": shell("git add .", folder=folder), "push": shell("git push", folder=folder)}
        nodes = steps | {"say": template("Pushed."), "result": "output.preview"}
        return prove(workspace, build(nodes, "say.text result.value", *wires)).reason

    assert reason("add.text push.after") == ""
    assert "wait for" in reason("push.text add.after") and "wait for" in reason()
    assert "(in /srv/other)" in reason("add.text push.after", folder="/srv/other")


def test_a_command_that_needs_its_folder_does_not_match_in_the_flows_own(workspace, home):
    with_runs(home, [([printed("git push")], "Pushed.")] * 5)
    flow = build(
        {"push": shell("git push"), "say": template("Pushed."), "result": "output.preview"}, "say.text result.value"
    )
    assert "git push (in the flow's own folder)" in prove(workspace, flow).reason


@pytest.mark.parametrize(("command", "matches"), [('rm "/srv/old"/*', True), ("rm '/srv/old/*'", False)])
def test_quoting_counts_only_where_it_changes_the_command(workspace, home, command, matches):
    with_runs(home, [([printed("rm /srv/old/*")], "Done.")] * 5)
    flow = build(
        {"clear": shell(command), "say": template("Done."), "result": "output.preview"}, "say.text result.value"
    )
    assert (not prove(workspace, flow).reason) == matches


@pytest.mark.parametrize(
    ("command", "reason"),
    [
        ("git -C /srv commit -a -m 'Notes: {{ number }} changed'", ""),
        ("git -C /srv commit -n -m 'Notes: {{ number }} changed'", "with these options"),
        ("git -C /srv commit -a -m 'Notes: 41 changed{{ number and \"\" }}'", "A text that the flow writes or sends"),
    ],
)
def test_options_and_prose_may_vary_as_the_agents_did(workspace, home, command, reason):
    def past(used):
        rest = f"-a -m 'Notes: {used} changed'" if used % 2 else f"-s -a -m 'Saved {used} notes'"
        return [printed("wc -l /srv/changes", str(used)), printed(f"git -C /srv commit {rest}")], "Done."

    with_runs(home, map(past, USED[:7]))
    nodes = {
        "count": shell("wc -l /srv/changes"),
        "save": shell(command),
        "say": template("Done."),
        "result": "output.preview",
    }
    found = prove(workspace, build(nodes, "count.text save.number", "say.text result.value")).reason
    assert reason in found and bool(found) == bool(reason)


def test_a_file_is_read_from_the_record_and_a_models_text_may_be_written(workspace, home, tmp_path):
    source, target = tmp_path / "sales.csv", tmp_path / "report.md"

    def past(used):
        told = {"content": f"1|item,sold\n2|lamp,{used}", "total_lines": 2}
        read = (
            printed(f"cat {source.as_posix()}", f"item,sold\nlamp,{used}")
            if used % 2
            else ("read_file", {"path": str(source)}, told)
        )
        return [read, ("write_file", {"path": str(target), "content": f"We sold {used} lamps."}, {})], "Saved."

    with_runs(home, map(past, USED[:7]), "Write a sales report.")

    def reason(prompt):
        nodes = {
            "read": ("file.read", {"path": str(source)}),
            "ask": model(prompt),
            "write": ("file.write", {"path": str(target)}),
            "say": template("Saved."),
            "result": "output.preview",
        }
        return prove(
            workspace, build(nodes, "read.value ask.rows", "ask.text write.value", "say.text result.value")
        ).reason

    assert reason("A sales report on {{ rows }}") == ""
    assert "not given" in reason("A sales report on {{ rows | length }} row")


def test_a_rare_run_that_it_learned_from_can_refute_it(workspace, home):
    runs = [([printed("pgrep nginx", "12")], "[SILENT]")] * 8
    runs[3] = [printed("pgrep nginx", "none")], "nginx is down."
    with_runs(home, runs)
    nodes = {"look": shell("pgrep nginx"), "say": template("[SILENT]"), "result": "output.preview"}
    proof = prove(workspace, build(nodes, "say.text result.value"))
    assert proof.matched == len(proof.runs) == 3
    assert "The flow stays silent" in proof.reason and proof.counterexample.agent_message == "nginx is down."


@pytest.mark.parametrize(("runs", "held_back"), [(5, 2), (6, 2), (10, 4), (50, 20)])
def test_some_runs_are_held_back(workspace, home, runs, held_back):
    add_disk_job(home, runs)
    assert len(runs_to_learn_from(history_of(workspace))) == runs - held_back


def test_a_rare_answer_is_kept_to_learn_from(workspace, home):
    with_runs(home, [([], "Recycling." if day in (3, 6) else "Food waste.") for day in range(10)])
    assert [run.answer for run in runs_to_learn_from(history_of(workspace))].count("Recycling.") == 2


def test_four_runs_are_too_few(workspace, home):
    add_disk_job(home, 4)
    with pytest.raises(NotLearnable, match="too little history: 4 good runs"):
        runs_to_learn_from(history_of(workspace))


@pytest.mark.parametrize(
    ("data", "agent", "flow", "agrees"),
    [
        ("", "Hey! Stand up and have a good stretch.", "Time to get up and stretch!", True),
        ("", "Time to stretch!", "Buy milk.", False),
        ("", "Put out the recycling tonight.", "Put out the garden waste tonight.", False),
        ("used 40 free 60", "40 used, 60 free", "60 used, 40 free", False),
        ("total 1234.5", "Revenue: $1,234.50", "You took $1234.5 in revenue", True),
        ("load 0.456", "Load is 0.46", "Load is 0.456", True),
        ("top lamp", "Best seller: lamp", "Best seller: desk", False),
        ("open: dentist; done: roses", "Still open: dentist", "Still open: dentist, roses", False),
        ("used 97", "⚠️ The disk is 97% full.", "The disk is 97% full.", False),
        ("low -4", "Tonight: -4 degrees", "Tonight: 4 degrees", False),
        ("", "The backup ran with no errors.", "The backup is done.", True),
        ("", "The backup is not complete.", "The backup is complete.", False),
        ("rate 7.1, was 7.2", "The dollar is weaker, at 7.1.", "The dollar is stronger, at 7.1.", False),
        ("rate 7.1, was 7.2", "汇率为7.1，比昨天跌了。", "今天汇率7.1，涨了。", False),
        ("", "Standup on Monday", "Standup on Friday", False),
    ],
)
def test_other_words_must_say_the_same(data, agent, flow, agrees):
    run, other = RunTexts(data, agent, FIRST_RUN), RunTexts("top desk", "Else.", FIRST_RUN + timedelta(1))
    judge = MessageJudge("Recycling on some days, else garden waste. Remind me to stretch.", [run, other])
    assert (not judge.fault_of_text(run, flow)) == agrees
