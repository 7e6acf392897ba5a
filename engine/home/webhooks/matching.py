"""Whether an event meets a route's filters, as Hermes judges them, and why."""

import json
import re
import warnings
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import Refused
from engine.home.webhooks.filters import operator_of, profile_path
from engine.storage.files import MIB, read_bytes
from engine.storage.redact import redact

OPERATOR_WORDS = {
    "equals": "is",
    "not_equals": "is not",
    "contains": "contains",
    "in": "is one of",
    "in_file": "is listed in the file",
    "regex": "matches",
    "exists": "exists",
    "missing": "is missing",
}
_ABSENT = object()
_QUOTED = 80
_PATIENCE_S = 2


class FilterVerdict(Struct, frozen=True):
    condition: str
    """In words."""
    is_met: bool
    found: str = ""
    """What the event has there."""
    depth: int = 0
    """How far inside all, any and not it stands."""


class FilterJudge:
    """Judges one event. Raises TypeError where Hermes fails on it."""

    def __init__(self, payload: Any, event: Any, headers: dict[str, str], folder: Path, skips_bom: bool) -> None:
        self._payload, self._event, self._headers = payload, event, headers
        self._folder, self._encoding = folder, "utf-8-sig" if skips_bom else "utf-8"
        self.verdicts: list[FilterVerdict] = []
        """Of the conditions that Hermes looks at: it stops at the first that decides."""

    def passes(self, filters: Any) -> bool:
        conditions = filters if isinstance(filters, list) else [filters] if filters else []
        return all(self._meets(condition, 0) for condition in conditions)

    def _meets(self, condition: Any, depth: int) -> bool:
        place = len(self.verdicts)
        group = next((key for key in ("all", "any", "not") if isinstance(condition, dict) and key in condition), "")
        words, is_met, found = f"{_quoted(condition)} is no condition", False, ""
        if group == "not":
            words, is_met = "Not this", not self._meets(condition["not"], depth + 1)
        elif group:
            if isinstance(parts := condition[group], list):
                outcomes = (self._meets(part, depth + 1) for part in parts)
                words, is_met = f"{group.title()} of these", all(outcomes) if group == "all" else any(outcomes)
        elif isinstance(condition, dict):
            value = self._value_at(condition.get("field"))
            if operator := operator_of(condition):
                words, is_met = _in_words(condition, operator), self._holds(operator, value, condition[operator])
                found = "nothing" if value is _ABSENT else _quoted(value)
        self.verdicts.insert(place, FilterVerdict(words, is_met, found, depth))
        return is_met

    def _value_at(self, field: Any) -> Any:
        steps = [step for step in field.strip().split(".") if step] if isinstance(field, str) else []
        if not steps:
            return _ABSENT
        if not isinstance(self._payload, dict):
            raise TypeError("a filter needs a payload that is an object")
        inner = self._payload.get("payload", self._payload)
        starts = {"payload": inner, "event": self._event, "event_type": self._event, "headers": self._headers}
        value = starts if steps[0] in starts else self._payload
        for step in steps:
            if isinstance(value, dict) and step in value:
                value = value[step]
            elif isinstance(value, list) and step.isdigit() and int(step) < len(value):
                value = value[int(step)]
            else:
                return _ABSENT
        return value

    def _holds(self, operator: str, value: Any, operand: Any) -> bool:
        if value is _ABSENT:
            return operator in ("missing", "not_equals") or (operator == "exists" and not operand)
        text = json.dumps(value, sort_keys=True) if isinstance(value, dict | list) else str(value)
        match operator:
            case "exists":
                return bool(operand)
            case "equals" | "not_equals":
                return bool(value == operand) == (operator == "equals")
            case "contains":
                return operand in value if isinstance(value, dict | list) else str(operand) in text
            case "in":
                return isinstance(operand, list) and value in operand
            case "in_file":
                return value in self._listed_in(operand)
            case "regex":
                return _matches(str(operand), text)
        return False

    def _listed_in(self, name: Any) -> list[Any]:
        if not isinstance(name, str) or not name.strip():
            return []
        path = profile_path(name, self._folder, self._folder)
        try:
            text = read_bytes(path, 64 * MIB).decode(self._encoding) if path.is_file() else ""
            listed = json.loads(text)
        except OSError:
            return []
        except json.JSONDecodeError:
            return [entry for line in text.splitlines() if (entry := line.strip())]
        return list(listed) if isinstance(listed, list | dict) else [listed]


def _matches(pattern: str, text: str) -> bool:
    import regex

    try:
        with warnings.catch_warnings(action="ignore"):
            # Hermes' `re` decides what is valid, but its search can't be interrupted.
            re.compile(pattern)
            return regex.search(pattern, text, timeout=_PATIENCE_S) is not None
    except (re.error, regex.error):
        return False
    except TimeoutError:
        why = f"The filter {_quoted(pattern)} takes over {_PATIENCE_S} s on this event, and would hold up the gateway."
        raise Refused(why) from None


def _in_words(condition: dict[str, Any], operator: str) -> str:
    field, operand = condition.get("field") or "A field with no name", condition[operator]
    if operator in ("exists", "missing"):
        return f"{field} {OPERATOR_WORDS[operator if operand else 'missing']}"
    return f"{field} {OPERATOR_WORDS[operator]} {_quoted(operand)}"


def _quoted(value: Any) -> str:
    # Masked before the cut, which could disguise a secret.
    text = redact(json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)[:4000])
    return (text if len(text) <= _QUOTED else f"{text[:_QUOTED]}…").encode(errors="replace").decode()
