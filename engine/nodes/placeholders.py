"""`{{name}}` in a text makes an input port of that name."""

import re
from collections.abc import Callable
from functools import lru_cache

from engine.errors import InvalidInput
from engine.flow.model import Params
from engine.flow.spec import Port
from engine.flow.values import MAX_CHARACTERS
from engine.nodes.definition import Values

_PLACEHOLDER = re.compile(r"\{\{\s*([^\W\d]\w*)\s*\}\}")
TOO_LONG = f"The text would be longer than {MAX_CHARACTERS:,} characters."


@lru_cache(maxsize=4096)
def _parse(template: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """The text before the first placeholder, then each name with the text after it."""
    pieces = _PLACEHOLDER.split(template)
    return pieces[0], tuple(zip(pieces[1::2], pieces[2::2], strict=True))


@lru_cache(maxsize=4096)
def names_in(template: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name, _ in _parse(template)[1]))


def ports_from(setting: str, port_type: str) -> Callable[[Params], tuple[Port, ...]]:
    return lambda params: tuple(Port(name, port_type) for name in names_in(params[setting]))


def fill(template: str, texts: Values) -> str:
    """One pass: braces inside a value stay text."""
    text, rest = _parse(template)
    for name, literal in rest:
        text += f"{texts.get(name) or ''}{literal}"
        if len(text) > MAX_CHARACTERS:
            raise InvalidInput(TOO_LONG)
    return text
