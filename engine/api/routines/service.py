"""Gives a use case the routines of its profile, as its actor may use them."""

from typing import TYPE_CHECKING

from engine.api.core.context import Context
from engine.api.past_chats import routine_store
from engine.nodes.steps.routine import Routine

if TYPE_CHECKING:
    from engine.routines.service import RoutineService


def service_of(context: Context) -> "RoutineService":
    from engine.routines.service import RoutineService

    return RoutineService(context.workspace, context.actor.is_agent, context.profile.part(routine_store))


def find_routine(context: Context, reference: str) -> Routine:
    """Find a routine by id or by name."""
    return service_of(context).find(reference, read_only=context.actor.read_only)
