"""Evaluates the expressions in the arguments of a Tool step that was typed, and not recorded."""

import os
from collections.abc import Callable
from typing import Any

from engine.flow.expressions.bound import BoundTemplate, parse_setting
from engine.flow.step_parameters import Arguments, placeholder_for
from engine.nodes.definition import Call


def with_expressions_as_parameters(call: Call, arguments: Arguments) -> tuple[Arguments, dict[str, str]]:
    """The arguments with a placeholder for each expression, and their values, which are then quoted as any other."""
    parsed = call.vertex.parsed("arguments")
    if parsed is None or not parsed.has_expressions:
        return arguments, {}
    values: dict[str, str] = {}
    stem, literal = f"_{os.urandom(4).hex()}_", call.vertex.node.literal_in("arguments")

    def held(value: str, before: str = "") -> str:
        values[name := f"{stem}{len(values)}"] = str(value)
        return placeholder_for(name)

    def evaluated(text: str) -> Any:
        template = BoundTemplate("Arguments", parse_setting(text, "value", literal), call.inputs, call.clock)
        value = template.render(escape=held)
        return value if isinstance(value, str) else _each_text(value, held)

    return _each_text(arguments, evaluated), values


def _each_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _each_text(part, change) for key, part in value.items()}
    if isinstance(value, list):
        return [_each_text(part, change) for part in value]
    return change(value) if isinstance(value, str) else value
