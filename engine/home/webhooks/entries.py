"""What Hermes makes of one route's stored fields: whether it loads the route, and what it then ignores."""

import re
from collections.abc import Iterator
from typing import Any

from engine.home.lenient_reading import text_of
from engine.home.platforms import PLATFORMS
from engine.home.problems import Problem
from engine.home.webhooks.listener import WebhookListener
from engine.home.webhooks.rules import RouteRules

NO_SIGNATURE = "INSECURE_NO_AUTH"
_MISTAKEN_KEYS = {
    "event": "events",
    "skill": "skills",
    "filter": "filters",
    "chat_id": "deliver_extra.chat_id",
    "disabled": "enabled: false",
}
_TAKE_NUMBERS = ("telegram", "discord", "qqbot", "sms", "whatsapp", "whatsapp_cloud")
_NEED_NO_CHAT = ("homeassistant", "ntfy")
_VARIABLE = re.compile(r"\$\{[^}]+\}")
_PLACE_IN_LIST = re.compile(r"\{[\w.]{1,200}(?:\[\d+\]|\.\d+(?=[.}]))[\w.\[\]]{0,200}\}")


def secret_of(entry: dict[str, Any], listener: WebhookListener) -> Any:
    """A route that has the key never falls back on the shared secret."""
    return entry.get("secret", listener.settings.get("secret"))


def signature_of(secret: Any, rules: RouteRules) -> str:
    usable = isinstance(secret, str) and (secret.strip() if rules.secret_must_be_text else secret)
    return "off" if secret == NO_SIGNATURE else "required" if usable else "missing"


def why_not_loaded(entry: dict[str, Any], listener: WebhookListener, rules: RouteRules) -> Problem | None:
    """Why Hermes won't load a route, as a clause. It skips a dynamic one, and for a static one starts no listener."""
    secret = secret_of(entry, listener)
    if not secret or (rules.secret_must_be_text and signature_of(secret, rules) == "missing"):
        is_text = isinstance(secret, str | None)
        return Problem("no_secret", "has no secret" if is_text else "has a secret that is no text (put it in quotes)")
    if secret == NO_SIGNATURE and not listener.on_loopback:
        return Problem("unsigned", "has signatures off, which is allowed only with a host such as 127.0.0.1")
    if rules.coalesces and (fault := _coalesce_fault(entry)):
        return Problem("bad_coalesce", fault)
    return None


def why_listener_stops(entry: dict[str, Any], rules: RouteRules) -> str:
    """Why this route, static or dynamic, on or off, keeps Hermes from starting its listener. A clause, or empty."""
    if entry.get("deliver_only") and (entry.get("deliver") or "log") == "log":
        return "has deliver_only but no platform to deliver to"
    if entry.get("deliver_only") and rules.fires_jobs and entry.get("cron_job"):
        return "has both deliver_only and cron_job"
    return ""


def field_problems(entry: dict[str, Any], secret: Any, rules: RouteRules) -> Iterator[Problem]:
    """The problems in the fields of a route that Hermes loads."""
    yield from _of_secret(secret)
    yield from _of_events(entry.get("events"))
    prompt = entry.get("prompt")
    if prompt and not isinstance(prompt, str):
        yield Problem("bad_prompt", "Its prompt is no text, so every event fails.")
    elif found := _PLACE_IN_LIST.search(prompt or ""):
        message = f"{found[0]} is left as it is: Hermes can't pick an item of a list. Name the whole list."
        yield Problem("bad_prompt", message, "warn")
    script = entry.get("script")
    if script and not (isinstance(script, str) and script.strip()):
        yield Problem("bad_script", "Its script is no file name, so Hermes drops every event.")
    fires_job = rules.fires_jobs and entry.get("cron_job")
    if not fires_job and not isinstance(entry.get("deliver_extra", {}), dict):
        yield Problem("unreachable_target", "Its deliver_extra is no object, so every event fails.")
    elif not fires_job:
        yield from _of_chat(text_of(entry.get("deliver")).strip().lower(), entry.get("deliver_extra", {}))
    if not fires_job and entry.get("skills") and not isinstance(entry["skills"], list | dict):
        yield Problem("ignored_setting", "No skill is loaded: skills must be a list, even of one name.", "warn")
    for message in _ignored_settings(entry, rules):
        yield Problem("ignored_setting", message, "warn")


