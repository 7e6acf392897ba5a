"""One route as it is stored, secret and recipient included."""

from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import Conflict, Refused
from engine.home.guarded import exact_text
from engine.home.lenient_reading import text_of
from engine.home.profiles import Home
from engine.home.webhooks.entries import NO_SIGNATURE, secret_of
from engine.home.webhooks.fields import revision_of
from engine.home.webhooks.listener import WebhookListener, read_listener
from engine.home.webhooks.reading import parse_subscriptions, read_routes
from engine.home.webhooks.routes import Route
from engine.home.webhooks.rules import RouteRules, route_rules


class WholeRoute(Struct, frozen=True):
    route: Route
    entry: dict[str, Any]
    holder: Home
    """The profile in whose files it is."""
    listener: WebhookListener
    rules: RouteRules

    @property
    def folder(self) -> Path:
        """The home of its own profile, with its scripts and lists."""
        return Home(self.holder.root, self.route.profile).path

    @property
    def secret(self) -> str:
        secret = secret_of(self.entry, self.listener)
        if secret == NO_SIGNATURE:
            raise Refused(f"{self.route.name} has signatures off, and so no secret.")
        if self.route.signature == "missing":
            raise Refused(f"{self.route.name} has no secret that Hermes can use. Renew it to get one.")
        return str(secret)

    def refuse_agents_edit(self) -> None:
        """Hermes' own command drops a route's toolsets when it changes it, so that no agent can steer those tools."""
        if self.rules.has_toolsets and self.entry.get("toolsets"):
            raise Refused(f"{self.route.name} has toolsets of its own, so an agent can't edit it. Ask the user to.")


def read_whole(home: Home, reference: str, revision: str = "") -> WholeRoute:
    """Raises Conflict if a `revision` is given, and the route has changed since."""
    route, rules = read_routes(home).find(reference), route_rules(home)
    path = Path(route.file)
    holder = home if path.parent == home.path else Home(home.root, "default", home.demo)
    listener = read_listener(holder, rules)
    if route.static:
        unread = {name: entry for name, (_, entry) in listener.unread_routes.items()}
        stored = unread | listener.routes
    else:
        stored = parse_subscriptions(exact_text(path), path)
    entry = next((entry for name, entry in stored.items() if text_of(name) == route.name), None)
    if not isinstance(entry, dict) or revision_of(entry) != (revision or route.revision):
        raise Conflict(f"{route.name} has been changed meanwhile. Nothing was done.")
    return WholeRoute(route, entry, holder, listener, rules)
