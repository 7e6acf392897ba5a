"""Whom a job's delivery targets reach, judged from the home's files as Hermes would resolve them."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.bridge.source import HermesFeature, HermesSource
from engine.errors import ClewError
from engine.home.config import read_config, section
from engine.home.crons.chats import SeenChat, chats_named, seen_chats
from engine.home.crons.jobs import split_targets
from engine.home.gateway_state import PlatformState, serving_gateway
from engine.home.installed_hermes import installed_hermes
from engine.home.lenient_reading import names_of, text_of
from engine.home.platforms import (
    PLATFORMS,
    MessagingPlatform,
    added_platform,
    platform_settings,
    switch_of,
)
from engine.home.profiles import Home
from engine.home.variables import read_variables

HOME_CHANNEL_IN_CONFIG = HermesFeature("cron/*.py", "_get_config_home_channel")
HOME_CHANNEL_BEFORE_ORIGIN = HermesFeature("cron/*.py", "home_provenance")
API_IS_NO_ORIGIN = HermesFeature("cron/*.py", "_NON_PUSH_ORIGIN_PLATFORMS")
BOT_CHAT = HermesFeature("cron/*.py", "parse_bot_chat_deliver_token")
SHARED_BOTS = HermesFeature("cron/*.py", "SharedRouteAdapters")
SWITCH_BEATS_KEYS = HermesFeature("gateway/config*.py", "_warn_explicit_disable_beats_env")
# Without that feature, keys in the environment switch on these platforms, whatever config.yaml says.
_KEYS_BEAT_SWITCH = (
    "whatsapp",
    "whatsapp_cloud",
    "homeassistant",
    "email",
    "sms",
    "dingtalk",
    "feishu",
    "wecom",
    "wecom_callback",
    "weixin",
    "bluebubbles",
    "qqbot",
    "yuanbao",
    "webhook",
)
# With no home channel of their own, these use the one that they listen in.
_OWN_CHANNELS = {"ntfy": "NTFY_TOPIC", "irc": "IRC_CHANNEL"}
# A job can be made in these, but nothing can be sent to them.
_NO_CHATS = ("api_server", "cli", "local", "raft", "relay", "msgraph_webhook")
# On these platforms, anything else is a name that the gateway must have seen.
_CHAT_IDS = {"telegram": re.compile(r"-?\d+(?::\d+)?|@\w{4,}"), "discord": re.compile(r"-?\d+(?::\d+)?")}
_REFUSED_KEY = re.compile(r"(?i)token|auth|credential|password|secret|log ?in|logged out|paired|\b40[13]\b")
_TAKEN = re.compile(r"(?i)already|in use|conflict|another")


class Target(Struct, frozen=True):
    text: str
    words: str
    warning: str = ""
    chats: tuple[str, ...] = ()
    """Those that it reaches, each as `platform:chat`."""
    refused: bool = False
    """It names a platform that is unknown or not set up. Hermes' check before a run stops at that."""


class Origin(Struct, frozen=True):
    """The chat in which a job was made."""

    platform: str
    chat: str
    name: str


def origin_of(stored: Any) -> Origin | None:
    if not (isinstance(stored, dict) and stored.get("platform") and stored.get("chat_id")):
        return None
    return Origin(text_of(stored["platform"]), text_of(stored["chat_id"]), text_of(stored.get("chat_name") or ""))


