import pytest

from engine.errors import InvalidInput
from engine.flow.first_schema import from_first_schema
from engine.flow.values import MAX_CHARACTERS, coerce
from engine.nodes.comparisons import holds
from tests.support.flows import build, run


def node(workspace, kind, params, **inputs):
    """Runs one node of clew-flow/1. Each input arrives by an `any` wire, so the port converts it."""
    nodes, wires = {"it": (kind, params)}, []
    for port, value in inputs.items():
        nodes |= {f"{port}_in": ("input.json", {"value": [value]}), f"{port}_any": ("json.pick", {"path": "0"})}
        wires += [f"{port}_in.value {port}_any.data", f"{port}_any.value it.{port}"]
    try:
        record = run(workspace, from_first_schema(build(nodes, *wires)))["nodes"]["it"]
    except InvalidInput as error:
        return str(error)
    return record["error"] or record["outputs"]


@pytest.mark.parametrize(
    ("kind", "params", "inputs", "outputs"),
    [
        ("input.number", {"value": " "}, {}, {"number": 0}),
        ("input.number", {"value": " 2.5 "}, {}, {"number": 2.5}),
        ("input.json", {"value": '{"$media": 1}'}, {}, {"value": {"_$media": 1}}),
        (
            "text.template",
            {"template": "{{ a }}|{{b}}|{{1c}}|{{a}}"},
            {"a": "{{b}}", "b": None},
            {"text": "{{b}}||{{1c}}|{{b}}"},
        ),
        (
            "text.template",
            {"template": '{{"a": 1}} {{.Names}} {{a: 1}}'},
            {},
            {"text": '{{"a": 1}} {{.Names}} {{a: 1}}'},
        ),
        (
            "text.template",
            {"template": "{{a}} {{b}} {{c}}"},
            {"a": 1e23, "b": 10**30 + 1, "c": 1e16},
            {"text": f"1e+23 {10**30 + 1} {10**16}"},
        ),
        ("text.join", {"separator": ","}, {"list": 'Here:\n```json\n["a", "b"]\n```'}, {"text": "a,b"}),
        ("input.json", {"value": "```json\n[1]\n```"}, {}, {"value": [1]}),
        ("json.pick", {"path": "a"}, {"data": '<think>{"a": 0}</think>It is {"a": 1}.'}, {"value": 1}),
        ("logic.foreach", {}, {"list": '```json\n[\n "a",\n "b"\n]\n```'}, {"item": ["a", "b"], "index": [1, 2]}),
        ("logic.foreach", {}, {"list": '{\n "k": 1\n}'}, {"item": [{"k": 1}], "index": [1]}),
        ("logic.foreach", {}, {"list": "a [1]\nb"}, {"item": ["a [1]", "b"], "index": [1, 2]}),
        ("logic.switch", {"cases": ["2", "20.00"]}, {"value": 20.0}, {"case2": 20.0}),
        (
            "list.deduplicate",
            {},
            {"list": [{"a": [2]}, {"a": [2.0]}, 1e23, 10**23, 10**23 + 1]},
            {"list": [{"a": [2]}, 1e23, 10**23 + 1]},
        ),
        (
            "text.template",
            {"template": "{{a}} {{b}} {{c}}"},
            {"a": 2.0, "b": False, "c": ["雪"]},
            {"text": '2 false [\n  "雪"\n]'},
        ),
        ("text.split", {"separator": ",", "trim": True, "keep_empty": False}, {"text": "a, ,b"}, {"list": ["a", "b"]}),
        ("text.split", {}, {"text": "a\r\n\r\nb"}, {"list": ["a", "", "b"]}),
        ("text.split", {"separator": "\n\n"}, {"text": "a\r\n\r\nb"}, {"list": ["a", "b"]}),
        ("text.join", {"separator": ""}, {"list": '[1, null, "x"]'}, {"text": "1x"}),
        ("list.filter", {}, {"list": [0, False, " ", None, [], {}, "a"]}, {"list": [0, False, "a"]}),
        ("list.filter", {"op": "equals", "compare": "1"}, {"list": [1, 1.0, True]}, {"list": [1, 1.0]}),
        (
            "list.filter",
            {"op": "equals"},
            {"list": [{"a": 1, "b": 2}, 3], "compare": {"b": 2, "a": 1}},
            {"list": [{"a": 1, "b": 2}]},
        ),
        ("list.deduplicate", {}, {"list": [0, False, 0, "0"]}, {"list": [0, False, "0"]}),
        ("json.build", {"fields": "{{a}} and {{b}}"}, {"a": 1}, {"value": {"a": 1, "b": None}}),
        ("json.set", {"key": "a.b"}, {"data": {"x": 1}, "value": 2}, {"value": {"x": 1, "a.b": 2}}),
        ("json.pick", {"path": "a[-1].b.0"}, {"data": {"a": [0, '{"b": [7]}']}}, {"value": 7}),
        ("logic.if", {"op": "EQUALS", "compare": " straße "}, {"value": "STRASSE"}, {"true": "STRASSE"}),
        ("logic.if", {"op": ">=", "compare": "9"}, {"value": "10", "compare": 11}, {"false": "10"}),
        ("logic.if", {"op": "regex", "compare": r"\D\d{2}"}, {"value": "A12"}, {"true": "A12"}),
        ("logic.if", {"op": "empty"}, {"value": 0}, {"false": 0}),
        ("logic.switch", {"cases": "a\n\n b \nb", "op": "starts with"}, {"value": "  Bee"}, {"case2": "  Bee"}),
        ("logic.switch", {"cases": ["a"]}, {"value": "z"}, {"default": "z"}),
        ("logic.foreach", {}, {"list": " a \n\nb"}, {"item": ["a", "b"], "index": [1, 2]}),
        ("logic.foreach", {}, {"list": {"k": 1}}, {"item": [{"k": 1}], "index": [1]}),
        ("logic.foreach", {}, {"list": None}, {"item": [], "index": []}),
        ("trigger.webhook", {"value": '{"a": 1}', "active": True}, {}, {"body": {"a": 1}, "text": '{"a": 1}'}),
    ],
)
def test_results(workspace, kind, params, inputs, outputs):
    assert repr(node(workspace, kind, params, **inputs)) == repr(outputs)


