"""Who may do what with a routine, whichever front end asks."""

import pytest
from msgspec.structs import replace

from engine.api import Actor, past_chats, routines
from engine.api.routines import Checkpoint
from engine.errors import Conflict, InvalidInput, Refused
from engine.routines.service import RoutineService
from tests.support.chats import add_chat, add_routine, shell, state_db
from tests.support.serialised import api_of

SECRET = "ghp_" + "A1" * 18


@pytest.fixture
def agent(workspace):
    with api_of(workspace, Actor("agent", masking="none", chat="own")) as opened:
        yield opened


def test_an_agent_saves_only_its_own_chat(agent, home):
    add_chat(home, "own", shell("ls"))
    add_chat(home, "other", shell("pwd"))
    with pytest.raises(Refused, match="only its own chat"):
        routines.save(agent, "mine", "other")
    saved = routines.save(agent, "mine", "last").details
    assert (saved.routine.chat, saved.summary.status) == ("own", "blocked")


def test_only_a_person_allows_and_only_what_was_reviewed(api, agent, workspace, home):
    add_chat(home, "own", shell("ls"))
    routines.save(agent, "mine")
    review = routines.review(api, "mine")
    with api_of(workspace, Actor("nobody")) as script:
        for caller in (agent, script):
            for answer in (routines.allow, routines.to_flow):
                with pytest.raises(Refused):
                    answer(caller, "mine", review.fingerprint)
    routines.edit_step(agent, "mine", 0, {"command": "touch made"})
    for answer in (routines.allow, routines.to_flow):
        with pytest.raises(Conflict, match="since you reviewed"):
            answer(api, "mine", review.fingerprint)
    assert (routines.show(api, "mine").summary.status, workspace.library.entries()) == ("blocked", [])
    routines.allow(api, "mine", routines.review(api, "mine").fingerprint)
    assert routines.show(api, "mine").summary.status == "ready"


def test_a_review_whose_masks_could_hide_a_command_must_be_revealed(api, workspace, home):
    add_routine(workspace, "sly", home, shell("PASSWORD='a; touch made' ./login"), by_agent=True)
    with pytest.raises(Refused, match="Masking would hide"):
        routines.review(api, "sly")
    assert "touch made" in routines.review(api.revealing(), "sly").text


def test_ticks_are_refused_once_the_chat_was_rewound(api, home):
    add_chat(home, "a", shell("ls"), shell("touch made"))
    seen = past_chats.calls(api, "a").version
    with state_db(home) as db:
        db.execute("UPDATE messages SET active = 0 WHERE id IN (2, 3)")
    with pytest.raises(Conflict, match="chat has changed"):
        routines.save(api, "first", "a", [0], seen=seen)


def test_a_secret_is_revealed_only_for_a_person_to_edit(api, agent, workspace, home):
    add_routine(workspace, "fetch", home, shell(f"./fetch {SECRET}"))
    editable = routines.open_to_edit(api.revealing(), "fetch")
    assert SECRET in editable.routine.steps[0].args["command"]
    others = [editable.steps, routines.show(api, "fetch"), routines.open_to_edit(agent, "fetch")]
    assert SECRET not in repr([*others, past_chats.calls(agent, "last")])


def test_a_mask_is_never_saved(api, workspace, home):
    add_routine(workspace, "fetch", home, shell(f"./fetch {SECRET} march"))
    before = routines.add_parameter(api.revealing(), "fetch", "month", "march").routine
    for write in (
        lambda: routines.edit_step(api, "fetch", 0, routines.show(api, "fetch").routine.steps[0].args),
        lambda: routines.edit_step(api, "fetch", 0, checkpoint=Checkpoint("output_contains", "[REDACTED]")),
        lambda: routines.set_parameter(api, "fetch", "month", "[REDACTED]"),
        lambda: routines.set_folder(api, "fetch", "/srv/[REDACTED]"),
    ):
        with pytest.raises(InvalidInput, match="only stands for a secret"):
            write()
    assert routines.show(api.revealing(), "fetch").routine == before


def test_a_step_that_changed_since_it_was_read_is_left_alone(api, workspace, home):
    first, _ = add_routine(workspace, "two", home, shell("one"), shell("two")).steps
    assert routines.shift_step(api, "two", first, 5).routine.steps[1] == first
    routines.edit_step(api, "two", 1, some_args={"command": "three"})
    with pytest.raises(Conflict, match="changed meanwhile"):
        routines.remove_step(api, "two", first)


def test_looking_read_only_stores_no_tracing(workspace, home):
    service, routine = RoutineService(workspace), add_routine(workspace, "old", home, shell("ls"), shell("pwd"))
    untraced = service.update(routine, replace(routine, is_traced=False))
    with api_of(workspace, Actor("person", read_only=True)) as reader:
        assert routines.show(reader, "old").routine.is_traced
    assert service.store.find("old") == untraced