class Channels(Struct, frozen=True):
    """The ways in which a home can send a message."""

    configured: tuple[str, ...] = ()
    homes: dict[str, str] = {}
    """The id of each platform's home channel."""
    seen: dict[str, list[SeenChat]] = {}
    unusable: dict[str, str] = {}
    """Why Hermes does not count a platform as set up."""
    failing: dict[str, str] = {}
    """Why nothing can be sent on a platform that is set up."""
    borrowed: dict[str, tuple[str, ...]] = {}
    """The only chats that this profile reaches on a platform, through the default profile's bot."""
    profiles: tuple[str, ...] = ()
    hermes: HermesSource = HermesSource(None)
    disconnected: dict[str, str] = {}
    """Why the gateway has no connection of its own to a platform."""

    def for_routes(self) -> "Channels":
        """The channels as a route has them.

        Unlike a job, a route sends only over the gateway's connection, and reaches any chat of a borrowed bot.
        """
        return replace(self, failing=self.disconnected, borrowed={})

    @property
    def with_home(self) -> tuple[str, ...]:
        return tuple(self.homes)

    def judge(self, deliver: str | Sequence[str], origin: Any = None) -> tuple[Target, ...]:
        """Whom each of these targets reaches. `origin` is as a job stores it."""
        targets = split_targets(deliver if isinstance(deliver, str) else ",".join(deliver))
        return tuple(self.target(text, origin_of(origin)) for text in targets)

    def choices(self, origin: Any = None) -> tuple[Target, ...]:
        return self.judge(["local", "origin", *self.configured], origin)

    def including(self, platforms: Sequence[str]) -> "Channels":
        """A copy with these platforms set up too: those that Hermes itself names, which its plugins may add to."""
        unusable = {name: why for name, why in self.unusable.items() if name not in platforms}
        return replace(self, configured=tuple(dict.fromkeys((*self.configured, *platforms))), unusable=unusable)

    def on_platform(self, platform: str, text: str, words: str, chat: str = "") -> Target:
        name = platform.lower()
        if why := self.unusable.get(name):
            return _nobody(text, why, refused=text.partition(":")[0].lower() == name)
        if why := self.failing.get(name):
            return _nobody(text, why)
        if name in self.borrowed and not {chat, chat.partition(":")[0]} & {*self.borrowed[name]}:
            return _nobody(text, f"this profile has no {_title(name)} bot, and no profile route leads to that chat")
        return Target(text, words, chats=(f"{name}:{chat}",) if chat else ())

    def knows(self, text: str) -> bool:
        platform = text.partition(":")[0].lower()
        if platform == "bot-chat":
            return self.hermes.has(BOT_CHAT)
        return text in ("local", "origin") or text.lower() == "all" or self._is_platform(platform)

    def target(self, text: str, origin: Origin | None) -> Target:
        written, colon, chat = text.partition(":")
        platform = written.lower()
        if origin and origin.platform.lower() == "api_server" and self.hermes.has(API_IS_NO_ORIGIN):
            origin = None
        if text == "local":
            return Target(text, "Only saved, and sent to nobody")
        if text == "origin":
            return self._origin(text, origin)
        if text.lower() == "all":
            return self._every_home(text, origin)
        if text.lower() in ("local", "origin"):
            return _nobody(text, f"Hermes takes it only in lower case, as {text.lower()}")
        if platform == "bot-chat" and self.hermes.has(BOT_CHAT):
            return self._bot_chat(text, chat.strip().lower())
        if not self._is_platform(platform):
            return _nobody(text, f"Hermes has no platform named {written}", refused=True)
        if platform in self.unusable:
            return _nobody(text, self.unusable[platform], refused=True)
        if colon:
            return self._named_chat(text, platform, chat.strip())
        made_here = origin is not None and origin.platform == text
        if made_here and not (platform in self.homes and self.hermes.has(HOME_CHANNEL_BEFORE_ORIGIN)):
            return self._origin(text, origin)
        if platform not in self.homes:
            why = f"{_title(platform)} has no home channel. Send /sethome in the chat that should get it"
            return _nobody(text, why)
        return self._home(text, platform)

    def _is_platform(self, name: str) -> bool:
        return name in PLATFORMS or name in self.configured or name in self.unusable

    def _home(self, text: str, platform: str, remark: str = "") -> Target:
        chat = self.homes[platform]
        return self.on_platform(platform, text, f"{_title(platform)} home channel ({chat}){remark}", chat)

    def _origin(self, text: str, origin: Origin | None) -> Target:
        if origin is None and self.homes:
            return self._home(text, self.with_home[0], ", as the job has no origin")
        if origin is None:
            return _nobody(text, "the job was not made in a chat, and no platform has a home channel")
        if not self._is_platform(origin.platform.lower()):
            return _nobody(text, f"the job was made through {origin.platform}, which takes no messages")
        words = f"{_title(origin.platform)}: {origin.name or origin.chat}, where the job was made"
        return self.on_platform(origin.platform, text, words, origin.chat)

    def _every_home(self, text: str, origin: Origin | None) -> Target:
        each = {platform: self.target(platform, origin) for platform in self.homes}
        reached = [platform for platform, target in each.items() if target.chats]
        if not reached:
            return _nobody(text, "no platform that is set up has a home channel")
        missed = " ".join(
            f"{text} reaches nobody on {_title(platform)}: {target.warning.partition(': ')[2]}"
            for platform, target in each.items()
            if target.warning
        )
        chats = tuple(chat for target in each.values() for chat in target.chats)
        return Target(text, f"Home channels: {', '.join(map(_title, reached))}", missed, chats)

    def _bot_chat(self, text: str, profile: str) -> Target:
        if profile and profile not in self.profiles:
            return _nobody(text, f"there is no profile {profile}")
        words = f"The bot chat of the profile {profile}" if profile else "This profile's bot chat"
        return Target(text, words, chats=(f"bot-chat:{profile}",))

    def _named_chat(self, text: str, platform: str, chat: str) -> Target:
        title, seen, ids = _title(platform), self.seen.get(platform, []), _CHAT_IDS.get(platform)
        if not chat:
            return _nobody(text, "no chat follows the colon")
        if chat.lstrip("-").isdigit() or (ids and ids.fullmatch(chat)):
            return self.on_platform(platform, text, f"{title}: {chat}", chat)
        fitting = chats_named(seen, chat)
        if len(fitting) == 1:
            return self.on_platform(platform, text, f"{title}: {fitting[0].name}", fitting[0].id)
        # Elsewhere Hermes hands the text to the platform, for which it may well be an id.
        if not (ids or (platform == "slack" and seen and chat.startswith("#"))):
            return self.on_platform(platform, text, f"{title}: {chat}", chat)
        if fitting:
            return _nobody(text, f"{chat} fits several {title} channels. Give the whole name, or the id")
        return _nobody(text, f"the gateway has seen no {title} channel {chat}")


