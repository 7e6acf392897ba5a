"""Keeps a routine's answer true when the routine is edited."""

import re

from msgspec.structs import replace

from engine.flow.step_dependencies import scalars_in
from engine.flow.step_parameters import placeholder_for
from engine.learning.examples import as_typed, names_in
from engine.learning.terms import terms_in
from engine.nodes.steps.answers import TEMPLATE_PIECE, RoutineAnswer
from engine.nodes.steps.routine import RoutineStep


def with_parameter(answer: RoutineAnswer, name: str, value: str) -> RoutineAnswer:
    """Where an expression looks for the value, it would go on finding the old one."""
    parts, pattern = TEMPLATE_PIECE.split(answer.template), re.compile(rf"(?i)(?<!\w){re.escape(value)}(?!\w)")
    looked_for = terms_in(re.sub(r"\\+[a-z]", " ", " ".join(parts[1::2])))
    if terms_in(value) <= looked_for or name in ("result", "template", "otherwise", "now", "today", "item", "loop"):
        return answer.plain
    parts[::2] = [pattern.sub(placeholder_for(name), words) for words in parts[::2]]
    return _with_template(answer, "".join(parts))


def without_parameter(answer: RoutineAnswer, name: str, value: str) -> RoutineAnswer:
    return _with_template(answer, answer.template.replace(placeholder_for(name), as_typed(value)))


def after_change(answer: RoutineAnswer, before: RoutineStep, after: RoutineStep) -> RoutineAnswer:
    """Its words go if they name what the step no longer does, or give a date that it no longer has."""
    gone = terms_in(" ".join(scalars_in(before.args))) - terms_in(" ".join(scalars_in(after.args)))
    lost_a_date = not set(before.dates.values()) <= set(after.dates.values()) and "now()" in answer.template
    return (
        answer.plain if lost_a_date or gone & terms_in(" ".join(TEMPLATE_PIECE.split(answer.template)[::2])) else answer
    )


def _with_template(answer: RoutineAnswer, template: str) -> RoutineAnswer:
    return replace(answer, template=template, reads=tuple(names_in([template])))
