"""Masks secrets, in one of two strengths.

`without_secrets` is for results that are delivered, piped or written: it takes only the home's own secrets and
unmistakable keys. `redact` is for screens, logs and agents: it also guesses, by look and by name.
"""

import json
import re
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from itertools import chain
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from engine.storage.known_secrets import SHORTEST_SECRET, SecretValues
from engine.storage.secret_patterns import (
    SecretSpan,
    guessed_spans,
    is_filled_in_later,
    names_secret,
    unmistakable_spans,
)

__all__ = [
    "MASK",
    "STAND_IN",
    "STAND_IN_PREFIX",
    "Masker",
    "RepeatedRedaction",
    "mask_everywhere",
    "mask_from_now_on",
    "names_secret",
    "redact",
    "redact_value",
    "secret_spans",
    "secrets_known_in",
    "start_with_whole_secrets",
    "value_without_secrets",
    "without_secrets",
]

MASK = "[REDACTED]"
STAND_IN_PREFIX = "REDACTED_"
STAND_IN = re.compile(STAND_IN_PREFIX + "[0-9a-f]{4,16}")
"""What a window has in place of a secret that stays on its server, or the beginning of one."""
_JSON_SCALAR = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*')
_SHORTEST_SUSPECT = 6
_LONGEST_REMEMBERED = 600
_LONG_LIST = 16
_BLOCK_ITEMS = 5000
_JSON_TYPES = {str, int, float, bool, type(None), dict, list}
# What a node holds, as a flow's file and a run's record name it.
_NODE_VALUES = ("outputs", "inputs", "pin")
_known = SecretValues()
_suspected = SecretValues()


def mask_everywhere(secrets: SecretValues) -> None:
    """These are the secrets of the home that this process works on."""
    global _known, _suspected
    if secrets is not _known:
        _known, _suspected = secrets, SecretValues()


def mask_from_now_on(value: str) -> None:
    """Mask a value that stood under a secret's name, wherever it turns up next: on screens, in logs and for agents."""
    if len(value) >= _SHORTEST_SUSPECT:
        _suspected.add([value])


def start_with_whole_secrets(text: str, length: int) -> str:
    """The start of a text, to be masked. It goes on to the end of a known secret, as no mask finds half of one."""
    if len(text) <= length:
        return text
    return text[: max(secrets.end_of_secret_at(text, length) for secrets in (_known, _suspected))]


def without_secrets(text: str) -> str:
    """Text that holds no secret comes back unchanged, and JSON stays valid."""
    _known.refresh()
    return _without_secrets(text)


def value_without_secrets(value: Any, more: SecretValues | None = None) -> Any:
    """A JSON value with `without_secrets` applied to each text, key and number. `more` are masked too.

    Rows that need no mask are not copied.
    """
    _known.refresh()
    mask_key = lru_cache(4096)(_without_secrets)

    def copy(part: Any) -> Any:
        if isinstance(part, dict):
            return _with_keys(((key, copy(item)) for key, item in part.items()), mask_key)
        if isinstance(part, list | tuple):
            if len(part) < _LONG_LIST:
                return [copy(item) for item in part]
            blocks = (part[start : start + _BLOCK_ITEMS] for start in range(0, len(part), _BLOCK_ITEMS))
            return list(chain.from_iterable(one if _holds_no_secret(one, more) else map(copy, one) for one in blocks))
        return _without_secrets(part, more) if isinstance(part, str) else _number_or_mask(part)

    return copy(value)


