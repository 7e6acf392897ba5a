"""What the window and the terminal do before paid calls are made again, and after an answer could not be used."""

from msgspec.structs import replace
from PySide6.QtWidgets import QDialog, QPushButton

from app.pages.flows.features.running import Running
from tests.support.flows import add_blocking_type, build
from tests.support.flows_page import finished, opened, state
from tests.support.terminal import at_terminal
from tests.support.user import card_title


def rows(count, model, port="value", output="value"):
    nodes = {"in": ("input.json", {"value": list(range(1, count + 1))}), "each": "logic.foreach", "llm": model}
    nodes |= {"pick": ("json.pick", {"path": "n"}), "all": "logic.collect"}
    return build(
        nodes, "in.value each.list", f"each.item llm.{port}", f"llm.{output} pick.data", "pick.value all.value"
    )


def model_with_bad_answers(workspace, *bad):
    asked = []

    def perform(call):
        asked.append(item := call.inputs["value"])
        return {"value": "no idea" if item in bad and asked.count(item) == 1 else {"n": item}}

    add_blocking_type(workspace, "Model", perform, reuse="always", effects="none")
    return asked


def test_a_failure_outlasts_a_run_of_another_part_and_its_answers_are_asked_for_again(open_window, user, workspace):
    asked = model_with_bad_answers(workspace, 3, 7)
    _, editor, session, canvas = opened(open_window, user, rows(8, "Model"), workspace)
    user.push("Run · 8 calls")
    user.find(QPushButton, "Ask again for 2 answers")
    user.click(card_title(canvas, "in"))
    user.push("Run up to here")
    user.until(lambda: finished(session) == "done" and "An earlier run" in editor.banners.text("ending"))
    assert state(canvas, "pick").status == "error" and editor.feature(Running).pill.text.startswith("Part done")
    user.find(QPushButton, "Ask again for 2 answers")
    user.push("Ask again for 2 answers")
    user.until(lambda: finished(session) == "done" and "all" in session.run.view.nodes)
    assert session.run.view.outputs("all")["list"] == list(range(1, 9)) and sorted(asked[8:]) == [3, 7]
    assert not editor.banners.text("ending")


def test_the_window_asks_before_an_edit_repeats_many_calls_and_a_pin_spares_them(open_window, user, workspace):
    asked = model_with_bad_answers(workspace)
    window, editor, session, canvas = opened(open_window, user, rows(21, "Model"), workspace)
    user.push("Run · 21 calls")
    user.until(lambda: finished(session) == "done")
    editor.edit("Edit", [{"op": "update_node", "node": "llm", "params": {"prompt": "New"}}])
    for choice in ("Cancel", "Run"):
        user.focus(window)
        user.push("Run · 21 calls")
        dialog = user.find(QDialog, "Pay for these calls again?")
        assert len(asked) == 21
        user.push(choice, dialog)
    user.until(lambda: len(asked) == 42 and finished(session) == "done")
    user.focus(window)
    user.click(card_title(canvas, "llm"))
    user.press("p")
    user.until(lambda: session.flow.nodes["llm"].pin)
    editor.edit("Edit", [{"op": "update_node", "node": "llm", "params": {"prompt": "Newer"}}])
    before = session.run.view.header.id
    user.until(lambda: user.find(QPushButton, "Run").text() == "Run" and not canvas.board.cards["pick"].card.mark)
    user.push("Run")
    user.until(lambda: finished(session) == "done" and session.run.view.header.id != before)
    assert session.run.view.outputs("all")["list"] == list(range(1, 22)) and len(asked) == 42


def test_a_terminal_asks_too_and_a_script_does_not(clew, hermes, providers, workspace):
    providers.answer = lambda body: '{"n": 1}'

    def save(prompt, before=None):
        flow = rows(21, ("llm.complete", {"template": prompt + " {{row}}"}), "row", "text")
        return (
            workspace.library.save(replace(before, nodes=flow.nodes), before) if before else workspace.library.add(flow)
        )

    flow = save("One")
    assert clew("flow", "plan", flow.id, "--json").json["calls"] == 21
    assert clew("flow", "run", flow.id).status == 0 and clew("flow", "plan", flow.id, "--json").json["calls"] == 0
    save("Two", flow)
    status, screen = at_terminal("flow", "run", flow.id, replies={"[y/N]": "n"})
    assert (status, len(providers.bodies())) == (1, 21) and "21 calls that you have paid for" in screen
    assert clew("flow", "run", flow.id).status == 0 and len(providers.bodies()) == 42
