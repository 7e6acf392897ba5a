"""Putting a field into a setting, completing an expression, and previewing its result."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from engine.api.nodes import catalog
from engine.errors import InvalidInput
from engine.flow.catalog import ToolForm, tool_spec
from engine.flow.expressions.lexing import expression_spans, words_in
from engine.flow.expressions.preview import evaluate, render
from engine.flow.expressions.spelling import kept_as_text, spelled
from engine.flow.mapping import OutputField, mapping_ops, reading_of, usable_sources, written_into
from engine.flow.operations import apply_ops
from engine.flow.ports import Port
from engine.flow.setting import Setting
from engine.flow.setting_preview import preview_of
from engine.flow.suggestions import offered_fields, suggestions_at
from engine.nodes.definition import NodeType
from tests.support.flows import build, run

ROWS = [{"name": "Tea", "Unit price": 3, "tags": ["hot"]}, {"name": "Cake", "Unit price": 12, "note": "it's new"}]
ORDER = {"id": 7, "customer": {"name": "Ada"}, 'say "hi"': "x", "lines": ROWS}
SAMPLES = {"order": {"value": ORDER}, "rows": {"value": ROWS}}


def flow_with(nodes, *wires):
    flow = build({"order": ("input.json", {"value": ORDER}), "rows": ("input.json", {"value": ROWS})} | nodes, *wires)
    titles = {"order": "The order", "rows": "Rows"}
    return replace(flow, nodes={key: replace(node, title=titles.get(key, "")) for key, node in flow.nodes.items()})


def setting_of(graph, name):
    return next(one for one in graph.vertices["it"].spec.settings if one.name == name)


def dropped(workspace, flow, name, source, *path, at=None):
    """The flow after a field is dropped into a setting of the node `it`: at its end, or behind the text `at`."""
    graph = workspace.catalog.graph(flow)
    setting = setting_of(graph, name)
    text = flow.nodes["it"].params.get(name, setting.default if isinstance(setting.default, str) else "")
    place = len(text) if at is None else text.index(at) + len(at)
    reading = reading_of(graph, "it", setting, OutputField(*source.split("."), path))
    change = written_into(graph.vertices["it"], setting, reading, text, place, place, setting.kind == "json")
    ops = mapping_ops(graph, "it", setting, text[: change.start] + change.text + text[change.end :], reading)
    return apply_ops(flow, ops, workspace.catalog).flow


def result_of(workspace, flow):
    record = run(workspace, flow)
    assert record["status"] == "done", record["error"]
    return next(iter(record["nodes"]["it"]["outputs"].values()))


def wires_into(flow):
    return sorted((edge.source, edge.target_port) for edge in flow.edges if edge.target == "it")


def test_fields_go_where_they_are_dropped_and_share_one_wire(workspace):
    flow = flow_with({"it": ("text.template", {"template": "Dear , about "})})
    flow = dropped(workspace, flow, "template", "order.value", "customer", "name", at="Dear ")
    flow = dropped(workspace, flow, "template", "order.value", "lines", 1, "Unit price")
    # In the middle of an expression, it goes behind it.
    flow = dropped(workspace, flow, "template", "order.value", "id", at="{{ the_order.cust")
    assert flow.nodes["it"].params["template"] == (
        'Dear {{ the_order.customer.name }}{{ the_order.id }}, about {{ the_order.lines[1]["Unit price"] }}'
    )
    assert wires_into(flow) == [("order", "the_order")]
    assert result_of(workspace, flow) == "Dear Ada7, about 12"


def test_a_name_that_is_taken_or_local_is_numbered(workspace):
    template = "{{ rows.id }}{% for rows_2 in [1] %}{% endfor %}"
    flow = flow_with({"it": ("text.template", {"template": template})}, "order.value it.rows")
    flow = dropped(workspace, flow, "template", "rows.value", 0, "name", at="[1] %}")
    assert wires_into(flow) == [("order", "rows"), ("rows", "rows_3")]
    assert result_of(workspace, flow) == "7Tea"


def test_a_list_node_reads_its_item_also_from_before_a_filter(workspace):
    flow = dropped(workspace, flow_with({"it": "list.map"}), "to", "rows.value", 0, "Unit price")
    assert (flow.nodes["it"].params["to"], wires_into(flow)) == ('item["Unit price"]', [("rows", "list")])
    flow = flow_with(
        {"kept": "list.filter", "it": ("list.map", {"to": " ~ "})}, "rows.value kept.list", "kept.list it.list"
    )
    flow = dropped(workspace, dropped(workspace, flow, "to", "rows.value", 1, "name", at=""), "to", "order.value", "id")
    assert result_of(workspace, flow) == ["Tea7", "Cake7"]


def test_an_object_gains_a_key_and_a_quoted_value_stays_one(workspace):
    flow = dropped(workspace, flow_with({"it": "json.build"}), "fields", "order.value", "customer", "name")
    flow = dropped(workspace, flow, "fields", "rows.value", 0, "name")
    flow = dropped(workspace, flow, "fields", "order.value", 'say "hi"', at='"name": "')
    assert result_of(workspace, flow) == {"name": "xAda", "name_2": "Tea"}


def test_a_number_a_condition_and_a_new_prompt(workspace):
    flow = dropped(workspace, flow_with({"it": "list.sort"}, "rows.value it.list"), "limit", "order.value", "id")
    assert flow.nodes["it"].params["limit"] == "{{ the_order.id }}"
    flow = dropped(workspace, flow_with({"it": ("logic.if", {"op": "expression"})}), "condition", "order.value", "id")
    assert (flow.nodes["it"].params["condition"], wires_into(flow)) == ("value.id", [("order", "value")])
    flow = dropped(workspace, flow_with({"it": "llm.complete"}), "template", "order.value", "id")
    assert flow.nodes["it"].params["template"] == "{{ the_order.id }}"
    flow = flow_with({"it": ("shell.command", {"command": "echo "})})
    assert not workspace.catalog.graph(dropped(workspace, flow, "command", "order.value", "id")).errors


def test_a_tools_argument_takes_a_field_whose_node_is_called_like_it(workspace, api):
    form = ToolForm("", (Port("rows", "text"), Port("limit", "number")), (Setting("rows"), Setting("limit", "integer")))
    spec = tool_spec("find", form, catalog(api).forbidden_tools)
    workspace.catalog.add(NodeType(replace(spec, id="test.find"), compute=lambda params, inputs: {"result": params}))
    flow = dropped(workspace, flow_with({"it": "test.find"}), "rows", "rows.value", 1, "name")
    flow = dropped(workspace, flow, "limit", "rows.value", 1, "Unit price")
    assert wires_into(flow) == [("rows", "rows_2")]
    assert result_of(workspace, flow).items() >= {"rows": "Cake", "limit": 12}.items()


def test_a_column_is_the_field_of_every_row(workspace):
    flow = dropped(
        workspace, flow_with({"it": "data.compute"}), "expression", "order.value", "lines", None, "Unit price"
    )
    assert result_of(workspace, flow) == [3, 12]


def test_a_wire_that_would_override_the_setting_gives_way(workspace):
    flow = flow_with({"it": ("output.send_message", {"target": "telegram"})}, "rows.value it.message")
    assert wires_into(dropped(workspace, flow, "message", "order.value", "id")) == [("order", "the_order")]
    assert wires_into(dropped(workspace, flow, "message", "rows.value", 0, "name")) == [("rows", "rows")]


def test_a_row_of_a_loops_list_is_its_item_and_loops_never_mix(workspace):
    nodes = {
        "each": "logic.foreach",
        "other": "logic.foreach",
        "it": ("text.template", {"template": "{{ item.name }}"}),
    }
    wires = ("rows.value each.list", "rows.value other.list", "each.item it.item", "it.text all.value")
    flow = flow_with(nodes | {"all": "logic.collect"}, *wires)
    assert result_of(workspace, dropped(workspace, flow, "template", "rows.value", 0, "Unit price")) == [
        "Tea3",
        "Cake12",
    ]
    for source, cause in (("other.item", "another loop"), ("all.list", "comes after it"), ("it.text", "its own")):
        with pytest.raises(InvalidInput, match=cause):
            dropped(workspace, flow, "template", source)
    assert [one.node.id for one in usable_sources(workspace.catalog.graph(flow), "it")] == ["each", "rows", "order"]


@settings(max_examples=150, derandomize=True, deadline=None)
@given(st.text(max_size=8), st.text("{}%#a /'", max_size=10))
def test_any_key_is_spelled_so_that_it_is_read_and_any_file_name_stays_text(key, name):
    assert evaluate(spelled("row", [key]), {"row": {key: 1}}) == 1
    assert render(f"<{kept_as_text(name)}>", {}) == f"<{name}>"
    for span in expression_spans(name + key):
        assert all(span.start <= word.start < word.end <= span.end for word in words_in(name + key, span))


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("Hi {{ o", "o"),
        ("{{ o.cu", ".customer"),
        ("{{ o.lines[0].U", '["Unit price"]'),
        ("{{ o.id | up", "upper"),
        ("{{ o.id | repl", "replace()"),
        ("{{ o.id is not ev", "even"),
        ('{{ o.lines | map(attribute="no', "note"),
        ("{% for line in o.lines %}{{ line.na", ".name"),
        ("{{ 1 + ro", "rows"),
        ("{{ o.id }} o", None),
        ("{{ 'o", None),
        ("{{ o.id ", None),
    ],
)
def test_what_is_suggested(workspace, typed, first):
    graph = workspace.catalog.graph(flow_with({"it": ("text.template", {"template": typed})}, "order.value it.o"))
    found = suggestions_at(graph, "it", setting_of(graph, "template"), typed, len(typed), {"o": ORDER}, SAMPLES)
    assert (found[0].text if found else None) == first


def test_the_fields_of_a_node_that_is_not_wired_are_offered(workspace):
    graph = workspace.catalog.graph(flow_with({"it": "text.template"}))
    (found,) = suggestions_at(graph, "it", setting_of(graph, "template"), "{{ rows[0].na", 13, {}, SAMPLES)
    assert (found.source, found.start) == (OutputField("rows", "value", (0, "name")), 3)
    assert {"the_order.customer.name", "rows[0].note"} <= {one.label for one in offered_fields(graph, "it", SAMPLES)}


def previewed(workspace, kind, name, text, inputs, cut=(), **params):
    flow = flow_with({"it": (kind, {name: text} | params)}, *(f"rows.value it.{port}" for port in inputs))
    graph = workspace.catalog.graph(flow)
    return preview_of(graph.vertices["it"], setting_of(graph, name), inputs, cut)


def test_a_preview_says_when_it_has_seen_only_a_part(workspace):
    whole = previewed(workspace, "data.compute", "expression", "rows | length", {"rows": ROWS})
    assert (whole.text, whole.caveat) == ("2", "")
    assert (
        "sample" in previewed(workspace, "data.compute", "expression", "rows | length", {"rows": ROWS}, ["rows"]).caveat
    )
    for source, is_sure in (
        ("rows[1].name", True),
        ("rows[-1].name", False),
        ("rows[0].tags", False),
        ("rows[9]", False),
    ):
        assert is_sure != bool(
            previewed(workspace, "data.compute", "expression", source, {"rows": ROWS}, ["rows"]).caveat
        )
    where = ("list.filter", "where", 'item["Unit price"] > 5')
    assert previewed(workspace, *where, {"list": ROWS}).text == "Keeps 1 of 2 items"
    assert previewed(workspace, *where, {"list": ROWS}, ["list"]).text == "Keeps 1 of the first 2 items"
    fault = previewed(workspace, "list.map", "to", "item.tags", {"list": ROWS})
    assert (fault.state, fault.text[:30]) == ("fault", "Item 2: item has no field 'tag")


def test_a_preview_reads_no_secret_and_gives_up_on_slow_work(workspace, monkeypatch):
    monkeypatch.setenv("SHOP_KEY", "open-sesame")
    shown = previewed(workspace, "http.request", "url", 'https://shop.test/{{ secret("SHOP_KEY") | reverse }}', {})
    assert shown.state == "value" and "sesame"[::-1] not in shown.text
    slow = "{% for a in range(9999) %}{% for b in range(9999) %}{% endfor %}{% endfor %}"
    assert "too long" in previewed(workspace, "text.template", "template", slow, {}).text


@pytest.mark.parametrize("inputs", [{}, {"o": ORDER, "list": ROWS}, {"o": "plain", "list": [1, None]}])
@pytest.mark.parametrize(
    ("kind", "name", "typed"),
    [
        ("list.map", "to", """{"a": item.tags[0].x | sum(attribute="b"), "c": o["customer"].name.x is not none}"""),
        (
            "text.template",
            "template",
            "😀 {% for l in o.lines %}{{ l.a.b.c }}{{ loop.index }}{% endfor %}{{ rows[0].a.b",
        ),
        ("json.build", "fields", """{"a": "{{ o['id'] }}", "b": {{ no.such.name | default([]) }}}"""),
    ],
)
def test_every_half_typed_text_gets_completions_a_preview_and_a_place_to_drop(workspace, kind, name, typed, inputs):
    wires = ["order.value it.o", *(["rows.value it.list"] if kind == "list.map" else [])]
    for end in range(len(typed) + 1):
        graph = workspace.catalog.graph(flow_with({"it": (kind, {name: typed[:end]})}, *wires))
        setting, vertex = setting_of(graph, name), graph.vertices["it"]
        found = suggestions_at(graph, "it", setting, typed[:end], end, inputs, SAMPLES if inputs else {})
        assert all(0 <= one.start <= end for one in found)
        preview = preview_of(vertex, setting, inputs, ["o", "list"])
        assert preview is None or preview.text
        reading = reading_of(graph, "it", setting, OutputField("rows", "value", (0, "name")))
        assert ".name" in written_into(vertex, setting, reading, typed, end, end, kind == "json.build").text


def test_an_address_is_previewed_as_it_is_sent(workspace):
    text = "https://shop.test/{{ rows.name }}?q={{ rows.name }}&key={{ secret('KEY') }}"
    preview = previewed(workspace, "http.request", "url", text, {"rows": {"name": "Tea & Co/é"}})
    assert preview.text == "https://shop.test/Tea%20%26%20Co%2F%C3%A9?q=Tea%20%26%20Co%2F%C3%A9&key=[REDACTED]"
    whole = "https://shop.test/a?b=c"
    assert previewed(workspace, "http.request", "url", "{{ rows }}", {"rows": whole}).text == whole
    assert previewed(workspace, "http.request", "url", "https://shop.test/{{ rows }}", {"rows": ".."}).state == "fault"
