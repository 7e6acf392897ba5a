"""A node's data: pages of values, what is at hand, and tries."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.api import node_data, runs, values
from engine.api.flows import FlowDocument
from engine.errors import ClewError, InvalidInput
from engine.flow.expressions.preview import evaluate
from engine.flow.expressions.spelling import spelled
from engine.flow.operations import apply_ops
from engine.nodes.definition import Consent
from engine.records.json_record import run_record
from engine.records.paging import PAGE_ROWS, PagedValue
from engine.records.view import RunView
from engine.storage.known_secrets import SecretValues
from engine.storage.redact import MASK, mask_everywhere, redact_value
from tests.support.agent import grant_all
from tests.support.crons import KEY
from tests.support.flows import add_blocking_type, build, run
from tests.support.serialised import api_of

NAMES = st.sampled_from(["name", "title", "value", "password", "Unit price", "items", "a.b", 'say "{{x}}"', "_x", "é"])
LEAVES = st.sampled_from([None, True, 7, 123456, 1.5, "plain", "Authorization", "Password", KEY])
NESTED = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=4) | st.dictionaries(NAMES, inner, max_size=4))


def fields_of(value, path=()):
    yield path, value
    for key, item in value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ():
        yield from fields_of(item, (*path, key))


@given(NESTED)
@settings(max_examples=150, derandomize=True, deadline=None)
def test_each_part_is_masked_as_the_whole_would_be_and_its_path_is_an_expression(value):
    paged, masked = PagedValue.of_output(value, ""), dict(fields_of(redact_value(value)))
    for path, part in fields_of(value):
        assert evaluate(spelled("data", path), {"data": value}) == part
        assert paged.part(path).whole(True) == masked[path]
        for entry in paged.part(path).rows(0, "", True).entries:
            for key, one in [((entry.key,), entry), *(((entry.key, cell.key), cell) for cell in entry.parts)]:
                assert KEY not in one.text
                if isinstance(shown := masked[(*path, *key)], str):
                    assert one.text == shown


@given(st.lists(st.sampled_from(["word ", "\n", "\r\n", "x" * 130, "é", f" {KEY} "]), max_size=60))
@settings(max_examples=100, derandomize=True, deadline=None)
def test_the_lines_of_a_text_lose_nothing_and_show_no_part_of_a_secret(pieces):
    paged = PagedValue.of_output(text := "".join(pieces), "")
    plain, masked = ("".join(line.text for line in paged.lines(0, "", masks).entries) for masks in (False, True))
    assert plain == text.replace("\n", "").replace("\r", "")
    assert masked.replace(MASK, "") == plain.replace(KEY, "")


@pytest.mark.parametrize("form", ["token={}", "-----BEGIN PRIVATE KEY-----{}-----END PRIVATE KEY-----", "{}"])
def test_a_secret_that_is_longer_than_several_pages_is_masked_on_each(form, workspace):
    secret = "Q" * 50_000
    if form == "{}":
        mask_everywhere(SecretValues(lambda: [secret]))
    paged = PagedValue.of_output(f"{'word ' * 2000}{form.format(secret)} {'word ' * 2000}end", "")
    pages = [paged.lines(start, "", True) for start in range(0, paged.lines(0, "", False).total, PAGE_ROWS)]
    shown = "".join(line.text for page in pages for line in page.entries)
    assert (shown.count("Q"), shown.count("word"), shown[-3:]) == (0, 4000, "end")


def giving(workspace, value, title=""):
    add_blocking_type(workspace, "test.give", lambda call: {"value": value})
    flow = build({"give": "test.give"})
    flow.nodes["give"] = replace(flow.nodes["give"], title=title)
    flow = workspace.library.add(flow)
    return flow, run(workspace, flow)["id"]


def test_a_large_value_is_sent_in_pages_and_searched_whole(api, workspace):
    rows = [{"id": n, "token": f"hidden-{n}", "note": "x" * 900} for n in range(5000)]
    rows[4321] |= {"late": {"deep": ["Needle"]}}
    flow, run_id = giving(workspace, rows)
    update = runs.read_latest(api, flow.id, abridged=True)
    data = node_data.of_node(api, flow.id, "give")
    assert len(msgspec.json.encode([update, data])) < 80_000
    assert RunView.of(update).length("give", "value") == 5000

    (output,) = data.outputs
    assert (data.origin, data.run.id, output.outline.looks[0]) == ("run", run_id, "table")
    assert (output.outline.rows.total, len(output.outline.rows.entries)) == (5000, PAGE_ROWS)
    assert [entry.key for entry in values.rows(api, output.handle, (), 0, "needle").entries] == [4321]
    assert [one.path for one in values.fields_with(api, output.handle, (), "needle")] == [(4321, "late", "deep", 0)]
    assert values.lines(api, output.handle, (), 0, "needle").total == 1
    assert values.rows(api, output.handle, (), 0, "hidden-7").total == 0
    assert values.whole(api, output.handle, (7, "token")) == MASK
    assert values.whole(api.revealing(), output.handle, (7, "token")) == "hidden-7"


@pytest.mark.parametrize(
    ("value", "title", "look"),
    [
        ('```json\n{"a": [1]}\n```', "", "tree"),
        ("# Title\n\ntext", "", "markdown"),
        ("<b>plain</b>", "", "text"),
        ('{"$media": {"kind": "image", "file": "a.png", "path": "/etc/a.png"}}', "", "tree"),
        ('{"plain": "words"}', "Password", "text"),
        ([], "", "text"),
    ],
)
def test_the_fitting_view_comes_first(api, workspace, value, title, look):
    flow, _ = giving(workspace, value, title)
    outline = node_data.of_node(api, flow.id, "give").outputs[0].outline
    assert (outline.looks[0], outline.files) == (look, [])
    assert (outline.text == MASK) == bool(title)


@pytest.fixture
def letters(workspace):
    """A paid list, and a paid call for each of its items, of which one fails once."""
    calls = []

    def write(call):
        calls.append(name := call.inputs["value"])
        call.info |= {"model": "m", "input_tokens": 3}
        call.spend_call()
        if calls.count(name) == 1 and name == "Bo":
            raise ClewError("Busy.")
        return {"value": f"{name} {calls.count(name)}"}

    add_blocking_type(workspace, "test.list", lambda call: calls.append("list") or {"value": ["Ada", "Bo", "Cy"]})
    add_blocking_type(workspace, "test.write", write, effects="none")
    nodes = {
        "list": "test.list",
        "each": "logic.foreach",
        "write": "test.write",
        "line": ("text.template", {"template": "<{{ text }}>"}),
        "all": "logic.collect",
    }
    wires = ("list.value each.list", "each.item write.value", "write.value line.text", "line.text all.value")
    return workspace.library.add(build(nodes, *wires)), calls


def tried(api, source, node, item=None):
    started = node_data.try_node(api, source, node, item)
    runs.wait(api, started.run.id, 30)
    return node_data.of_node(api, source, node, item)


def edited(workspace, flow, node, **changes):
    return FlowDocument(apply_ops(flow, [{"op": "update_node", "node": node, **changes}], workspace.catalog).flow)


def test_an_item_is_tried_alone_and_its_result_is_at_hand_until_the_next_run(api, workspace, letters):
    flow, calls = letters
    record = run(workspace, flow)
    data = node_data.of_node(api, flow.id, "write")
    assert (data.item, data.status, data.place.total, data.place.failed) == ((1,), "error", 3, 1)
    table = values.whole(api, node_data.items_of_node(api, flow.id, "write").handle, ())
    assert [(row["Item"], row["In: value"]) for row in table] == [("2", "Bo"), ("1", "Ada"), ("3", "Cy")]
    with pytest.raises(InvalidInput, match="no result for item 2"):
        tried(api, flow.id, "line", (1,))
    with pytest.raises(InvalidInput, match="no item 9"):
        tried(api, flow.id, "write", (8,))

    del calls[:]
    assert tried(api, flow.id, "write", (1,)).status == "error"
    assert tried(api, flow.id, "write", (1,)).outputs[0].outline.text == "Bo 2"
    changed = edited(workspace, flow, "line", params={"template": "{{ text }}!"})
    assert tried(api, changed, "line", (1,)).outputs[0].outline.text == "Bo 2!"
    assert calls == ["Bo", "Bo"]
    assert [run_record(workspace.runs.view(one.id)) for one in workspace.runs.listed()] == [record]
    assert node_data.in_run(api, node_data.RecordedRun(record["id"]), "write").status == "error"

    node_data.forget_tries(api, flow.id, "line")
    assert node_data.of_node(api, flow.id, "line", (1,)).status == "skipped"
    run(workspace, flow)
    assert node_data.of_node(api, flow.id, "write", (1,)).origin == "run"


def test_a_flow_is_built_by_tries_and_no_result_stands_beside_another_item(api, workspace, letters):
    flow, calls = letters
    for node in ("list", "each", "write"):
        assert tried(api, flow.id, node).status == "done"
    assert calls == ["list", "Ada"] and not workspace.runs.listed()
    samples = {(one.node, one.port): one.sample for one in node_data.of_node(api, flow.id, "line").earlier}
    assert samples == {
        ("write", "value"): "Ada 1",
        ("each", "item"): "Ada",
        ("each", "index"): 1,
        ("list", "value"): ["Ada", "Bo", "Cy"],
    }

    run(workspace, flow)
    pinned = edited(workspace, flow, "list", pin={"value": ["Zed", "Bo", "Cy"]})
    assert node_data.of_node(api, pinned, "list").origin == "pin"
    tried(api, pinned, "each")
    assert [node_data.of_node(api, pinned, "write", (n,)).status for n in range(3)] == ["", "error", "done"]


def test_a_try_needs_its_grant_keeps_to_the_limit_and_remembers_nothing(api, workspace):
    def pay_twice(call):
        call.spend_call()
        call.spend_call()
        return {"value": 1}

    add_blocking_type(workspace, "test.guarded", pay_twice, consents=lambda vertex: [Consent("test", 1, "May it?")])
    add_blocking_type(workspace, "test.paid", pay_twice)
    nodes = {"ids": ("input.json", {"value": "[1, 2]"}), "new": "state.new_items"}
    flow = build(nodes | {"guarded": "test.guarded", "paid": "test.paid"}, "ids.value new.list")
    flow = workspace.library.add(replace(flow, extra={"limits": {"max_calls": 1}}))
    assert "blocked until you allow it" in tried(api, flow.id, "guarded").facts["error"]
    assert tried(api, flow.id, "paid").facts.get("limit")
    first, second = (values.whole(api, tried(api, flow.id, "new").outputs[0].handle, ()) for _ in range(2))
    assert first == second == run(workspace, flow, to_node="new")["nodes"]["new"]["outputs"]["list"]
    assert not workspace.runs.memory.entries(flow.id)


def test_a_try_is_stopped_and_never_passes_a_question(api, workspace):
    add_blocking_type(workspace, "test.slow", lambda call: call.cancellation.sleep(60))
    nodes = {"text": ("input.text", {"value": json.dumps("a")}), "ask": "logic.ask", "slow": "test.slow"}
    flow = workspace.library.add(build(nodes, "text.text ask.value"))
    started = node_data.try_node(api, flow.id, "slow")
    assert runs.stop(api, started.run.id) and runs.wait(api, started.run.id, 30).status == "cancelled"
    asked = tried(api, flow.id, "ask")
    assert (asked.status, asked.outputs) == ("waiting", []) and not workspace.runs.listed()


def test_a_sub_flow_in_nested_loops_is_tried_for_one_item_and_read_in_a_past_run(api, workspace):
    inner = {"n": ("input.number", {"value": 0}), "twice": ("data.compute", {"expression": "n * 2"})}
    inner = workspace.library.add(build(inner, "n.number twice.n", flow_id="f_inner", name="Inner"))
    nodes = {"lists": ("input.json", {"value": "[[1], [], [2, 3]]"}), "a": "logic.foreach", "b": "logic.foreach"}
    nodes |= {"sub": ("flow.run", {"flow": inner.id})}
    (port,) = set(workspace.catalog.graph(build(nodes)).vertices["sub"].inputs) - {"after"}
    flow = workspace.library.add(build(nodes, "lists.value a.list", "a.item b.list", f"b.item sub.{port}"))
    inside = node_data.RecordedRun(run(workspace, flow)["id"], ("sub",))
    data = tried(api, flow.id, "sub", (2, 1))
    assert (data.origin, data.place.number, data.place.previous, data.outputs[0].outline.text) == (
        "try",
        3,
        (2, 0),
        "6",
    )
    past = node_data.in_run(api, inside, "twice", (2, 0))
    assert [one.outline.text for one in (*past.earlier, *past.outputs)] == ["2", "4"]


def test_a_tried_command_has_the_variables_of_those_before_it(hermes, workspace, tmp_path):
    hermes()

    def step(command):
        return "tool:terminal", {"command": command}

    nodes = {
        "go": step(f"export WORD=x; echo once >> {tmp_path}/marks"),
        "mid": step("echo between"),
        "look": step(f"echo $WORD; cat {tmp_path}/marks"),
    }
    flow = workspace.library.add(build(nodes, "go.text mid.after", "mid.text look.after"))
    grant_all(workspace, flow)
    assert run(workspace, flow)["error"] is None
    with api_of(workspace) as api:
        data = tried(api, flow.id, "look")
    assert [one.outline.text.split() for one in data.outputs if one.port == "text"] == [["x", "once"]]
