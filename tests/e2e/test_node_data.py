"""A node's input and output while editing, and in past runs. The window is on a link, so what crosses is seen."""

import json

import pytest
from msgspec.structs import replace
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QAbstractButton, QPlainTextEdit

from engine.errors import ClewError
from tests.support.flows import add_blocking_type, build, run
from tests.support.pages.flows import FlowsPageObject
from tests.support.pages.node_data import NodeDataObject
from tests.support.user import card_title
from tests.support.window_link import WindowServer


@pytest.fixture
def opened(open_window, user, workspace):
    def open_(flow):
        server = WindowServer(workspace)
        page = FlowsPageObject(open_window(flow.id, server=server), user)
        page.wait_for_flow()
        user.settle(page.canvas)
        return page, server

    return open_


def test_a_failure_shows_once_and_no_notice_covers_its_card(opened, user, workspace):
    nodes = {"word": ("input.text", {"value": "n/a"}), "sum": ("text.template", {"template": "{{ text }}"})}
    page, _ = opened(workspace.library.add(build(nodes, "word.text sum.text")))
    page.select("sum")
    data = NodeDataObject(page.window, user).wait_for("sum")
    page.do("run.try")
    user.until(lambda: page.state("sum") and page.state("sum").label == "Tried")

    # The run starts while the setting is still being typed.
    user.click(user.find(QPlainTextEdit, "Template"))
    user.press("ctrl+a")
    user.type("{{ text | number }}")
    user.press("ctrl+Return")
    user.until(lambda: "can't read a number" in data.details and page.notice("ending"))
    user.until(lambda: "Out of date" not in data.bar_texts)
    card = page.canvas.board.cards["sum"]
    assert (card.shown_state.label, card.shown_state.message) == ("Failed", "")

    resume = user.find(QAbstractButton, "Resume")
    page.canvas.pan_by(0, page.canvas.selected_rect().bottom() - page.canvas.height())
    user.until(lambda: resume.mapToGlobal(resume.rect().bottomLeft()).y() < page.title_of("sum").y())
    page.canvas.select([])
    user.until(lambda: "can't read a number" in card.shown_state.message)


def test_a_large_result_is_paged_searched_and_copied_and_never_crosses_whole(opened, user, workspace):
    def orders(call):
        rows = [
            {"id": n, "customer": f"<b>Zoë {n}</b>", "Unit price": n / 4, "api_key": f"hidden-{n}", "tags": ["a", n]}
            for n in range(20_000)
        ]
        return {"value": rows}

    add_blocking_type(workspace, "test.orders", orders)
    nodes = {"orders": "test.orders", "cheap": ("list.filter", {"op": "where", "where": "item.id < 3"})}
    flow = workspace.library.add(build(nodes, "orders.value cheap.list"))
    run(workspace, flow)
    page, server = opened(flow)
    page.wait_for_ending()
    place = page.title_of("cheap")
    page.select("cheap")
    data = NodeDataObject(page.window, user).wait_for("cheap")
    assert page.title_of("cheap").y() <= place.y() and page.title_of("cheap").x() == place.x()
    assert data.row(data.input, 1)["customer"] == "<b>Zoë 1</b>"
    assert (data.input.table.rows.total, data.output.table.rows.total) == (20_000, 3)
    assert server.link.calls.count("node_data.of_node") == 1

    user.click(data.cell(data.input, 1, "Unit price"))
    user.press("ctrl+shift+c")
    assert QGuiApplication.clipboard().text() == 'list[1]["Unit price"]'
    user.press("ctrl+End")
    assert user.until(lambda: data.row(data.input, 19_999))["id"] == "19999"
    user.press("ctrl+f")
    user.type("12345<")
    user.until(lambda: data.input.found.text() == "1 row")
    user.click(data.cell(data.input, 0, "tags"))
    user.press("ctrl+c")
    user.until(lambda: "12345" in QGuiApplication.clipboard().text())
    assert json.loads(QGuiApplication.clipboard().text()) == ["a", 12345]
    user.press("Escape")

    user.click(page.title_of("cheap"), times=2)
    user.until(lambda: data.view.is_large and not page.canvas.isVisible())
    user.click(data.output.tabs["tree"])
    assert data.input.x() < data.view.sides.widget(1).x() < data.output.x()
    user.press("Escape")
    user.until(page.canvas.hasFocus)
    user.press("shift+Return")
    user.until(lambda: data.view.is_large)
    user.push("Go to the node before")
    assert data.wait_for("orders").output.size_label.text() == "20,000 items"
    assert not server.has_carried("hidden-") and not server.has_carried("Zoë 10000")
    assert sum(map(len, server.link.arrived)) < 1_000_000


def test_a_loops_items_are_stepped_through_tried_and_asked_for_again(opened, user, workspace):
    asked = []

    def answer(call):
        asked.append(name := call.inputs["value"]["name"])
        if name == "Cy" and asked.count(name) == 1:
            raise ClewError("The line was busy.")
        return {"value": f"# Dear {name}\n\nThis is **answer {asked.count(name)}**.\n\n- one\n- two"}

    add_blocking_type(workspace, "test.model", answer, effects="none")
    people = json.dumps([{"name": name, "address": {"city": "Köln"}} for name in ("Ada", "Bo", "Cy", "Di")])
    nodes = {
        "people": ("input.json", {"value": people}),
        "each": ("logic.foreach", {"on_item_error": "continue"}),
        "model": "test.model",
        "line": ("text.template", {"template": "{{ text | upper }}"}),
        "all": "logic.collect",
    }
    flow = build(
        nodes, "people.value each.list", "each.item model.value", "model.value line.text", "line.text all.value"
    )
    flow.nodes["model"] = replace(flow.nodes["model"], title="Write a letter")
    record = run(workspace, flow := workspace.library.add(flow))
    page, _ = opened(flow)
    page.wait_for_ending()
    page.select("model")
    data = NodeDataObject(page.window, user).wait_for("model", (2,))
    assert "The line was busy." in data.details and "3 of 4" in data.bar_texts

    user.press("ctrl+t")
    data.wait_for("model", (2,), "try")
    assert "answer 2" in data.output.face.toPlainText() and asked[4:] == ["Cy"]
    page.select("line")
    data.wait_for("line", (2,))
    user.push("Try item")
    data.wait_for("line", (2,), "try")
    assert "DEAR CY" in data.output.face.toPlainText().upper() and len(asked) == 5
    page.edit({"op": "update_node", "node": "line", "params": {"template": "{{ text }}!"}})
    user.until(lambda: "Out of date" in data.bar_texts)
    assert [header.id for header in workspace.runs.listed()] == [record["id"]]

    page.select("model")
    data.wait_for("model")
    user.click(data.view.previous)
    data.wait_for("model", (1,), "run")
    user.click(data.view.all_items)
    user.until(lambda: data.row(data.items, 3))
    user.click(data.cell(data.items, 0, "Status"))
    user.click(data.cell(data.items, 3, "Status"), holding="ctrl")
    user.push("Ask again for 2 items")
    user.push("Ask again", within=user.until(QGuiApplication.instance().activeModalWidget))
    user.until(lambda: workspace.runs.header(record["id"]).attempt == 2 and page.ending == "done")
    assert sorted(asked[5:]) == ["Ada", "Di"]

    page.do("flow.runs")
    user.until(lambda: page.review.run)
    user.settle(page.review.canvas)
    user.click(card_title(page.review.canvas, "model"))
    past = NodeDataObject(page.review, user).wait_for("model", (2,), "run")
    user.click(past.view.all_items)
    assert user.until(lambda: past.row(past.items, 0))["Why"] == "The line was busy."
