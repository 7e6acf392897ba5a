"""Spells a path, and a plain text, as an expression reads them."""

from collections.abc import Sequence

from engine.flow.expressions.parsing import has_braces

FieldSteps = tuple[str | int | None, ...]
"""The way into a value: a field's name, an item's place, or None for every item of a list."""


def quoted(text: str, quote: str = '"') -> str:
    escaped = text.replace("\\", "\\\\").replace(quote, f"\\{quote}").replace("\n", "\\n").replace("\r", "\\r")
    return f"{quote}{escaped}{quote}"


def is_plain_name(name: str) -> bool:
    """Whether it can stand after a dot. Jinja and Python differ on a few signs, so those are left out."""
    return name.isidentifier() and name.replace("_", "a").isalnum()


def spelled(name: str, path: Sequence[str | int | None], quote: str = '"') -> str:
    """Such as `rows[0]["Unit price"]`, or `rows | map(attribute="price")` for a field of every item."""
    text, lists = name, 0
    steps = list(path)
    while steps and steps[-1] is None:
        steps.pop()
    for step in steps:
        if step is None:
            text += " | flatten" if lists else ""
            lists += 1
        elif lists and isinstance(step, str) and ("." in step or step.isdecimal()):
            text += f" | map({quoted('get', quote)}, {quoted(step, quote)})"
        elif lists:
            text += f" | map(attribute={quoted(str(step), quote)})"
        elif isinstance(step, int):
            text += f"[{step}]"
        else:
            text += f".{step}" if is_plain_name(step) else f"[{quoted(step, quote)}]"
    return text


def kept_as_text(text: str) -> str:
    """What to type in a setting that takes expressions, so that it gives exactly this text."""
    return text.replace("{", "{{ '{' }}") if has_braces(text) else text
