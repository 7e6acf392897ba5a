"""The prompt that Hermes makes of a route's template and a payload, and the placeholders that match nothing."""

import itertools
import json
import re
from collections import deque
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

PLACEHOLDER = re.compile(r"\{([A-Za-z0-9_.]+)\}")
WHOLE_PAYLOAD, EVENT = "__raw__", "event_type"
_PAYLOAD_CUT, _PART_CUT = 4000, 2000
# What its writer meant for a placeholder, though Hermes does not take it for one.
_LOOKALIKE = re.compile(r"\{( ?[A-Za-z_][\w.\[\]-]{0,200} ?)\}")
_IN_LIST = "A prompt can't reach into a list."
_PATHS_COMPARED, _EXPLAINED = 2000, 20


class Unmatched(Struct, frozen=True):
    """A placeholder that stays in the text as it is."""

    path: str
    near: tuple[str, ...] = ()
    """Paths of the payload that may have been meant."""
    why: str = ""
    """If it is more than a wrong name."""


class Rendering(Struct, frozen=True):
    text: str
    unmatched: list[Unmatched]
    notes: list[str]


def render(template: str, payload: Any, event: Any, route_name: str) -> Rendering:
    """Raises TypeError where Hermes fails."""
    reasons: dict[str, str] = {}
    notes: dict[str, None] = {}

    def as_json(value: Any, most: int, what: str) -> str:
        whole = json.dumps(value, indent=2)
        if len(whole) > most:
            notes[f"Hermes cuts {what} off after {most:,} of its {len(whole):,} characters."] = None
        return whole[:most]

    def fill(found: re.Match[str]) -> Any:
        path, value = found[1], payload
        if path == WHOLE_PAYLOAD:
            return as_json(payload, _PAYLOAD_CUT, "the payload")
        if path == EVENT:
            return event
        for key in path.split("."):
            if not isinstance(value, dict) or key not in value:
                reasons[path] = _IN_LIST if isinstance(value, list) else ""
                return found[0]
            value = value[key]
        if value is None:
            notes[f"{path} is null, which Hermes writes as None."] = None
        return as_json(value, _PART_CUT, path) if isinstance(value, dict | list) else str(value)

    if not template:
        shown = as_json(payload, _PAYLOAD_CUT, "the payload")
        return Rendering(f"Webhook event '{event}' on route '{route_name}':\n\n```json\n{shown}\n```", [], list(notes))
    text = PLACEHOLDER.sub(fill, template)
    for found in _LOOKALIKE.finditer(template):
        start = re.split(r"[.\[]", found[1].strip())[0]
        if not PLACEHOLDER.fullmatch(found[0]) and isinstance(payload, dict) and start in payload:
            reasons[found[1]] = _IN_LIST if "[" in found[1] else "A placeholder has only a-z, digits, _ and dots."
    paths = list(itertools.islice(_paths_in(payload), _PATHS_COMPARED)) if reasons else []
    unmatched = [
        Unmatched(path, _near(path, paths) if place < _EXPLAINED else (), why)
        for place, (path, why) in enumerate(reasons.items())
    ]
    return Rendering(text, unmatched, list(notes))


def _paths_in(payload: Any) -> Iterator[str]:
    """Those that a placeholder can name, the shallow ones first."""
    waiting = deque([("", payload)])
    while waiting:
        prefix, value = waiting.popleft()
        for key, inner in value.items() if isinstance(value, dict) else ():
            if re.fullmatch(r"[A-Za-z0-9_]{1,100}", key):
                yield prefix + key
                waiting.append((f"{prefix}{key}.", inner))


def _near(path: str, paths: list[str]) -> tuple[str, ...]:
    wanted = path.strip().casefold()[:200]
    known = {each.casefold(): each for each in paths if not path.startswith(f"{each}.")}
    from difflib import get_close_matches

    alike = get_close_matches(wanted, known, 2, 0.8)
    moved = [each for each in known if each.rpartition(".")[2] == wanted.rpartition(".")[2]]
    found = [*alike[:1], *moved[:2], *alike[1:]] or get_close_matches(wanted, known, 2)
    return tuple(known[each] for each in dict.fromkeys(found))[:3]
