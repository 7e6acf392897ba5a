"""The Routines page, with real mouse and keys."""

import pytest
from PySide6.QtWidgets import QApplication, QDialog, QLabel, QLineEdit

from app.pages.routines.fields import TextBox
from engine.home.crons.jobs import read_jobs
from engine.routines.service import RoutineService
from tests.support.agent import hermes_cli
from tests.support.chats import add_chat, add_routine, chat_with_hermes, shell, taskreel_step, write_taskreel
from tests.support.crons import KEY, job, write_jobs
from tests.support.flows import build
from tests.support.user import User, card_part, card_title
from widgets.picker import Picker


class PatientUser(User):
    """Aims once all is in place. Each turn of the event loop settles only one level of nested layouts."""

    def click(self, target, **how):
        for _ in range(50):
            QApplication.processEvents()
        super().click(target() if callable(target) else target, **how)


@pytest.fixture
def user(user):
    return PatientUser(user.qtbot)


def words_in(widget):
    return " ".join(label.text() for label in widget.findChildren(QLabel) if label.isVisible())


def click_first(user, items):
    user.until(lambda: items.visible_items)
    view = items.view
    user.click(lambda: view.viewport().mapToGlobal(view.visualRect(view.model().index(0, 0)).center()))


def tick(user, calls, number):
    user.click(lambda: calls.viewport().mapToGlobal(calls.box_of(number).center().toPoint()))


def choose_step(user, view, number):
    user.click(lambda: card_title(view.canvas, view.routine.steps[number].id))
    user.until(lambda: view.step == view.routine.steps[number])


def retype(user, widget, text):
    user.click(widget)
    user.until(widget.hasFocus, 5)
    user.press("ctrl+a")
    user.type(text)


def answer(user, verb):
    dialog = user.find(QDialog)
    user.focus(dialog)
    user.push(verb, dialog)


def commands(view):
    return [step.args["command"] for step in view.routine.steps]


def open_routine(open_window, user):
    view = open_window("routines").page.routine_view
    user.until(lambda: view.shown)
    return view


def test_a_chat_becomes_a_routine_a_flow_and_a_schedule(hermes, providers, open_window, user, workspace, tmp_path):
    desk = tmp_path / "desk"
    (desk / "papers").mkdir(parents=True)
    (desk / "tax.pdf").touch()
    calls = ("ls", "cat missing", "echo ran >> log", "mv *.pdf papers/ && ls papers")
    chat_with_hermes(providers, desk, "Sort my desk", *(("terminal", {"command": command}) for command in calls))
    providers.reset()
    window = open_window("routines")
    page = window.page
    user.push("Pick a past chat")
    user.type("desk")
    click_first(user, page.chats)
    chat, view = page.chat_view, page.routine_view
    user.until(lambda: chat.calls.ticked == [0, 2, 3])
    tick(user, chat.calls, 0)
    retype(user, chat.name, "Sort desk\n")
    user.until(lambda: view.showing)
    assert (view.routine.name, commands(view)) == ("sort-desk", list(calls[2:]))

    (desk / "papers" / "tax.pdf").rename(desk / "tax.pdf")
    (desk / "papers").rmdir()
    user.push("Replay", view)
    user.until(lambda: view.status.text == "Stopped at step 1", 120)
    user.until(lambda: "status 1" in words_in(view.inspector))
    retype(user, view.inspector.form.boxes["command"].area, "mkdir -p papers && mv *.pdf papers/ && ls papers")
    user.push("Save step")
    user.until(lambda: commands(view)[1].startswith("mkdir"))
    user.push("Carry on from step 1")
    user.until(lambda: view.status.text.endswith("0 model calls"))
    assert ((desk / "papers" / "tax.pdf").exists(), (desk / "log").read_text()) == (True, "ran\n" * 2)

    user.click(view.inspector.new_name)
    user.type("kind\tpapers\n")
    user.until(lambda: view.routine.parameters == {"kind": "papers"})
    user.push("Convert to flow")
    answer(user, "Convert and allow")
    user.until(lambda: window.page_id == "flows" and window.page.editor.session)
    user.focus(window)
    user.press("ctrl+alt+s")
    user.focus(user.find(QDialog))
    user.type("every 2h\n")
    (scheduled,) = user.until(lambda: read_jobs(workspace.home).jobs, 90)
    (desk / "lease.pdf").touch()
    hermes_cli("cron", "run", scheduled.id)
    assert (desk / "papers" / "lease.pdf").exists()
    assert read_jobs(workspace.home).jobs[0].raw["last_status"] == "ok"
    assert providers.bodies() == []


