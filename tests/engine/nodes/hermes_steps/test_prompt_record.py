"""A model's prompt is on record as it was sent."""

from engine.records.json_record import items_record
from tests.support.agent import grant_all
from tests.support.flows import build, run


def test_each_item_keeps_its_filled_in_prompt_also_when_its_answer_is_reused(live, model):
    nodes = {
        "names": ("input.json", {"value": [{"name": "Ada"}, {"name": "Bo"}]}),
        "each": "logic.foreach",
        "ask": ("llm.complete", {"template": "Greet {{ item.name }}.", "system": "Be {{ 'brief' | upper }}."}),
    }
    flow = build(nodes, "names.value each.list", "each.item ask.item")
    model.answer = lambda body: "Hello."
    for status in ("done", "cached"):
        items = items_record(live.runs.view(run(live, flow)["id"]), "ask")
        assert [(item["status"], item["system"], item["prompt"]) for item in items] == [
            (status, "Be BRIEF.", "Greet Ada."),
            (status, "Be BRIEF.", "Greet Bo."),
        ]
    assert sorted(body["messages"][-1]["content"] for body in model.bodies()) == ["Greet Ada.", "Greet Bo."]


def test_inspect_prints_each_items_prompt_for_a_model_and_an_agent(live, model, clew):
    nodes = {
        "names": ("input.json", {"value": ["Ada", "Bo"]}),
        "each": "logic.foreach",
        "ask": ("llm.complete", {"template": "Greet {{ item }}.\nBe brief."}),
        "agent": ("agent.run", {"template": "Greet {{ item }}.\nBe brief."}),
    }
    grant_all(live, flow := build(nodes, "names.value each.list", "each.item ask.item", "each.item agent.item"))
    model.answer = lambda body: "Hello."
    record = run(live, flow)
    assert record["error"] is None
    for node in ("ask", "agent"):
        printed = clew("--home", live.home.path, "flow", "inspect", record["id"], node).out
        first, second = printed.split("Item 2: ")
        assert "prompt:\n  Greet Ada.\n  Be brief.\n" in first and "prompt:\n  Greet Bo.\n  Be brief.\n" in second
