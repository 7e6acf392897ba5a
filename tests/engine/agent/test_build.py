from types import SimpleNamespace

import pytest

from engine.chat.build import ATTEMPTS, NoProposal, propose_flow
from engine.flow.model import Flow
from engine.flow.operations import apply_ops, find_node
from tests.support.chat_model import GREETER, proposal

SECRET = "ghp_" + "A1" * 18


@pytest.fixture
def model(workspace, monkeypatch):
    """Stands where the bridge's answer would. The window's tests go through real Hermes."""
    model = SimpleNamespace(answers=[], asked=[], ending="whole")

    def call(method, params, **options):
        assert method == "models.complete"
        model.asked.append(list(params["messages"]))
        return {"text": model.answers.pop(0), "ending": model.ending, "reason": "", "asked": "", "model": "mock-1"}

    monkeypatch.setattr(workspace.bridge, "call", call)
    return model


@pytest.fixture
def greeter(workspace):
    return apply_ops(Flow(), GREETER, workspace.catalog).flow


def test_errors_go_back_to_the_model_until_it_is_right(workspace, model):
    wrong_port = [*GREETER[:4], {"op": "connect", "from": "who.txt", "to": "ask.who"}]
    model.answers = [proposal(*wrong_port), proposal(*GREETER[:5]), f"Sure!\n```json\n{proposal(*GREETER)}\n```"]
    made = propose_flow(workspace, Flow(), "Greet someone")
    assert "has no output 'txt'. It has: text" in model.asked[1][-1]["content"]
    assert "Greeting: value needs a wire" in model.asked[2][-1]["content"]
    assert (made.attempts, made.faults, made.flow.name) == (3, [], "Greeter")
    assert [node.x for node in made.flow.nodes.values()] == [80, 380, 680]
    assert not workspace.data_dir.exists()


@pytest.mark.parametrize(
    "nonsense",
    [
        "",
        "I like turtles.",
        '{"ops": [{"op": "add_node"',
        '{"ops": 3}',
        '{"ops": [7, null]}',
        '{"ops": [{"op": "add_node", "type": "input.number", "params": {"value": NaN}}]}',
        '{"ops": ' + "[" * 100_000,
        '{"ops": [{"op": "set_meta", "name": "\\ud800"}]}',
        proposal({"op": "add_node", "type": "magic"}),
        proposal({"op": "update_node", "node": "Greet", "pin": {"text": "made up"}}),
    ],
    ids=lambda text: text[:30],
)
def test_nonsense_is_tried_a_bounded_number_of_times(workspace, model, greeter, nonsense):
    model.answers = [nonsense] * 10
    with pytest.raises(NoProposal, match="nothing changed"):
        propose_flow(workspace, greeter, "Do it")
    assert len(model.asked) == ATTEMPTS


def test_an_answer_that_was_cut_off_is_no_proposal(workspace, model):
    model.answers, model.ending = [proposal(*GREETER)] * ATTEMPTS, "cut"
    with pytest.raises(NoProposal, match="cut off"):
        propose_flow(workspace, Flow(), "Greet")


def test_a_model_that_declines_is_quoted(workspace, model):
    model.answers = [proposal(summary="No node can fly.")]
    with pytest.raises(NoProposal, match="No node can fly"):
        propose_flow(workspace, Flow(), "Fly")


def test_what_could_not_be_repaired_is_said(workspace, model):
    model.answers = [proposal(*GREETER[:5])] * ATTEMPTS
    assert propose_flow(workspace, Flow(), "Greet").faults == ["Greeting: value needs a wire."]


def test_secrets_and_pins_are_neither_sent_nor_overwritten(workspace, model, greeter):
    private = {"op": "update_node", "node": "Greet", "params": {"system": f"Key {SECRET}"}, "pin": {"text": "Diary"}}
    flow = apply_ops(greeter, [private], workspace.catalog).flow
    model.answers = [
        proposal({"op": "update_node", "node": "Greet", "params": {"system": "New key [REDACTED]"}}),
        proposal({"op": "update_node", "node": "Greet", "params": {"system": "Key [REDACTED]", "temperature": 1}}),
    ]
    params = find_node(propose_flow(workspace, flow, "Warmer").flow.nodes, "Greet").params
    assert (params["system"], params["temperature"]) == (f"Key {SECRET}", 1)
    assert SECRET not in str(model.asked)
    assert "Diary" not in str(model.asked)


def test_a_new_branch_leaves_the_users_layout_alone(workspace, model, greeter):
    added = {"op": "add_node", "type": "output.preview", "title": "Again", "x": 0, "y": 0}
    model.answers = [proposal(added, {"op": "connect", "from": "Greet.text", "to": "Again.value"})]
    nodes = propose_flow(workspace, greeter, "Show it twice").flow.nodes
    assert all(nodes[key] == node for key, node in greeter.nodes.items())
    again, first = find_node(nodes, "Again"), find_node(nodes, "Greeting")
    assert (again.x, again.y > first.y + 150) == (first.x, True)
