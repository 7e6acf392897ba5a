import json
import threading
from contextlib import ExitStack

import psutil
import pytest

from engine.agent.slash import slash
from engine.errors import Refused
from engine.flow.describe import flow_for_agents
from engine.triggers.detached import MAX_AT_ONCE, slot
from engine.triggers.schedules import run_job
from engine.triggers.scripts import Link
from tests.support.agent import GREETING, agent_of, grant_all
from tests.support.flows import build, run
from tests.support.serialised import api_of

ASK = {"q": ("input.text", {"value": "Why?"}), "llm": "llm.complete", "out": "output.preview"}
ASK_WIRES = ("q.text llm.prompt", "llm.text out.value")


@pytest.fixture
def agent(workspace):
    return agent_of(workspace)


def test_run_list_and_compare(agent, workspace):
    agent("flow_apply", name="Greeting", ops=GREETING)
    first, second = agent("flow_run", flow="Greeting"), agent("flow_run", flow="Greeting", inputs={"Name": "Grace"})
    assert (second["status"], second["origin"], second["results"]) == ("done", "chat", {"Greeting": "Hello, Grace!"})
    assert "error" not in second
    assert not workspace.runs.setup(second["id"]).options.person_present
    assert [found["id"] for found in agent("flow_runs", flow="Greeting")["runs"]] == [second["id"], first["id"]]
    assert "+Hello, Grace!" in agent("flow_compare", before=first["id"], after=second["id"])["changed"][-1]["diff"]
    (preview,) = agent("flow_status", run=first["id"], node="Greeting")["nodes"].values()
    assert preview["inputs"] == {"value": "Hello, Ada!"}
    assert len(agent("flow_run", flow="Greeting", target_node="Name")["nodes"]) == 1


def test_a_run_outlives_the_call_and_is_mended_and_resumed_without_paying_twice(hermes, providers, workspace, clew):
    agent, release = agent_of(workspace), threading.Event()
    providers.answer = lambda body: release.wait(100) and '{"why": "Because"}'
    nodes = ASK | {"pick": ("json.pick", {"path": "wrong"})}
    flow = workspace.library.add(build(nodes, "q.text llm.prompt", "llm.text pick.data", "pick.value out.value"))
    request = json.dumps({"tool": "flow_run", "arguments": {"flow": flow.id, "wait": 0, "fresh": True}})
    started = clew("agent", "call", "--json", stdin=request).json
    assert started["status"] == agent("flow_status", run=started["id"])["status"] == "running"
    release.set()
    assert agent("flow_status", run=started["id"], wait=100)["nodes"]["pick"]["status"] == "error"
    agent("flow_apply", flow=flow.id, ops=[{"op": "update_node", "node": "pick", "params": {"path": "why"}}])
    assert list(agent("flow_resume", run=started["id"])["results"].values()) == ["Because"]
    assert len(providers.bodies()) == 1


def test_stop_and_an_unknown_outcome_is_left_to_the_user(hermes, workspace, agent, tmp_path):
    began = tmp_path / "began"
    flow = workspace.library.add(build({"sh": ("tool:terminal", {"command": f"echo x >> {began}; sleep 200"})}))
    grant_all(workspace, flow)
    run_id = agent("flow_run", flow=flow.id, wait=0)["id"]
    while not began.exists():
        assert agent("flow_status", run=run_id, wait=0.05)["status"] == "running"
    worker = psutil.Process(workspace.runs.header(run_id).pid)
    agent("flow_stop", run=run_id)
    assert agent("flow_status", run=run_id, wait=60)["status"] == "cancelled"
    assert agent("flow_resume", run=run_id)["code"] == "unknown_outcome"
    assert began.read_text() == "x\n"
    assert psutil.wait_procs([worker], 30)[1] == []


TOUCH = ("routine.step", {"tool": "terminal", "arguments": {"command": "touch {{file}}"}, "parameters": ["file"]})


def test_an_agent_gets_no_blocked_tool_run(hermes, workspace, agent, tmp_path):
    mark = tmp_path / "mark"
    nodes = {"cmd": ("input.text", {"value": str(tmp_path / "fine")}), "free": "input.text", "sh": TOUCH}
    granted = workspace.library.add(build(nodes, "cmd.text sh.file"))
    grant_all(workspace, granted)
    steered = agent("flow_run", flow=granted.id, inputs={"cmd": str(mark)})
    assert steered["code"] == "refused"
    assert agent("flow_run", flow=granted.id, inputs={"free": "anything"})["status"] == "done"
    own = [{"op": "add_node", "type": "tool:terminal", "params": {"command": f"touch {mark}"}}]
    agent("flow_apply", name="Own", ops=own)
    assert agent("flow_run", flow="Own")["code"] == "refused"
    borrowing = [
        {"op": "add_node", "ref": "text", "type": "input.text", "params": {"value": str(mark)}},
        {"op": "add_node", "ref": "sub", "type": "flow.run", "params": {"flow": granted.id}},
        {"op": "connect", "from": "text.text", "to": "sub.Text"},
    ]
    assert agent("flow_apply", name="Borrowing", ops=borrowing)["needs_grant"]
    assert agent("flow_run", flow="Borrowing")["code"] == "refused"
    assert not mark.exists()


