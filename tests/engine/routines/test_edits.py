import json

import pytest
from msgspec.structs import replace

from engine.errors import Conflict, InvalidInput
from engine.routines import edits
from engine.routines.service import RoutineService
from tests.support.chats import add_routine, shell


@pytest.fixture
def routine(workspace, tmp_path):
    search = ("web_search", {"query": "may news", "limit": 3}, {})
    return add_routine(workspace, "monthly", tmp_path, shell("ls may mayor"), search, shell("DB_PASSWORD=hunter2 go"))


def test_a_parameter_takes_whole_values_and_goes_with_its_last_step(routine):
    changed = edits.add_parameter(edits.add_parameter(routine, "month", "may"), "most", "3")
    assert [step.args for step in changed.steps[:2]] == [
        {"command": "ls {{month}} mayor"},
        {"query": "{{month}} news", "limit": "{{most}}"},
    ]
    assert edits.remove_step(changed, 1).parameters == {"month": "may"}
    assert edits.remove_parameter(changed, "month").steps[0].args == {"command": "ls 'may' mayor"}


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda routine: edits.add_parameter(routine, "pw", "hunter2"), "shown unmasked"),
        (lambda routine: edits.add_parameter(routine, "x", "june"), "No step holds"),
        (lambda routine: edits.add_parameter(routine, "two words", "may"), "can't name a parameter"),
        (lambda routine: edits.change_step(routine, 2, {"command": "DB_PASSWORD=[REDACTED] run"}), "real value"),
        (lambda routine: edits.move_step(routine, 0, 3), "has no step 3"),
        (lambda routine: edits.in_folder(routine, "relative"), "whole path"),
    ],
)
def test_a_bad_edit_names_its_cause(routine, edit, cause):
    with pytest.raises(InvalidInput, match=cause):
        edit(routine)


def test_an_edit_of_a_stale_routine_is_refused(workspace, routine):
    service = RoutineService(workspace)
    service.update(routine, replace(routine, name="other"))
    with pytest.raises(Conflict, match="changed or deleted elsewhere"):
        service.update(routine, edits.move_step(routine, 0, 1))


def test_a_bad_file_hides_no_other(workspace, routine):
    store = RoutineService(workspace).store
    path = store.folder / f"{routine.id}.json"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    (store.folder / "rt_0000000000.json").write_text("{")
    (store.folder / "rt_0000000001.json").write_text(json.dumps({"version": 4}))
    listing = store.listing()
    assert (listing.routines, len(listing.problems), "newer Clew" in " ".join(listing.problems)) == ([routine], 2, True)