def read_channels(
    home: Home, config: dict[str, Any] | None = None, variables: Mapping[str, str] | None = None
) -> Channels:
    """Read which platforms and chats a home can send to. No key is kept."""
    config = read_config(home.config_file) if config is None else config
    variables = read_variables(home, config) if variables is None else variables
    hermes, states = installed_hermes(home), serving_gateway(home).platforms
    routed = _routed_chats(home) if hermes.has(SHARED_BOTS) else {}
    relayed = names_of(variables.get("GATEWAY_RELAY_PLATFORMS", "").split(","))
    keys_elsewhere = home.demo or has_secret_store(config)
    configured, homes, unusable, failing, borrowed, disconnected = [], {}, {}, {}, {}, {}
    for name, platform in (PLATFORMS | _added_platforms(home, hermes, states)).items():
        settings = platform_settings(config, name)
        chat = next(filter(None, map(variables.get, platform.home_variables)), "")
        if not chat and hermes.has(HOME_CHANNEL_IN_CONFIG):
            listening = name in _OWN_CHANNELS and switch_of(settings.get("enabled")) is not False
            chat = variables.get(_OWN_CHANNELS[name], "") if listening else ""
            chat = chat or text_of(section(settings, "home_channel").get("chat_id"))
        if chat and name not in ("webhook", "wecom_callback", "yuanbao"):
            homes[name] = chat
        state = states.get(name, PlatformState(""))
        # The gateway may have keys that no file of the home holds.
        vouched = state.state not in ("", "disabled") or (keys_elsewhere and bool(chat or settings))
        why = "" if name in relayed else _why_unusable(platform, settings, variables, hermes, vouched)
        if why and name in routed:
            borrowed[name] = routed[name]
        elif why:
            unusable[name] = why
        elif state.state in ("fatal", "retrying"):
            cause = state.error.rstrip(".") or "it gave no reason"
            disconnected[name] = f"the gateway could not connect to {_title(name)} ({cause})"
            # Without the gateway's connection, a job sends by itself, with the same keys.
            if state.state == "fatal" and _REFUSED_KEY.search(cause) and not _TAKEN.search(cause):
                failing[name] = disconnected[name]
        if name != "webhook" and (name not in unusable or chat):
            configured.append(name)
    profiles = tuple(home.profiles())
    return Channels(
        tuple(configured), homes, seen_chats(home), unusable, failing, borrowed, profiles, hermes, disconnected
    )


