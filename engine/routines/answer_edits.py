"""Keeps a routine's answer true when the routine is edited, and shows it."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from engine.flow.step_dependencies import scalars_in
from engine.flow.step_parameters import placeholder_for
from engine.learning.examples import as_typed, names_in
from engine.learning.terms import terms_in
from engine.nodes.steps.answers import RoutineAnswer
from engine.nodes.steps.routine import Routine, RoutineStep

_EXPRESSION = re.compile(r"(\{\{.*?\}\}|\{% raw %\}.*?\{% endraw %\}|\{%.*?%\})", re.DOTALL)


def plain(answer: RoutineAnswer | None) -> RoutineAnswer | None:
    return answer and RoutineAnswer(answer.step)


def with_parameter(answer: RoutineAnswer | None, name: str, value: str) -> RoutineAnswer | None:
    """Where an expression looks for the value, it would go on finding the old one."""
    if answer is None or not answer.template:
        return answer
    parts, pattern = _EXPRESSION.split(answer.template), re.compile(rf"(?i)(?<!\w){re.escape(value)}(?!\w)")
    looked_for = terms_in(re.sub(r"\\+[a-z]", " ", " ".join(parts[1::2])))
    if terms_in(value) <= looked_for or name in ("result", "template", "otherwise", "now", "today", "item", "loop"):
        return plain(answer)
    parts[::2] = [pattern.sub(placeholder_for(name), words) for words in parts[::2]]
    return _with_template(answer, "".join(parts))


def without_parameter(answer: RoutineAnswer | None, name: str, value: str) -> RoutineAnswer | None:
    return answer and _with_template(answer, answer.template.replace(placeholder_for(name), as_typed(value)))


def after_change(answer: RoutineAnswer | None, before: RoutineStep, after: RoutineStep) -> RoutineAnswer | None:
    """Its words go if they name what the step no longer does, or give a date that it no longer has."""
    if answer is None or not answer.template:
        return answer
    gone = terms_in(" ".join(scalars_in(before.args))) - terms_in(" ".join(scalars_in(after.args)))
    lost_a_date = not set(before.dates.values()) <= set(after.dates.values()) and "now()" in answer.template
    return (
        plain(answer) if lost_a_date or gone & terms_in(" ".join(_EXPRESSION.split(answer.template)[::2])) else answer
    )


def answer_words(routine: Routine) -> str:
    """What a replay says, with each value named in brackets. Not yet masked."""
    if routine.answer is None:
        return f"The text of step {len(routine.steps) - 1}."
    number_of: Callable[[str], int] = routine.step_ids.index

    def named(found: re.Match[str]) -> str:
        if found[0].startswith("{%"):
            return found[0].removeprefix("{% raw %}").removesuffix("{% endraw %}") if " raw " in found[0] else ""
        source = next((key for key in routine.step_ids if key in found[0]), None)
        other = "date" if "now()" in found[0] else found[0].strip("{} ")
        return f"[from step {number_of(source)}]" if source else f"[{other}]"

    worded = _EXPRESSION.sub(named, routine.answer.template)
    return worded or f"What step {number_of(routine.answer.step)} gives, in plain text."


def _with_template(answer: RoutineAnswer, template: str) -> RoutineAnswer:
    return replace(answer, template=template, reads=tuple(names_in([template])))
