"""Keeps secrets on the server while a window edits the texts, flows and routines that hold them.

On the way out each secret is replaced by a stand-in, such as REDACTED_5f0c2e9a41b7d368. On the way in the secret is
put back. A stand-in is one word, so code, JSON and addresses stay valid around it.
"""

import hmac
import re
from bisect import bisect_right
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import TYPE_CHECKING, Any, TypeVar

from msgspec import Struct
from msgspec.structs import asdict, replace

from engine.flow.model import Node
from engine.flow.titled_secrets import titled_secret
from engine.remote.errors import UnknownStandIn
from engine.storage.known_secrets import SHORTEST_SECRET
from engine.storage.redact import (
    MASK,
    STAND_IN,
    STAND_IN_PREFIX,
    Masker,
    names_secret,
    secret_spans,
    without_secrets,
)
from engine.storage.secret_patterns import SecretSpan

if TYPE_CHECKING:
    from engine.nodes.catalog import Catalog

Value = TypeVar("Value")

_DIGITS = 16
_SHORTEST_TELLING_LINE = 16
_EXPRESSION = re.compile(r"\{\{(?:(?!\{\{).){0,2000}?\}\}", re.DOTALL)
_LITERAL = re.compile(r""""(?:[^"\\\n]|\\.)*"?|'(?:[^'\\\n]|\\.)*'?""")
_LINE = re.compile(r"\S(?:[^\r\n]*\S)?")
_TAIL = re.compile(rf"_([0-9a-f]{{{_DIGITS}}})")


class StandIns:
    def __init__(self, key: str) -> None:
        """With the same `key`, a new engine gives each secret the stand-in that it had."""
        self._key = key.encode()
        self._secrets: dict[str, str | int] = {}
        self._lines: set[str] = set()
        """Of secrets that have several. A comparison cuts a private key into pieces that don't look like one."""

    def withhold(self, value: Value, catalog: Callable[[], "Catalog"]) -> Value:
        """A copy of a result or an event, with a stand-in wherever a screen would have a mask."""
        while True:
            known_lines = len(self._lines)
            copy = Masker(cache(self._in_text), self._whole, partial(self._in_node, catalog)).copy(value)
            if len(self._lines) == known_lines:
                return copy

    def put_back(self, value: Any) -> Any:
        """Raises UnknownStandIn, so that none is ever stored or run in place of its secret."""
        unknown: set[str] = set()

        def secret_of(found: re.Match[str]) -> str:
            if found[0] not in self._secrets:
                unknown.add(found[0])
            return str(self._secrets.get(found[0], ""))

        def in_text(text: str) -> str:
            # One whose beginning was typed over.
            tails = (STAND_IN_PREFIX + digits for digits in _TAIL.findall(STAND_IN.sub("", text)))
            unknown.update(tail for tail in tails if tail in self._secrets)
            return STAND_IN.sub(secret_of, text)

        def copy(part: Any) -> Any:
            if isinstance(part, str):
                return self._secrets[part] if part in self._secrets else in_text(part) if "_" in part else part
            if isinstance(part, bytes):
                return in_text(part.decode(errors="surrogateescape")).encode(errors="surrogateescape")
            if isinstance(part, Struct):
                fields = asdict(part)
                changed = {name: new for name, new in copy(fields).items() if new != fields[name]}
                return replace(part, **changed) if changed else part
            if isinstance(part, dict):
                return {copy(key): copy(item) for key, item in part.items()}
            return type(part)(map(copy, part)) if isinstance(part, list | tuple | set | frozenset) else part

        restored = copy(value)
        if unknown:
            raise UnknownStandIn(sorted(unknown))
        return restored

    def _stand_in(self, secret: str | int) -> str:
        digits = hmac.new(self._key, ascii(secret).encode(), "sha256").hexdigest()[:_DIGITS]
        self._secrets[STAND_IN_PREFIX + digits] = secret
        return STAND_IN_PREFIX + digits

    def _whole(self, secret: str | int) -> str:
        if isinstance(secret, int):
            return self._stand_in(secret)
        if secret == MASK:
            return secret
        found, outside = secret_spans(secret), _between(_spans_of(_EXPRESSION, secret), 0, len(secret))
        return self._replaced(secret, sorted([*outside, *found]))

    def _in_text(self, text: str, is_expression: bool = False) -> str:
        spans = secret_spans(text) if len(text) >= SHORTEST_SECRET else []
        if self._lines:
            spans = sorted([*spans, *(line.span() for line in _LINE.finditer(text) if line[0] in self._lines)])
        return self._replaced(text, spans, is_expression) if spans else text

    def _replaced(self, text: str, spans: list[SecretSpan], is_expression: bool = False) -> str:
        """Each line has its own stand-in, so line numbers and line ends stay. So do the names in expressions."""
        code = [(0, len(text))] if is_expression else _spans_of(_EXPRESSION, text)
        literals = [found.span() for start, end in code for found in _LITERAL.finditer(text, start, end)]
        # A name gives a node its port, and with a stand-in for it the node would lose that wire.
        inner = [(start + 1, end - (text[end - 1] == text[start])) for start, end in literals]
        kept = [part for start, end in code for part in _between(inner, start, end)]
        pieces, position = [], 0
        for start, end in spans:
            start, secret = max(start, position), text[start:end]
            is_certain = STAND_IN.search(secret) or without_secrets(secret) == MASK
            for first, last in [(start, end)] if is_certain else _between(kept, start, end):
                for line in _LINE.finditer(text, first, last):
                    pieces += [text[position : line.start()], self._stand_in(line[0])]
                    position = line.end()
                    if "\n" in secret and len(line[0]) >= _SHORTEST_TELLING_LINE:
                        self._lines.add(line[0])
        return "".join([*pieces, text[position:]])

    def _in_node(self, catalog: Callable[[], "Catalog"], part: Struct, masker: Masker) -> Struct | None:
        if not isinstance(part, Node):
            return None
        params, extra = masker.copy(part.params), masker.copy(part.extra)
        spec = catalog().get(part.type) if params != part.params else None
        for setting in spec.settings if spec else ():
            stored = part.params.get(setting.name)
            if setting.name in params and (stored in setting.choices or setting.kind in ("integer", "number")):
                params[setting.name] = stored if not isinstance(stored, str) else self._in_text(stored)
            elif setting.syntax == "expression" and isinstance(stored, str):
                params[setting.name] = self._in_text(stored, is_expression=True)
        if part.title and titled_secret(part):
            params["value"] = masker.hide(part.params["value"])
        if part.pin and names_secret(part.title.strip()):
            extra["pin"] = {port: masker.hide(carried) for port, carried in part.pin.items()}
        return replace(part, title=self._in_text(part.title), params=params, extra=extra)


def _spans_of(pattern: re.Pattern[str], text: str) -> list[SecretSpan]:
    return [found.span() for found in pattern.finditer(text)]


def _between(spans: list[SecretSpan], start: int, end: int) -> Iterator[SecretSpan]:
    """The parts from `start` to `end` that lie in none of these spans, which are in order."""
    index = bisect_right(spans, start, key=lambda span: span[1])
    while index < len(spans) and spans[index][0] < end:
        if spans[index][0] > start:
            yield start, spans[index][0]
        start, index = spans[index][1], index + 1
    if start < end:
        yield start, end
