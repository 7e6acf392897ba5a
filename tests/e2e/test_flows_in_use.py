"""Resuming, Ask me, pins, past runs, versions and the tools for large graphs, in the window."""

from xml.etree import ElementTree

from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QComboBox, QDialog, QLineEdit, QPlainTextEdit

from app.pages.flows.review.versions import VersionsReview
from engine.errors import ClewError
from engine.flow.groups import groups_of
from engine.flow.operations import apply_ops
from tests.support.flows import add_blocking_type, build, run
from tests.support.pages.flow_runs import PastRunsPageObject, RunningFlowPageObject
from tests.support.pages.flows import GREETING
from tests.support.user import card_title, on_canvas
from widgets.canvas.minimap import Minimap
from widgets.canvas.picture import picture_of


def paid_chain(workspace, calls, behave=lambda call: None):
    def perform(call):
        calls.append(call.vertex.node.id)
        behave(call)
        return {"value": f"{call.inputs['value']}!"}

    add_blocking_type(workspace, "paid", perform, reuse="opt_in")
    return build(
        {"in": ("input.text", {"value": "hi"}), "a": "paid", "b": "paid"}, "in.text a.value", "a.value b.value"
    )


def test_a_failed_run_is_resumed_with_a_button(open_window, user, workspace):
    calls = []

    def behave(call):
        if calls == ["a", "b"]:
            raise ClewError("The provider is down.")

    page = RunningFlowPageObject.showing(paid_chain(workspace, calls, behave), open_window, user, workspace)
    user.until(lambda: page.run_button == "Run · 2 calls")
    user.push("Run")
    user.until(lambda: "did not finish" in page.notice("ending"))
    assert "provider is down" in page.state("b").message
    assert "provider is down" not in page.notice("ending")
    user.push("Resume")
    user.until(lambda: page.ending == "done")
    assert calls == ["a", "b", "b"] and page.state("b").rows[0].text == "hi!!"


def test_a_stopped_call_is_put_to_the_user(open_window, user, workspace):
    calls = []
    flow = paid_chain(workspace, calls, lambda call: call.cancellation.sleep(60 if len(calls) == 1 else 0))
    page = RunningFlowPageObject.showing(flow, open_window, user, workspace)
    user.push("Run")
    user.until(lambda: calls)
    user.push("Stop")
    user.push("Resume")
    dialog = user.find(QDialog, "Did these calls happen?")
    assert not dialog.verb.isEnabled()
    user.find(QComboBox, within=dialog).setCurrentText("Make the call again")
    user.push("Resume", dialog)
    user.until(lambda: page.ending == "done")
    assert calls == ["a", "a", "b"]


def test_a_question_from_another_process_is_answered_with_an_edit(open_window, user, workspace, clew):
    nodes = {"in": ("input.text", {"value": "draft"}), "ask": "logic.ask", "out": "output.preview"}
    page = RunningFlowPageObject.showing(
        build(nodes, "in.text ask.value", "ask.approved out.value"), open_window, user, workspace
    )
    assert clew("flow", "run", page.flow.id, "--json").json["status"] == "waiting"
    buttons = user.until(lambda: page.state("ask") and page.state("ask").buttons)
    user.click(page.part_of("ask", buttons[0][0]))
    dialog = user.find(QDialog, "Ask me")
    user.focus(dialog)
    user.click(user.find(QPlainTextEdit, within=dialog))
    user.type(" two")
    user.push("Approve", dialog)
    user.until(lambda: page.ending == "done")
    assert page.state("out").rows[0].text == "draft two"


def test_pins_and_stale_marks(open_window, user, workspace):
    calls = []
    page = RunningFlowPageObject.showing(paid_chain(workspace, calls), open_window, user, workspace)
    user.push("Run")
    user.until(lambda: page.ending)
    page.edit({"op": "update_node", "node": "in", "params": {"value": "ho"}})
    user.until(lambda: page.cards["b"].mark == "will run again")
    page.select("a")
    user.press("p")
    user.until(lambda: page.cards["a"].mark == "pinned" and page.run_button == "Run · 1 call")
    user.push("Edit…")
    dialog = user.find(QDialog, "Output of paid")
    user.focus(dialog)
    user.click(user.find(QPlainTextEdit, within=dialog))
    user.type("?")
    user.push("Pin", dialog)
    user.until(lambda: page.flow.nodes["a"].pin == {"value": "hi!?"})
    user.focus(page.window)
    user.push("Run")
    user.until(lambda: page.state("b").rows and page.state("b").rows[0].text == "hi!?!")
    assert calls == ["a", "b", "b"]


def test_editing_an_output_keeps_the_secret_that_its_card_masks(open_window, user, workspace):
    secret = "sk-proj-abcdefghijklmnop"
    page = RunningFlowPageObject.showing(build({"a": ("input.text", {"value": secret})}), open_window, user, workspace)
    user.push("Run")
    page.wait_for_ending()
    assert page.state("a").rows[0].text == "[REDACTED]"
    page.select("a")
    page.do("node.edit_output")
    user.push("Pin", user.find(QDialog, "Output of Text"))
    user.until(lambda: page.flow.nodes["a"].pin == {"text": secret})


