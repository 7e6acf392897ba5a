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

    def judge(self, deliver: str | Sequence[str], origin: Any = None) -> tuple[Target, ...]:
        origin = origin if isinstance(origin, dict) and origin.get("platform") and origin.get("chat_id") else {}
        targets = split_targets(deliver if isinstance(deliver, str) else list(deliver))
        return tuple(self._target(text, origin) for text in targets)

    def choices(self, origin: Any = None, platforms: Sequence[str] = ()) -> tuple[Target, ...]:
        """`platforms` are those that Hermes itself names, which its plugins may add to."""
        channels = replace(self, configured=(*self.configured, *platforms))
        return channels.judge(["local", "origin", *channels.configured], origin)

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
            where = text_of(origin.get("chat_name") or origin["chat_id"])
            return Target(text, f"{_title(text_of(origin['platform']))}: {where}, where the job was made")
        if text == "origin" and self.with_home:
            return Target(text, f"{_title(self.with_home[0])} home channel, as the job has no origin")
        if text == "origin":
            return _nobody(text, "the job was not made in a chat, and no platform has a home channel")
        if text.lower() == "all":
            everyone = ", ".join(map(_title, self.with_home))
            return Target(text, f"Home channels: {everyone}") if everyone else _nobody(text, "no home channel is set")
        if not self.knows(text):
            return _nobody(text, f"Hermes has no platform named {text.partition(':')[0]}")
        if not colon and platform not in self.with_home:
            return _nobody(text, f"{title} has no home channel. Send /sethome in the chat that should get it")
        if colon and not chat.strip():
            return _nobody(text, "no chat follows the colon")
        seen = self.names.get(platform)
        if chat.startswith("#") and seen and not any(name.startswith(chat[1:].lower()) for name in seen):
            return _nobody(text, f"the gateway has seen no {title} channel {chat}")
        return Target(text, f"{title}: {chat}" if colon else f"{title} home channel")


def read_channels(home: Home, config: dict[str, Any] | None = None) -> Channels:
    """Of .env, only the names of the variables that are set are kept."""
    config = read_config(home.config_file) if config is None else config
    env_file = home.path / ".env"
    variables = set(_SET_VARIABLE.findall(read_text(env_file, MIB))) if env_file.is_file() else set()
    # The gateway turns plain top-level settings into variables.
    variables |= {str(name) for name, value in (config | dict(os.environ)).items() if value and str(name).isupper()}
    homes = {
        _HOME_VARIABLES.get(name) or name.removesuffix("_HOME_CHANNEL").lower()
        for name in variables
        if name in _HOME_VARIABLES or name.endswith("_HOME_CHANNEL")
    }
    enabled = {str(name) for name in section(config, "platforms") if section(config, "platforms", name).get("enabled")}
    prefixes = {name.lower().rpartition("_")[0] for name in variables} | {n.lower().split("_")[0] for n in variables}
    known = (*_PLATFORMS, *sorted((homes | enabled) - {*_PLATFORMS, "api_server"}))
    return Channels(
        tuple(name for name in known if name != "webhook" and name in homes | enabled | prefixes),
        tuple(name for name in known if name in homes),
        _seen_chats(home),
    )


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
