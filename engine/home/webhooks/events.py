"""An event to test a route with: reading one, and making up one that fits."""

import json
import re
from collections.abc import Iterator
from typing import Any
from urllib.parse import parse_qsl

from msgspec import Struct

from engine.errors import InvalidInput
from engine.home.config import section
from engine.home.lenient_reading import names_of, text_of
from engine.home.webhooks.filters import operator_of
from engine.home.webhooks.rendering import EVENT, PLACEHOLDER, WHOLE_PAYLOAD

LONGEST_PAYLOAD = 16 * 1024 * 1024
_EVENT_HEADERS = ("x-github-event", "x-gitlab-event")
_SET_IN_SENDING = ("host", "content-length", "transfer-encoding", "x-webhook-signature-v2", "x-webhook-timestamp")
_DEEPEST_SAMPLE = 30


class RouteEvent(Struct, frozen=True):
    payload: str
    """JSON, or a form as `a=1&b=2`."""
    name: str = ""
    """As a sender gives it in a header. Without one, Hermes takes the payload's event_type or type."""
    headers: dict[str, str] = {}

    @property
    def body(self) -> bytes:
        return self.payload.removeprefix("\ufeff").encode(errors="replace")

    def parsed(self) -> Any:
        if len(self.payload) > LONGEST_PAYLOAD:
            raise InvalidInput(f"The payload has more than {LONGEST_PAYLOAD:,} characters.")
        text = self.body.decode()
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            if re.match(r"[\w.%+\[\]-]+=", text) and not text.startswith("["):
                return dict(parse_qsl(text))
            why = f"line {error.lineno}: {error.msg}" if text.strip() else "it is empty"
            raise InvalidInput(f"The payload is not valid JSON: {why}.") from None
        except (RecursionError, ValueError):
            raise InvalidInput("The payload is nested too deeply, or holds too long a number.") from None

    def all_headers(self) -> dict[str, str]:
        named = {"X-GitHub-Event": self.name} if self.name.strip() else {}
        headers = {name.strip(): value.strip() for name, value in (named | self.headers).items()}
        for name, value in headers.items():
            if not re.fullmatch(r"[A-Za-z0-9_-]+", name) or not value.isprintable():
                raise InvalidInput(f"The header {name!r} needs a name of letters, digits and -, and a one-line value.")
            if name.lower() in _SET_IN_SENDING:
                raise InvalidInput(f"The header {name} can't be chosen.")
        return headers if "content-type" in map(str.lower, headers) else {"Content-Type": "application/json"} | headers

    def name_for(self, payload: Any) -> Any:
        """What Hermes calls it. Raises TypeError where Hermes fails."""
        headers = {name.lower(): value for name, value in self.all_headers().items()}
        if named := next(filter(None, map(headers.get, _EVENT_HEADERS)), ""):
            return named
        if not isinstance(payload, dict):
            raise TypeError("with no event named, the payload must be an object")
        return payload.get("event_type") or payload.get("type") or "unknown"


def sample_event(entry: dict[str, Any]) -> RouteEvent:
    """It has each field that the route names, and meets its plain conditions."""
    payload: dict[str, Any] = {}
    headers: dict[str, str] = {}
    name = next(iter(names_of(entry.get("events"))), "")
    for template in (entry.get("prompt"), *section(entry, "deliver_extra").values()):
        for path in PLACEHOLDER.findall(text_of(template)):
            # A number is meant for an item of a list, which no prompt can reach.
            if path not in (WHOLE_PAYLOAD, EVENT) and not any(step.isdigit() for step in path.split(".")):
                last = path.rpartition(".")[2]
                _put(payload, path, 42 if last in ("id", "number", "count") else f"Sample {last.replace('_', ' ')}")
    for field, value in _wanted(entry.get("filters"), 0):
        start, _, rest = field.partition(".")
        if start == "headers":
            headers[rest] = text_of(value)
        elif start in ("event", EVENT):
            name = text_of(value)
        else:
            _put(payload, rest if start == "payload" else field, value)
    text = json.dumps(payload or {"message": "A test from Clew"}, indent=2, ensure_ascii=False, default=str)
    return RouteEvent(text_of(text), name, headers)


def _wanted(condition: Any, depth: int) -> Iterator[tuple[str, Any]]:
    if depth > _DEEPEST_SAMPLE:
        return
    match condition:
        case list(parts) | {"all": list(parts)}:
            for part in parts:
                yield from _wanted(part, depth + 1)
        case {"any": [first, *_]}:
            yield from _wanted(first, depth + 1)
        case {"field": str(field)} if (operator := operator_of(condition)) not in ("", "missing", "not_equals"):
            operand = condition[operator]
            if operator in ("equals", "contains"):
                yield field.strip(), operand
            elif operator == "in" and isinstance(operand, list) and operand:
                yield field.strip(), operand[0]
            elif operator == "regex":
                yield field.strip(), re.sub(r"\.[*+]|[\\^$()]", "", text_of(operand).partition("|")[0])
            elif operand:
                yield field.strip(), "Sample"


def _put(payload: dict[str, Any], path: str, value: Any) -> None:
    *outer, last = path.split(".")[:_DEEPEST_SAMPLE]
    for key in outer:
        if not isinstance(payload.get(key), dict):
            payload[key] = {}
        payload = payload[key]
    if not isinstance(payload.get(last), dict):
        payload[last] = json.loads(json.dumps(value, default=str, skipkeys=True))
