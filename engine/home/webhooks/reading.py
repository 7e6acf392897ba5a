"""Reads the static and the dynamic routes as the gateway loads them, copying only the fields that may be shown."""

import json
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import quote

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError, InvalidInput, explain
from engine.home.config import section
from engine.home.gateway_state import running_gateway
from engine.home.guarded import exact_text
from engine.home.lenient_reading import names_of, parse_records, text_of
from engine.home.problems import Problem
from engine.home.profiles import Home
from engine.home.webhooks import entries
from engine.home.webhooks.fields import revision_of
from engine.home.webhooks.filters import filter_problems, profile_path
from engine.home.webhooks.listener import read_listener
from engine.home.webhooks.routes import Coalescing, Route, RouteSet
from engine.home.webhooks.rules import RouteRules, route_rules
from engine.home.webhooks.serving import serving_home, why_offline

_SUBSCRIPTIONS = "webhook_subscriptions.json"
_REPOSITORY = re.compile(r"[A-Za-z0-9._-]+/[A-Za-z0-9._-]+")


def subscriptions_file(home: Home) -> Path:
    return home.path / _SUBSCRIPTIONS


def route_files(home: Home) -> list[Path]:
    """All that `read_routes` may read, for watching."""
    names = (_SUBSCRIPTIONS, "config.yaml", ".env", "gateway.json", "gateway_state.json")
    return [folder / name for folder in dict.fromkeys((home.path, home.root)) for name in names]


def parse_subscriptions(text: str, path: Path) -> dict[str, Any]:
    document = parse_records(text.removeprefix("\ufeff").rstrip() or "{}", path)
    if not isinstance(document, dict):
        raise InvalidInput(f"{path} must hold an object of routes by name.")
    return document


def read_routes(home: Home, with_field: str = "") -> RouteSet:
    """A file that can't be read is a problem, and the other files' routes still show.

    `with_field` spares the checking of others: it gives only the routes that set it, and their namesakes.
    """
    rules = route_rules(home)
    serving = serving_home(home, rules)
    found = _GatewayFiles(serving, rules)
    own = _GatewayFiles(home, rules) if serving != home else None
    shares_gateway = not own and home.profile != "default" and rules.shared_gateway
    shared = _GatewayFiles(Home(home.root), rules) if shares_gateway else None
    stored = [route for each in (found, own, shared) if each for route in each.stored()]
    names = {route.name for route in stored if not with_field or route.fields.get(with_field)}
    routes, files = found.routes(names), [found]
    if own:
        files.append(own)
        routes = [route for route in routes if route.profile == home.profile]
        routes += (_in_wrong_file(route, found) for route in own.routes(names))
    elif shared:
        routes += (route for route in shared.routes(names) if route.profile == home.profile)
    routes = list(_with_distinct_ids(routes))
    unreadable = [cause for each in files for cause in each.unreadable]
    return RouteSet(
        tuple(route for route in routes if route.profile == home.profile),
        tuple(route for route in routes if route.profile != home.profile),
        (*unreadable, *(note for each in files for note in each.notes)),
        bool(unreadable),
    )


def _in_wrong_file(route: Route, serving: "_GatewayFiles") -> Route:
    if route.static:
        remedy = f"Move it to {serving.home.config_file}, with profile: {route.profile}."
    else:
        remedy = f"Move it there with `clew --profile {route.profile} webhook move {route.name}`."
    message = f"One gateway serves all profiles, and it reads only the default profile's routes. {remedy}"
    url = serving.url(route.name, route.profile)
    refusals = (Problem("wrong_file", message),)
    return replace(route, refusals=refusals, url=url, offline="", shadowed=False, stops_listener=False)


def _with_distinct_ids(routes: list[Route]) -> Iterator[Route]:
    """The first of a name has it as its id."""
    taken = set()
    for route in routes:
        distinct = route.name
        while distinct in taken:
            distinct = f"{'static' if route.static else 'dynamic'}:{distinct}"
        taken.add(distinct)
        yield replace(route, id=distinct)


class _StoredRoute(Struct, frozen=True):
    name: Any
    """YAML allows a name that is no text."""
    fields: dict[str, Any]
    static: bool


