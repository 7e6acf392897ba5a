import pytest

from engine.errors import InvalidInput
from engine.flow.operations import apply_ops
from engine.flow.setting import CALL_SETTINGS, Setting
from tests.support.flows import add_blocking_type, build, run, statuses

ROWS = [{"id": 1, "n": 5, "t": "b"}, {"id": 2, "n": 12, "t": "A"}, {"id": 3, "n": 5, "t": "b"}]
OTHERS = [{"id": 3, "t": "x", "c": 0}, {"id": None}, {"id": 1, "t": "b"}]


def flow_with(kind, params, **inputs):
    nodes = {"it": (kind, params)} | {f"in_{port}": ("input.json", {"value": value}) for port, value in inputs.items()}
    return build(nodes, *(f"in_{port}.value it.{port}" for port in inputs))


def outcome(workspace, kind, params, inputs):
    try:
        record = run(workspace, flow_with(kind, params, **inputs))["nodes"]["it"]
    except InvalidInput as error:
        return str(error)
    return record["error"] or record["outputs"]


@pytest.mark.parametrize(
    ("kind", "params", "inputs", "outputs"),
    [
        ("data.compute", {"expression": "a.x + b | default(1)"}, {"a": {"x": 2}}, {"value": 3}),
        ("list.filter", {"op": "where", "where": "item.n > least"}, {"list": ROWS, "least": 5}, {"list": [ROWS[1]]}),
        ("list.filter", {"where": "{{ index != 2 }}"}, {"list": ROWS}, {"list": ROWS[::2]}),
        ("list.filter", {"op": "equals", "compare": "{{ x }}"}, {"list": ["5", 5], "x": '"\\"5\\""'}, {"list": []}),
        ("list.map", {"to": "{'i': index, 'n': item.n * 2}"}, {"list": ROWS[:1]}, {"list": [{"i": 1, "n": 10}]}),
        (
            "list.map",
            {"to": {"a": "item.n", "b": ["{{ index }}", 0]}},
            {"list": ROWS[:1]},
            {"list": [{"a": 5, "b": [1, 0]}]},
        ),
        ("list.sort", {"by": "item.n", "descending": True}, {"list": ROWS}, {"list": [ROWS[1], ROWS[0], ROWS[2]]}),
        ("list.sort", {"by": "[item.t, -item.id]", "limit": "{{ n + 1 }}"}, {"list": ROWS, "n": 1}, {"list": ROWS[1:]}),
        (
            "list.sort",
            {"by": "item | date"},
            {"list": ["2026-01-01T09:00:00Z", "2026-01-01T10:00:00+02:00"]},
            {"list": ["2026-01-01T10:00:00+02:00", "2026-01-01T09:00:00Z"]},
        ),
        (
            "list.group",
            {"by": "item.t"},
            {"list": ROWS},
            {"list": [{"key": "b", "items": ROWS[::2]}, {"key": "A", "items": [ROWS[1]]}]},
        ),
        ("list.deduplicate", {"key": "item.n"}, {"list": ROWS}, {"list": ROWS[:2]}),
        ("list.deduplicate", {"key": "item[0]"}, {"list": [[None, 1], [None, 2]]}, {"list": [[None, 1], [None, 2]]}),
        ("list.combine", {}, {"a": [1], "b": [2]}, {"list": [1, 2]}),
        ("list.combine", {"mode": "only_in_a", "key": "item.id"}, {"a": ROWS, "b": OTHERS}, {"list": [ROWS[1]]}),
        (
            "list.combine",
            {"mode": "Join by key", "key": "item.id"},
            {"a": ROWS, "b": OTHERS},
            {"list": [ROWS[0], ROWS[2] | {"t_b": "x", "c": 0}]},
        ),
        ("list.combine", {"mode": "left join", "key": "item.id"}, {"a": ROWS, "b": []}, {"list": ROWS}),
        ("logic.if", {"op": "expression", "condition": "value > x"}, {"value": 1, "x": 2}, {"false": 1}),
        ("logic.if", {"op": ">", "compare": "{{ x - 2 }}"}, {"value": 1, "x": 2}, {"true": 1}),
        ("logic.if", {"op": "equals", "compare": "{{ compare + 1 }}"}, {"value": 3, "compare": 2}, {"true": 3}),
        ("logic.check", {"condition": "value", "message": "{{ value.nope }}"}, {"value": 1}, {"value": 1}),
        ("logic.switch", {"cases": ["{{ x.a }}", "{{ x.b }}"]}, {"value": 1, "x": {"a": "", "b": 1}}, {"case2": 1}),
        ("text.template", {"template": "{{ x.a }} ${#y}"}, {"x": {"a": "{{ 1 }}"}}, {"text": "{{ 1 }} ${#y}"}),
        ("text.join", {"separator": "{{ x[0] }}"}, {"list": [1, 2], "x": ["-"]}, {"text": "1-2"}),
        ("json.build", {"fields": {"a": ["{{ x.n }}", "#{{ x.n }}"]}}, {"x": {"n": 1}}, {"value": {"a": [1, "#1"]}}),
        ("json.build", {"fields": '{"a": {{ x[0] }}}'}, {"x": ['", "b": "']}, {"value": {"a": '", "b": "'}}),
        ("json.pick", {"path": "a.{{ x[0] }}"}, {"data": {"a": {"k": 1}}, "x": ["k"]}, {"value": 1}),
        ("input.text", {"value": "{{ 1 + 1 }}"}, {}, {"text": "{{ 1 + 1 }}"}),
    ],
)
def test_results(workspace, kind, params, inputs, outputs):
    assert outcome(workspace, kind, params, inputs) == outputs