def has_secret_store(config: Mapping[str, Any]) -> bool:
    """Whether Hermes fetches keys from a password manager, where Clew can't see them."""
    return any(section(config, "secrets", name).get("enabled") for name in section(config, "secrets"))


def _why_unusable(
    platform: MessagingPlatform,
    settings: Mapping[str, Any],
    variables: Mapping[str, str],
    hermes: HermesSource,
    vouched: bool,
) -> str:
    title, switch = _title(platform.name), switch_of(settings.get("enabled"))
    switches = [switch_of(variables.get(name)) for name in platform.keys.get("enabled", ())]
    in_variables = platform.has_keys({}, variables) and False not in switches
    obeyed = platform.name not in _KEYS_BEAT_SWITCH or not in_variables or hermes.has(SWITCH_BEATS_KEYS)
    if switch is False and obeyed:
        return f"{title} is switched off in config.yaml"
    # Hermes takes WhatsApp for paired only once it has some setting besides the switch.
    unpaired = platform.name == "whatsapp" and settings.keys() <= {"enabled", "home_channel"}
    if vouched or in_variables or (switch and platform.has_keys(settings, variables) and not unpaired):
        return ""
    if platform.has_keys(settings, variables) and not switches:
        # These two are switched on by their settings alone.
        if platform.name in ("email", "ntfy"):
            return ""
        return f"{title} is not switched on. Set platforms.{platform.name}.enabled in config.yaml"
    return f"{title} is not set up. Run `hermes gateway setup`"


def _added_platforms(home: Home, hermes: HermesSource, states: Mapping[str, Any]) -> dict[str, MessagingPlatform]:
    """Those of plugins: the gateway has started them, or their plugin is installed."""
    folders = [home.path / "plugins", *([hermes.folder / "plugins"] if hermes.folder else [])]
    installed = {path.name for folder in folders for path in folder.glob("platforms/*/")}
    names = {*states, *installed} - {*PLATFORMS, *_NO_CHATS, "__pycache__"}
    return {name: added_platform(name) for name in sorted(names)}


def _routed_chats(home: Home) -> dict[str, tuple[str, ...]]:
    """The chats, by platform, that the default profile's bots hand to this profile."""
    routed: dict[str, tuple[str, ...]] = {}
    if home.profile == "default":
        return routed
    with suppress(ClewError, OSError):
        config = read_config(Home(home.root).config_file)
        routes = config.get("profile_routes") or section(config, "gateway").get("profile_routes")
        if not isinstance(routes, list):
            return routed
        for route in map(section, routes):
            if route.get("enabled", True) and text_of(route.get("profile")).strip().lower() == home.profile:
                platform = text_of(route.get("platform")).lower()
                routed[platform] = routed.get(platform, ()) + names_of(route.get("chat_id"))
    return routed


def _title(platform: str) -> str:
    return platform.replace("_", " ").title()


def _nobody(text: str, why: str, refused: bool = False) -> Target:
    return Target(text, "Nobody", f"{text} reaches nobody: {why}.", refused=refused)
