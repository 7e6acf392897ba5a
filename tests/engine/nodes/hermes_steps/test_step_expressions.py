"""Expressions in a Tool step, through real Hermes."""

from engine.flow.first_schema import from_first_schema
from tests.support.agent import grant_all
from tests.support.flows import build, run


def printed(live, command, value, upgrade=lambda flow: flow, **params):
    step = {"tool": "terminal", "arguments": {"command": command}, **params}
    flow = upgrade(build({"in": ("input.json", {"value": value}), "step": ("routine.step", step)}, "in.value step.it"))
    grant_all(live, flow)
    return run(live, flow)["nodes"]["step"]["outputs"]["text"]


def test_a_value_is_one_word_and_is_not_evaluated_again(live):
    name = "o'neil; $(echo x) {{it}}"
    assert printed(live, "printf '[%s]' {{ it.name | lower }} {{ 1 + 1 }}", {"name": name}) == f"[{name}][2]"


def test_braces_of_the_first_schema_stay_text(live):
    command = "echo {{it}} '{{ now() }} {{ it }} {{.Names}}'"
    assert printed(live, command, 5, from_first_schema, parameters=["it"]) == "5 {{ now() }} {{ it }} {{.Names}}"