def test_keys_tick_calls_and_saving_tells_of_a_secret(open_window, user, home):
    add_chat(home, "a", shell(f"MY_API_KEY={KEY} ./fetch"), shell("ls"), ("write_file", '{"cut', {}), title="<b>x</b>")
    window = open_window("routines")
    page, chat = window.page, window.page.chat_view
    user.press("ctrl+n")
    click_first(user, page.chats)
    user.until(lambda: chat.calls.ticked == [0, 1, 2])
    user.push("Save as routine")
    user.until(lambda: "because of step 2 (write_file)" in chat.banners.text("save"))
    tick(user, chat.calls, 2)
    user.press("Up", "space")
    assert chat.calls.ticked == [0]
    user.push("Save as routine")
    user.until(lambda: "Step 0 holds what looks like a secret" in page.banners.text("secret"))
    view = page.routine_view
    user.until(lambda: view.showing)
    choose_step(user, view, 0)
    assert KEY not in words_in(page) + repr([item.card for item in view.canvas.board.cards.values()])
    assert user.until(lambda: view.inspector.form.boxes["command"].area.masked)[0][1] == KEY


def test_steps_are_moved_checked_and_removed_and_the_routine_renamed_and_deleted(open_window, user, workspace, home):
    add_routine(workspace, "three", home, shell("one"), shell("two"), shell("three"))
    view = open_routine(open_window, user)
    choose_step(user, view, 0)
    user.press("alt+Right", "alt+Right")
    user.until(lambda: commands(view) == ["two", "three", "one"])
    user.click(view.inspector.form.checkpoint.kind)
    user.press("End", "Return")
    user.push("Save step")
    user.until(lambda: "needs a text" in words_in(view.inspector))
    retype(user, view.inspector.form.checkpoint.expect, "fine")
    user.press("ctrl+s")
    user.until(lambda: str(view.routine.steps[2].checkpoint) == "output_contains: fine")
    choose_step(user, view, 1)
    user.press("Delete")
    answer(user, "Remove")
    user.until(lambda: commands(view) == ["two", "one"])

    user.focus(view)
    user.press("F2")
    user.focus(user.find(QLineEdit, within=user.find(QDialog)))
    user.type("pair\n")
    user.until(lambda: view.routine.name == "pair")
    assert RoutineService(workspace).store.find("pair") == view.routine
    user.focus(view)
    user.push("More for this routine")
    user.press("Up", "Return")
    answer(user, "Delete")
    user.until(lambda: "Make a routine" in words_in(view.page))
    assert RoutineService(workspace).store.shelf().routines == []


def test_a_replay_lights_up_asks_for_approval_and_stops(hermes, open_window, user, workspace, tmp_path):
    (tmp_path / "old").mkdir()
    calls = [shell("true")] * 15 + [shell("rm -rf ./old"), shell("touch began; sleep 100"), shell("ls")]
    add_routine(workspace, "risky", tmp_path, *calls)
    view = open_routine(open_window, user)
    user.press("F5")
    user.until(lambda: view.status.text == "Needs approval", 120)
    cards = [view.canvas.board.cards[step.id] for step in view.routine.steps[15:]]
    user.until(lambda: view.canvas.visible_area().intersects(cards[0].area))
    user.push("Review", view)
    answer(user, "Allow once")
    user.until(lambda: (tmp_path / "began").exists() and [c.state.status for c in cards[:2]] == ["done", "running"])
    assert not (tmp_path / "old").exists()
    user.push("Stop", view)
    user.push("Skip it")
    user.until(lambda: view.status.text.endswith("0 model calls"))
    assert [run.status for run in workspace.runs.recent(view.routine.id, 5)] == ["done", "cancelled"]


def test_taskreels_routines_are_offered_flagged_and_reviewed(open_window, user, home):
    write_taskreel(home, {"login": [taskreel_step(command="login [REDACTED]")]})
    page = open_window("routines").page
    user.push("Import")
    view = page.routine_view
    user.until(lambda: view.shown)
    assert page.list.visible_items[0].badge == "flagged"
    choose_step(user, view, 0)
    retype(user, view.inspector.form.boxes["command"].area, "login ada")
    user.push("Save step")
    user.until(lambda: page.list.visible_items[0].badge == "to review")
    user.push("Review")
    assert "login ada" in user.find(TextBox, within=user.find(QDialog)).text()
    answer(user, "Allow")
    user.until(lambda: not page.list.visible_items[0].badge)


