"""Changes dynamic routes in place, under Hermes' own lock. The gateway reloads the file by itself."""

import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.errors import Conflict, InvalidInput, NotFound, Refused
from engine.home.guarded import ChangedOnDisk, GuardedWriter, TextVersion, exact_text, versions
from engine.home.json_edit import with_member, without_member
from engine.home.lenient_reading import names_of, text_of
from engine.home.profiles import Home
from engine.home.webhooks.entries import why_listener_stops
from engine.home.webhooks.journaling import record_routes
from engine.home.webhooks.listener import read_listener
from engine.home.webhooks.reading import parse_subscriptions, read_routes, subscriptions_file
from engine.home.webhooks.routes import Route
from engine.home.webhooks.rules import route_rules
from engine.home.webhooks.serving import serving_home
from engine.home.webhooks.stored import read_whole
from engine.storage.files import write_atomic
from engine.storage.locks import locked
from engine.storage.trash import keep_in_trash

_COMPARED: dict[str, Callable[[Any], object]] = {
    "prompt": text_of,
    "description": text_of,
    "skills": names_of,
    "events": names_of,
}


def update_route(home: Home, route: Route, changes: dict[str, Any]) -> None:
    """Set these fields. Raises Conflict unless each is still as it is in `route`."""
    if route.static:
        raise Refused(f"{route.name} is a static route. Change it in {route.file}.")
    if others := changes.keys() - _COMPARED.keys():
        raise Refused(f"A route's {', '.join(sorted(others))} can't be changed here.")

    def change(text: str, stored: dict[str, Any]) -> str:
        if not isinstance(entry := stored.get(route.name), dict):
            raise NotFound(f"There is no webhook route {route.name!r} any more.")
        for key, value in changes.items():
            if _COMPARED[key](entry.get(key)) != getattr(route, key):
                raise Conflict(f"The {key} of {route.name} changed meanwhile. Nothing was written.")
            text = with_member(text, (route.name, key), value)
        return text

    _rewrite(home, Path(route.file), change)


def check_route_name(name: str) -> None:
    if not re.fullmatch(r"[a-z0-9][a-z0-9_-]{0,63}", name):
        raise InvalidInput("A route's name has up to 64 of a-z, 0-9, _ and -, and starts with a letter or a digit.")


def refuse_taken_name(home: Home, name: str) -> None:
    """Raise Conflict if a route has this name. The profiles that share a gateway share its names."""
    serving = serving_home(home, route_rules(home))
    for route in (route for each in {home, serving} for route in read_routes(each).listed):
        if route.name == name:
            whose = "There is" if route.profile == home.profile else f"The profile {route.profile} has"
            raise Conflict(f"{whose} a webhook route named {name} already.")


def add_route(home: Home, name: str, fields: dict[str, Any]) -> None:
    """Add a route. Its `fields` are stored as given, secret included, in the file that the profile's gateway reads."""
    rules = route_rules(home)
    serving = serving_home(home, rules)
    if name in read_listener(serving, rules).routes:
        raise Conflict(f"{serving.config_file} has a route named {name} already.")
    if fault := why_listener_stops(fields, rules):
        raise Refused(f"The route {name} {fault}, which would keep Hermes from serving any route.")
    entry = fields if serving == home else fields | {"profile": home.profile}

    def change(text: str, stored: dict[str, Any]) -> str:
        if name not in stored:
            return with_member(text, (name,), entry)
        if stored[name] != entry:
            raise Conflict(f"{subscriptions_file(serving)} has a webhook route named {name} already.")
        return text

    _rewrite(home, subscriptions_file(serving), change)


def remove_route(home: Home, route: Route) -> None:
    """Remove a dynamic route. A copy of its file, as it was, stays in Clew's trash."""
    if route.static:
        raise Refused(f"{route.name} is a static route. Remove it from {route.file}.")

    def change(text: str, stored: dict[str, Any]) -> str:
        keep_in_trash(home.data_dir, Path(route.file))
        return without_member(text, route.name)

    _rewrite(home, Path(route.file), change)


