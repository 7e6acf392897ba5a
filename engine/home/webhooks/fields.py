"""The fields of a route that can be set, and how typed values become what Hermes stores."""

import copy
import hashlib
import json
import math
from typing import Any, Literal

from msgspec import Struct

from engine.errors import InvalidInput, Refused
from engine.home.config import section
from engine.home.guarded import refuse_masks
from engine.home.lenient_reading import names_of, text_of
from engine.home.platforms import switch_of
from engine.home.webhooks.rules import RouteRules

_LONGEST = 1_000_000
_SWITCH_WORDS = ("true", "false", "yes", "no", "on", "off", "1", "0")
_BLANKS = {"description": "", "prompt": "", "events": [], "skills": [], "deliver": "log"}
"""What Hermes itself stores for none. Other fields are left out."""


class RouteField(Struct, frozen=True):
    name: str
    """As Hermes stores it. A dot leads into an object."""
    kind: Literal["line", "text", "names", "switch", "seconds", "json"]
    title: str
    help: str = ""
    needs: str = ""
    """The rule in RouteRules without which Hermes ignores it."""

    def is_known(self, rules: RouteRules) -> bool:
        return not self.needs or bool(getattr(rules, self.needs))


ROUTE_FIELDS = {
    field.name: field
    for field in (
        RouteField("description", "line", "Description"),
        RouteField("enabled", "switch", "Enabled"),
        RouteField("secret", "line", "Secret", "Only if the sender gives you one to use."),
        RouteField("events", "names", "Events", "Names, with commas between them."),
        RouteField("filters", "json", "Filters"),
        RouteField("script", "line", "Script", "It gets the payload first, and may change or drop it."),
        RouteField("prompt", "text", "Prompt", "{field.path} stands for a part of the payload, {__raw__} for all."),
        RouteField("skills", "names", "Skills", "Only the first that is found is loaded."),
        RouteField("toolsets", "names", "Toolsets", "In place of Hermes' usual ones for webhooks.", "has_toolsets"),
        RouteField("cron_job", "line", "Job", "It gets the prompt as context.", "fires_jobs"),
        RouteField("deliver_only", "switch", "Send the prompt as it is"),
        RouteField("deliver", "line", "Deliver to"),
        RouteField("deliver_extra", "json", "Recipient"),
        RouteField("deliver_extra.chat_id", "line", "Chat"),
        RouteField("deliver_extra.thread_id", "line", "Thread"),
        RouteField("deliver_extra.repo", "line", "Repository"),
        RouteField("deliver_extra.pr_number", "line", "Pull request"),
        RouteField("mirror_to_session", "switch", "Let the chat's agent see what is delivered", "", "mirrors"),
        RouteField("coalesce", "json", "Bursts", "", "coalesces"),
        RouteField(
            "coalesce.key", "line", "Join bursts by", "Of events that share it, only the last runs.", "coalesces"
        ),
        RouteField("coalesce.window_seconds", "seconds", "Seconds of quiet", "", "coalesces"),
        RouteField("coalesce.max_wait_seconds", "seconds", "Longest wait in seconds", "", "coalesces"),
    )
}


def revision_of(entry: dict[str, Any]) -> str:
    """Differs once the route has changed. The secret stays out, or a weak one could be guessed from it."""
    return hashlib.sha256(ascii([each for each in entry.items() if each[0] != "secret"]).encode()).hexdigest()[:16]


def values_of(entry: dict[str, Any]) -> dict[str, Any]:
    """The value of each field as a form shows it. The secret is never among them."""
    values: dict[str, Any] = {}
    for name, field in ROUTE_FIELDS.items():
        if name not in ("secret", "deliver_extra", "coalesce"):
            stored = _stored(entry, name)
            if field.kind == "names":
                values[name] = _names(stored)
            elif field.kind == "switch":
                values[name] = stored is not False if name == "enabled" else bool(stored)
            else:
                values[name] = text_of(stored) if field.kind in ("line", "text") else stored
    return values


