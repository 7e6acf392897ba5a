"""Reads the dynamic and the static routes, copying only the fields that may be shown."""

import os
import re
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError, InvalidInput, explain
from engine.home.config import read_config, section
from engine.home.crons.jobs import find_named
from engine.home.guarded import exact_text
from engine.home.profiles import Home
from engine.home.records import names_of, parse_records, text_of
from engine.storage.files import MIB, read_text
from engine.storage.redact import mask_from_now_on

WEBHOOK_PATHS = ("webhook_subscriptions.json", "config.yaml", ".env")
_NO_AUTH = "INSECURE_NO_AUTH"


class Route(Struct, frozen=True):
    id: str
    name: str
    static: bool
    description: str
    events: tuple[str, ...]
    """Empty is all."""
    prompt: str
    skills: tuple[str, ...]
    script: str
    deliver: str
    deliver_only: bool
    cron_job: str
    """The id or name of the job that an event fires in place of an agent turn. Empty for other routes."""
    enabled: bool
    shadowed: bool
    """A static route has its name, and wins."""
    filters: int
    has_recipient: bool
    signature: str
    """required, off, or missing if there is no secret."""
    url: str
    created_at: str

    @property
    def status(self) -> str:
        return "skipped" if self.shadowed or self.signature == "missing" else "ok" if self.enabled else "paused"


class RouteSet(Struct, frozen=True):
    routes: tuple[Route, ...] = ()
    problems: tuple[str, ...] = ()
    listening: bool = False
    """Whether Hermes' webhook platform is switched on."""
    unreadable: bool = False
    """Whether a whole file's routes are missing."""

    def find(self, reference: str) -> Route:
        return find_named(self.routes, reference, "webhook route")


def subscriptions_file(home: Home) -> Path:
    return home.path / "webhook_subscriptions.json"


def parse_subscriptions(text: str, path: Path) -> dict[str, Any]:
    document = parse_records(text.removeprefix("\ufeff").rstrip() or "{}", path)
    if not isinstance(document, dict):
        raise InvalidInput(f"{path} must hold an object of routes by name.")
    return document


def read_routes(home: Home) -> RouteSet:
    """A file that can't be read is a problem, and the other file's routes still show."""
    problems, unreadable, path = [], [], subscriptions_file(home)
    platform: dict[str, Any] = {}
    dynamic: dict[str, Any] = {}
    variables = dict(os.environ)
    try:
        platform = section(read_config(home.config_file), "platforms", "webhook")
        if (home.path / ".env").is_file():
            pattern = r"""(?m)^[ \t]*(?:export[ \t]+)?(WEBHOOK_\w+)[ \t]*=[ \t]*["']?([^\s"'#]*)"""
            variables |= re.findall(pattern, read_text(home.path / ".env", MIB))
    except (ClewError, OSError) as error:
        unreadable.append(explain(error))
    try:
        dynamic = parse_subscriptions(text := exact_text(path), path)
        if text.startswith("\ufeff"):
            problems.append(f"{path} starts with a byte order mark, so Hermes ignores it. Save it without one.")
    except (ClewError, OSError) as error:
        unreadable.append(explain(error))
    extra, static = section(platform, "extra"), section(platform, "extra", "routes")
    host = text_of(extra.get("host"))
    port = text_of(variables.get("WEBHOOK_PORT") or extra.get("port") or 8644)
    host = "localhost" if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
    shared_secret = variables.get("WEBHOOK_SECRET") or extra.get("secret")
    routes = []
    for is_static, entries in ((True, static), (False, dynamic)):
        for name, entry in entries.items():
            if isinstance(entry, dict):
                shadowed = not is_static and name in static
                routes.append(_route(text_of(name), entry, is_static, shadowed, shared_secret, f"{host}:{port}"))
            else:
                problems.append(f"{text_of(name)!r} in {home.config_file if is_static else path} is no route.")
    listening = bool(platform.get("enabled")) or variables.get("WEBHOOK_ENABLED", "").lower() in ("true", "1", "yes")
    return RouteSet(tuple(routes), (*unreadable, *problems), listening, bool(unreadable))


def _route(name: str, entry: dict[str, Any], static: bool, shadowed: bool, shared_secret: Any, address: str) -> Route:
    secret, filters = entry.get("secret", shared_secret), entry.get("filters") or []
    description, prompt = text_of(entry.get("description")), text_of(entry.get("prompt"))
    if isinstance(secret, str) and secret != _NO_AUTH and (secret in prompt or secret in description):
        mask_from_now_on(secret)
    return Route(
        id=f"dynamic:{name}" if shadowed else name,
        name=name,
        static=static,
        description=description,
        events=names_of(entry.get("events")),
        prompt=prompt,
        skills=names_of(entry.get("skills")),
        script=text_of(entry.get("script") or "").strip(),
        deliver=text_of(entry.get("deliver") or "log"),
        deliver_only=bool(entry.get("deliver_only")),
        cron_job=text_of(entry.get("cron_job") or ""),
        enabled=entry.get("enabled", True) is not False,
        shadowed=shadowed,
        filters=len(filters) if isinstance(filters, list) else 1,
        has_recipient=bool(section(entry, "deliver_extra").get("chat_id")),
        signature="off" if secret == _NO_AUTH else "required" if secret else "missing",
        url=f"http://{address}/webhooks/{name}",
        created_at=text_of(entry.get("created_at")),
    )
