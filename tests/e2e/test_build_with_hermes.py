import threading

import shiboken6

from engine.flow.model import Flow
from engine.flow.operations import apply_ops, find_node
from tests.support.chat_model import GREETER, proposal
from tests.support.pages.chat import BuildUser


def test_a_new_flow_is_repaired_shown_and_stored_only_when_accepted(hermes, providers, workspace, open_window, user):
    answers = ["Let me think about that.", proposal(*GREETER, summary="It greets.")]
    providers.answer = lambda body: answers.pop(0)
    window = open_window()
    dialog = BuildUser(user, "ctrl+shift+b").describe("Greet someone")
    user.until(lambda: dialog.can_accept, 120)
    assert (len(dialog.marks), dialog.banner("summary")) == (3, "It greets.")
    assert not workspace.library.entries()
    assert providers.bodies()[0]["messages"][1]["content"].endswith("Greet someone")
    dialog.push("Accept")
    session = user.until(lambda: window.page.editor.session)
    assert (session.flow.name, session.graph.errors, len(providers.bodies())) == ("Greeter", [], 2)
    assert not workspace.runs.latest_statuses()


def test_nonsense_and_stop_change_nothing_and_a_change_is_one_undo_step(
    hermes, providers, workspace, open_window, user
):
    flow = workspace.library.add(apply_ops(Flow(), GREETER, workspace.catalog).flow)
    node = find_node(flow.nodes, "Greet").id
    workspace.grants.give(flow.id, node, "tool", "scope")
    window = open_window(flow.id)
    session = user.until(lambda: window.page.editor.session)
    providers.answer = lambda body: "Purple monkey dishwasher."
    dialog = BuildUser(user, "ctrl+b").describe("Be polite")
    assert "no usable answer in 3 tries" in user.until(lambda: dialog.banner("error"), 120)
    assert (session.flow, dialog.typed, dialog.can_accept) == (flow, "Be polite", False)

    release = threading.Event()
    providers.answer = lambda body: release.wait(60) and "Too late."
    dialog.push("Build")
    user.until(lambda: len(providers.bodies()) == 4)
    dialog.push("Stop")
    user.until(lambda: dialog.state == "Stopped.")
    release.set()

    change = {"op": "update_node", "node": "Greet", "params": {"system": "Be polite."}}
    providers.answer = lambda body: proposal(change, {"op": "set_meta", "name": "Polite"})
    dialog.push("Build")
    user.until(lambda: dialog.can_accept)
    assert dialog.marks[node] == "changed"
    dialog.push("Accept")
    assert user.until(lambda: session.flow.nodes[node].params.get("system")) == "Be polite."
    user.until(lambda: not workspace.grants.holds(flow.id, node, "tool", "scope"))
    session.history.undo()
    assert session.flow == flow


def test_a_cancelled_dialog_leaves_no_widget_to_the_garbage_collector(open_window, user):
    open_window()
    dialog = BuildUser(user, "ctrl+shift+b").dialog
    parts = [dialog.canvas, dialog.canvas._search_widget, dialog._diff]
    dialog.reject()
    user.until(lambda: not shiboken6.isValid(dialog))
    assert not any(map(shiboken6.isValid, parts))
