"""Whom a job's delivery targets reach, judged from the home's files as Hermes would resolve them."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import ClewError
from engine.home.config import read_config, section
from engine.home.crons.jobs import split_targets
from engine.home.problems import gist
from engine.home.profiles import Home
from engine.home.records import text_of
from engine.storage.files import MIB, read_json, read_text

# In the order in which Hermes looks for a home channel to stand in for an origin.
_PLATFORMS = (
    *("matrix", "telegram", "discord", "slack", "signal", "mattermost", "sms", "email", "dingtalk", "feishu"),
    *("wecom", "weixin", "bluebubbles", "qqbot", "whatsapp", "whatsapp_cloud", "homeassistant", "wecom_callback"),
    *("webhook", "yuanbao", "irc", "teams", "ntfy", "google_chat", "photon", "line", "simplex"),
)
_HOME_VARIABLES = {"MATRIX_HOME_ROOM": "matrix", "EMAIL_HOME_ADDRESS": "email", "QQ_HOME_CHANNEL": "qqbot"}
_VARIABLE_PREFIXES = {"hass": "homeassistant", "twilio": "sms", "qq": "qqbot"}
# A job can be made in these, but nothing can be sent to them.
_NO_CHATS = ("api_server", "cli", "local")
_SET_VARIABLE = re.compile(r"""^[ \t]*(?:export[ \t]+)?(\w+)[ \t]*=[ \t]*["']?[^\s"'#]""", re.MULTILINE)


class Target(Struct, frozen=True):
    text: str
    words: str
    warning: str = ""


class Channels(Struct, frozen=True):
    configured: tuple[str, ...] = ()
    with_home: tuple[str, ...] = ()
    names: dict[str, set[str]] = {}
    """The chats that the gateway has seen, by platform."""
    faults: dict[str, str] = {}
    """Why nothing can be sent on a platform."""

    def judge(self, deliver: str | Sequence[str], origin: Any = None) -> tuple[Target, ...]:
        origin = origin if isinstance(origin, dict) and origin.get("platform") and origin.get("chat_id") else {}
        targets = split_targets(deliver if isinstance(deliver, str) else ",".join(deliver))
        return tuple(self._target(text, origin) for text in targets)

    def choices(self, origin: Any = None) -> tuple[Target, ...]:
        return self.judge(["local", "origin", *self.configured], origin)

    def including(self, platforms: Sequence[str]) -> "Channels":
        """With the platforms that Hermes itself names as set up, which its plugins may add to."""
        faults = {name: why for name, why in self.faults.items() if name not in platforms or name in self.configured}
        return replace(self, configured=(*self.configured, *platforms), faults=faults)

    def on_platform(self, platform: str, text: str, words: str) -> Target:
        fault = self.faults.get(platform.lower())
        return _nobody(text, fault) if fault else Target(text, words)

    def knows(self, text: str) -> bool:
        platform = text.partition(":")[0].lower()
        return text in ("local", "origin") or text.lower() == "all" or platform in (*_PLATFORMS, *self.configured)

    def _target(self, text: str, origin: dict[str, Any]) -> Target:
        platform, colon, chat = text.partition(":")
        platform = platform.lower()
        title = _title(platform)
        if text == "local":
            return Target(text, "Saved on this machine only")
        if origin and text in ("origin", origin["platform"]):
            made_on, where = text_of(origin["platform"]), text_of(origin.get("chat_name") or origin["chat_id"])
            if made_on in _NO_CHATS:
                return _nobody(text, f"the job was made through {made_on}, which takes no messages")
            return self.on_platform(made_on, text, f"{_title(made_on)}: {where}, where the job was made")
        if text == "origin" and self.with_home:
            first = self.with_home[0]
            return self.on_platform(first, text, f"{_title(first)} home channel, as the job has no origin")
        if text == "origin":
            return _nobody(text, "the job was not made in a chat, and no platform has a home channel")
        if text.lower() == "all":
            everyone = ", ".join(_title(name) for name in self.with_home if name not in self.faults)
            return (
                Target(text, f"Home channels: {everyone}")
                if everyone
                else _nobody(text, "no platform that is set up has a home channel")
            )
        if not self.knows(text):
            return _nobody(text, f"Hermes has no platform named {text.partition(':')[0]}")
        if not colon and platform not in self.with_home and platform not in self.faults:
            return _nobody(text, f"{title} has no home channel. Send /sethome in the chat that should get it")
        if colon and not chat.strip():
            return _nobody(text, "no chat follows the colon")
        seen = self.names.get(platform)
        if chat.startswith("#") and seen and not any(name.startswith(chat[1:].lower()) for name in seen):
            return _nobody(text, f"the gateway has seen no {title} channel {chat}")
        return self.on_platform(platform, text, f"{title}: {chat}" if colon else f"{title} home channel")


def read_channels(home: Home, config: dict[str, Any] | None = None) -> Channels:
    """Of .env, only the names of the variables that are set are kept."""
    config = read_config(home.config_file) if config is None else config
    env_file = home.path / ".env"
    variables = set(_SET_VARIABLE.findall(read_text(env_file, MIB))) if env_file.is_file() else set()
    in_files = _named_by(variables)
    # The gateway turns plain top-level settings into variables.
    variables |= {str(name) for name, value in (config | dict(os.environ)).items() if value and str(name).isupper()}
    homes = {
        _HOME_VARIABLES.get(name) or name.removesuffix("_HOME_CHANNEL").lower()
        for name in variables
        if name in _HOME_VARIABLES or name.endswith("_HOME_CHANNEL")
    }
    switches = {str(name): section(config, "platforms", name).get("enabled") for name in section(config, "platforms")}
    states = _gateway_states(home)
    set_up = {name for name, on in switches.items() if on} | states.keys() | _named_by(variables)
    known = (
        *_PLATFORMS,
        *sorted((homes | states.keys() | {*filter(switches.get, switches)}) - {*_PLATFORMS, *_NO_CHATS}),
    )
    faults = {}
    # Keys may reach the gateway from its own environment, so a platform is missed only where others are found.
    if states or (in_files | {*filter(switches.get, switches)}).intersection(known) - {"webhook"}:
        missed = {*known} - set_up - switches.keys() - section(config, "gateway", "platforms").keys()
        faults = {name: f"{_title(name)} is not set up. Run `hermes gateway setup`" for name in missed}
    faults |= {name: f"{_title(name)} is switched off in config.yaml" for name, on in switches.items() if on is False}
    for name, state in states.items():
        if state.get("state") == "fatal":
            why = gist(text_of(state.get("error_message"))).rstrip(".") or "it gave no reason"
            faults[name] = f"the gateway could not connect to {_title(name)} ({why})"
    return Channels(
        tuple(name for name in known if name != "webhook" and name in homes | set_up),
        tuple(name for name in known if name in homes),
        _seen_chats(home),
        faults,
    )


def _named_by(variables: set[str]) -> set[str]:
    """The platforms that have a setting besides their home channel."""
    names = [name.lower() for name in variables if "_" in name and "_HOME_" not in name]
    firsts = {name.partition("_")[0] for name in names}
    return {_VARIABLE_PREFIXES.get(first, first) for first in firsts} | {"_".join(n.split("_")[:2]) for n in names}


def _gateway_states(home: Home) -> dict[str, dict[str, Any]]:
    with suppress(ClewError, OSError):
        platforms = section(read_json(home.path / "gateway_state.json"), "platforms")
        return {name: section(platforms, name) for name in platforms}
    return {}


def _seen_chats(home: Home) -> dict[str, set[str]]:
    with suppress(ClewError, OSError):
        return {
            platform: {text_of(chat.get("name")).lower().lstrip("#") for chat in chats if isinstance(chat, dict)}
            for platform, chats in section(read_json(home.path / "channel_directory.json"), "platforms").items()
            if isinstance(chats, list)
        }
    return {}


def _title(platform: str) -> str:
    return platform.replace("_", " ").title()


def _nobody(text: str, why: str) -> Target:
    return Target(text, "Nobody", f"{text} reaches nobody: {why}.")
