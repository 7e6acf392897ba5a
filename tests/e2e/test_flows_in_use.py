"""Resuming, Ask me, pins, past runs, versions and the tools for large graphs, in the window."""

from xml.etree import ElementTree

from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QImage
from PySide6.QtWidgets import QComboBox, QDialog, QLineEdit, QPlainTextEdit, QPushButton

from app.pages.flows.review.run_details import NodeDetails
from app.pages.flows.review.runs import RunsReview
from app.pages.flows.review.versions import VersionsReview
from engine.errors import ClewError
from engine.flow.groups import groups_of
from engine.flow.operations import apply_ops
from tests.support.flows import add_blocking_type, build, run
from tests.support.flows_page import GREETING, finished, opened, state
from tests.support.user import card_part, card_title, on_canvas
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

    _, editor, session, canvas = opened(open_window, user, paid_chain(workspace, calls, behave), workspace)
    user.until(lambda: user.find(QPushButton, "Run").text() == "Run · 2 calls")
    user.push("Run")
    user.until(lambda: "provider is down" in editor.banners.text("ending"))
    user.push("Resume")
    user.until(lambda: finished(session) == "done")
    assert calls == ["a", "b", "b"] and state(canvas, "b").rows[0].text == "hi!!"


def test_a_stopped_call_is_put_to_the_user(open_window, user, workspace):
    calls = []
    flow = paid_chain(workspace, calls, lambda call: call.cancellation.sleep(60 if len(calls) == 1 else 0))
    _, _, session, _ = opened(open_window, user, flow, workspace)
    user.push("Run")
    user.until(lambda: calls)
    user.push("Stop")
    user.push("Resume")
    dialog = user.find(QDialog, "Did these calls happen?")
    assert not dialog.verb.isEnabled()
    user.find(QComboBox, within=dialog).setCurrentText("Make the call again")
    user.push("Resume", dialog)
    user.until(lambda: finished(session) == "done")
    assert calls == ["a", "a", "b"]


def test_a_question_from_another_process_is_answered_with_an_edit(open_window, user, workspace, clew):
    nodes = {"in": ("input.text", {"value": "draft"}), "ask": "logic.ask", "out": "output.preview"}
    _, _, session, canvas = opened(
        open_window, user, build(nodes, "in.text ask.value", "ask.approved out.value"), workspace
    )
    assert clew("flow", "run", session.flow.id, "--json").json["status"] == "waiting"
    buttons = user.until(lambda: state(canvas, "ask") and state(canvas, "ask").buttons)
    user.click(card_part(canvas, "ask", buttons[0][0]))
    dialog = user.find(QDialog, "Ask me")
    user.focus(dialog)
    user.click(user.find(QPlainTextEdit, within=dialog))
    user.type(" two")
    user.push("Approve", dialog)
    user.until(lambda: finished(session) == "done")
    assert state(canvas, "out").rows[0].text == "draft two"


def test_pins_and_stale_marks(open_window, user, workspace):
    calls = []
    window, editor, session, canvas = opened(open_window, user, paid_chain(workspace, calls), workspace)
    user.push("Run")
    user.until(lambda: finished(session))
    editor.edit("Edit", [{"op": "update_node", "node": "in", "params": {"value": "ho"}}])
    user.until(lambda: canvas.board.cards["b"].card.mark == "will run again")
    user.click(card_title(canvas, "a"))
    user.press("p")
    user.until(
        lambda: canvas.board.cards["a"].card.mark == "pinned" and user.find(QPushButton, "Run").text() == "Run · 1 call"
    )
    user.push("Edit…")
    dialog = user.find(QDialog, "Output of paid")
    user.focus(dialog)
    user.click(user.find(QPlainTextEdit, within=dialog))
    user.type("?")
    user.push("Pin", dialog)
    user.until(lambda: session.flow.nodes["a"].pin == {"value": "hi!?"})
    user.focus(window)
    user.push("Run")
    user.until(lambda: state(canvas, "b").rows and state(canvas, "b").rows[0].text == "hi!?!")
    assert calls == ["a", "b", "b"]


