"""Finds and fills `{{name}}` in a text, for nodes and for the steps of routines."""

import re
from collections.abc import Mapping
from functools import lru_cache

from engine.errors import InvalidInput
from engine.flow.values import MAX_CHARACTERS

_NAME = r"[^\W\d]\w*"
_PLACEHOLDER = re.compile(rf"\{{\{{\s*({_NAME})\s*\}}\}}")
UNSPACED_PLACEHOLDER = re.compile(rf"\{{\{{({_NAME})\}}\}}")
"""The only form that a Tool step fills. Its arguments are recorded as they ran, and may hold another program's
template, whose `{{ name }}` must stay text."""
# A path, a filter or several words: meant to be filled in, unlike {{"a": 1}} or {{.Names}}.
_UNFILLABLE = re.compile(
    r"\{\{\s*+(?:\$[^\W\d]\w*+|[^\W\d]\w*+(?:(?>(?:[ -]\w++)+)(?=\s*+\}\})|\.[\w*]|\s*+[\[|]))[^{}\n]{0,200}+\}\}"
)
TOO_LONG = f"The text would be longer than {MAX_CHARACTERS:,} characters."


def placeholder_for(name: str) -> str:
    return "{{" + name + "}}"


@lru_cache(maxsize=4096)
def _parse(template: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """The text before the first placeholder, then each name with the text after it."""
    pieces = _PLACEHOLDER.split(template)
    return pieces[0], tuple(zip(pieces[1::2], pieces[2::2], strict=True))


@lru_cache(maxsize=4096)
def names_in(template: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name, _ in _parse(template)[1]))


def check_placeholders(*templates: str) -> None:
    """Refuses what looks like a placeholder but would be sent as it is, braces and all."""
    for template in templates:
        if found := _UNFILLABLE.search(template):
            raise InvalidInput(
                f"Nothing will fill {found[0]}: a placeholder is one word, such as {{{{title}}}}. Take a part of a "
                "value with Pick field. To keep the braces as text, wire them in from a Text node."
            )


def refuse_placeholders(*texts: str) -> None:
    """Raise if a text has a placeholder. For settings that are used as they are typed."""
    for text in texts:
        if found := _PLACEHOLDER.search(text) or _UNFILLABLE.search(text):
            raise InvalidInput(f"Nothing will fill {found[0]} here. Write the text in a Template, and wire that in.")


def fill(template: str, texts: Mapping[str, str | None]) -> str:
    """Replace each placeholder with its text, in one pass: braces inside a value stay text."""
    text, rest = _parse(template)
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput(TOO_LONG)
    for name, literal in rest:
        text += f"{texts.get(name) or ''}{literal}"
        if len(text) > MAX_CHARACTERS:
            raise InvalidInput(TOO_LONG)
    return text