class _GatewayFiles:
    """The routes in one profile's files, as a gateway started by that profile would take them."""

    def __init__(self, home: Home, rules: RouteRules) -> None:
        self.home, self._rules = home, rules
        self._listener = read_listener(home, rules)
        self._gateway = running_gateway(home)
        self.unreadable = [self._listener.unreadable] if self._listener.unreadable else []
        self.notes: list[str] = []
        self._dynamic: dict[str, Any] = {}
        self._file_fault = ""
        """Why Hermes takes no route at all from the routes' file."""
        try:
            self._read_dynamic(subscriptions_file(home))
        except (ClewError, OSError) as error:
            self.unreadable.append(explain(error))
        for stored, path in ((self._listener.routes, home.config_file), (self._dynamic, subscriptions_file(home))):
            junk = (name for name, entry in stored.items() if not isinstance(entry, dict))
            self.notes += (f"{text_of(name)!r} in {path} is no route." for name in junk)
        self._stoppers = dict(self._listener_faults())
        self._serves = cache(self._why_not_serving)
        self._offline = cache(self._why_offline)

    def routes(self, names: set[Any]) -> list[Route]:
        return [self._route(stored) for stored in self.stored() if stored.name in names]

    def stored(self) -> list[_StoredRoute]:
        unread = {name: entry for name, (_, entry) in self._listener.unread_routes.items()}
        return [
            _StoredRoute(name, entry, static)
            for static, stored in ((True, self._listener.routes), (False, self._dynamic), (True, unread))
            for name, entry in stored.items()
            if isinstance(entry, dict)
        ]

    def url(self, name: str, profile: str) -> str:
        state = self._gateway.platforms.get("webhook") if self._gateway else None
        address = self._listener.address
        # A running gateway keeps its port until it restarts, and may have got it from a variable of its own.
        if state and state.state == "connected" and (port := re.search(r":\d+$", state.address)):
            address = address.rpartition(":")[0] + port[0]
        prefix = "" if profile == self.home.profile else f"/p/{quote(profile, safe='')}"
        return f"{address}{prefix}/webhooks/{quote(name, safe='')}"

    def _read_dynamic(self, path: Path) -> None:
        text = exact_text(path)
        self._dynamic = parse_subscriptions(text, path)
        junk = [name for name, entry in self._dynamic.items() if not isinstance(entry, dict)]
        junk = [name for name in junk if name not in self._listener.routes]
        if text.startswith("\ufeff") and not self._rules.tolerant_file:
            self._file_fault = "starts with a byte order mark. Save it without one"
        elif junk and not self._rules.tolerant_file:
            self._file_fault = f"has an entry {text_of(junk[0])!r} that is no route. Remove that"
        elif self._dynamic:
            try:
                json.loads(text.removeprefix("\ufeff"))
            except json.JSONDecodeError as error:
                self._file_fault = f"has a raw line break or control character in line {error.lineno}. Escape that"

    def _listener_faults(self) -> Iterator[tuple[tuple[bool, Any] | None, str]]:
        """What takes every route down: the route to blame (whether it is static, and its name), and a clause."""
        listener, rules = self._listener, self._rules
        for fault in listener.faults():
            yield None, f"in config.yaml {fault}"
        for name, entry in listener.routes.items():
            if not isinstance(entry, dict):
                fault = "is no mapping of settings"
            elif not isinstance(name, str):
                fault = "has a name that is no text (put it in quotes)"
            else:
                refusal = entries.why_not_loaded(entry, listener, rules)
                fault = refusal.message if refusal else entries.why_listener_stops(entry, rules)
            if fault:
                yield (True, name), f"the static route {text_of(name)} {fault}"
        loaded = {} if self._file_fault else self._dynamic
        for name, entry in loaded.items():
            is_loaded = isinstance(entry, dict) and not entries.why_not_loaded(entry, listener, rules)
            if is_loaded and name not in listener.routes and (fault := entries.why_listener_stops(entry, rules)):
                yield (False, name), f"the route {text_of(name)} {fault}"

    def _refusals(self, stored: _StoredRoute, profile: str) -> Iterator[Problem]:
        name, entry, listener = stored.name, stored.fields, self._listener
        if stored.static and name in listener.unread_routes:
            yield Problem("misplaced", listener.unread_routes[name][0])
            return
        if not stored.static and name in listener.routes:
            yield Problem("shadowed", "A static route in config.yaml has this name, and is served instead.", "warn")
            return
        refusal, own_fault = entries.why_not_loaded(entry, listener, self._rules), (stored.static, name)
        if own_fault in self._stoppers:
            message = f"No route is served once the gateway starts, because {self._stoppers[own_fault]}."
            yield Problem(refusal.kind if refusal else "stops_listener", message)
        elif refusal:
            yield replace(refusal, message=f"It {refusal.message}, so Hermes does not serve it.")
        elif self._stoppers and entry.get("enabled") is not False:
            cause = next(iter(self._stoppers.values()))
            yield Problem("listener_down", f"No route is served once the gateway starts, because {cause}.")
        if self._file_fault and not stored.static:
            yield Problem("unread_file", f"Hermes takes no route from {_SUBSCRIPTIONS}, which {self._file_fault}.")
        if not entry:
            yield Problem("empty_route", "Hermes takes a route with no settings for one that does not exist.")
        if not text_of(name) or re.search(r"[{}]", text_of(name)):
            yield Problem("bad_name", "No address can hold its name. Rename it.")
        if why := self._why_unbound(entry, profile):
            yield Problem("unserved_profile", why)

    def _profile_of(self, entry: dict[str, Any]) -> str:
        if not self._rules.shared_gateway or self.home.profile != "default":
            return self.home.profile
        named = entry.get("profile")
        return (text_of(named).strip() if isinstance(named, str) else "") or "default"

    def _why_unbound(self, entry: dict[str, Any], profile: str) -> str:
        named = entry.get("profile", "default")
        if not self._rules.shared_gateway:
            return ""
        if not isinstance(named, str) or not named.strip():
            return "Its profile is empty or no text, so Hermes serves it at no address. Remove profile, or name one."
        if self.home.profile != "default" and named.strip() != "default":
            return "A profile's own gateway serves no route that names a profile. Remove profile from it."
        return self._serves(profile)

    def _why_not_serving(self, profile: str) -> str:
        if profile == self.home.profile:
            return ""
        if profile not in self.home.profiles():
            return f"It belongs to the profile {profile}, which does not exist."
        if serving_home(own := Home(self.home.root, profile), self._rules) == own:
            return f"The profile {profile} has a gateway of its own, which reads only that profile's own routes."
        return ""

    def _why_offline(self, profile: str) -> str:
        if self._serves(profile):
            return ""
        return why_offline(replace(self.home, profile=profile), self.home, self._listener, self._gateway)

    def _route(self, stored: _StoredRoute) -> Route:
        entry, name, rules = stored.fields, text_of(stored.name), self._rules
        secret, filters = entries.secret_of(entry, self._listener), entry.get("filters") or []
        profile = self._profile_of(entry)
        folder = replace(self.home, profile=profile).path
        faults = list(filter_problems(filters, folder))
        if not entries.why_not_loaded(entry, self._listener, rules):
            faults[:0] = entries.field_problems(entry, secret, rules)
        cron_job = text_of(entry.get("cron_job") or "") if rules.fires_jobs else ""
        if entry.get("deliver") == "github_comment" and not cron_job and (fault := _comment_fault(entry)):
            faults.append(Problem("unreachable_target", f"github_comment reaches nobody: {fault}.", "warn"))
        return Route(
            id=name,
            name=name,
            static=stored.static,
            profile=profile,
            file=str(self.home.config_file if stored.static else subscriptions_file(self.home)),
            description=text_of(entry.get("description")),
            events=names_of(entry.get("events")),
            prompt=text_of(entry.get("prompt")),
            skills=names_of(entry.get("skills")),
            toolsets=names_of(entry.get("toolsets")) if rules.has_toolsets else (),
            script=script_of(entry, folder),
            deliver=text_of(entry.get("deliver", "log")),
            deliver_only=bool(entry.get("deliver_only")),
            cron_job=cron_job,
            coalesce=_coalescing_of(entry) if rules.coalesces else None,
            mirror_to_session=rules.mirrors and entry.get("mirror_to_session") is True,
            enabled=entry.get("enabled", True) is not False,
            shadowed=not stored.static and stored.name in self._listener.routes,
            filters=len(filters) if isinstance(filters, list) else 1,
            has_recipient=bool(section(entry, "deliver_extra").get("chat_id")),
            signature=entries.signature_of(secret, rules),
            url=self.url(name, profile),
            created_at=text_of(entry.get("created_at")),
            offline=self._offline(profile),
            stops_listener=(stored.static, stored.name) in self._stoppers,
            refusals=tuple(self._refusals(stored, profile)),
            faults=tuple(faults),
            revision=revision_of(entry),
        )