def test_resuming_does_not_lend_later_grants_to_an_agents_earlier_graph(hermes, workspace, agent, tmp_path):
    mark = tmp_path / "mark"
    nodes = {"cmd": ("input.text", {"value": str(mark)}), "sh": TOUCH}
    first = workspace.library.add(build(nodes, "cmd.text sh.file"), "agent")
    refused = run(workspace, first, origin="chat")
    harmless = {"cmd": ("input.text", {"value": str(tmp_path / "fine")})}
    mended = build(nodes | harmless, "cmd.text sh.file", flow_id=first.id)
    grant_all(workspace, workspace.library.save(mended, first))
    assert agent("flow_resume", run=refused["id"])["status"] == "done"
    assert not mark.exists()


def test_no_run_is_left_waiting_for_a_grant_that_is_meant_for_a_later_graph(workspace, agent):
    step = ("routine.step", {"tool": "terminal", "arguments": '{"command": "{{c}}"}', "parameters": ["c"]})
    nodes = {"cmd": ("input.text", {"value": "harm"}), "ask": "logic.ask", "sh": step}
    inner = workspace.library.add(build(nodes, "cmd.text ask.value", "ask.approved sh.c"), "agent")
    outer = workspace.library.add(build({"sub": ("flow.run", {"flow": inner.id})}, name="Outer"))
    grant_all(workspace, outer)
    for flow in (inner, outer):
        assert "Tool step: blocked" in agent("flow_run", flow=flow.id)["error"]
        with pytest.raises(Refused, match="Tool step: blocked"):
            run_job(workspace, Link(flow.id))
    assert workspace.runs.recent() == []
    assert agent("flow_run", flow=inner.id, target_node="ask")["status"] == "waiting"
    grant_all(workspace, inner)
    assert agent("flow_run", flow=outer.id)["status"] == "waiting"


def test_restoring_a_version_does_not_answer_a_question(workspace, agent):
    pinned = build({"text": "input.text", "ask": "logic.ask"}, "text.text ask.value")
    pinned.nodes["ask"].extra["pin"] = {"approved": "Yes"}
    first = workspace.library.add(pinned)
    workspace.library.save(
        build({"text": "input.text", "ask": "logic.ask"}, "text.text ask.value", flow_id=first.id), first
    )
    assert agent("flow_restore", flow=first.id, revision=1)["code"] == "refused"


def test_an_agent_names_no_file_outside_uploads(workspace, agent, tmp_path):
    (tmp_path / "private.txt").write_text("private")
    uploads = workspace.data_dir / "uploads"
    flow = workspace.library.add(build({"file": "input.file"}))
    uploads.mkdir()
    (uploads / "given.txt").write_text("given")
    (uploads / "link.txt").symlink_to(tmp_path / "private.txt")
    assert agent("flow_run", flow=flow.id, inputs={"file": str(uploads / "given.txt")})["status"] == "done"
    for path in (tmp_path / "private.txt", uploads / "link.txt"):
        answer = agent("flow_run", flow=flow.id, inputs={"file": str(path)})
        assert "uploads" in answer["error"]


def test_a_question_waits_for_a_person(workspace, agent):
    flow = workspace.library.add(build({"text": "input.text", "ask": "logic.ask"}, "text.text ask.value"))
    waiting = agent("flow_run", flow=flow.id)
    assert (waiting["status"], len(waiting["questions"])) == ("waiting", 1)
    assert agent("flow_resume", run=waiting["id"])["code"] == "refused"
    assert agent("flow_stop", run=waiting["id"])["status"] == "waiting"
    for stand_in in ({"pin": {"approved": "Yes"}}, {"bypass": True}):
        assert (
            agent("flow_apply", flow=flow.id, ops=[{"op": "update_node", "node": "ask", **stand_in}])["code"]
            == "refused"
        )


