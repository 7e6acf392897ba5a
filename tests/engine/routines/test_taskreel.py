import pytest

from engine.errors import InvalidInput, NotFound, Refused
from engine.importers.taskreel import import_routines
from engine.nodes.steps.checkpoints import Checkpoint
from engine.nodes.steps.permission import refuse_unless_ready, waiting_steps
from engine.routines import edits
from engine.routines.service import RoutineService
from tests.support.chats import add_routine, shell, taskreel_step, write_taskreel
from tests.support.crons import files_of


def imported(workspace):
    reports = import_routines(workspace.home, RoutineService(workspace).store)
    return {report.name: (report.status, " ".join(report.notes)) for report in reports}


def test_routines_come_once_overwrite_nothing_and_wait_for_a_review(workspace, home, tmp_path):
    own = add_routine(workspace, "tidy", tmp_path, shell("ls"))
    steps = [
        taskreel_step(command="make"),
        taskreel_step({"kind": "file_exists", "path": "out"}, command="cp a out"),
        taskreel_step({"kind": "output_contains", "text": "ok"}, command="check"),
        taskreel_step({"kind": "unheard_of"}, command="true"),
    ]
    folder = write_taskreel(home, {"tidy": steps, "broken": "[{", "empty": [], "odd": [{"tool": 1}]}).parent
    before = files_of(folder)
    reports = imported(workspace)
    assert reports.pop("tidy-2") == ("imported", "The name tidy was taken.")
    assert {name: status for name, (status, _) in reports.items()} == dict.fromkeys(("broken", "empty", "odd"), "error")
    store = RoutineService(workspace).store
    routine = store.find("tidy-2")
    assert [step.args for step in routine.steps] == [step["args"] for step in steps]
    assert [step.checkpoint for step in routine.steps] == [
        Checkpoint("exit_ok"),
        Checkpoint("file_exists", "out"),
        Checkpoint("output_contains", "ok"),
        Checkpoint("not_error"),
    ]
    assert waiting_steps(workspace, routine) == [0, 1, 2, 3]
    assert imported(workspace)["tidy-2"] == ("present", "")
    assert (store.listing().routines, files_of(folder)) == ([own, routine], before)


def test_what_the_first_release_damaged_is_flagged_until_it_is_edited(workspace, home):
    routines = {
        "masked": [taskreel_step(command="ls"), taskreel_step(command="login [REDACTED]")],
        "cut": [taskreel_step(files=[{"text": "x" * 500 + "…"}])],
        "listed": [taskreel_step(urls=["u"] * 40)],
        "long": [taskreel_step(command="ls")] * 40,
        "whole": [taskreel_step(command="echo wait…")],
    }
    write_taskreel(home, routines)
    reports = imported(workspace)
    assert reports.pop("whole") == ("imported", "")
    causes = {"masked": "Step 1 (terminal)", "cut": "cut at 500", "listed": "cut at 40", "long": "the last 40 steps"}
    assert all(reports[name][0] == "flagged" and cause in reports[name][1] for name, cause in causes.items())
    service = RoutineService(workspace)
    routine = service.allow(service.store.find("masked"))
    for use in (service.to_flow, lambda routine: refuse_unless_ready(workspace, routine)):
        with pytest.raises(Refused, match=r"step 1 .* replaced by a mask"):
            use(routine)
    assert service.to_flow(service.update(routine, edits.change_step(routine, 1, {"command": "login ada"})))


def test_a_call_that_a_later_release_recorded_exactly_is_not_flagged(workspace, home):
    exact, old = taskreel_step(command="grep -F [REDACTED] log"), taskreel_step(command="login [REDACTED]")
    write_taskreel(home, {"exact": [exact], "old": [old]}, recorded=[(exact, 0), (old, 1)])
    assert {name: status for name, (status, _) in imported(workspace).items()} == {
        "exact": "imported",
        "old": "flagged",
    }


def test_a_missing_or_damaged_database_is_named(workspace, home):
    with pytest.raises(NotFound, match="no Taskreel database"):
        imported(workspace)
    write_taskreel(home, {}).write_text("notes " * 50)
    with pytest.raises(InvalidInput, match="can't be read as Taskreel's database"):
        imported(workspace)
