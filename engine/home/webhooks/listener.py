"""The settings of a gateway's webhook listener, gathered from every place that Hermes reads. They hold secrets."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.config import read_config, section
from engine.home.lenient_reading import text_of
from engine.home.platforms import switch_of
from engine.home.profiles import Home
from engine.home.variables import read_variables
from engine.home.webhooks.rules import RouteRules
from engine.storage.files import read_json

_LOOPBACK = ("127.0.0.1", "localhost", "::1", "ip6-localhost", "ip6-loopback")
_DEFAULT_PORT = 8644


class WebhookListener(Struct, frozen=True):
    enabled: bool
    settings: dict[str, Any]
    """As Hermes' webhook adapter gets them: host, port, secret, routes and limits."""
    unread_routes: dict[Any, tuple[str, Any]]
    """The static routes that Hermes never sees, by name, each with why and its entry."""
    with_home: frozenset[str]
    """The platforms whose settings name a home channel."""
    unreadable: str = ""
    """Why config.yaml or .env can't be read."""
    cut_short: str = ""
    """Why Hermes stops reading the platforms' settings part way."""

    @property
    def routes(self) -> dict[Any, Any]:
        return section(self.settings, "routes")

    @property
    def on_loopback(self) -> bool:
        return text_of(self.settings.get("host")).strip().lower() in _LOOPBACK

    @property
    def address(self) -> str:
        host = text_of(self.settings.get("host") or "")
        host = "localhost" if host in ("", "0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        return f"http://{host}:{_whole_number(self.settings.get('port')) or _DEFAULT_PORT}"

    @property
    def max_body_bytes(self) -> int:
        return _whole_number(self.settings.get("max_body_bytes")) or 1024 * 1024

    @property
    def script_timeout_s(self) -> int:
        return max(1, _whole_number(self.settings.get("script_timeout_seconds", 30)) or 0)

    def faults(self) -> Iterator[str]:
        """The settings with which the listener does not start, or refuses every event."""
        if not isinstance(self.settings.get("routes", {}), dict):
            yield "the setting routes is no mapping of routes by name (remove it if it is empty)"
        for key in ("port", "rate_limit", "max_body_bytes", "script_timeout_seconds"):
            number = _whole_number(self.settings.get(key, 1))
            if number is None:
                yield f"the setting {key} is no whole number"
            elif (number <= 0 and key != "script_timeout_seconds") or (number > 65535 and key == "port"):
                yield f"the setting {key} is {number}"


def read_listener(home: Home, rules: RouteRules) -> WebhookListener:
    """Read the listener's settings. Like Hermes, it goes on with the other sources if config.yaml can't be read."""
    config: dict[str, Any] = {}
    variables: dict[str, str] = {}
    unreadable = ""
    try:
        config = read_config(home.config_file, expand=rules.expands_variables)
    except (ClewError, OSError) as error:
        unreadable = explain(error)
    try:
        variables = read_variables(home, config)
    except (ClewError, OSError) as error:
        unreadable = explain(error)
    platforms, cut_short = _merged_platforms(config, _legacy_platforms(home), rules)
    block = platforms.get("webhook", {})
    settings = (block if rules.flat_settings else {}) | section(block, "extra")
    top = {} if cut_short else section(config, "webhook")
    authored = _merged_platforms(config, {}, rules)[0].get("webhook", {})
    if rules.flat_settings:
        settings |= top | section(top, "extra") | section(authored, "extra")
    enabled = bool(switch_of((block | top).get("enabled")))
    switched_on = switch_of(variables.get("WEBHOOK_ENABLED"))
    if switched_on and not (rules.config_switch_wins and "enabled" in authored | top):
        enabled = True
    if switched_on or rules.config_switch_wins:
        if (port := _whole_number(variables.get("WEBHOOK_PORT"))) is not None:
            settings["port"] = port
        if secret := variables.get("WEBHOOK_SECRET"):
            settings["secret"] = secret
    with_home = frozenset(name for name, merged in platforms.items() if section(merged, "home_channel").get("chat_id"))
    unread = _unread_routes(config, section(settings, "routes"), rules, cut_short)
    return WebhookListener(enabled, settings, unread, with_home, unreadable, cut_short)


def _legacy_platforms(home: Home) -> dict[str, Any]:
    with suppress(ClewError, OSError):
        return section(read_json(home.path / "gateway.json"), "platforms")
    return {}


def _merged_platforms(
    config: dict[str, Any], legacy: dict[str, Any], rules: RouteRules
) -> tuple[dict[str, dict[str, Any]], str]:
    """Each platform's block, and why the merging stopped, if it did. A later place wins, key by key."""
    merged = {name: block for name, block in legacy.items() if isinstance(block, dict)}
    for place in ("gateway.platforms", "platforms", *(["gateway"] if rules.flat_settings else [])):
        for name, block in section(config, *place.split(".")).items():
            if not isinstance(block, dict) or (place, name) == ("gateway", "platforms"):
                continue
            if not isinstance(extra := block.get("extra", {}), dict):
                where = f"{place}.{name}.extra in config.yaml"
                return merged, f"{where} is no mapping, and Hermes reads no platform's settings from there on"
            earlier = merged.get(name, {})
            merged[name] = earlier | block | {"extra": section(earlier, "extra") | extra}
    return merged, ""


def _unread_routes(
    config: dict[str, Any], read: dict[Any, Any], rules: RouteRules, cut_short: str
) -> dict[Any, tuple[str, Any]]:
    unread: dict[Any, tuple[str, Any]] = {}
    for block in ("gateway.platforms.webhook", "platforms.webhook", "gateway.webhook", "webhook"):
        for place in (f"{block}.routes", f"{block}.extra.routes"):
            if cut_short:
                why = f"{cut_short}."
            elif rules.flat_settings or place.endswith("platforms.webhook.extra.routes"):
                why = f"Hermes takes one list of static routes, and another outranks {place}. Join them."
            else:
                why = f"This Hermes does not read {place}. Move the route to platforms.webhook.extra.routes."
            written = section(config, *place.split("."))
            unread |= {name: (why, entry) for name, entry in written.items() if name not in read}
    return unread


def _whole_number(value: Any) -> int | None:
    with suppress(TypeError, ValueError, OverflowError):
        return int(value)
    return None