def with_fields(entry: dict[str, Any], given: dict[str, Any], rules: RouteRules) -> dict[str, Any]:
    """A copy of a route with these values, typed or ready. `skills+` and `skills-` change a list."""
    entry = copy.deepcopy(entry)
    had_platform = text_of(entry.get("deliver") or "log") != "log"
    keeps_chat = not had_platform or not given.keys().isdisjoint(("deliver_extra", "deliver_extra.chat_id"))
    for key, typed in given.items():
        field = _field_named(key.strip().lower().rstrip("+-"))
        value = _read(field, typed)
        if key.endswith(("+", "-")):
            if field.kind != "names":
                raise InvalidInput(f"{field.name} is no list, so it takes = alone.")
            value = _changed_list(field, _names(entry.get(field.name)), value, adds=key.endswith("+"))
        if value and not field.is_known(rules):
            raise Refused(f"This Hermes ignores a route's {field.name}, which needs Hermes 0.22.")
        refuse_masks(text_of(_stored(entry, field.name)), text_of(value))
        if field.name == "deliver" and ":" in value:
            value, *place = value.split(":", 2 if value.startswith("telegram:") else 1)
            for inner, part in zip(("chat_id", "thread_id"), (*place, ""), strict=False):
                _store(entry, f"deliver_extra.{inner}", part.strip())
        elif field.name == "deliver" and value != text_of(entry.get("deliver")).strip().lower() and not keeps_chat:
            # A chat on one platform means nothing on another, or means somebody else.
            for inner in ("chat_id", "thread_id", "message_thread_id"):
                _store(entry, f"deliver_extra.{inner}", "")
        _store(entry, field.name, value)
    if "coalesce.key" in given and not _stored(entry, "coalesce.key"):
        entry.pop("coalesce", None)
    return entry


def _field_named(name: str) -> RouteField:
    if name in ROUTE_FIELDS:
        return ROUTE_FIELDS[name]
    if name in ("name", "profile"):
        raise InvalidInput(f"A route's {name} is part of its address, and stays. Create another route instead.")
    from difflib import get_close_matches

    near = get_close_matches(name, ROUTE_FIELDS, 1) or [n for n in ROUTE_FIELDS if n.endswith(f".{name}")]
    hint = f"Did you mean {near[0]}?" if near else f"It has {', '.join(ROUTE_FIELDS)}."
    raise InvalidInput(f"A route has no field {name!r}. {hint}")


def _read(field: RouteField, typed: Any) -> Any:
    if len(text := text_of(typed)) > _LONGEST:
        raise InvalidInput(f"{field.name} has more than {_LONGEST:,} characters.")
    if field.kind == "text":
        return text
    text = text.strip()
    if field.kind == "line":
        if field.name == "secret" and not text:
            raise InvalidInput("A route needs a secret. Renew it to get a new one.")
        platform, colon, chat = text.partition(":")
        return platform.strip().lower() + colon + chat if field.name == "deliver" else text
    if field.kind == "switch":
        if text.lower() not in _SWITCH_WORDS and (text or field.name == "enabled"):
            raise InvalidInput(f"{field.name} is true or false.")
        return bool(switch_of(text))
    if field.kind == "seconds":
        return _seconds(field, text) if text else None
    if isinstance(typed, str) and text and (field.kind == "json" or text.startswith("[")):
        try:
            typed = json.loads(text, parse_constant=str)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{field.name} is not valid JSON: {error}.") from None
    if field.kind == "names":
        return _names(typed)
    if text and typed is not None and not isinstance(typed, list | dict if field.name == "filters" else dict):
        raise InvalidInput(f"{field.name} is {'a list of conditions' if field.name == 'filters' else 'a JSON object'}.")
    return typed or None


def _seconds(field: RouteField, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = 0
    if not 0 < number < math.inf:
        raise InvalidInput(f"{field.name} is a number above 0.")
    return int(number) if number.is_integer() else number


def _names(value: Any) -> list[str]:
    return list(names_of(value.split(",") if isinstance(value, str) else value))


def _changed_list(field: RouteField, before: list[str], named: list[str], adds: bool) -> list[str]:
    if adds:
        return list(dict.fromkeys((*before, *named)))
    if absent := [name for name in named if name not in before]:
        raise InvalidInput(f"{absent[0]} is not among the route's {field.name}.")
    left = [name for name in before if name not in named]
    if field.name == "events" and not left:
        raise InvalidInput("With no event left, the route would take every event. Disable it, or set events= for that.")
    return left


def _stored(entry: dict[str, Any], name: str) -> Any:
    outer, _, inner = name.partition(".")
    return section(entry, outer).get(inner) if inner else entry.get(outer)


def _store(entry: dict[str, Any], name: str, value: Any) -> None:
    outer, _, inner = name.partition(".")
    if inner:
        block = dict(section(entry, outer))
        if value:
            block[inner] = value
        else:
            block.pop(inner, None)
        value = block
    if name == "enabled":
        if not value or "enabled" in entry:
            entry[name] = value
    elif value:
        entry[outer] = value
    elif outer in _BLANKS and outer in entry:
        entry[outer] = copy.copy(_BLANKS[outer])
    else:
        entry.pop(outer, None)
