import pytest

from engine.errors import InvalidInput
from engine.flow.values import coerce
from tests.support.flows import build, run


def node(workspace, kind, params, **inputs):
    """Runs one node. Each input arrives by an `any` wire, so the port's own conversion applies."""
    nodes, wires = {"it": (kind, params)}, []
    for port, value in inputs.items():
        nodes |= {f"{port}_in": ("input.json", {"value": [value]}), f"{port}_any": ("json.pick", {"path": "0"})}
        wires += [f"{port}_in.value {port}_any.data", f"{port}_any.value it.{port}"]
    try:
        record = run(workspace, build(nodes, *wires))["nodes"]["it"]
    except InvalidInput as error:
        return str(error)
    return record["error"] or record["outputs"]


@pytest.mark.parametrize(
    ("kind", "params", "inputs", "outputs"),
    [
        ("input.number", {"value": " "}, {}, {"number": 0}),
        ("input.number", {"value": " 2.5 "}, {}, {"number": 2.5}),
        ("input.json", {"value": '{"$media": 1}'}, {}, {"value": {"_$media": 1}}),
        ("text.template", {"template": "{{ a }}|{{b}}|{{1c}}|{{a}}"}, {"a": "{{b}}"}, {"text": "{{b}}||{{1c}}|{{b}}"}),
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
        ("list.filter", {"op": "equals", "compare": "1"}, {"list": [1, 1.0, True]}, {"list": [1]}),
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


def test_conversions():
    image = {"$media": {"kind": "image", "path": "/a.png", "file": "a.png"}}
    assert [coerce(value, "boolean") for value in (" YES", "off", 0.5, None)] == [True, False, True, None]
    assert (coerce(True, "number"), coerce(image, "text"), coerce([image], "file")) == (1, "/a.png", image)
    for value, port in ((image, "video"), ("/a.png", "image"), ("nan", "number"), ("maybe", "boolean")):
        with pytest.raises(InvalidInput):
            coerce(value, port)