def _holds_no_secret(items: list[Any] | tuple[Any, ...], more: SecretValues | None) -> bool:
    """It takes a level of nesting at a time, and searches each different text once."""
    texts: set[str] = set()
    levels = [list(items)]
    while levels:
        level = levels.pop()
        kinds = set(map(type, level))
        if not kinds <= _JSON_TYPES:
            return False
        texts.update(_of_kind(str, level, kinds))
        if _known.count and max(numbers := _of_kind(int, level, kinds), default=0) > 99_999:
            texts.update([str(number) for number in numbers if 99_999 < number < 10**100])
        if objects := _of_kind(dict, level, kinds):
            keys = set().union(*objects)
            texts.update(map(str, keys))
            values = list(chain.from_iterable(map(dict.values, objects)))
            # A table is taken by column, since a column's values are mostly of one kind and need no sorting out.
            width = len(keys) if len(objects) >= _LONG_LIST and len(values) == len(keys) * len(objects) else 1
            levels += [values[column::width] for column in range(width)]
        if lists := _of_kind(list, level, kinds):
            levels.append(list(chain.from_iterable(lists)))
    joined = "\n".join(texts)
    return not (_known.spans(joined) or unmistakable_spans(joined) or (more and more.spans(joined)))


def _of_kind(kind: type, values: list[Any], kinds: set[type]) -> list[Any]:
    """`kinds` are those of all the values."""
    if kind not in kinds:
        return []
    return values if len(kinds) == 1 else [value for value in values if type(value) is kind]


def _without_secrets(text: str, more: SecretValues | None = None) -> str:
    if len(text) < SHORTEST_SECRET:
        return text
    spans = _known.spans(text) + unmistakable_spans(text) + (more.spans(text) if more else [])
    if not spans:
        return text
    masked = _masked(text, _merged(spans))
    if _is_json(text) and not _is_json(masked) and text.lstrip().startswith(("{", "[", '"')):
        return _JSON_SCALAR.sub(lambda scalar: _scalar_without_secrets(scalar[0], more), text)
    return masked


def _is_json(text: str) -> bool:
    """One document, or one on each line."""
    for documents in ([text], text.strip().split("\n")):
        try:
            for document in documents:
                json.loads(document)
        except (ValueError, RecursionError):
            continue
        return True
    return False


def _scalar_without_secrets(scalar: str, more: SecretValues | None) -> str:
    text = json.loads(scalar) if scalar.startswith('"') else scalar
    masked = _without_secrets(text, more)
    return scalar if masked == text else json.dumps(masked)


def secret_spans(text: str) -> list[SecretSpan]:
    """Where `redact` masks, in order and without overlap."""
    stand_ins = [found.span() for found in STAND_IN.finditer(text)] if STAND_IN_PREFIX in text else []
    found = guessed_spans(text) + _known.spans(text) + _suspected.spans(text) + stand_ins
    return _merged(found) if found else found


def secrets_known_in(value: Any) -> set[str]:
    """What `redact` masks in a JSON value because this process knows it, and no other could tell by its look."""
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return set().union(*map(secrets_known_in, value))
    if not isinstance(value, str) or len(value) < _SHORTEST_SUSPECT:
        return set()
    return {value[start:end] for start, end in _known.spans(value) + _suspected.spans(value)}


def redact(text: str) -> str:
    if len(text) < SHORTEST_SECRET:
        return text
    if len(text) > _LONGEST_REMEMBERED:
        return _masked(text, secret_spans(text))
    return _redact_remembered(text, _known, _known.current_count(), _suspected, _suspected.count)


@lru_cache(4096)
def _redact_remembered(text: str, *secrets_in_force: object) -> str:
    """Screens and lists mask the same short texts again and again. A result holds until a secret is learned."""
    return _masked(text, secret_spans(text))


class RepeatedRedaction:
    """`redact` for a long list that is masked again and again, while few of its texts change."""

    def __init__(self) -> None:
        self._last: tuple[object, dict[str, str]] = (None, {})

    def next_pass(self) -> Callable[[str], str]:
        """Gives what `redact` gives. It reuses the results of the pass before, unless a secret was learned since."""
        _known.refresh()
        secrets = (_known, _known.count, _suspected.count)
        secrets_before, before = self._last
        earlier = before if secrets == secrets_before else {}
        results: dict[str, str] = {}
        self._last = (secrets, results)

        def mask(text: str) -> str:
            masked = results[text] = results.get(text) or earlier.get(text) or redact(text)
            return masked

        return mask


