import re

import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from engine.flow.document import flow_from_json, flow_to_json
from engine.flow.expressions.parsing import parse_text
from engine.flow.operations import apply_ops
from tests.support.flows import build, run

_TEXTS = st.lists(
    st.sampled_from([*"{}%# \n\"'.a", "{{", "}}", "{%", "%}", "{#", "#}", "{{a}}", "{{ b }}", "\r\n", "raw", "1"])
).map("".join)
_OLD_TEMPLATE = '{{"a": 1}} {# {{name}} #} {% x %} {{ name | upper }}'


def document(kind, params, schema="clew-flow/1"):
    nodes = [
        {"id": "name", "type": "input.text", "params": {"value": "Ada"}},
        {"id": "it", "type": kind, "params": params},
    ]
    edges = [{"id": "e", "from": {"node": "name", "port": "text"}, "to": {"node": "it", "port": "name"}}]
    return {"id": "f_old", "nodes": nodes, "edges": edges} | ({"schema": schema} if schema else {})


def text_of(workspace, flow, node="it"):
    return run(workspace, flow)["nodes"][node]["outputs"]["text"]


@settings(derandomize=True, max_examples=400, deadline=None)
@given(_TEXTS)
def test_a_template_keeps_its_meaning_and_its_file(text):
    # What was meant as an expression was refused, and so has no meaning to keep.
    assume(not re.search(r"\{\{\s*[^\W\d]\w*(?:\.\w|( \w+)+\s*\}\})", text))
    flow = flow_from_json(document("text.template", {"template": text}))
    parsed = parse_text(text, flow.nodes["it"].literal_in("template"))
    filled = parsed.plain_text({name: f"<{name}>" for name in parsed.reads.names}) if parsed else text
    assert filled == re.sub(r"\{\{\s*([^\W\d]\w*)\s*\}\}", r"<\1>", text)
    saved = flow_to_json(flow)
    assert saved["schema"] == "clew-flow/1" and "literal" not in saved["nodes"][1]
    assert flow_from_json(saved) == flow


@settings(derandomize=True, max_examples=200, deadline=None)
@given(_TEXTS)
def test_other_settings_stay_text(text):
    node = flow_from_json(document("tool:write_file", {"content": text})).nodes["it"]
    assert node.params == {"content": text} and parse_text(text, node.literal_in("content")) is None


@settings(derandomize=True, max_examples=200, deadline=None)
@given(_TEXTS, st.sampled_from(["text.template", "logic.ask"]))
def test_a_new_flow_is_read_back_as_it_was(text, kind):
    flow = build({"it": (kind, {"template": text})})
    assert flow_from_json(flow_to_json(flow)) == flow


@pytest.mark.parametrize("schema", ["clew-flow/1", "arachne-flow/1", ""])
def test_an_expression_typed_beside_old_text_works_also_after_saving_and_pasting(workspace, schema):
    old = flow_from_json(document("text.template", {"template": _OLD_TEMPLATE}, schema))
    as_before = '{{"a": 1}} {# Ada #} {% x %} {{ name | upper }}'
    assert text_of(workspace, old) == as_before
    edit = {"op": "update_node", "node": "it", "params": {"template": _OLD_TEMPLATE + " {{ name | lower }}"}}
    saved = flow_to_json(apply_ops(old, [edit], workspace.catalog).flow)
    assert saved["schema"] == "clew-flow/2"
    pasted = apply_ops(build({}), [{"op": "paste", "flow": saved}], workspace.catalog)
    assert text_of(workspace, pasted.flow, pasted.results[0]["nodes"][1]) == as_before + " ada"


def test_old_text_that_is_deleted_and_typed_again_is_an_expression(workspace):
    flow = flow_from_json(document("text.template", {"template": "{{name}} {{ name | upper }}"}))
    for template in ("{{name}}", "{{ name | upper }}"):
        flow = apply_ops(
            flow, [{"op": "update_node", "node": "it", "params": {"template": template}}], workspace.catalog
        ).flow
    assert text_of(workspace, flow) == "ADA"


def test_a_file_with_no_schema_is_new_if_it_has_a_new_node(workspace):
    file = document("text.template", {"template": "{% if name %}yes{% endif %}"}, schema="")
    assert '"schema": "clew-flow/2"' in workspace.catalog.graph(flow_from_json(file)).errors[0].message
    file["nodes"].append({"id": "new", "type": "data.compute", "params": {"expression": "1"}})
    assert text_of(workspace, flow_from_json(file)) == "yes"


def test_build_object_counted_only_its_names(workspace):
    flow = flow_from_json(document("json.build", {"fields": '{"who": "{{name}}"}'}))
    assert run(workspace, flow)["nodes"]["it"]["outputs"] == {"value": {"name": "Ada"}}


def test_a_wire_to_after_needs_the_second_schema():
    nodes = {"a": "input.text", "b": "tool:terminal", "c": "routine.step"}
    assert flow_to_json(build(nodes, "a.text b.after"))["schema"] == "clew-flow/2"
    assert flow_to_json(build(nodes, "a.text c.after"))["schema"] == "clew-flow/1"
