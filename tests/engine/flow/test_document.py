import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engine.errors import InvalidInput
from engine.flow.document import flow_from_json, flow_to_json, read_flow
from tests.support.flows import build

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)
DOCUMENT = {
    "schema": "flowcanvas/1",
    "name": "Old",
    "viewport": {"x": 1, "y": 2, "zoom": 0.5},
    "nodes": [
        {"id": "a", "type": "future.node", "x": 1, "y": 2, "params": {"k": [1]}, "colour": "red"},
        {"id": "b", "type": "output.preview", "x": 3, "y": 4, "params": {}},
    ],
    "edges": [{"id": "e", "from": {"node": "a", "port": "odd"}, "to": {"node": "b", "port": "value"}, "label": "x"}],
}


def test_unknown_types_and_keys_survive(workspace):
    flow = flow_from_json(DOCUMENT)
    assert flow_to_json(flow) == DOCUMENT | {"schema": "clew-flow/1", "description": ""}
    graph = workspace.catalog.graph(flow)
    assert list(graph.vertices["a"].outputs) == ["odd"] and [issue.node for issue in graph.issues] == ["a"]


@given(
    st.sampled_from(["schema", "name", "nodes", "edges", "id", "type", "x", "params", "from", "to", "groups"]),
    json_values,
    st.integers(0, 2),
)
def test_any_damage_is_refused_clearly_or_round_trips(workspace, key, value, level):
    document = json.loads(json.dumps(DOCUMENT))
    (document, document["nodes"][1], document["edges"][0])[level][key] = value
    try:
        flow = flow_from_json(document)
    except InvalidInput as error:
        assert "is not a usable flow" in str(error)
    else:
        workspace.catalog.graph(flow)
        assert flow_from_json(flow_to_json(flow)) == flow


def test_a_bom_and_crlf_change_nothing(tmp_path):
    path = tmp_path / "flow.json"
    path.write_bytes(b"\xef\xbb\xbf\r\n" + json.dumps(DOCUMENT, indent=1).replace("\n", "\r\n").encode())
    assert read_flow(path) == flow_from_json(DOCUMENT)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'{\n"nodes": [\n,]}', "not valid JSON: line 3"),
        (b"[" * 100_000, "nested too deeply"),
        (b'{"nodes": [], "x": NaN}', "not valid JSON"),
        ('{"nodes": []}'.encode("utf-16"), "not UTF-8"),
        (b'{"schema": "clew-flow/3", "nodes": []}', "clew-flow/3"),
        (b'{"nodes": [{"id": "a", "type": "note"}, {"id": "a", "type": "note"}]}', "two nodes have the id 'a'"),
    ],
    ids=range(6),
)
def test_bad_files_name_the_cause(tmp_path, content, cause):
    (tmp_path / "flow.json").write_bytes(content)
    with pytest.raises(InvalidInput, match=cause):
        read_flow(tmp_path / "flow.json")


LOOP = {"in": "input.json", "each": "logic.foreach", "all": "logic.collect"}


@pytest.mark.parametrize(
    ("nodes", "wires", "fault"),
    [
        ({"a": "input.text", "b": "text.join"}, ["a.text b.list"], ("b", "list", "takes json")),
        ({"b": "text.join"}, [], ("b", "list", "needs a wire")),
        ({"a": "input.text", "b": "output.preview"}, ["a.text b.value", "a.text b.value"], ("b", "value", "one wire")),
        ({"a": "input.text", "b": "output.preview"}, ["a.nope b.value"], ("a", "nope", "no output")),
        ({"b": ("text.template", {"template": ""})}, ["gone.text b.text"], ("b", None, "not in the flow")),
        ({"a": "output.preview"}, ["a.value a.value"], ("a", None, "cycle")),
        ({"a": "input.text", "all": "logic.collect"}, ["a.text all.value"], ("all", "value", "needs a For each")),
        ({"a": ("llm.complete", {"template": "Hi", "temperature": 3})}, [], ("a", None, "most allowed is 2")),
        (
            LOOP | {"t": ("text.template", {"template": "{{a}}{{b}}"})},
            ["in.value each.list", "each.item all.value", "each.item t.a", "all.list t.b"],
            ("t", "b", "collected list"),
        ),
        (
            LOOP | {"two": "logic.foreach", "t": ("text.template", {"template": "{{a}}{{b}}"})},
            ["in.value each.list", "in.value two.list", "each.item all.value", "each.item t.a", "two.item t.b"],
            ("t", None, "two loops"),
        ),
    ],
)
def test_validation_marks_the_node_and_port(workspace, nodes, wires, fault):
    (issue,) = workspace.catalog.graph(build(nodes, *wires)).errors
    assert (issue.node, issue.port) == fault[:2] and fault[2] in issue.message