@pytest.mark.parametrize(
    ("kind", "params", "inputs", "cause"),
    [
        ("input.json", {"value": "[NaN]"}, {}, "not valid JSON"),
        ("input.number", {"value": "1,5"}, {}, "'1,5' is not a number"),
        ("logic.foreach", {}, {"list": '```json\n["a",\n"b'}, "not valid JSON"),
        ("text.template", {"template": "{{template}}"}, {}, "{{template}} would be left blank"),
        ("llm.complete", {"template": "Sum up {{article}}"}, {}, "{{article}} would be left blank"),
        ("llm.complete", {"template": "Hi", "system": "Be {{role}}"}, {}, "{{role}} would be left blank"),
        ("llm.complete", {"template": "{{sources[0].title}}"}, {}, "sources needs a wire"),
        ("llm.complete", {"template": "Hi", "system": "{{ $json.a }}"}, {}, "unexpected char '$'"),
        ("text.template", {"template": "{{ a | upper }}"}, {}, "a needs a wire"),
        ("text.template", {"template": "{{first name}}"}, {}, "can't be read"),
        ("json.build", {"fields": "{{a.b}}"}, {}, "a needs a wire"),
        ("text.split", {"separator": ""}, {"text": "a"}, "can't be empty"),
        ("text.join", {}, {"list": "words"}, "needs a list"),
        ("json.set", {"key": "$media"}, {"data": {}}, "other than"),
        ("json.pick", {"path": "a.b"}, {"data": {"a": {"c": 1}}}, "keys c"),
        ("logic.if", {"op": "<", "compare": "1"}, {"value": True}, "compares numbers"),
        ("logic.if", {"op": "regex", "compare": "("}, {"value": "a"}, "not a valid regular expression"),
        ("logic.if", {"op": "regex", "compare": "(a|aa)+$"}, {"value": "a" * 60 + "!"}, "stopped after"),
        ("logic.if", {"op": "regex", "compare": "((a{999}){999}){999}"}, {"value": "a"}, "repeats"),
        ("llm.complete", {"template": "Hi"}, {}, "not a program"),
        ("llm.complete", {"template": " "}, {}, "prompt is blank"),
        ("llm.complete", {"template": "Hi", "model": "dear"}, {}, "allow_model_override"),
    ],
)
def test_faults(workspace, kind, params, inputs, cause):
    assert cause in node(workspace, kind, params, **inputs)


@pytest.mark.parametrize(
    ("kind", "setting", "port"), [("text.template", "template", "text"), ("json.build", "fields", "value")]
)
def test_a_value_that_doubles_forty_times_is_refused(workspace, kind, setting, port):
    nodes = {"n0": ("text.template", {"template": "x" * 64})} | {
        f"n{n}": (kind, {setting: "{{a}}{{b}}"}) for n in range(1, 41)
    }
    wires = (f"n{n}.{port if n else 'text'} n{n + 1}.{name}" for n in range(40) for name in "ab")
    assert "than" in run(workspace, build(nodes, *wires))["error"]


@pytest.mark.parametrize(
    ("value", "op", "other", "result"),
    [
        (20.0, "equals", "20.0", True),
        (20, "not equals", " 2e1 ", False),
        (19.5, "equals", "19.50", True),
        ("20.0", "equals", "20", True),
        ("007", "equals", "7", False),
        ("3.10", "equals", "3.1", False),
        (1, "equals", True, False),
        (1, "equals", "one", False),
        (1e23, "equals", 10**23, True),
        (2**53 + 1, "equals", float(2**53), False),
        (2**53 + 1, "equals", f"{2**53 + 1}.0", True),
        (f"{2**53 + 1}.0", ">", 2**53, True),
        (1e23, ">=", 10**23, True),
        ({"a": [20.0], "b": "X"}, "equals", '{"b": "x", "a": [20]}', True),
        ([1], "equals", [True], False),
    ],
)
def test_numbers_compare_by_value(value, op, other, result):
    assert holds(op, value, other, case_sensitive=False) is result


@pytest.mark.parametrize(
    ("kind", "setting"), [("input.text", "value"), ("input.any", "value"), ("text.template", "template")]
)
def test_text_past_the_size_limit_is_refused(workspace, kind, setting):
    assert f"{MAX_CHARACTERS:,} characters" in node(workspace, kind, {setting: "x" * (MAX_CHARACTERS + 1)})


def test_conversions():
    image = {"$media": {"kind": "image", "path": "/a.png", "file": "a.png"}}
    assert [coerce(value, "boolean") for value in (" YES", "off", 0.5, None)] == [True, False, True, None]
    assert (coerce(True, "number"), coerce(image, "text"), coerce([image], "file")) == (1, "/a.png", image)
    for value, port in ((image, "video"), ("/a.png", "image"), ("nan", "number"), ("maybe", "boolean")):
        with pytest.raises(InvalidInput):
            coerce(value, port)
