"""The Routines page, with real mouse and keys."""

import pytest
from PySide6.QtWidgets import QDialog

from engine.home.crons.jobs import read_jobs
from engine.learning.transcript import read_transcript
from engine.routines.service import RoutineService
from engine.triggers.schedules import scheduled
from tests.support.agent import hermes_cli
from tests.support.chats import add_chat, add_routine, chat_with_hermes, shell, taskreel_step, write_taskreel
from tests.support.crons import KEY
from tests.support.flows import build
from tests.support.pages.media import ViewerPage
from tests.support.pages.routines import PatientUser, RoutinesUser
from tests.support.user import card_part
from widgets.picker import Picker


@pytest.fixture
def user(user):
    return PatientUser(user.qtbot)


def open_page(open_window, user):
    return RoutinesUser(user, open_window("routines"))


def test_a_chat_becomes_a_routine_a_flow_and_a_schedule(hermes, providers, open_window, user, workspace, tmp_path):
    desk = tmp_path / "desk"
    (desk / "papers").mkdir(parents=True)
    (desk / "tax.pdf").touch()
    calls = ("ls", "cat missing", "echo ran >> log", "mv *.pdf papers/ && ls papers")
    chat_with_hermes(providers, desk, "Sort my desk", *(("terminal", {"command": command}) for command in calls))
    providers.reset()
    window = open_window("routines")
    page = RoutinesUser(user, window)
    user.push("Pick a past chat")
    user.type("desk")
    page.open_first_chat()
    user.until(lambda: page.ticked == [0, 2, 3])
    page.tick(0)
    page.save_as("Sort desk")
    assert (page.routine.name, page.commands) == ("sort-desk", list(calls[2:]))

    (desk / "papers" / "tax.pdf").rename(desk / "tax.pdf")
    (desk / "papers").rmdir()
    page.push("Replay")
    user.until(lambda: page.status == "Stopped at step 1", 120)
    user.until(lambda: "status 1" in page.words)
    page.type_argument("command", "mkdir -p papers && mv *.pdf papers/ && ls papers")
    user.push("Save step")
    user.until(lambda: page.commands[1].startswith("mkdir"))
    user.push("Carry on from step 1")
    user.until(lambda: page.status.endswith("0 model calls"))
    assert ((desk / "papers" / "tax.pdf").exists(), (desk / "log").read_text()) == (True, "ran\n" * 2)

    page.add_parameter("kind", "papers")
    user.until(lambda: page.routine.parameters == {"kind": "papers"})
    user.push("Convert to flow")
    page.answer("Convert and allow")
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
    page = open_page(open_window, user)
    user.press("ctrl+n")
    page.open_first_chat()
    user.until(lambda: page.ticked == [0, 1, 2])
    user.push("Save as routine")
    user.until(lambda: "because of step 2 (write_file)" in page.banner("save"))
    page.tick(2)
    user.press("Up", "space")
    assert page.ticked == [0]
    user.push("Save as routine")
    user.until(lambda: "Step 0 holds what looks like a secret" in page.banner("secret"))
    page.wait_for_a_routine()
    page.choose_step(0)
    assert KEY not in page.words + page.card_texts
    assert user.until(lambda: page.painted_over("command"))[0] == KEY


def test_steps_are_moved_checked_and_removed_and_the_routine_renamed_and_deleted(open_window, user, workspace, home):
    add_routine(workspace, "three", home, shell("one"), shell("two"), shell("three"))
    page = open_page(open_window, user).wait_for_a_routine()
    page.choose_step(0)
    user.press("alt+Right", "alt+Right")
    user.until(lambda: page.commands == ["two", "three", "one"])
    page.choose_last_checkpoint()
    user.push("Save step")
    user.until(lambda: "needs a text" in page.words)
    page.type_expected("fine")
    user.press("ctrl+s")
    user.until(lambda: str(page.routine.steps[2].checkpoint) == "output_contains: fine")
    page.choose_step(1)
    user.press("Delete")
    page.answer("Remove")
    user.until(lambda: page.commands == ["two", "one"])

    page.rename("pair")
    user.until(lambda: page.routine.name == "pair")
    assert RoutineService(workspace).store.find("pair") == page.routine
    page.delete()
    user.until(lambda: "Make a routine" in page.words)
    assert RoutineService(workspace).store.listing().routines == []


def test_a_replay_lights_up_asks_for_approval_and_stops(hermes, open_window, user, workspace, tmp_path):
    (tmp_path / "old").mkdir()
    calls = [shell("true")] * 15 + [shell("rm -rf ./old"), shell("touch began; sleep 100"), shell("ls")]
    add_routine(workspace, "risky", tmp_path, *calls)
    page = open_page(open_window, user).wait_for_a_routine()
    user.press("F5")
    user.until(lambda: page.status == "Needs approval", 120)
    user.until(lambda: page.step_is_in_view(15))
    page.push("Review")
    page.answer("Allow once")
    user.until(lambda: (tmp_path / "began").exists() and [*map(page.step_status, (15, 16))] == ["done", "running"])
    assert not (tmp_path / "old").exists()
    page.push("Stop")
    user.push("Skip it")
    user.until(lambda: page.status.endswith("0 model calls"))
    assert [run.status for run in workspace.runs.recent(page.routine.id, 5)] == ["done", "cancelled"]
    page.open_result(17)
    viewer = ViewerPage(user)
    assert "began" in user.until(lambda: viewer.text).split()


