"""A run's results, as the viewer and the run form get them."""

import pytest
from msgspec.structs import replace

from engine.api import node_data, results, runs, values
from engine.api.node_data import RecordedRun
from engine.errors import Conflict
from engine.storage.redact import MASK
from tests.support.flows import build, run
from tests.support.triggers import Feed, activated


def test_a_cards_result_opens_among_its_nodes_and_outlasts_other_selections(api, workspace):
    nodes = {
        "list": ("input.json", {"value": ["a", "b", "c"]}),
        "each": "logic.foreach",
        "line": ("text.template", {"template": "<{{ item }}>"}),
    }
    recorded = RecordedRun(run(workspace, build(nodes, "list.value each.list", "each.item line.item"))["id"])
    one, whole = (results.of_card(api, recorded, 1, "line", key) for key in ("item:1", "more"))
    for _ in range(20):
        node_data.in_run(api, recorded, "list")
    assert (len(one.files), values.whole(api, one.handle, (one.first,))) == (3, "<b>")
    assert values.whole(api, whole.handle, (whole.first,)) == ["<a>", "<b>", "<c>"]
    assert results.first_outputs(api, recorded.run_id, "line") == {"text": "<a>"}
    with pytest.raises(Conflict, match="resumed since"):
        results.of_card(api, recorded, 2, "line", "more")


def test_what_a_node_titled_password_gives_is_masked_wherever_it_opens(api, workspace):
    flow = build({"word": ("input.text", {"value": "open sesame"})})
    flow.nodes["word"] = replace(flow.nodes["word"], title="Password")
    run_id = run(workspace, flow)["id"]
    card = results.of_card(api, RecordedRun(run_id), 1, "word", "port:text")
    for pages in (card, results.of_run(api, run_id)[0].pages, results.of_value(api, card.handle, (0,))):
        assert values.outline(api, pages.handle, (0,)).text == MASK
        assert values.whole(api.revealing(), pages.handle, (0,)) == "open sesame"
    assert results.first_outputs(api, run_id, "word") == {"text": MASK}
    assert results.first_outputs(api.revealing(), run_id, "word") == {"text": "open sesame"}


def test_a_node_is_tried_on_the_feed_item_that_fired_its_flow_and_none_is_used_up(api, workspace, providers):
    feed = Feed(providers)
    nodes = {"t": ("trigger.rss", {"url": feed.url}), "line": ("text.template", {"template": "New: {{ title }}"})}
    flow, poll = activated(workspace, build(nodes, "t.title line.title"))

    def tried(node):
        runs.wait(api, node_data.try_node(api, flow.id, node).run.id, 30)
        return {one.port: one.outline.text for one in node_data.of_node(api, flow.id, node).outputs}

    feed.numbers = [1]
    assert tried("t")["title"] == "Item 1" and tried("line") == {"text": "New: Item 1"}
    feed.numbers = [1, 2]
    assert poll() == (True, "New: Item 1\n\nNew: Item 2")
    data = node_data.of_node(api, flow.id, "line")
    assert (data.origin, data.outputs[0].outline.text) == ("run", "New: Item 2")
    assert [one.sample for one in data.earlier if one.port == "title"] == ["Item 2"]
    assert tried("line") == {"text": "New: Item 2"}
