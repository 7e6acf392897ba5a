"""Expressions outside a run: their value for given names, and the help on all that they may call."""

import time
from collections.abc import Mapping
from typing import Any

from msgspec import Struct

from engine.flow.expressions.bound import BoundExpression, BoundTemplate, parse_setting
from engine.flow.expressions.parsing import parse_expression
from engine.flow.expressions.registry import BuiltinKind
from engine.flow.expressions.scope import RunClock


class BuiltinHelp(Struct, frozen=True):
    """One filter, function, test or method, for completion and the reference."""

    name: str
    kind: BuiltinKind
    topic: str
    usage: str
    help: str


def evaluate(source: str, values: Mapping[str, Any], clock: RunClock | None = None) -> Any:
    """The value of an expression with no braces. Raises InvalidInput."""
    return BoundExpression("Expression", parse_expression(source), values, clock or RunClock(time.time()))()


def render(text: str, values: Mapping[str, Any], clock: RunClock | None = None) -> Any:
    """A text filled in, or the value of a single `{{ … }}`. Raises InvalidInput."""
    return BoundTemplate("Text", parse_setting(text), values, clock or RunClock(time.time())).render()


def names_in(text: str, has_braces: bool = True) -> list[str]:
    """The names that a text, or an expression with no braces, starts from. Raises InvalidInput."""
    return list((parse_setting(text) if has_braces else parse_expression(text)).reads.names)


def builtins_help() -> list[BuiltinHelp]:
    """In the order of the reference."""
    from engine.flow.expressions.builtins import BUILTINS, TOPICS

    return [
        BuiltinHelp(one.name, one.kind, topic, one.usage, one.help)
        for topic, module in TOPICS.items()
        for table in BUILTINS.values()
        for one in table.values()
        if one.work.__module__ == module.__name__
    ]