def test_past_runs_show_items_and_compare(open_window, user, workspace):
    page = RunningFlowPageObject.showing(
        workspace.templates.get("json-loop-collect").flow, open_window, user, workspace
    )
    run(workspace, page.flow)
    run(workspace, page.flow, inputs={"Bookmarks": '[{"title": "A", "url": "u"}, {"title": "B"}]'})
    past = page.open_past_runs()
    user.until(lambda: past.run and past.run.status == "error")
    assert {"Failed", "2 of 2"} <= set(past.data_of("url").bar_texts)
    past.compare_with_next()
    user.until(lambda: past.shows_differences and past.cards["url"].mark == "differs")
    run(workspace, page.flow)
    user.until(lambda: len(past.listed) == 3)
    assert (past.run.status, past.cards["url"].mark) == ("error", "differs")
    past.push("Back")
    assert page.review is None


def test_versions_show_changes_and_restore(open_window, user, workspace):
    page = RunningFlowPageObject.showing(GREETING, open_window, user, workspace)
    ops = [{"op": "remove_node", "node": "name"}, {"op": "add_node", "type": "note"}]
    workspace.library.save(apply_ops(page.saved_flow, ops, workspace.catalog).flow, page.saved_flow, "agent")
    user.until(lambda: "name" not in page.flow.nodes)
    user.press("ctrl+shift+h")
    review = user.find(VersionsReview)
    user.until(
        lambda: sorted(item.card.mark for item in review.canvas.board.cards.values()) == ["added", "changed", "removed"]
    )
    assert review.list.visible_items[0].subtitle.endswith("by an agent")
    user.press("Down")
    user.until(lambda: len(review.canvas.board.cards) == 2)
    user.push("Restore this version")
    user.until(lambda: workspace.library.get(page.flow.id).nodes == GREETING.nodes)


def test_a_selection_becomes_a_sub_flow_that_can_be_stepped_into(open_window, user, workspace):
    page = RunningFlowPageObject.showing(GREETING, open_window, user, workspace)
    page.select("greet")
    user.press("ctrl+e")
    user.focus(user.find(QLineEdit, "Name the new flow"))
    user.type("Greet\n")
    user.until(lambda: "greet" not in page.flow.nodes)
    user.focus(page.window)
    (inner,) = page.canvas.selection
    user.push("Run")
    assert user.until(lambda: page.ending) == "done"
    user.click(page.part_of(inner, "sub.in"))
    past = PastRunsPageObject(user)
    user.until(lambda: "greet" in past.cards)
    assert past.state("greet").rows[0].text == "Hi Ada"


def test_tools_for_large_graphs(open_window, user, workspace):
    page = RunningFlowPageObject.showing(GREETING, open_window, user, workspace)
    page.edit({"op": "add_node", "type": "output.preview", "x": 200, "y": 320})
    (added,) = page.flow.nodes.keys() - GREETING.nodes.keys()
    page.edit({"op": "update_node", "node": "greet", "x": 620})
    page.canvas.fit()
    start = card_title(page.canvas, added)
    user.drag(start, on_canvas(page.canvas, QPointF(470, 110)))
    assert [(edge.source, edge.target) for edge in page.flow.edges] == [(added, "greet"), ("name", added)]

    user.press("b")
    assert page.flow.nodes[added].bypassed
    user.press("ctrl+a")
    for command in ("align.top", "spread.across"):
        page.do(command)
    assert (page.flow.nodes[added].x, page.flow.nodes[added].y) == (350, 80)

    user.press("ctrl+g")
    user.focus(user.find(QLineEdit, "Name the group"))
    user.type("Greeting\n")
    user.focus(page.window)
    assert [(group.name, len(group.nodes)) for group in groups_of(page.flow)] == [("Greeting", 3)]
    page.canvas.fit()
    grip = on_canvas(page.canvas, page.canvas.board.frame_areas()[0][1].topLeft() + QPointF(60, 20))
    user.drag(grip, grip + QPoint(0, 60))
    assert len({node.y for node in page.flow.nodes.values()}) == 1 and page.flow.nodes["name"].y > 130

    user.press("ctrl+f")
    user.type("ada\n")
    assert page.canvas.selection == ["name"]
    user.press("m")
    before = page.canvas.visible_area().center().x()
    minimap = user.find(Minimap)
    user.click(minimap.mapToGlobal(QPoint(minimap.width() - 12, minimap.height() // 2)))
    assert page.canvas.visible_area().center().x() > before + 400

    assert QImage.fromData(picture_of(page.canvas, svg=False)).width() > 1600
    assert {"Greeting", "Template"} <= {
        text.strip() for text in ElementTree.fromstring(picture_of(page.canvas, svg=True)).itertext()
    }
