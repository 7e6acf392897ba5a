import threading

import shiboken6

from app.chat.build_dialog import BuildDialog
from engine.flow.model import Flow
from engine.flow.operations import apply_ops, find_node
from tests.support.chat_model import GREETER, proposal


def describe(user, keys, text):
    user.press(keys)
    dialog = user.find(BuildDialog)
    user.focus(dialog)
    user.type(text + "\n")
    return dialog


def test_a_new_flow_is_repaired_shown_and_stored_only_when_accepted(hermes, providers, workspace, open_window, user):
    answers = ["Let me think about that.", proposal(*GREETER, summary="It greets.")]
    providers.answer = lambda body: answers.pop(0)
    window = open_window()
    dialog = describe(user, "ctrl+shift+b", "Greet someone")
    user.until(lambda: dialog.proposal, 120)
    assert (len(dialog.canvas.board.cards), dialog.banners.text("summary")) == (3, "It greets.")
    assert not workspace.library.entries()
    assert providers.bodies()[0]["messages"][1]["content"].endswith("Greet someone")
    user.push("Accept", dialog)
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
    dialog = describe(user, "ctrl+b", "Be polite")
    assert "no usable answer in 3 tries" in user.until(lambda: dialog.banners.text("error"), 120)
    assert (session.flow, dialog.request.toPlainText(), dialog.verb.isVisible()) == (flow, "Be polite", False)

    release = threading.Event()
    providers.answer = lambda body: release.wait(60) and "Too late."
    user.push("Build", dialog)
    user.until(lambda: len(providers.bodies()) == 4)
    user.push("Stop", dialog)
    user.until(lambda: dialog.state.text() == "Stopped.")
    release.set()

    change = {"op": "update_node", "node": "Greet", "params": {"system": "Be polite."}}
    providers.answer = lambda body: proposal(change, {"op": "set_meta", "name": "Polite"})
    user.push("Build", dialog)
    user.until(lambda: dialog.proposal)
    assert dialog.canvas.board.cards[node].card.mark == "changed"
    user.push("Accept", dialog)
    assert user.until(lambda: session.flow.nodes[node].params.get("system")) == "Be polite."
    user.until(lambda: not workspace.grants.holds(flow.id, node, "tool", "scope"))
    session.history.undo()
    assert session.flow == flow


def test_a_cancelled_dialog_leaves_no_widget_to_the_garbage_collector(open_window, user):
    open_window()
    user.press("ctrl+shift+b")
    dialog = user.find(BuildDialog)
    parts = [dialog.canvas, dialog.canvas._search_widget, dialog._diff]
    dialog.reject()
    user.until(lambda: not shiboken6.isValid(dialog))
    assert not any(map(shiboken6.isValid, parts))
