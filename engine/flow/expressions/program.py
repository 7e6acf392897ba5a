"""A text or an expression once it is parsed: what it reads, and the function that evaluates it."""

from collections.abc import Callable, Mapping
from typing import Any

from msgspec import Struct

from engine.flow.expressions.operators import text_of
from engine.flow.expressions.scope import Evaluator, NameScope


class ValueText(str):
    """A value as it is put into a text, as against the text that was typed around it."""

    value: Any = None
    """Before it became text."""
    encoded_by = ""
    """`urlencode` or `tojson` if that was its last filter, so that it need not be escaped a second time."""


def value_text(value: Any, encoded_by: str = "") -> ValueText:
    text = ValueText(text_of(value))
    text.value, text.encoded_by = value, encoded_by
    return text


class Reads(Struct):
    """What an expression takes from outside."""

    names: dict[str, bool] = {}
    """The names that it starts from, each with whether it fails without it."""
    clock: set[str] = set()
    """Among `now`, `today` and `zone`."""
    secrets: list[str] = []

    def add(self, other: "Reads") -> None:
        for name, needed in other.names.items():
            self.names[name] = needed or self.names.get(name, False)
        self.clock |= other.clock
        self.secrets += [name for name in other.secrets if name not in self.secrets]


class ParsedText(Struct, frozen=True, eq=False):
    """A parsed text or expression. Programs are shared, so nothing changes one."""

    reads: Reads
    parts: tuple[str | None, ...]
    """The typed text in order, with None for each value or `{% … %}` block."""
    pieces: Callable[[NameScope], list[str]]
    """The text in pieces. Those that are values are `ValueText`."""
    single: Evaluator | None = None
    """For exactly one `{{ … }}`, or an expression with no braces: gives the value with its type."""
    plain_text: Callable[[Mapping[str, Any]], str] | None = None
    """Where its values are all bare names: gives the whole text from them, and needs no scope."""
