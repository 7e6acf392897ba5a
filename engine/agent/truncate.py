"""Cuts a tool's result down to the size that an agent is handed, without baring part of a secret."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, NamedTuple, TypeVar

import msgspec

from engine.api.masking import redact_value
from engine.flow.describe import CUT

MAX_RESULT_BYTES = 30_000
_PAGE_BYTES = 24_000
# No secret is longer, so the first, rough cut leaves whole any that reaches into what is kept.
_MARGIN = 8_000
Item = TypeVar("Item")


class _Limit(NamedTuple):
    """How much of a value is kept."""

    characters: int
    """Of a text."""
    entries: int
    """Of a list or an object."""
    depth: int


_WIDEST = _Limit(24_000, 1000, 64)
# Tried in this order. The last always fits.
_LIMITS = (
    _WIDEST,
    _Limit(8000, 1000, 64),
    _Limit(2000, 200, 16),
    _Limit(500, 100, 10),
    _Limit(200, 40, 8),
    _Limit(120, 16, 6),
    _Limit(80, 12, 3),
    _Limit(80, 12, 2),
    _Limit(200, 24, 1),
)


def bounded(value: Any, budget: int = MAX_RESULT_BYTES) -> Any:
    """Redacted, and cut no more than it must be. Each cut says so in place."""
    # Redacting all of a huge value would take seconds.
    rough = _cut(value, _WIDEST.characters + _MARGIN, 2 * _WIDEST.entries, 128)
    if _size(rough) > 30 * MAX_RESULT_BYTES:
        rough = _cut(rough, _MARGIN, 200, 128)
    value = safe = redact_value(rough)
    for limits in _LIMITS:
        if _size(value) <= budget:
            break
        value = _cut(safe, *limits)
    return value


def page(name: str, items: Sequence[Item], offset: int, describe: Callable[[Item], Any]) -> dict[str, Any]:
    """As many items from `offset` on as fit in one result, and where the rest begins."""
    taken: list[Any] = []
    room = _PAGE_BYTES
    for item in items[offset : offset + _WIDEST.entries]:
        entry = describe(item)
        if (size := _size(entry)) > _PAGE_BYTES // 2:
            size = _size(entry := bounded(entry, _PAGE_BYTES // 2))
        room -= size + 1
        if room < 0:
            break
        taken.append(entry)
    end = offset + len(taken)
    return {name: taken, "total": len(items)} | ({"next_offset": end} if end < len(items) else {})


def _size(value: Any) -> int:
    return len(msgspec.json.encode(value))


def _cut(value: Any, characters: int, entries: int, depth: int) -> Any:
    if isinstance(value, str):
        return value if len(value) <= characters else f"{value[:characters]}{CUT} the rest of the text]"
    if not isinstance(value, dict | list | tuple) or not value:
        return value
    if not depth:
        return f"{CUT} nested data]"
    more = len(value) > entries
    if isinstance(value, dict):
        kept = {key[:200]: _cut(item, characters, entries, depth - 1) for key, item in islice(value.items(), entries)}
        return kept | ({f"{CUT} more keys]": None} if more else {})
    items = [_cut(item, characters, entries, depth - 1) for item in value[:entries]]
    return [*items, f"{CUT} more items]"] if more else items