def test_a_corrupt_state_db_is_explained_and_routines_stay(open_window, user, workspace, home):
    add_routine(workspace, "kept", home, shell("ls"))
    whole = (home / "state.db").read_bytes()
    (home / "state.db").write_bytes(b"x" * len(whole))
    page = open_routine(open_window, user).page
    user.push("New routine from a past chat")
    user.until(lambda: "state.db is corrupt" in page.banners.text("state"))
    (home / "state.db").write_bytes(whole)
    user.until(lambda: page.chats.visible_items and not page.banners.text("state"))


def test_a_cron_that_repeats_itself_offers_a_routine(open_window, user, home):
    write_jobs(home, job("j"))
    for day in (1, 2, 3):
        spent = {"estimated_cost_usd": 0.25, "cost_status": "estimated", "input_tokens": 1000}
        add_chat(home, f"cron_j_2027010{day}_090000", shell("df -h"), source="cron", title=f"Disk · {day}", **spent)
    window = open_window("crons")
    said = user.until(lambda: "Its last 3 runs made the same tool call" in (text := words_in(window.page)) and text)
    assert "$0.75 (est.) for 3,000 tokens" in said
    user.push("Make a routine")
    user.until(lambda: window.page_id == "routines" and window.page.chat_view.name.hasFocus())
    user.press("Return")
    user.until(lambda: window.page.routine_view.showing)
    assert (window.page.routine_view.routine.name, commands(window.page.routine_view)) == ("disk", ["df -h"])


def test_a_run_routine_node_chooses_and_opens_its_routine(open_window, user, workspace, home):
    routine = add_routine(workspace, "inner", home, shell("ls"))
    window = open_window(workspace.library.add(build({"run": "routine.run"})).id)
    editor = window.page.editor
    user.until(lambda: "run" in editor.canvas.board.cards)
    user.click(lambda: card_part(editor.canvas, "run", "routine.choose"))
    user.find(Picker)
    user.press("Return")
    user.until(lambda: editor.session.flow.nodes["run"].params == {"routine": routine.id})
    user.until(lambda: len(editor.canvas.board.cards["run"].card.buttons) > 1)
    user.click(lambda: card_part(editor.canvas, "run", "routine.open"))
    user.until(lambda: window.page_id == "routines" and window.page.routine_view.shown == routine)


def test_a_damaged_run_store_does_not_hide_the_routines(open_window, user, workspace, home):
    routine = add_routine(workspace, "kept", home, shell("ls"))
    workspace.runs.path.mkdir()
    view = open_routine(open_window, user)
    assert view.shown == routine
    user.until(lambda: "runs.db can't be used" in words_in(view.page))


def test_a_stale_value_is_explained_and_can_be_fixed(hermes, open_window, user, workspace, tmp_path):
    (tmp_path / "rows").write_text("30\n2\n")
    calls = (
        shell("wc -l < rows", {"output": "7", "exit_code": 0}),
        shell("cat rows", {"output": "5\n10", "exit_code": 0}),
        shell("echo 'Total: 15 in 7 rows' > total"),
    )
    add_routine(workspace, "total", tmp_path, *calls)
    view = open_routine(open_window, user)
    user.push("Replay", view)
    user.until(lambda: "would repeat what the chat saw" in words_in(view.inspector), 120)
    assert 'Follows step 0 for "7".' in words_in(view.inspector)
    assert not (tmp_path / "total").exists()
    user.push("Keep its values fixed", view)
    answer(user, "Keep fixed")
    user.until(lambda: not view.routine.steps[2].dependencies)
    user.push("Carry on from step 2", view)
    user.until(lambda: view.replays.standing()[0] == "done", 60)
    assert (tmp_path / "total").read_text() == "Total: 15 in 7 rows\n"


def test_a_deleted_routine_is_restored_from_the_palette(open_window, user, workspace, home):
    RoutineService(workspace).delete(routine := add_routine(workspace, "gone", home, shell("ls")))
    page = open_window("routines").page
    user.press("ctrl+k")
    user.type("Restore a deleted routine\n")
    user.until(lambda: any(routine.id in picker.list.current for picker in page.window().findChildren(Picker)))
    user.press("Return")
    assert user.until(lambda: page.routine_view.shown).steps == routine.steps
