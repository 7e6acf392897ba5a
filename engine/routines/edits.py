"""Changes to a routine. Each gives a new routine, or raises and names the cause."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow import step_parameters as parameters
from engine.flow.step_dates import dates_among
from engine.flow.step_dependencies import scalars_in
from engine.nodes.steps.answers import RoutineAnswer
from engine.nodes.steps.checkpoints import Checkpoint, texts_in
from engine.nodes.steps.following import quoted
from engine.nodes.steps.result_fields import has_digit
from engine.nodes.steps.routine import Routine, RoutineStep
from engine.storage.redact import MASK, redact, redact_value


def step_at(routine: Routine, number: int) -> RoutineStep:
    if not 0 <= number < len(routine.steps):
        raise InvalidInput(f"{routine.name} has no step {number}. Its steps are 0 to {len(routine.steps) - 1}.")
    return routine.steps[number]


def in_folder(routine: Routine, folder: str) -> Routine:
    """The routine with another working folder. Empty leaves it to Hermes."""
    _refuse_mask("The working folder", folder, routine.folder)
    path = Path(folder).expanduser() if folder.startswith("~/") or folder == "~" else Path(folder)
    if folder and ("\0" in folder or not (path.is_absolute() or folder.startswith("/"))):
        raise InvalidInput(f"The working folder must be a whole path, and {folder!r} is not.")
    return replace(routine, folder=str(path) if folder.startswith("~") else folder)


def move_step(routine: Routine, number: int, place: int) -> Routine:
    step, steps = step_at(routine, number), list(routine.steps)
    step_at(routine, place)
    del steps[number]
    steps.insert(place, step)
    places = {other.id: position for position, other in enumerate(steps)}
    for user, other in enumerate(routine.steps):
        if any(each.kind != "name" and places[each.step] > places[other.id] for each in other.dependencies):
            raise InvalidInput(f"Step {user} uses the result of an earlier step, so it must stay after that one.")
    return _with_steps(routine, steps)


def remove_step(routine: Routine, number: int) -> Routine:
    step = step_at(routine, number)
    if len(routine.steps) == 1:
        raise InvalidInput("A routine needs a step. Delete the routine instead.")
    steps = [other for other in routine.steps if other is not step]
    if routine.answer:
        # The chat's words may speak of what that step did.
        routine = replace(
            routine, answer=RoutineAnswer(steps[-1].id if routine.answer.step == step.id else routine.answer.step)
        )
    return _with_steps(routine, steps)


def change_step(routine: Routine, number: int, args: Any = None, checkpoint: Checkpoint | None = None) -> Routine:
    """The routine with one step changed. Giving `args`, even unchanged, says that they are right."""
    before = step = step_at(routine, number)
    if args is not None:
        if not isinstance(args, dict):
            raise InvalidInput('The arguments must be a JSON object, such as {"command": "ls"}.')
        if _count(MASK, args) > _count(MASK, step.args):
            raise InvalidInput(f"The arguments hold {MASK}, which only stands for a secret. Put the real value there.")
        step = _with_its_dates(replace(step, args=args, flaw=""))
    if checkpoint:
        _refuse_mask("The checkpoint", checkpoint.expect, step.checkpoint.expect)
    step = replace(step, checkpoint=(checkpoint or step.checkpoint).checked())
    literal = set(parameters.used_among(routine.parameters, _texts(before))) - set(before.parameters)
    step = replace(
        step, parameters=parameters.used_among([n for n in routine.parameters if n not in literal], _texts(step))
    )
    parameters.fill_arguments(step.tool, step.args, dict.fromkeys(step.parameters, ""))
    if routine.answer and routine.answer.template:
        from engine.routines.answer_edits import after_change

        routine = replace(routine, answer=after_change(routine.answer, before, step))
    return _with_steps(routine, [step if other is before else other for other in routine.steps])


def fix_values(routine: Routine, number: int) -> Routine:
    """The step sends its arguments as they are, whatever the day and the steps before it give."""
    step = step_at(routine, number)
    fixed = replace(step, dependencies=(), dates={}, flaw="")
    fixed = replace(fixed, parameters=parameters.used_among(step.parameters, _texts(fixed)))
    if step.dates or step.dependencies:
        routine = plain_answer(routine)
    return _with_steps(routine, [fixed if other is step else other for other in routine.steps])


def plain_answer(routine: Routine) -> Routine:
    """The routine gives its telling result, and not the chat's words."""
    return replace(routine, answer=routine.answer and routine.answer.plain)


def accept_suggestions(routine: Routine, names: Collection[str] = ()) -> Routine:
    """Make parameters of these suggestions, or of all."""
    if not routine.suggestions or (set(names) - routine.suggestions.keys()):
        offered = ", ".join(routine.suggestions) or "none"
        raise InvalidInput(f"That is no suggested parameter of {routine.name}. Its suggestions are: {offered}.")
    for name, value in routine.suggestions.items():
        if name in names or not names:
            routine = add_parameter(routine, name, value)
    return routine


