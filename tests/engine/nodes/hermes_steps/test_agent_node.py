"""The Agent node, through real Hermes."""

import json
import threading

import pytest

from engine.api import choices, runs
from engine.errors import ClewError
from engine.records.options import RunOptions
from engine.records.transcript import MAX_ENTRIES, AgentTranscript, transcript_text
from tests.support.agent import grant_all
from tests.support.chat_model import tool_call
from tests.support.crons import KEY
from tests.support.flows import build, run
from tests.support.hermes import HERMES_IS_0_19
from tests.support.serialised import api_of
from tests.support.tool_flows import attended

SEARCH = tool_call("web_search", query="moss")


def flow_of(**params):
    return build({"a": ("agent.run", {"template": "Do it."} | params)})


def play(model, *answers):
    """The model's answers in turn. The last is repeated."""
    waiting = list(answers)
    model.answer = lambda body: waiting.pop(0) if waiting[1:] else waiting[0]


def turn(live, options=None, **params):
    flow = flow_of(**params)
    grant_all(live, flow)
    record = run(live, flow, **(options or {}))
    return runs.inspect(api_of(live), record["id"], "a")[0]


def offered(body):
    return {tool["function"]["name"] for tool in body.get("tools", ())}


def results(body):
    return [message["content"] for message in body["messages"] if message["role"] == "tool"]


def test_a_turn_with_a_skill_and_a_tool_is_on_record(live, model):
    play(model, SEARCH | {"content": "I'll look."}, f"Moss is soft. {KEY}")
    step = turn(live, skills=["haiku"])
    assert step["outputs"]["text"].startswith("Moss is soft.")
    assert "Count five, seven, five." in model.bodies()[0]["messages"][0]["content"]
    assert offered(model.bodies()[0]) == {"web_search", "web_extract", "skill_view"}
    assert [entry["role"] for entry in step["transcript"]] == ["prompt", "agent", "tool", "agent"]
    assert "About moss." in transcript_text(step["transcript"])
    assert KEY not in transcript_text(step["transcript"])
    assert (step["model_calls"], step["input_tokens"], step["output_tokens"], len(model.bodies())) == (2, 42, 18, 2)


def test_what_is_missing_is_named_before_any_call(live, model):
    assert "skill sonnet" in turn(live, skills="haiku, sonnet")["error"]
    assert "no toolset named wbe" in turn(live, toolsets=["wbe"])["error"]
    assert "can't have delegation" in turn(live, toolsets=["delegation"])["error"]
    assert not model.bodies()


def test_reaching_a_limit_is_a_failure_and_no_further_call_is_made(live, model):
    play(model, SEARCH)
    step = turn(live, max_turns=2)
    assert "limit of 2 turns" in step["error"]
    assert (len(model.bodies()), step["model_calls"], len(step["transcript"])) == (2, 2, 3)
    assert "limit of 1 model call" in turn(live, {"max_calls": 1})["note"]
    assert len(model.bodies()) == 3


def test_a_resume_does_not_repeat_unasked_what_a_turn_did_before_the_runs_limit(live, model, tmp_path):
    play(model, tool_call("terminal", command=f"echo once >> {tmp_path}/log"))
    grant_all(live, flow := flow_of(toolsets=["terminal"]))
    run_id = run(live, flow, max_calls=1)["id"]
    with pytest.raises(ClewError):
        live.prepare_resume(run_id, max_calls=5).execute()
    assert (tmp_path / "log").read_text() == "once\n"


def test_the_providers_cost_counts_against_the_runs_limit(live, model):
    chat = model.routes["/v1/chat/completions"]

    def with_cost(body):
        status, content, headers = chat(body)
        return status, content.replace(b'"total_tokens"', b'"cost": 0.25, "total_tokens"'), headers

    model.routes["/v1/chat/completions"] = with_cost
    play(model, SEARCH)
    step = turn(live, {"max_cost_usd": 0.5})
    assert "limit of $0.5" in step["note"]
    assert (step["cost_usd"], len(model.bodies())) == (0.5, 2)


def test_a_providers_error_or_silence_is_no_answer(live, model):
    play(model, (401, {"error": {"message": "The key is wrong."}}))
    assert "The key is wrong" in turn(live)["error"]
    play(model, {"content": "It was a", "finish": "content_filter"})
    assert turn(live)["status"] == "error"
    play(model, {"content": "It was a", "finish": "length"})
    assert turn(live, max_turns=2)["status"] == "error"


def test_a_schema_gives_json_and_a_misfit_is_mended_in_the_same_turn(live, model):
    play(model, tool_call("web_search", query="fern"), "Three.", '{"hits": 3}')
    schema = {"type": "object", "properties": {"hits": {"type": "integer"}}, "required": ["hits"]}
    step = turn(live, schema=schema)
    assert step["outputs"]["json"] == {"hits": 3}
    assert "About fern." in results(model.bodies()[2])[0]
    assert (step["input_tokens"], len(model.bodies("/search"))) == (63, 1)