def script_of(entry: dict[str, Any], folder: Path) -> str:
    """As a job would name it. Only a route's may have variables, or ~/.hermes for its profile."""
    written, scripts = text_of(entry.get("script") or ""), folder / "scripts"
    if "$" not in written and not written.strip().startswith("~/.hermes"):
        return written.strip()
    path = profile_path(written, folder, scripts)
    return path.relative_to(scripts).as_posix() if path.is_relative_to(scripts) else str(path)


def _coalescing_of(entry: dict[str, Any]) -> Coalescing | None:
    block = section(entry, "coalesce")

    def seconds(key: str, default: float) -> float:
        value = block.get(key)
        return value if isinstance(value, int | float) and 0 < value < 1e9 else default

    if not block.get("key"):
        return None
    return Coalescing(text_of(block["key"]).strip(), seconds("window_seconds", 30), seconds("max_wait_seconds", 300))


def _comment_fault(entry: dict[str, Any]) -> str:
    """A value with a placeholder is known only once the payload is."""
    extra = section(entry, "deliver_extra")
    repository, number = text_of(extra.get("repo") or ""), text_of(extra.get("pr_number") or "")
    if not repository or not number:
        return "it needs deliver_extra.repo and deliver_extra.pr_number, such as {repository.full_name} and {number}"
    if "{" not in repository and not _REPOSITORY.fullmatch(repository):
        return "deliver_extra.repo is not of the form owner/name"
    if "{" not in number and not re.fullmatch(r"\s*0*[1-9]\d*\s*", number):
        return "deliver_extra.pr_number is no number above 0"
    return ""