def test_taskreels_routines_are_offered_flagged_and_reviewed(open_window, user, home):
    write_taskreel(home, {"login": [taskreel_step(command="login [REDACTED]")]})
    page = open_page(open_window, user)
    user.push("Import")
    page.wait_for_a_routine()
    assert page.badges[0] == "Flagged"
    page.choose_step(0)
    page.type_argument("command", "login ada")
    user.push("Save step")
    user.until(lambda: page.badges[0] == "To review")
    user.push("Review")
    assert "login ada" in page.review_text
    page.answer("Allow")
    user.until(lambda: not page.badges[0])


def test_a_corrupt_state_db_is_explained_and_routines_stay(open_window, user, workspace, home):
    add_routine(workspace, "kept", home, shell("ls"))
    whole = (home / "state.db").read_bytes()
    (home / "state.db").write_bytes(b"x" * len(whole))
    page = open_page(open_window, user).wait_for_a_routine()
    user.push("New routine from a past chat")
    user.until(lambda: "state.db is corrupt" in page.banner("state"))
    (home / "state.db").write_bytes(whole)
    user.until(lambda: page.chats and not page.banner("state"))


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
    assert RoutinesUser(user, window).wait_for_a_routine().routine == routine


def test_a_damaged_run_store_does_not_hide_the_routines(open_window, user, workspace, home):
    routine = add_routine(workspace, "kept", home, shell("ls"))
    workspace.runs.path.mkdir()
    page = open_page(open_window, user).wait_for_a_routine()
    assert page.routine == routine
    user.until(lambda: "runs.db can't be used" in page.words)


def test_a_stale_value_is_explained_and_can_be_fixed(hermes, open_window, user, workspace, tmp_path):
    (tmp_path / "rows").write_text("30\n2\n")
    calls = (
        shell("wc -l < rows", {"output": "7", "exit_code": 0}),
        shell("cat rows", {"output": "5\n10", "exit_code": 0}),
        shell("echo 'Total: 15 in 7 rows' > total"),
    )
    add_routine(workspace, "total", tmp_path, *calls)
    page = open_page(open_window, user).wait_for_a_routine()
    page.push("Replay")
    user.until(lambda: "would repeat what the chat saw" in page.words, 120)
    assert 'Follows step 0 for "7".' in page.words
    assert not (tmp_path / "total").exists()
    page.push("Keep its values fixed")
    page.answer("Keep fixed")
    user.until(lambda: not page.routine.steps[2].dependencies)
    page.push("Carry on from step 2")
    user.until(lambda: page.has_replayed, 60)
    assert (tmp_path / "total").read_text() == "Total: 15 in 7 rows\n"


def test_a_card_shows_output_that_starts_with_a_bracket_as_text(hermes, open_window, user, workspace, tmp_path):
    add_routine(workspace, "log", tmp_path, shell("echo '[INFO] done'"))
    page = open_page(open_window, user).wait_for_a_routine()
    page.push("Replay")
    user.until(lambda: page.step_status(0) == "done", 120)
    assert page.step_result(0) == ["[INFO] done"]


def test_a_deleted_routine_is_restored_from_the_palette(open_window, user, workspace, home):
    RoutineService(workspace).delete(routine := add_routine(workspace, "gone", home, shell("ls")))
    window = open_window("routines")
    user.press("ctrl+k")
    user.type("Restore a deleted routine\n")
    user.until(lambda: any(routine.id in picker.list.current for picker in window.findChildren(Picker)))
    user.press("Return")
    assert RoutinesUser(user, window).wait_for_a_routine().routine.steps == routine.steps


def test_suggestions_are_taken_and_the_routine_is_scheduled(hermes, open_window, user, workspace, home):
    count = shell("./count.sh Berlin", {"output": "41", "exit_code": 0})
    add_chat(home, "c1", count, asked="Count the visits in Berlin", answer="Berlin had 41 visits.")
    RoutineService(workspace).save("visits", read_transcript(workspace.home, "c1"))
    page = open_page(open_window, user).wait_for_a_routine()
    page.push("Make all")
    user.until(lambda: "[name] had [from step 0] visits." in page.words)
    page.schedule(name="Oslo")
    user.until(lambda: "Oslo" in page.words and "Schedules" in page.words, 120)
    assert [link.inputs for _, link in scheduled(workspace.home)] == [{"name": "Oslo"}]
    page.push("Remove this schedule")
    page.answer("Remove")
    user.until(lambda: "Schedules" not in page.words, 120)
    assert scheduled(workspace.home) == []
