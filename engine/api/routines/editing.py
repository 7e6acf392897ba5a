"""Changes a routine. Each edit is made to what is stored by then, so that quick edits build on each other."""

from collections.abc import Callable
from typing import Any

from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.routines.service import find_routine, service_of
from engine.errors import Conflict
from engine.nodes.steps.checkpoints import Checkpoint
from engine.nodes.steps.routine import Routine, RoutineStep
from engine.routines import edits
from engine.routines.details import RoutineDetails, details_of

StepChoice = int | RoutineStep
"""A step's number, or the step as `open_to_edit` gave it, which is refused if it has changed since."""


@command()
def rename(context: Context, reference: str, name: str) -> RoutineDetails:
    """Give a routine another name. The nodes that run it keep it."""
    return _edit(context, reference, lambda routine: replace(routine, name=name))


@command()
def set_folder(context: Context, reference: str, folder: str) -> RoutineDetails:
    """Set the working folder of the first step. Empty leaves it to Hermes."""
    return _edit(context, reference, lambda routine: edits.in_folder(routine, folder))


@command()
def edit_step(
    context: Context,
    reference: str,
    step: StepChoice,
    args: Any = None,
    some_args: dict[str, Any] | None = None,
    checkpoint: Checkpoint | None = None,
    fixed: bool = False,
) -> RoutineDetails:
    """Set all of a step's arguments, some of them, or its checkpoint.

    A `fixed` step sends its arguments as they are, whatever the day and the steps before it give.
    """

    def change(routine: Routine) -> Routine:
        number, arguments = _number_of(routine, step), args
        if some_args:
            arguments = (args if isinstance(args, dict) else edits.step_at(routine, number).args) | some_args
        if arguments is not None or checkpoint:
            routine = edits.change_step(routine, number, arguments, checkpoint)
        return edits.fix_values(routine, number) if fixed else routine

    return _edit(context, reference, change)


@command()
def move_step(context: Context, reference: str, step: StepChoice, place: int) -> RoutineDetails:
    """Move a step to another place."""
    return _edit(context, reference, lambda routine: edits.move_step(routine, _number_of(routine, step), place))


@command()
def shift_step(context: Context, reference: str, step: StepChoice, places: int) -> RoutineDetails:
    """Move a step so many places later, or earlier if that is negative. It stops at either end."""

    def change(routine: Routine) -> Routine:
        number = _number_of(routine, step)
        return edits.move_step(routine, number, max(0, min(number + places, len(routine.steps) - 1)))

    return _edit(context, reference, change)


@command()
def remove_step(context: Context, reference: str, step: StepChoice) -> RoutineDetails:
    """Take a step out."""
    return _edit(context, reference, lambda routine: edits.remove_step(routine, _number_of(routine, step)))


@command()
def add_parameter(context: Context, reference: str, name: str, value: str) -> RoutineDetails:
    """Turn a value into a named parameter, wherever it stands in the steps."""
    return _edit(context, reference, lambda routine: edits.add_parameter(routine, name, value))


@command()
def set_parameter(context: Context, reference: str, name: str, value: str) -> RoutineDetails:
    """Give a parameter a new default, or add it if there is none of that name."""

    def change(routine: Routine) -> Routine:
        if name in routine.parameters:
            return edits.with_values(routine, {name: value})
        return edits.add_parameter(routine, name, value)

    return _edit(context, reference, change)


@command()
def remove_parameter(context: Context, reference: str, name: str) -> RoutineDetails:
    """Put a parameter's default back in its place."""
    return _edit(context, reference, lambda routine: edits.remove_parameter(routine, name))


@command()
def accept_suggestions(context: Context, reference: str, names: list[str] | None = None) -> RoutineDetails:
    """Make parameters of these suggested values, or of all."""
    return _edit(context, reference, lambda routine: edits.accept_suggestions(routine, names or ()))


@command()
def dismiss_suggestions(context: Context, reference: str) -> RoutineDetails:
    """Stop suggesting parameters."""
    return _edit(context, reference, lambda routine: replace(routine, suggestions={}))


@command()
def use_plain_answer(context: Context, reference: str) -> RoutineDetails:
    """Give the telling result in plain text, in place of the chat's words."""
    return _edit(context, reference, edits.plain_answer)


@command()
def repair_step(context: Context, reference: str, some_args: dict[str, Any]) -> RoutineDetails:
    """Change arguments of the step that stopped the latest replay. They are written as that replay would send them."""
    from engine.home.crons.schedule import zone_of
    from engine.routines.replay import repaired

    runs = context.workspace.runs
    return _edit(context, reference, lambda routine: repaired(runs, routine, some_args, zone_of(context.home)))


def _edit(context: Context, reference: str, change: Callable[[Routine], Routine]) -> RoutineDetails:
    stored = find_routine(context, reference)
    return details_of(context.workspace, service_of(context).update(stored, change(stored)))


def _number_of(routine: Routine, step: StepChoice) -> int:
    if isinstance(step, int):
        return step
    if step not in routine.steps:
        raise Conflict("That step was changed meanwhile. Look at it again.")
    return routine.steps.index(step)
