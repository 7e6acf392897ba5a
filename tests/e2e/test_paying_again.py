"""What the window and the terminal do before paid calls are made again, and after an answer could not be used."""

import pytest
from msgspec.structs import replace
from PySide6.QtWidgets import QDialog, QPushButton

from tests.support.bad_answers import model_with_bad_answers, rows
from tests.support.flows import run
from tests.support.pages.flow_runs import PastRunsPageObject, RunningFlowPageObject
from tests.support.terminal import at_terminal


def test_a_failure_outlasts_a_run_of_another_part_and_its_answers_are_asked_for_again(open_window, user, workspace):
    asked = model_with_bad_answers(workspace, 3, 7)
    page = RunningFlowPageObject.showing(rows(8, "Model"), open_window, user, workspace)
    user.push("Run · 8 calls")
    user.find(QPushButton, "Ask again for 2 answers")
    page.select("in")
    user.push("Run up to here")
    user.until(lambda: page.ending == "done" and "An earlier run" in page.notice("ending"))
    assert page.state("pick").status == "error" and page.progress.startswith("Part done")
    user.find(QPushButton, "Ask again for 2 answers")
    user.push("Ask again for 2 answers")
    user.until(lambda: page.ending == "done" and page.outputs("all"))
    assert page.outputs("all")["list"] == list(range(1, 9)) and sorted(asked[8:]) == [3, 7]
    assert not page.notice("ending")


@pytest.mark.parametrize("in_library", [True, False])
def test_a_past_run_offers_to_ask_again(open_window, user, workspace, in_library):
    asked, flow = model_with_bad_answers(workspace, 2), rows(3, "Model")
    run_id = run(workspace, workspace.library.add(flow) if in_library else flow)["id"]
    open_window(run_id)
    PastRunsPageObject(user).push("Ask again for 1 answer")
    user.until(lambda: workspace.runs.header(run_id).status == "done")
    assert sorted(asked) == [1, 2, 2, 3]


def test_the_window_asks_before_an_edit_repeats_many_calls_and_a_pin_spares_them(open_window, user, workspace):
    asked = model_with_bad_answers(workspace)
    page = RunningFlowPageObject.showing(rows(21, "Model"), open_window, user, workspace)
    user.push("Run · 21 calls")
    user.until(lambda: page.ending == "done")
    page.edit({"op": "update_node", "node": "llm", "params": {"prompt": "New"}})
    for choice in ("Cancel", "Run"):
        user.focus(page.window)
        user.push("Run · 21 calls")
        dialog = user.find(QDialog, "Pay for these calls again?")
        assert len(asked) == 21
        user.push(choice, dialog)
    user.until(lambda: len(asked) == 42 and page.ending == "done")
    user.focus(page.window)
    page.select("llm")
    user.press("p")
    user.until(lambda: page.flow.nodes["llm"].pin)
    page.edit({"op": "update_node", "node": "llm", "params": {"prompt": "Newer"}})
    before = page.run_id
    user.until(lambda: page.run_button == "Run" and not page.cards["pick"].mark)
    user.push("Run")
    user.until(lambda: page.ending == "done" and page.run_id != before)
    assert page.outputs("all")["list"] == list(range(1, 22)) and len(asked) == 42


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