def _coalesce_fault(entry: dict[str, Any]) -> str:
    coalesce = entry.get("coalesce")
    if coalesce is None:
        return ""
    if other := next(filter(entry.get, ("deliver_only", "cron_job")), ""):
        return f"has both coalesce and {other}"
    if not (isinstance(coalesce, dict) and isinstance(coalesce.get("key"), str) and coalesce["key"].strip()):
        return "has coalesce with no key, such as pull_request.number"
    for key in ("window_seconds", "max_wait_seconds"):
        seconds = coalesce.get(key)
        if seconds is not None and (type(seconds) is bool or not isinstance(seconds, int | float) or seconds <= 0):
            return f"has a coalesce.{key} that is no number above 0"
    return ""


def _of_chat(platform: str, extra: dict[str, Any]) -> Iterator[Problem]:
    """A job's chat is made text. A route's goes to the platform as it is stored."""
    chat = extra.get("chat_id")
    if platform not in PLATFORMS or platform in _NEED_NO_CHAT:
        return
    if chat and not isinstance(chat, str) and not (type(chat) is int and platform in _TAKE_NUMBERS):
        message = f"{platform} reaches nobody: deliver_extra.chat_id must be one id, in quotes."
        yield Problem("unreachable_target", message, "warn", platform)
    elif not chat and (key := next(filter(extra.get, ("chat", "channel", "channel_id", "to")), "")):
        yield Problem("ignored_setting", f"Hermes ignores deliver_extra.{key}. Write deliver_extra.chat_id.", "warn")


def _of_secret(secret: Any) -> Iterator[Problem]:
    if secret == NO_SIGNATURE:
        yield Problem("unsigned", "Signatures are off: any program on this machine can start it.", "muted")
    elif not isinstance(secret, str):
        yield Problem("no_secret", "Its secret is no text, so every event fails. Put it in quotes.")
    elif _VARIABLE.fullmatch(secret):
        message = "Its secret names a variable that Hermes does not fill in here, so senders' signatures won't match."
        yield Problem("unfilled_secret", message)


def _of_events(events: Any) -> Iterator[Problem]:
    if not events:
        return
    if not isinstance(events, str | list | dict):
        yield Problem("unmatched_event", "Its events are no list, so every event fails.")
        return
    # Hermes looks for the event inside a text, so that may hold several.
    names = events.replace(",", " ").split() if isinstance(events, str) else list(events)
    unmatched = [name for name in names if not isinstance(name, str) or re.search(r"[*,]|^\s|\s$|^$", name)]
    if unmatched:
        first = text_of(unmatched[0])
        why = "* is no wildcard, and an empty list takes every event" if "*" in first else "list each name by itself"
        if len(unmatched) == len(names):
            yield Problem("unmatched_event", f"Hermes ignores every event, since none is named {first!r}: {why}.")
        else:
            yield Problem("unmatched_event", f"No event is named {first!r}: {why}.", "warn")


def _ignored_settings(entry: dict[str, Any], rules: RouteRules) -> Iterator[str]:
    enabled = entry.get("enabled")
    if enabled is not False and text_of(enabled).strip().lower() in ("false", "no", "off", "0"):
        yield "It is still served: only enabled: false, with no quotes, switches a route off."
    for key, meant in _MISTAKEN_KEYS.items():
        if entry.get(key):
            yield f"Hermes ignores {key}. Write {meant}."
    known = {
        "cron_job": rules.fires_jobs,
        "coalesce": rules.coalesces,
        "mirror_to_session": rules.mirrors,
        "toolsets": rules.has_toolsets,
        "profile": rules.shared_gateway or text_of(entry.get("profile")).strip() == "default",
    }
    for key, is_known in known.items():
        if entry.get(key) and not is_known:
            yield f"This Hermes ignores {key}, which needs Hermes 0.22."
    if rules.mirrors and entry.get("mirror_to_session") not in (True, False, None):
        yield "Hermes ignores mirror_to_session unless it is true, with no quotes."
