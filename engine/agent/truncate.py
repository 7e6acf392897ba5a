"""Keeps what an agent is handed small and free of secrets."""

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any, TypeVar

import msgspec

from engine.flow.model import Flow
from engine.flow.secrets import titled_secret
from engine.storage.redact import MASK, redact_value

MAX_RESULT_BYTES = 30_000
CUT = "… [cut by Clew:"
_PAGE_BYTES = 24_000
# No secret is longer, so the first, rough cut leaves whole any that reaches into what is kept.
_MARGIN = 8_000
# Anything shorter under a title such as Token is more likely a symbol or a count.
_SHORTEST_SECRET = 6
# Characters of a text, entries of a list or object, and depth. The last always fits.
_LIMITS = ((24_000, 1000, 64), (8000, 1000, 64), (2000, 200, 16), (500, 100, 10), (200, 40, 8), (120, 16, 6))
_LAST_RESORT = ((80, 12, 3), (80, 12, 2), (200, 24, 1))

Item = TypeVar("Item")


def bounded(value: Any, budget: int = MAX_RESULT_BYTES) -> Any:
    """Redacted, and cut no more than it must be. Each cut says so in place."""
    # Redacting all of a huge value would take seconds.
    rough = _cut(value, _LIMITS[0][0] + _MARGIN, 2 * _LIMITS[0][1], 128)
    if _size(rough) > 30 * MAX_RESULT_BYTES:
        rough = _cut(rough, _MARGIN, 2 * _LIMITS[3][1], 128)
    value = safe = redact_value(rough)
    for limits in (*_LIMITS, *_LAST_RESORT):
        if _size(value) <= budget:
            break
        value = _cut(safe, *limits)
    return value


def secret_inputs(flow: Flow) -> dict[str, str]:
    """By node id. An input titled Password or API key holds a secret whatever it looks like."""
    given = {node.id: titled_secret(node) for node in flow.nodes.values()}
    return {key: text for key, text in given.items() if len(text) >= _SHORTEST_SECRET}


def without_secret_inputs(value: Any, *flows: Flow) -> Any:
    secrets = sorted({text for flow in flows for text in secret_inputs(flow).values()}, key=len, reverse=True)

    def hide(part: Any) -> Any:
        if isinstance(part, dict):
            return {key: hide(item) for key, item in part.items()}
        if isinstance(part, list | tuple):
            return [hide(item) for item in part]
        for secret in secrets if isinstance(part, str) else ():
            part = part.replace(secret, MASK)
        return part

    return hide(value) if secrets else value


def page(name: str, items: Sequence[Item], offset: int, describe: Callable[[Item], Any]) -> dict[str, Any]:
    """As many items from `offset` on as fit in one result, and where the rest begins."""
    taken: list[Any] = []
    room = _PAGE_BYTES
    for item in items[offset : offset + _LIMITS[0][1]]:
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
    return [_cut(item, characters, entries, depth - 1) for item in value[:entries]] + [f"{CUT} more items]"] * more
