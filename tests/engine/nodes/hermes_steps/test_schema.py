"""The LLM node's schema."""

import json

import pytest

from tests.support.flows import build, run

PERSON = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "age": {"type": "integer"}},
    "required": ["name", "age"],
    "additionalProperties": False,
}
ADA = {"name": "Ada", "age": 36}
LABELS = {"type": "string", "enum": ["bug", "Wish"]}
PEOPLE = {"type": "array", "items": {"$ref": "#/$defs/person"}, "$defs": {"person": PERSON}}


def asking(schema, **params):
    return build({"n": ("llm.complete", {"template": "Who?", "schema": schema} | params)})


def ask(live, model, schema, *answers, **options):
    waiting = list(answers)
    model.answer = lambda body: waiting.pop(0)
    return run(live, asking(schema), **options)["nodes"]["n"]


@pytest.mark.parametrize(
    ("schema", "answer", "value"),
    [
        (PERSON, json.dumps(ADA), ADA),
        (json.dumps(PERSON), f"<think>Hm, {{}}.</think>Sure!\n```json\n{json.dumps(ADA)}\n```\nAnything else?", ADA),
        (PEOPLE, f"Here they are: {json.dumps([ADA])}", [ADA]),
        (PEOPLE, json.dumps({"value": [ADA]}), [ADA]),
        (PEOPLE, "[]", []),
        (LABELS, '{"value": "bug"}', "bug"),
        (LABELS, '"bug"', "bug"),
        (LABELS, "**wish**.", "Wish"),
        ({"type": "boolean"}, "false", False),
    ],
)
def test_the_answer_is_found_at_the_first_try(live, model, schema, answer, value):
    assert ask(live, model, schema, answer)["outputs"]["json"] == value
    (body,) = model.bodies()
    assert body["response_format"]["json_schema"]["schema"]["type"] == "object"
    assert body["response_format"]["json_schema"]["strict"]
    assert "JSON Schema" in body["messages"][0]["content"]


def test_it_asks_again_with_the_fault_and_counts_each_try(live, model):
    before = sum(row.calls for row in live.runs.usage.calls())
    record = ask(live, model, PERSON, "No idea.", '{"name": "Ada", "age": "36"}', json.dumps(ADA))
    assert record["outputs"]["json"] == ADA
    assert "At age: '36' is not of type 'integer'" in model.bodies()[2]["messages"][-1]["content"]
    assert (record["input_tokens"], record["output_tokens"]) == (63, 27)
    assert sum(row.calls for row in live.runs.usage.calls()) - before == 3
    assert ask(live, model, PERSON)["outputs"]["json"] == ADA


def test_after_three_tries_it_fails_and_nothing_is_cached(live, model):
    record = ask(live, model, PERSON, *['{"name": "Ada"}'] * 3)
    assert "3 tries. 'age' is a required property" in record["error"]
    assert record["input_tokens"] == 63
    assert ask(live, model, PERSON, json.dumps(ADA))["status"] == "done"


def test_asking_again_stops_at_the_runs_limit(live, model):
    model.answer = lambda body: "No."
    assert "limit of 2 model calls" in run(live, asking(PERSON), max_calls=2)["error"]
    assert len(model.bodies()) == 2


def test_a_provider_that_rejects_the_mode_is_asked_without_it(live, model):
    answers = iter(["No.", json.dumps(ADA)])
    model.answer = lambda body: (400, {"error": {"message": "Bad."}}) if "response_format" in body else next(answers)
    assert run(live, asking(PERSON))["nodes"]["n"]["outputs"]["json"] == ADA
    assert ["response_format" in body for body in model.bodies()] == [True, False, False]


@pytest.mark.parametrize(
    ("schema", "fault"),
    [
        ('{"type": "object"', "not valid JSON"),
        ({"type": "text"}, "not valid JSON Schema"),
        ({"title": "string", "score": "number"}, "does not say what an answer must be"),
        ({"type": "string", "pattern": "("}, "not valid JSON Schema"),
        ({"items": {"$ref": "#/$defs/gone"}}, "not inside it"),
    ],
)
def test_a_bad_schema_is_an_error_while_editing(workspace, schema, fault):
    (issue,) = workspace.catalog.graph(asking(schema)).errors
    assert fault in issue.message


def test_a_schema_elsewhere_is_not_fetched(workspace, providers):
    (issue,) = workspace.catalog.graph(asking({"$ref": f"{providers.url}/schema.json"})).errors
    assert "not inside it" in issue.message
    assert not providers.requests