def test_blocked_tools_need_a_grant_and_can_not_be_reached_round_it(live, model, tmp_path):
    made = tmp_path / "made"
    assert "terminal" in run(live, flow_of(toolsets=["terminal"]))["nodes"]["a"]["error"]
    play(model, tool_call("terminal", command=f"touch {made}"), "Done.")
    assert turn(live, toolsets=[])["transcript"][1]["failed"]
    assert offered(model.bodies()[0]) == set()

    code = f"from hermes_tools import write_file\nprint(write_file({str(made)!r}, 'x'))"
    play(model, tool_call("execute_code", code=code), "Done.")
    grant_all(live, flow := flow_of(toolsets=["code_execution"]))
    attended(live, flow)
    assert "not given that tool" in results(model.bodies()[-1])[0]
    assert not made.exists()

    play(model, tool_call("execute_code", code=code), "Done.")
    grant_all(live, flow := flow_of(toolsets=["code_execution", "file"]))
    attended(live, flow)
    assert made.read_text() == "x"

    turn(live, toolsets=["hermes-cli"])
    assert {"terminal", "delegate_task", "clarify"} & offered(model.bodies()[-1]) == {"terminal"}


def test_a_dangerous_command_needs_a_person(live, model, tmp_path):
    (victim := tmp_path / "victim").mkdir()
    play(model, tool_call("terminal", command=f"rm -rf {victim}"), "All clean!")
    step = turn(live, toolsets=["terminal"])
    assert ("not approved" in step["error"], victim.exists(), len(model.bodies())) == (True, True, 1)
    play(model, tool_call("terminal", command=f"rm -rf {victim}"), "All clean!")
    record, shown = attended(live, flow_of(toolsets=["terminal"]))
    assert (record["status"], shown, victim.exists()) == ("done", [f"rm -rf {victim}"], False)

    play(model, tool_call("terminal", command="echo forbidden-word"), "Said.")
    assert "The hook says no" in transcript_text(turn(live, toolsets=["terminal"])["transcript"])


def test_turns_in_a_loop_run_at_once_and_share_nothing(live, model):
    all_there = threading.Barrier(3, timeout=60)

    def answer(body):
        name, done = body["messages"][1]["content"], results(body)
        all_there.wait()
        commands = [f"export WHO={name}; mkdir -p {name}; cd {name}", 'echo "$WHO ${PWD##*/}"']
        if done[1:]:
            return json.loads(done[1]).get("output", done[1])
        message = tool_call("terminal", command=commands[len(done)])
        message["tool_calls"][0]["id"] = f"call_{len(done)}"
        return message

    model.answer = answer
    nodes = {
        "names": ("input.json", {"value": ["ann", "bob", "cy"]}),
        "each": "logic.foreach",
        "a": ("agent.run", {"template": "{{name}}", "toolsets": ["terminal"]}),
        "all": "logic.collect",
    }
    grant_all(live, flow := build(nodes, "names.value each.list", "each.item a.name", "a.text all.value"))
    records = run(live, flow)["nodes"]
    assert records["all"]["outputs"].get("list") == ["ann ann", "bob bob", "cy cy"], records["a"]["error"]


def test_stop_ends_the_turn_and_keeps_what_it_did(live, model):
    prepared, stopped = live.prepare_run(flow_of(), RunOptions()), threading.Event()

    def answer(body):
        if results(body):
            prepared.stop()
            stopped.wait(30)
        return SEARCH

    model.answer = answer
    header = prepared.execute()
    stopped.set()
    (step,) = runs.inspect(api_of(live), header.id, "a")
    assert (step["status"], [entry["role"] for entry in step["transcript"]]) == ("cancelled", ["prompt", "tool"])


def test_a_dry_run_calls_nothing(live, model):
    assert "web_extract, web_search" in turn(live, {"dry_run": True})["would"]
    assert not model.requests


def test_a_long_transcript_keeps_its_start_and_its_end():
    transcript = AgentTranscript()
    for number in range(1000):
        transcript.add("agent", f"{number} " + "x" * 10_000)
    entries = transcript.entries()
    assert (len(entries), entries[0]["text"][:2], entries[-1]["text"][:4]) == (MAX_ENTRIES + 1, "0 ", "999 ")
    assert len(transcript_text(entries)) < 250_000


def test_the_pickers_offer_what_there_is(live):
    def rows(kind):
        return {choice.value: choice.needs_grant for choice in choices.offered(api_of(live), kind).choices}

    assert rows("skills") == {"haiku": False}
    assert rows("toolsets").items() >= {"web": False, "terminal": True}.items()
    assert "delegation" not in rows("toolsets")
    assert rows("tool").items() >= {"read_file": False, "write_file": True}.items()
    assert "in Settings" in choices.offered(api_of(live), "model").problem


def test_the_command_line_lists_them_too(home, clew):
    (folder := home / "skills" / "haiku").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\nname: haiku\ndescription: Writes haiku.\n---\n")
    assert "Writes haiku." in clew("flow", "choices", "skills").out


@pytest.mark.skipif(HERMES_IS_0_19, reason="Its requests come from threads that do not know their turn.")
def test_hermes_own_retries_count_towards_the_runs_limit(live, model):
    play(model, (500, {"error": {"message": "down"}}))
    record = run(live, flow_of(), max_calls=2)
    assert "limit of 2 model calls" in record["error"] and len(model.bodies()) == 2
