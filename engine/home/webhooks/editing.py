"""Changes dynamic routes in place. Hermes has no lock for this file, and reloads it by itself."""

from collections.abc import Callable
from typing import Any

from engine.errors import Conflict, NotFound, Refused
from engine.home.guarded import ChangedOnDisk, GuardedWriter, Version, exact_text, versions
from engine.home.json_edit import with_member, without_member
from engine.home.profiles import Home
from engine.home.records import names_of, text_of
from engine.home.webhooks.routes import Route, parse_subscriptions, read_routes, subscriptions_file
from engine.storage.files import write_atomic
from engine.storage.locks import locked

_COMPARED: dict[str, Callable[[Any], object]] = {
    "prompt": text_of,
    "description": text_of,
    "skills": names_of,
    "events": names_of,
}


def update_route(home: Home, route: Route, changes: dict[str, Any]) -> None:
    """Raises Conflict unless each changed field is still as it is in `route`."""
    if route.static:
        raise Refused(f"{route.name} is a static route. Change it in {home.config_file}.")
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

    _rewrite(home, change)


def add_route(home: Home, name: str, fields: dict[str, Any], replace: bool = False) -> None:
    """`fields` are stored as given, the secret among them."""
    if any(route.static and route.name == name for route in read_routes(home).routes):
        raise Conflict(f"{home.config_file} has a route named {name} already.")

    def change(text: str, stored: dict[str, Any]) -> str:
        if name in stored and not replace:
            raise Conflict(f"There is a webhook route named {name} already.")
        return with_member(text, (name,), fields)

    _rewrite(home, change)


def remove_route(home: Home, name: str) -> bool:
    return _rewrite(home, lambda text, _: without_member(text, name))


def _rewrite(home: Home, change: Callable[[str, dict[str, Any]], str]) -> bool:
    path = subscriptions_file(home).resolve()
    with locked(home.data_dir / "locks" / "webhooks.lock"):
        text = exact_text(path)
        text = text if text.strip("\ufeff \r\n\t") else "{}"
        edited = change(text, parse_subscriptions(text, path))
        if edited != text:
            write_atomic(path, edited.encode())
        return edited != text


class RoutePrompt:
    """A route's prompt, as a text with a history. The history holds the prompt alone."""

    def __init__(self, home: Home, route_id: str) -> None:
        self._home, self._route_id = home, route_id

    def read(self) -> str:
        return self._route().prompt

    def write(self, expected: str, text: str) -> None:
        route = self._route()

        def store(new: str) -> None:
            try:
                update_route(self._home, route, {"prompt": new})
            except Conflict:
                raise ChangedOnDisk(route.name, self.read()) from None

        writer = GuardedWriter(self._home.data_dir)
        writer.write("webhook-prompt", self._route_id, expected, text, lambda: route.prompt, store)

    def history(self) -> list[Version]:
        return versions(self._home, "webhook-prompt", self._route_id)

    def _route(self) -> Route:
        return read_routes(self._home).find(self._route_id)
