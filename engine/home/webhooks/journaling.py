"""Routes in the journal. It keeps a route's secret, so that Undo can bring it back, and never shows it."""

import json
from pathlib import Path
from typing import Any

from engine.errors import InvalidInput
from engine.home.guarded import exact_text
from engine.home.journal.field_text import fields_as_text
from engine.home.journal.store import ChangeJournal, Difference, Transition
from engine.home.lenient_reading import text_of
from engine.home.profiles import Home
from engine.home.webhooks.listener import read_listener
from engine.home.webhooks.reading import parse_subscriptions, subscriptions_file
from engine.home.webhooks.rules import route_rules

STATIC, SHARED = "static:", "shared:"
"""How the journal's name for a route begins that is in config.yaml, or in the file of the default profile."""
_SHOWN = frozenset(
    (
        *("description", "events", "prompt", "skills", "script", "filters", "deliver", "deliver_only", "enabled"),
        *("cron_job", "coalesce", "mirror_to_session", "profile", "toolsets"),
    )
)
_HIDDEN = "(not shown)"


def route_sources(home: Home) -> list[Path]:
    return list(dict.fromkeys((subscriptions_file(home), subscriptions_file(Home(home.root)), home.config_file)))


def route_records(home: Home) -> dict[str, str]:
    listener = read_listener(home, route_rules(home))
    if listener.unreadable:
        raise InvalidInput(listener.unreadable)
    records = _records(STATIC, listener.routes)
    for path in route_sources(home)[:-1]:
        records |= _records_in(home, path, parse_subscriptions(exact_text(path), path))
    return records


def record_routes(home: Home, path: Path, before: dict[str, Any], after: dict[str, Any]) -> None:
    """Enter what Clew has just done to a file of routes."""
    old, new = _records_in(home, path, before), _records_in(home, path, after)
    changes = [Transition("route", key, old.get(key), new.get(key)) for key in old | new]
    ChangeJournal(home).record([change for change in changes if change.before != change.after], compare_routes)


def place_of(home: Home, thing: str) -> tuple[Path, str]:
    """The file and the name of a route that is not static."""
    return subscriptions_file(Home(home.root) if thing.startswith(SHARED) else home), thing.removeprefix(SHARED)


def compare_routes(change: Transition) -> Difference | None:
    name = change.thing.removeprefix(STATIC).removeprefix(SHARED)
    if not (change.before and change.after):
        return None if change.before == change.after else Difference(name, "created" if change.after else "deleted")
    old, new = ({"enabled": True} | json.loads(record) for record in (change.before, change.after))
    fields = tuple(key for key in old | new if old.get(key) != new.get(key) and key != "created_at")
    if fields == ("enabled",):
        return Difference(name, "resumed" if new["enabled"] else "paused")
    return Difference(name, "edited", fields) if fields else None


def route_texts(change: Transition) -> tuple[str, str]:
    """Before and after. Of a secret, a recipient or a field that Clew does not know, only that it changed."""
    old, new = (json.loads(record or "{}") for record in (change.before, change.after))
    secrets = [secret for fields in (old, new) if len(secret := text_of(fields.get("secret"))) >= 6]

    def text(fields: dict[str, Any]) -> str:
        def hidden(key: str) -> str:
            return "(changed, not shown)" if fields is new and key in old and old[key] != new[key] else _HIDDEN

        shown = {key: value if key in _SHOWN else hidden(key) for key, value in fields.items() if key != "created_at"}
        laid_out = fields_as_text(shown)
        for secret in secrets:
            laid_out = laid_out.replace(secret, _HIDDEN)
        return laid_out

    return text(old), text(new)


def _records_in(home: Home, path: Path, routes: dict[str, Any]) -> dict[str, str]:
    if path == subscriptions_file(home):
        return _records("", routes)
    own = {name: entry for name, entry in routes.items() if isinstance(entry, dict)}
    return _records(SHARED, {name: entry for name, entry in own.items() if entry.get("profile") == home.profile})


def _records(prefix: str, routes: dict[Any, Any]) -> dict[str, str]:
    return {
        prefix + text_of(name): json.dumps(entry, default=str, skipkeys=True)
        for name, entry in routes.items()
        if isinstance(entry, dict)
    }