@pytest.mark.parametrize(
    ("kind", "params", "inputs", "cause"),
    [
        ("list.map", {"to": "item.c"}, {"list": OTHERS}, "To, item 2: item has no field 'c'. Its fields are: id."),
        ("list.map", {"to": '{"a": "{{ item.n }}"}'}, {"list": ROWS}, "{{ item.n }} is only text"),
        ("list.filter", {"where": "{{ item.n }} > 5"}, {"list": ROWS}, "with no {{ }} in it"),
        ("list.map", {}, {"list": []}, "To: it is blank"),
        ("list.filter", {"where": "item"}, {"list": ["true", "False"]}, "Where, item 2: The text 'False' would count"),
        ("list.sort", {"by": "item"}, {"list": [1, "2"]}, "item 2 has the text '2'"),
        ("list.sort", {"limit": "{{ x }}"}, {"list": [], "x": -1}, "Limit: the least allowed is 0"),
        (
            "list.combine",
            {"mode": "join", "key": "item.id"},
            {"a": ROWS, "b": [{"id": "1"}]},
            "as a number and as text",
        ),
        ("list.combine", {"mode": "join", "key": "item.n"}, {"a": ROWS, "b": OTHERS}, "Key, item 1 of b"),
        ("logic.check", {"condition": "value > 3", "message": "Only {{ value }}."}, {"value": 2}, "Only 2."),
        ("logic.if", {"op": "regex", "compare": "{{ x[0] }}"}, {"value": 1, "x": ["("]}, "not a valid regular"),
        ("json.set", {"key": "{{ x[0] }}"}, {"data": {}, "x": ["$media"]}, "other than"),
        ("data.compute", {"expression": "rows | length"}, {}, "rows needs a wire"),
        ("data.compute", {"expression": "secret('KEY')"}, {}, "only in an HTTP request"),
        ("text.template", {"template": "{{ secret('KEY') }}"}, {}, "only in an HTTP request"),
    ],
)
def test_faults(workspace, kind, params, inputs, cause):
    assert cause in outcome(workspace, kind, params, inputs)


def test_a_half_typed_expression_keeps_its_wires(workspace):
    flow = flow_with("data.compute", {"expression": "a + b"}, a=1, b=2)
    for expression in ("a + (b | ", "a + (b | ab", "a + (b | abs)"):
        edit = {"op": "update_node", "node": "it", "params": {"expression": expression}}
        flow = apply_ops(flow, [edit], workspace.catalog).flow
    assert run(workspace, flow)["nodes"]["it"]["outputs"] == {"value": 3}


@pytest.fixture
def calls(workspace):
    made = []

    def perform(call):
        made.append(call.params["text"])
        return {"value": "after" in call.inputs}

    settings = (Setting("text", "text", ""), *CALL_SETTINGS)
    add_blocking_type(workspace, "test.call", perform, settings=settings, reuse="always", effects="none")
    return made


def test_after_gives_order_and_no_data(workspace, calls):
    nodes = {name: ("test.call", {"text": name}) for name in ("last", "one", "two")}
    record = run(workspace, build(nodes, "one.value last.after", "two.value last.after"))
    assert calls[-1] == "last" and record["nodes"]["last"]["outputs"] == {"value": False}
    assert statuses(run(workspace, build(nodes, "one.value last.after")))["last"] == "cached"


def test_a_node_does_not_run_after_one_that_failed(workspace, calls):
    nodes = {"bad": ("data.compute", {"expression": "1 / 0"}), "call": "test.call"}
    assert statuses(run(workspace, build(nodes, "bad.value call.after")))["call"] == "skipped"


def test_the_cache_covers_the_clock_in_hermes_zone(workspace, calls):
    flow = build({"call": ("test.call", {"text": "{{ today() | date('%z') }}"})})
    for zone in ("Asia/Tokyo", "Asia/Tokyo", "Asia/Kolkata"):
        workspace.home.config_file.write_text(f"timezone: {zone}\n")
        run(workspace, flow)
    assert calls == ["+0900", "+0530"]
