"""The rules of the flow library's use cases, for each kind of actor."""

import json
from queue import SimpleQueue

import pytest
from msgspec.structs import replace

from engine.api import Actor, flows, grants, versions
from engine.errors import Conflict, InvalidInput, Refused
from engine.flow.model import Node
from engine.storage.redact import MASK
from tests.support.agent import grant_all
from tests.support.flows import build
from tests.support.serialised import api_of

ACTORS = {
    "person": Actor("person"),
    "nobody": Actor("nobody", masking="result"),
    "agent": Actor("agent", masking="none"),
}
SHELL = build({"sh": ("tool:terminal", {"command": "true"})})


def with_password(value):
    return replace(build({}), nodes={"p": Node("p", "input.text", "Password", params={"value": value})})


def setting(node, **params):
    return [{"op": "update_node", "node": node, "params": params}]


def is_granted(api, flow):
    return all(needed.held for needed in grants.needed(api, flow.id))


@pytest.mark.parametrize("who", ACTORS)
@pytest.mark.parametrize("password", ["horse", "correct horse"])
def test_an_input_titled_password_is_masked_in_every_result(workspace, who, password):
    flow, api = workspace.library.add(with_password(password)), api_of(workspace, ACTORS[who])
    results = [
        flows.get(api, flow.id),
        flows.stored(api, flow.id),
        flows.describe(api, flow.id),
        flows.export(api, flow.id),
        flows.apply(api, flow.id, [{"op": "set_meta", "name": "Other"}]),
        versions.compare(api, flow.id, 1),
        versions.revert(api, flow.id, 1),
    ]
    assert all(MASK in repr(result) and "horse" not in repr(result) for result in results)
    assert flows.get(api_of(workspace).revealing(), flow.id).nodes["p"].params == {"value": password}


@pytest.mark.parametrize("who", ACTORS)
def test_a_mask_is_never_saved_over_a_secret(workspace, who):
    flow, api = workspace.library.add(with_password("correct horse")), api_of(workspace, ACTORS[who])
    with pytest.raises((Refused, InvalidInput), match="REDACTED"):
        flows.apply(api, flow.id, setting("p", **flows.get(api, flow.id).nodes["p"].params))
    assert workspace.library.get(flow.id) == flow


def test_a_person_may_write_that_word_where_no_secret_is(api, workspace):
    flow = workspace.library.add(build({"a": ("input.text", {"value": "A name"})}))
    flows.apply(api, flow.id, setting("a", value=MASK))
    assert workspace.library.get(flow.id).nodes["a"].params == {"value": MASK}


@pytest.mark.parametrize(
    ("who", "after_rename", "after_edit"), [("person", True, True), ("nobody", True, False), ("agent", False, False)]
)
def test_whose_changes_drop_the_grants(workspace, who, after_rename, after_edit):
    flow, api = workspace.library.add(SHELL), api_of(workspace, ACTORS[who])
    grant_all(workspace, flow)
    flows.rename(api, flow.id, "Other")
    assert is_granted(api, flow) == after_rename
    grant_all(workspace, flow)
    flows.apply(api, flow.id, [{"op": "add_node", "type": "note"}])
    assert is_granted(api, flow) == after_edit


def test_a_grant_is_a_persons_and_covers_only_what_was_asked(api, workspace):
    flow = workspace.library.add(SHELL)
    keys = [needed.key for needed in grants.needed(api, flow.id)]
    for who in ("agent", "nobody"):
        with pytest.raises(Refused):
            grants.give(api_of(workspace, ACTORS[who]), flow.id, keys)
    flows.apply(api, flow.id, setting("sh", command="false"))
    with pytest.raises(Conflict, match="since you were asked"):
        grants.give(api, flow.id, keys)
    assert not is_granted(api, flow)
    grants.give(api, flow.id, [needed.key for needed in grants.needed(api, flow.id)])
    assert is_granted(api, flow)


def test_a_document_borrows_no_grant(api, workspace):
    flow, agent = workspace.library.add(SHELL), api_of(workspace, ACTORS["agent"])
    grant_all(workspace, flow)
    assert flows.validate(api, flows.FlowDocument(flow)).needs_grant == []
    assert flows.validate(agent, flows.FlowDocument(flow, "/elsewhere/copy.json")).needs_grant == ["sh"]
    with pytest.raises(Refused):
        flows.validate(agent, flows.FlowDocument(flow))


def test_an_agent_cannot_import_an_answer(workspace):
    pinned = replace(build({}), nodes={"ask": Node("ask", "logic.ask", extra={"pin": {"approved": 1}})})
    with pytest.raises(Refused, match="user's to answer"):
        flows.import_file(api_of(workspace, ACTORS["agent"]), pinned)


def test_an_extract_that_is_not_saved_leaves_no_sub_flow(api, workspace, monkeypatch):
    library = workspace.library
    flow = library.add(build({"a": ("input.text", {"value": "x"}), "b": ("output.preview", {})}, "a.text b.value"))
    add = library.add

    def add_while_another_saves(*arguments):
        library.save(replace(flow, description="Meanwhile"), flow)
        return add(*arguments)

    monkeypatch.setattr(library, "add", add_while_another_saves)
    with pytest.raises(flows.StaleRevision) as refusal:
        flows.extract(api, flow.id, ["a"], "Inner")
    assert refusal.value.stored.description == "Meanwhile"
    assert [entry.id for entry in flows.search(api) + flows.trashed(api)] == [flow.id]
    assert len(list((workspace.data_dir / "versions").iterdir())) == 1


def test_a_whole_number_stays_one_in_the_file(api, workspace):
    flow = workspace.library.add(replace(build({}), nodes={"n": Node("n", "note", x=80, y=0.5)}))
    flows.save(api, replace(flow, name="Other"), flow)
    (node,) = json.loads(workspace.library.path(flow.id).read_text())["nodes"]
    assert (repr(node["x"]), node["y"]) == ("80", 0.5)


def test_a_change_by_another_process_is_an_event(api, workspace):
    heard = SimpleQueue()
    api.subscribe(flows.FlowsChanged, heard.put)
    heard.get(timeout=30)
    workspace.library.add(SHELL)
    heard.get(timeout=30)
    assert len(flows.overview(api).entries) == 1