def move_route(home: Home, reference: str, new_name: str = "") -> Route:
    """Takes a route from the profile's own file to the one that the shared gateway reads. Its secret stays."""
    route = read_routes(home).find(reference)
    if not route.movable:
        remedy = f"Move it by hand from {route.file}" if route.static else "It is in the right file"
        raise Refused(f"Clew can't move the route {route.name}. {remedy}.")
    if new_name:
        check_route_name(new_name)
    name = new_name or route.name
    shared_secret = read_listener(home, route_rules(home)).settings.get("secret")

    def change(text: str, stored: dict[str, Any]) -> str:
        if not isinstance(entry := stored.get(route.name), dict):
            raise NotFound(f"There is no webhook route {route.name!r} any more.")
        # Added first: after a crash it is in both files, and moving it again finishes the job.
        try:
            add_route(
                home, name, entry | {"secret": shared_secret} if shared_secret and "secret" not in entry else entry
            )
        except Conflict as error:
            raise Conflict(f"{error} Give this one another name: `clew webhook move {route.id} NAME`.") from None
        return without_member(text, route.name)

    _rewrite(home, Path(route.file), change)
    return next(moved for moved in read_routes(home).routes if moved.name == name)


def new_secret() -> str:
    import secrets

    return secrets.token_urlsafe(32)


def put_back_route(
    home: Home, path: Path, name: str, expected: dict[str, Any] | None, wanted: dict[str, Any] | None
) -> None:
    """Store a route whole, secret included. None is no route. Raises Conflict unless it is as `expected`."""
    if wanted is not None and (fault := why_listener_stops(wanted, route_rules(home))):
        raise Refused(f"The route {name} {fault}, which would keep Hermes from serving any route.")

    def change(text: str, stored: dict[str, Any]) -> str:
        if stored.get(name) != expected:
            raise Conflict(f"{name} changed meanwhile. Nothing was written.")
        if wanted is None:
            return without_member(text, name)
        if expected is None:
            return with_member(text, (name,), wanted)
        for key, value in wanted.items():
            # To Python 0 equals False, but only false disables a route.
            if key not in expected or repr(expected[key]) != repr(value):
                text = with_member(text, (name, key), value)
        for key in expected.keys() - wanted.keys():
            text = without_member(text, key, (name,))
        return text

    _rewrite(home, path, change)


def _rewrite(home: Home, path: Path, change: Callable[[str, dict[str, Any]], str]) -> None:
    with locked(path.with_name(".webhook_subscriptions.lock")):
        text = exact_text(path)
        text = text if text.strip("\ufeff \r\n\t") else "{}"
        edited = change(text, parse_subscriptions(text, path))
        if edited != text:
            earlier = path.stat().st_mtime_ns if path.exists() else 0
            write_atomic(path.resolve(), edited.encode())
            # Hermes 0.19 reloads only a file that is newer than the one it has read.
            if path.stat().st_mtime_ns <= earlier:
                os.utime(path, ns=(earlier + 10**9,) * 2)
            record_routes(home, path, parse_subscriptions(text, path), parse_subscriptions(edited, path))


class RoutePrompt:
    """A route's prompt, as a text with a history. The history holds the prompt alone."""

    def __init__(self, home: Home, route_id: str, by_agent: bool = False) -> None:
        self._home, self._route_id, self._by_agent = home, route_id, by_agent

    def read(self) -> str:
        return self._route().prompt

    def write(self, expected: str, text: str) -> None:
        route = self._route()
        if self._by_agent:
            read_whole(self._home, route.id).refuse_agents_edit()

        def store(new: str) -> None:
            try:
                update_route(self._home, route, {"prompt": new})
            except Conflict:
                raise ChangedOnDisk(route.name, self.read()) from None

        writer = GuardedWriter(self._home.data_dir)
        writer.write("webhook-prompt", self._route_id, expected, text, lambda: route.prompt, store)

    def history(self) -> list[TextVersion]:
        return versions(self._home, "webhook-prompt", self._route_id)

    def _route(self) -> Route:
        return read_routes(self._home).find(self._route_id)
