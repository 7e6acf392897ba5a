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
# A path, a filter or several words: meant to be filled in, unlike {{"a": 1}} or {{.Names}}.
_UNFILLABLE = re.compile(
    r"\{\{\s*+(?:\$[^\W\d]\w*+|[^\W\d]\w*+(?:(?:[ -]\w++)++(?=\s*+\}\})|\.[\w*]|\s*+[\[|]))[^{}\n]{0,200}+\}\}"
)
TOO_LONG = f"The text would be longer than {MAX_CHARACTERS:,} characters."


@lru_cache(maxsize=4096)
def _parse(template: str) -> tuple[str, tuple[tuple[str, str], ...]]:
    """The text before the first placeholder, then each name with the text after it."""
    pieces = _PLACEHOLDER.split(template)
    return pieces[0], tuple(zip(pieces[1::2], pieces[2::2], strict=True))


@lru_cache(maxsize=4096)
def names_in(template: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for name, _ in _parse(template)[1]))


def text_ports(*settings: str) -> Callable[[Params], tuple[Port, ...]]:
    """One input for each name in these settings."""

    def ports(params: Params) -> tuple[Port, ...]:
        names = dict.fromkeys(name for setting in settings for name in names_in(params[setting]))
        return tuple(Port(name, "text", placeholder=True) for name in names)

    return ports


def check_placeholders(*templates: str) -> None:
    """Refuses what looks like a placeholder but would be sent as it is, braces and all."""
    for template in templates:
        if found := _UNFILLABLE.search(template):
            raise InvalidInput(
                f"Nothing will fill {found[0]}: a placeholder is one word, such as {{{{title}}}}. Take a part of a "
                "value with Pick field. To keep the braces as text, wire them in from a Text node."
            )


def refuse_placeholders(*texts: str) -> None:
    """For settings that are used as they are typed."""
    for text in texts:
        if found := _PLACEHOLDER.search(text) or _UNFILLABLE.search(text):
            raise InvalidInput(f"Nothing will fill {found[0]} here. Write the text in a Template, and wire that in.")


def fill(template: str, texts: Values) -> str:
    """One pass: braces inside a value stay text."""
    text, rest = _parse(template)
    if len(text) > MAX_CHARACTERS:
        raise InvalidInput(TOO_LONG)
    for name, literal in rest:
        text += f"{texts.get(name) or ''}{literal}"
        if len(text) > MAX_CHARACTERS:
            raise InvalidInput(TOO_LONG)
    return text
