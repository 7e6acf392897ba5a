"""Brings a step's arguments up to date with the results that they came from, or stops the step."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from engine.bridge.results import structured
from engine.errors import InvalidInput, Refused
from engine.flow.step_dates import with_dates
from engine.flow.step_dependencies import NUMBER, Dependency, port_of, sources_of, whole_value_pattern
from engine.flow.step_parameters import Arguments, fill, fill_arguments
from engine.nodes.steps.result_fields import (
    Fields,
    digest_of,
    digest_of_decision,
    digest_of_namesakes,
    fields_of,
    has_digit,
    shape_of,
    values_in_lines,
)

_SHOWN = 60


class StaleValue(Refused):
    code = "stale_value"
    OPENING = "It was not run, since it would repeat what the chat saw."

    def __init__(self, cause: str) -> None:
        super().__init__(f"{self.OPENING} {cause}")


class FilledStep(Struct, frozen=True):
    arguments: Arguments
    expect: str
    note: str
    """Which values have followed an earlier step. Empty if none has changed."""


def filled_step(
    tool: str,
    arguments: Arguments,
    expect: str,
    dependencies: Sequence[Dependency],
    parameters: Mapping[str, str],
    inputs: Mapping[str, Any],
) -> FilledStep:
    """The arguments and the checkpoint's text to run with. `inputs` has the earlier results. Raises StaleValue."""
    results = {source: fields_of(inputs.get(port_of(source))) for source in sources_of(dependencies)}
    now: dict[str, str] = {}
    for stored in dependencies:
        if stored.ignored:
            result, fields = inputs.get(port_of(stored.step)), results[stored.step]
            if digest_of_decision(result, fields, stored.ignored, stored.lines, stored.own_files) != stored.digest:
                raise StaleValue(
                    "The model may have decided on this step, or on its words, by an earlier step's result, and this "
                    "replay's is different. If the step is right whatever that result is, keep its values fixed."
                )
        elif stored.applies_to(arguments):
            dependency = stored.with_texts(lambda text: fill(text, parameters))
            found = _value_now(dependency, results[dependency.step])
            if dependency.kind == "value" and now.setdefault(stored.value, found) != found:
                raise StaleValue(f"Several steps gave {quoted(dependency.value)} in the chat, and now they differ.")
    changed = {old: new for old, new in now.items() if new != fill(old, parameters)}
    if not changed:
        return FilledStep(fill_arguments(tool, arguments, parameters), fill(expect, parameters), "")
    # A number is harmless wherever it stands. Any other value is quoted, as a parameter is.
    names = {old: f"_earlier{number}" for number, (old, new) in enumerate(changed.items()) if not NUMBER.fullmatch(new)}
    swap = _swapping(now, changed | {old: f"{{{{{name}}}}}" for old, name in names.items()})
    values = {**parameters, **{name: changed[old] for old, name in names.items()}}
    try:
        filled = fill_arguments(tool, _rewritten(arguments, swap), values)
    except InvalidInput:
        raise StaleValue(f"{quoted(next(iter(names)))} has changed, and can't be quoted safely there.") from None
    swaps = ", ".join(f"{quoted(new)} in place of {quoted(old)}" for old, new in changed.items())
    return FilledStep(filled, fill(swap(expect), values), f"It followed an earlier step: {swaps}.")


def dated_step(
    arguments: Arguments, expect: str, dependencies: Sequence[Dependency], now: Mapping[str, str]
) -> tuple[Arguments, str, Sequence[Dependency]]:
    """The step as the chat would have written it on this day. `now` is what `dates_now` gives."""
    swap = partial(with_dates, now=now)
    return dated_arguments(arguments, now), swap(expect), [each.with_texts(swap) for each in dependencies]


def dated_arguments(arguments: Arguments, now: Mapping[str, str]) -> Arguments:
    return _rewritten(arguments, partial(with_dates, now=now))


def quoted(value: str) -> str:
    """A value as a message quotes it. A long text is not cut, since half of a secret would no longer be masked."""
    return f'"{value}"' if len(value) <= _SHOWN and "\n" not in value else f"a text of {len(value):,} characters"


def _value_now(dependency: Dependency, fields: Fields) -> str:
    value = dependency.value
    if dependency.kind == "result":
        now = digest_of(fields, dependency.field, dependency.precision, dependency.lines, dependency.chosen_by)
        if now != dependency.digest:
            made = f"chose or worked out {quoted(value)}" if value else "wrote its arguments"
            raise StaleValue(f"The model {made} from an earlier step's result, and this replay's is different.")
        return value
    present = any(map(whole_value_pattern(value).search, fields.values()))
    if dependency.kind == "name":
        if not present:
            raise StaleValue(f"An earlier step listed {quoted(value)} in the chat, and no longer does.")
        if dependency.digest and dependency.digest != digest_of_namesakes(fields, value):
            raise StaleValue(f"The model picked {quoted(value)} among similar names, and those have changed.")
        return value
    text = fields.get(dependency.field)
    found = [] if text is None else values_in_lines(text, dependency.line) if dependency.line else [text]
    if len(found) != 1:
        if present and not found and not has_digit(value):
            return value
        raise StaleValue(f"An earlier step gave {quoted(value)} in the chat, and its result now has another form.")
    if found[0] != value and not _may_follow(dependency, found[0]):
        raise StaleValue(f"An earlier step gave {quoted(value)} in the chat, and now gives {quoted(found[0])}.")
    return found[0]


def _may_follow(dependency: Dependency, new: str) -> bool:
    old = dependency.value
    if dependency.follows == "no" or not new:
        return False
    if NUMBER.fullmatch(old):
        return bool(NUMBER.fullmatch(new)) and (dependency.follows == "any" or "," in old or "," not in new)
    if dependency.follows == "alike":
        return shape_of(new) == shape_of(old) and new.startswith("-") == old.startswith("-")
    return "\n" in old or "\n" not in new


def _swapping(olds: Mapping[str, str], changed: Mapping[str, str]) -> Callable[[str], str]:
    """One pass, longest first, so that no value is replaced inside another."""
    pattern = re.compile("|".join(whole_value_pattern(old).pattern for old in sorted(olds, key=len, reverse=True)))
    return lambda text: pattern.sub(lambda found: changed.get(found[0], found[0]), text)


def _rewritten(value: Any, swap: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _rewritten(item, swap) for key, item in value.items()}
    if isinstance(value, list):
        return [_rewritten(item, swap) for item in value]
    if type(value) in (int, float):
        return structured(swap(str(value)))
    return swap(value) if isinstance(value, str) else value
