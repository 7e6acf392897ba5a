"""The chats that Hermes knows, for the recipient picker."""

from contextlib import suppress

from msgspec import Struct

from engine.errors import ClewError
from engine.home.config import section
from engine.home.crons.delivery import read_channels
from engine.home.profiles import Home
from engine.storage.files import read_json


class Recipient(Struct, frozen=True):
    platform: str
    name: str
    target: str


def recipients_of(home: Home) -> list[Recipient]:
    """Home channels, and the chats that the gateway has seen. Those go by id, since a name can pass to another chat."""
    found = [Recipient(platform, "Home channel", platform) for platform in read_channels(home).with_home]
    with suppress(ClewError, OSError):
        for platform, chats in section(read_json(home.path / "channel_directory.json"), "platforms").items():
            found += [
                Recipient(platform, str(chat.get("name") or chat["id"]), f"{platform}:{chat['id']}")
                for chat in (chats if isinstance(chats, list) else ())
                if isinstance(chat, dict) and chat.get("id")
            ]
    return sorted(found, key=lambda recipient: recipient.platform)
