"""A model's prompt is on record as it was sent."""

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
        items = live.runs.view(run(live, flow)["id"]).items_record("ask")
        assert [(item["status"], item["system"], item["prompt"]) for item in items] == [
            (status, "Be BRIEF.", "Greet Ada."),
            (status, "Be BRIEF.", "Greet Bo."),
        ]
    assert sorted(body["messages"][-1]["content"] for body in model.bodies()) == ["Greet Ada.", "Greet Bo."]