def test_past_runs_show_items_and_compare(open_window, user, workspace):
    _, _, session, _ = opened(open_window, user, workspace.templates.get("json-loop-collect").flow, workspace)
    run(workspace, session.flow)
    run(workspace, session.flow, inputs={"Bookmarks": '[{"title": "A", "url": "u"}, {"title": "B"}]'})
    user.press("ctrl+h")
    review = user.find(RunsReview)
    user.until(lambda: review.run and review.run.header.status == "error")
    user.click(card_title(review.canvas, "url"))
    details = user.find(NodeDetails)
    assert ([item.status for item in details.items.visible_items], details.items.current) == (["done", "error"], "2")
    review.other.setFocus()
    user.press("Down")
    user.until(lambda: review.diff.isVisible() and review.canvas.board.cards["url"].card.mark == "differs")
    user.push("Back")
    assert review.page.review is None


def test_versions_show_changes_and_restore(open_window, user, workspace):
    _, _, session, _ = opened(open_window, user, GREETING, workspace)
    ops = [{"op": "remove_node", "node": "name"}, {"op": "add_node", "type": "note"}]
    workspace.library.save(apply_ops(session.base, ops, workspace.catalog).flow, session.base, "agent")
    user.until(lambda: "name" not in session.flow.nodes)
    user.press("ctrl+shift+h")
    review = user.find(VersionsReview)
    user.until(
        lambda: sorted(item.card.mark for item in review.canvas.board.cards.values()) == ["added", "changed", "removed"]
    )
    assert review.list.visible_items[0].subtitle.endswith("by an agent")
    user.press("Down")
    user.until(lambda: len(review.canvas.board.cards) == 2)
    user.push("Restore this version")
    user.until(lambda: workspace.library.get(session.flow.id).nodes == GREETING.nodes)


def test_a_selection_becomes_a_sub_flow_that_can_be_stepped_into(open_window, user, workspace):
    window, _, session, canvas = opened(open_window, user, GREETING, workspace)
    user.click(card_title(canvas, "greet"))
    user.press("ctrl+e")
    user.focus(user.find(QLineEdit, "Name the new flow"))
    user.type("Greet\n")
    user.until(lambda: "greet" not in session.flow.nodes)
    user.focus(window)
    (inner,) = canvas.selection
    user.push("Run")
    assert user.until(lambda: finished(session)) == "done"
    user.click(card_part(canvas, inner, "sub.in"))
    review = user.find(RunsReview)
    user.until(lambda: "greet" in review.canvas.board.cards)
    assert state(review.canvas, "greet").rows[0].text == "Hi Ada"


def test_tools_for_large_graphs(open_window, user, workspace):
    window, editor, session, canvas = opened(open_window, user, GREETING, workspace)
    added = editor.edit("Add", [{"op": "add_node", "type": "output.preview", "ref": "p", "x": 200, "y": 320}]).refs["p"]
    editor.edit("Move", [{"op": "update_node", "node": "greet", "x": 620}])
    canvas.fit()
    start = card_title(canvas, added)
    user.drag(start, on_canvas(canvas, QPointF(470, 110)))
    assert [(edge.source, edge.target) for edge in session.flow.edges] == [(added, "greet"), ("name", added)]

    user.press("b")
    assert session.flow.nodes[added].bypassed
    user.press("ctrl+a")
    for command in ("align.top", "spread.across"):
        window.page.commands[command].trigger()
    assert (session.flow.nodes[added].x, session.flow.nodes[added].y) == (350, 80)

    user.press("ctrl+g")
    user.focus(user.find(QLineEdit, "Name the group"))
    user.type("Greeting\n")
    user.focus(window)
    assert [(group.name, len(group.nodes)) for group in groups_of(session.flow)] == [("Greeting", 3)]
    canvas.fit()
    grip = on_canvas(canvas, canvas.board.frame_areas()[0][1].topLeft() + QPointF(60, 20))
    user.drag(grip, grip + QPoint(0, 60))
    assert len({node.y for node in session.flow.nodes.values()}) == 1 and session.flow.nodes["name"].y > 130

    user.press("ctrl+f")
    user.type("ada\n")
    assert canvas.selection == ["name"]
    user.press("m")
    before = canvas.visible_area().center().x()
    minimap = user.find(Minimap)
    user.click(minimap.mapToGlobal(QPoint(minimap.width() - 12, minimap.height() // 2)))
    assert canvas.visible_area().center().x() > before + 400

    assert QImage.fromData(picture_of(canvas, svg=False)).width() > 1600
    assert {"Greeting", "Template"} <= {
        text.strip() for text in ElementTree.fromstring(picture_of(canvas, svg=True)).itertext()
    }
