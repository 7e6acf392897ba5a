"""Lets a person review and allow a routine's blocked tools, for the routine itself or for a flow made from it."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.routines.service import find_routine, service_of
from engine.errors import Conflict, Refused
from engine.nodes.steps.permission import blocked_steps, waiting_steps
from engine.nodes.steps.routine import Routine
from engine.routines.words import masks_hide_syntax, review_of


class RoutineReview(Struct, frozen=True):
    """All that a person agrees to by allowing some of a routine's steps."""

    routine_id: str
    name: str
    steps: list[int]
    """Empty if there is nothing to allow."""
    text: str
    fingerprint: str
    """Of the routine as it was reviewed. The answer carries it back."""


class ConvertedRoutine(Struct, frozen=True):
    """The flow that was made from a routine."""

    id: str
    name: str
    needs_grant: list[str]
    """The ids of its nodes whose blocked tools are not allowed yet."""


@query()
def review(context: Context, reference: str, for_flow: bool = False) -> RoutineReview:
    """The blocked steps that nobody has allowed. A flow starts with no grants, so for one it is every blocked step."""
    routine = find_routine(context, reference)
    steps = blocked_steps(context.workspace, routine) if for_flow else waiting_steps(context.workspace, routine)
    text = review_of(routine, steps)
    if steps and context.actor.is_person and context.actor.masking_in_force != "none" and masks_hide_syntax(text):
        raise Refused("Masking would hide part of these calls. Add --reveal, to read them whole before you answer.")
    return RoutineReview(routine.id, routine.name, steps, text, routine.fingerprint)


@command(by="person")
def allow(context: Context, reference: str, fingerprint: str) -> None:
    """Allow what was reviewed. It then also runs unattended, and for an agent."""
    service_of(context).allow(_as_reviewed(context, reference, fingerprint))


@command()
def to_flow(context: Context, reference: str, allowed_fingerprint: str = "") -> ConvertedRoutine:
    """Make a flow with the routine's steps. With the fingerprint of a review, a person allows its blocked tools."""
    service = service_of(context)
    if allowed_fingerprint:
        context.require_person()
        routine = _as_reviewed(context, reference, allowed_fingerprint)
        flow = service.to_flow(routine)
        service.allow_flow(routine, flow)
        return ConvertedRoutine(flow.id, flow.name, [])
    routine = find_routine(context, reference)
    flow = service.to_flow(routine)
    blocked = [routine.steps[number].id for number in blocked_steps(context.workspace, routine)]
    return ConvertedRoutine(flow.id, flow.name, blocked)


def _as_reviewed(context: Context, reference: str, fingerprint: str) -> Routine:
    routine = find_routine(context, reference)
    if routine.fingerprint != fingerprint:
        raise Conflict(f"The routine {routine.name} was changed since you reviewed it. Nothing was allowed.")
    return routine