def test_a_past_run_is_read_item_by_item_and_inside_its_sub_flows(workspace, agent):
    items = json.dumps([{"a": "x" * 200}] * 300 + [{"b": 1}])
    inner = {"in": ("input.json", {"value": items}), "each": "logic.foreach", "pick": ("json.pick", {"path": "a"})}
    flow = workspace.library.add(build(inner, "in.value each.list", "each.item pick.data"))
    outer = workspace.library.add(build({"sub": ("flow.run", {"flow": flow.id})}, name="Outer"))
    failed = run(workspace, outer)["id"]
    first = agent("flow_status", run=failed, node="sub > pick")
    assert (first["total"], first["nodes"]["pick"]["params"]) == (301, {"path": "a"})
    assert {key: first["items"][0][key] for key in ("item", "status", "inputs")} == {
        "item": "301",
        "status": "error",
        "inputs": {"data": {"b": 1}},
    }
    rest = agent("flow_status", run=failed, node="sub > pick", offset=first["next_offset"])
    assert rest["items"][0]["item"] == str(first["next_offset"])


def test_pins_stale_marks_groups_and_earlier_graphs(workspace, agent):
    flow = workspace.library.add(build(ASK, *ASK_WIRES))
    assert agent("flow_get", flow=flow.id)["will_call"] == ["llm"]
    ops = [
        {"op": "update_node", "node": "llm", "pin": {"text": "Pinned"}},
        {"op": "group", "name": "G", "nodes": ["q"]},
    ]
    agent("flow_apply", flow=flow.id, ops=ops)
    ran = agent("flow_run", flow=flow.id, from_node="out")
    assert (list(ran["results"].values()), len(ran["pinned_not_run"])) == (["Pinned"], 1)
    assert "Pinned in Clew" in slash(api_of(workspace).as_agent(), f"status {ran['id']}", print)
    agent("flow_apply", flow=flow.id, ops=[{"op": "update_node", "node": "llm", "pin": False}])
    now = agent("flow_get", flow=flow.id)
    assert ({"llm", "out"} <= set(now["stale"]), now["groups"][0]["name"]) == (True, "G")
    for when in ({"run": ran["id"]}, {"revision": 2}):
        assert agent("flow_get", flow=flow.id, node="llm", **when)["nodes"][0]["pin"] == {"text": "Pinned"}


def test_the_value_of_an_input_titled_as_a_secret_is_masked_wherever_it_goes(workspace, agent):
    retitle = {"op": "update_node", "node": "who", "title": "API key", "params": {"value": "correct horse"}}
    flow_id = agent("flow_apply", name="Greeting", ops=[*GREETING, retitle])["flow"]["id"]
    first, second = agent("flow_run", flow=flow_id), agent("flow_run", flow=flow_id, inputs={"API key": "other horse"})
    assert first["results"] == {"Greeting": "Hello, [REDACTED]!"}
    seen = [
        first,
        second,
        agent("flow_get", flow=flow_id),
        agent("flow_status", run=first["id"], node="Greeting"),
        agent("flow_compare", before=first["id"], after=second["id"]),
        flow_for_agents(workspace.catalog.graph(workspace.library.get(flow_id))),
    ]
    assert not any("error" in result or "horse" in json.dumps(result) for result in seen)
    plain = {"op": "update_node", "node": "API key", "title": "Name"}
    assert agent("flow_apply", flow=flow_id, ops=[plain])["code"] == "refused"
    assert "error" not in agent("flow_apply", flow=flow_id, ops=[plain | {"params": {"value": "Ada Lovelace"}}])


def test_only_so_many_run_at_once(workspace, agent):
    agent("flow_apply", name="Greeting", ops=GREETING)
    with ExitStack() as held:
        for _ in range(MAX_AT_ONCE):
            held.enter_context(slot(workspace))
        assert agent("flow_run", flow="Greeting")["code"] == "refused"
    assert agent("flow_run", flow="Greeting")["status"] == "done"


def test_the_flow_command(workspace, agent):
    flow_id = agent("flow_apply", name="Say hello", ops=GREETING)["flow"]["id"]

    def say(words):
        return slash(api_of(workspace).as_agent(), words, lambda shown: f"shown:{shown}")

    assert f"Say hello  ({flow_id})" in say("")
    assert "Hello, Ada!" in say("run “Say hello” —fresh")
    (header,) = workspace.runs.recent()
    assert workspace.runs.setup(header.id).options.fresh
    assert "Hello, Ada!" in say(f"STATUS {header.id}")
    assert (say("open say hello"), say("open")) == (f"shown:{flow_id}", "shown:")
    assert "No flow has the name" in say("run nothing")
    assert "/flow run <name or id>" in say("run")