def without_sources(step: RoutineStep, earlier: Collection[str]) -> RoutineStep:
    """The step when only these run before it. A number or an id that has lost its source is for a person to confirm."""
    kept = tuple(each for each in step.dependencies if each.step in earlier and each.applies_to(step.args))
    sourced = {each.value for each in kept}
    lost = [
        each.value
        for each in step.dependencies
        if each.kind == "value" and each.value not in sourced and each.applies_to(step.args) and has_digit(each.value)
    ]
    flaw = f"The chat took {quoted(lost[0])} from a call that is not among the steps before it." if lost else ""
    return replace(step, dependencies=kept, flaw=step.flaw or flaw)


def add_parameter(routine: Routine, name: str, value: str) -> Routine:
    """Wherever the value stands whole, in any step, the parameter takes its place. The value is its default."""
    if parameters.check_name(name).casefold() in map(str.casefold, routine.parameters):
        raise InvalidInput(f"There is a parameter named {name} already.")
    steps = []
    for number, step in enumerate(routine.steps):
        try:
            steps.append(_extract(step, name, value))
        except InvalidInput as error:
            raise InvalidInput(f"Step {number} ({step.tool}): {error}") from None
    if not any(name in step.parameters for step in steps):
        raise InvalidInput(f"No step holds {value[:80]!r} as a whole word or value.")
    answer = routine.answer
    if answer and answer.template:
        from engine.routines.answer_edits import with_parameter

        keeps_dates = [step.dates for step in steps] == [step.dates for step in routine.steps]
        answer = with_parameter(answer, name, value) if keeps_dates else answer.plain
    return _with_steps(replace(routine, parameters=routine.parameters | {name: value}, answer=answer), steps)


def remove_parameter(routine: Routine, name: str) -> Routine:
    """The routine with the parameter's default in its place."""
    _need_parameter(routine, name)
    value = {name: routine.parameters[name]}
    steps = []
    for step in routine.steps:
        if name in step.parameters:
            args = parameters.fill_arguments(step.tool, step.args, value)
            checkpoint = replace(step.checkpoint, expect=parameters.fill(step.checkpoint.expect, value))
            others = tuple(other for other in step.parameters if other != name)
            filled = tuple(each.with_texts(lambda text: parameters.fill(text, value)) for each in step.dependencies)
            step = replace(step, args=args, checkpoint=checkpoint, parameters=others, dependencies=filled)
        steps.append(step)
    return _with_steps(routine, steps)


def with_values(routine: Routine, values: dict[str, str]) -> Routine:
    for name, value in values.items():
        _need_parameter(routine, name)
        _refuse_mask(f"The value of {name}", value, routine.parameters[name])
    return replace(routine, parameters=routine.parameters | values)


def _refuse_mask(what: str, new: str, old: str) -> None:
    if new.count(MASK) > old.count(MASK):
        raise InvalidInput(f"{what} holds {MASK}, which only stands for a secret. Put the real value there.")


def _need_parameter(routine: Routine, name: str) -> None:
    if name not in routine.parameters:
        known = ", ".join(routine.parameters) or "none"
        raise InvalidInput(f"{routine.name} has no parameter {name!r}. Its parameters are: {known}.")


def _extract(step: RoutineStep, name: str, value: str) -> RoutineStep:
    args = parameters.extract_from_arguments(step.tool, step.args, value, name)
    checkpoint = replace(step.checkpoint, expect=parameters.extract(step.checkpoint.expect, value, name))
    dependencies = tuple(each.with_parameter(name, value) for each in step.dependencies)
    if (args, checkpoint, dependencies) == (step.args, step.checkpoint, step.dependencies):
        return step
    if redact(value) == value and _count(value, redact_value(step.args)) < _count(value, step.args):
        raise InvalidInput("That value is a secret there, and as a parameter it would be shown unmasked.")
    if parameters.used_among([name], _texts(step)):
        raise InvalidInput(f"It already holds the text {{{{{name}}}}}. Choose another name.")
    names = (*step.parameters, name)
    return _with_its_dates(replace(step, args=args, checkpoint=checkpoint, parameters=names, dependencies=dependencies))


def _with_its_dates(step: RoutineStep) -> RoutineStep:
    """Without those that its arguments no longer hold."""
    held = dates_among(step.dates, "\n".join(scalars_in(step.args)))
    return replace(step, dates={written: step.dates[written] for written in held})


def _with_steps(routine: Routine, steps: list[RoutineStep]) -> Routine:
    earlier = set[str]()
    for place, step in enumerate(steps):
        steps[place] = without_sources(step, earlier)
        earlier.add(step.id)
    used = {name for step in steps for name in step.parameters}
    kept = {name: value for name, value in routine.parameters.items() if name in used}
    answer = routine.answer
    for name in routine.parameters.keys() - used:
        if answer and name in answer.reads:
            from engine.routines.answer_edits import without_parameter

            answer = without_parameter(answer, name, routine.parameters[name])
    written = "\n".join(text for step in steps for text in scalars_in(step.args)) if routine.suggestions else ""
    still_open = {name: value for name, value in routine.suggestions.items() if name not in kept and value in written}
    return replace(routine, steps=tuple(steps), parameters=kept, answer=answer, suggestions=still_open)


def _texts(step: RoutineStep) -> list[str]:
    return [*texts_in(step.args), step.checkpoint.expect, *(text for each in step.dependencies for text in each.texts)]


def _count(part: str, args: dict[str, Any]) -> int:
    return sum(text.count(part) for text in texts_in(args))
