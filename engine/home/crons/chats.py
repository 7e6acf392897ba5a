"""The chats that the gateway has seen, so that a delivery target can name one instead of giving its id."""

from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec import Struct

from engine.errors import ClewError
from engine.home.config import section
from engine.home.lenient_reading import text_of
from engine.home.profiles import Home
from engine.storage.files import read_json


class SeenChat(Struct, frozen=True):
    id: str
    name: str
    server: str = ""
    kind: str = ""


def seen_chats(home: Home) -> dict[str, list[SeenChat]]:
    """The chats that the gateway has seen, by platform, under their names in channel_aliases.json if any."""
    chats = {
        platform: [
            SeenChat(*(text_of(chat.get(key)) for key in ("id", "name", "guild", "type")))
            for chat in listed
            if isinstance(chat, dict)
        ]
        for platform, listed in section(_read(home.path / "channel_directory.json"), "platforms").items()
        if isinstance(listed, list)
    }
    aliases = _read(home.path / "channel_aliases.json")
    for platform in aliases:
        names = {key: name.strip() for key, name in section(aliases, platform).items() if isinstance(name, str)}
        renamed = [SeenChat(key, name) for key, name in names.items() if name]
        chats[platform] = [chat for chat in chats.get(platform, ()) if not names.get(chat.id)] + renamed
    return chats


def chats_named(chats: list[SeenChat], wanted: str) -> list[SeenChat]:
    """The one that Hermes takes. Several if `wanted` only begins their names, and then Hermes takes none."""
    name = _plain(wanted)
    server, _, channel = name.rpartition("/")
    exact = (
        [chat for chat in chats if chat.id == wanted.strip()]
        or [chat for chat in chats if name in (_plain(chat.name), _plain(f"{chat.name} ({chat.kind})"))]
        or [chat for chat in chats if server and (_plain(chat.server), _plain(chat.name)) == (server, channel)]
    )
    return exact[:1] or [chat for chat in chats if _plain(chat.name).startswith(name)]


def _plain(name: str) -> str:
    return name.lstrip("#").strip().lower()


def _read(path: Path) -> dict[str, Any]:
    with suppress(ClewError, OSError):
        return section(read_json(path))
    return {}