def redact_value(value: Any) -> Any:
    """A copy of a Struct or a JSON value, with `redact` applied to each text.

    In an object, all that stands under a secret's name is masked too.
    """
    # Lists repeat their texts often.
    return Masker(cache(redact), lambda secret: MASK).copy(value)


class Masker:
    """Finds the secrets in a Struct or a JSON value, by their look and by their names, and replaces them."""

    def __init__(
        self,
        in_text: Callable[[str], str],
        whole: Callable[[str | int], str],
        in_struct: Callable[[Struct, "Masker"], Struct | None] | None = None,
    ) -> None:
        """`whole` replaces a value that is all secret. `in_struct` may copy a Struct by rules of its own."""
        self._in_text, self._whole, self._in_struct = in_text, whole, in_struct

    def copy(self, part: Any) -> Any:
        kind = type(part)
        if kind is str:
            return self._in_text(part)
        if part is None or kind is bool or kind is float:
            return part
        copy = self.copy
        if isinstance(part, Struct):
            if self._in_struct and (own := self._in_struct(part, self)) is not None:
                return own
            fields = zip(part.__struct_fields__, astuple(part), strict=True)
            changed = {name: new for name, old in fields if old and (new := copy(old)) is not old and new != old}
            return replace(part, **changed) if changed else part
        if isinstance(part, dict):
            return _with_keys(self._entries(part), self._in_text)
        if isinstance(part, list | tuple):
            return tuple(map(copy, part)) if isinstance(part, tuple) else [copy(item) for item in part]
        return self._whole(part) if kind is int and _number_or_mask(part) is MASK else part

    def hide(self, part: Any) -> Any:
        """What stands under a secret's name. A small number there is a count, and a long one a PIN."""
        if isinstance(part, list | tuple):
            return [self.hide(item) for item in part]
        if isinstance(part, str) and is_filled_in_later(part):
            return self.copy(part)
        is_secret = (isinstance(part, str) and part) or (type(part) is int and part > 999)
        return self._whole(part) if is_secret else self.copy(part)

    def _entries(self, part: dict[Any, Any]) -> Iterable[tuple[Any, Any]]:
        for key, item in part.items():
            # Headers and variables are often listed as {"name": ..., "value": ...}.
            if names_secret(str(key)) or (key == "value" and _is_named_secret(part, "name")):
                yield key, self.hide(item)
            elif key in _NODE_VALUES and isinstance(item, dict) and _is_named_secret(part, "title"):
                yield key, {port: self.hide(carried) for port, carried in item.items()}
            elif key == "params" and isinstance(item, dict) and "value" in item and _is_named_secret(part, "title"):
                yield key, self.copy(item) | {"value": self.hide(item["value"])}
            else:
                yield key, self.copy(item)


def _is_named_secret(entry: dict[Any, Any], field: str) -> bool:
    return isinstance(name := entry.get(field), str) and names_secret(name.strip())


def _number_or_mask(value: Any) -> Any:
    return MASK if type(value) is int and 99_999 < value < 10**100 and _known.spans(str(value)) else value


def _with_keys(entries: Iterable[tuple[Any, Any]], mask: Callable[[str], str]) -> dict[Any, Any]:
    """Keys that become the same once they are masked are numbered."""
    masked: dict[Any, Any] = {}
    for key, item in entries:
        shown = mask(key) if isinstance(key, str) else key
        masked[f"{shown} {len(masked)}" if shown in masked else shown] = item
    return masked


def _merged(found: list[SecretSpan]) -> list[SecretSpan]:
    spans: list[SecretSpan] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _masked(text: str, spans: list[SecretSpan]) -> str:
    if not spans:
        return text
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], MASK]
        position = end
    return "".join([*pieces, text[position:]])
