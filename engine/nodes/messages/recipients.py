"""The chats that Hermes knows, for the recipient picker."""

from pathlib import Path

from msgspec import Struct

from engine.errors import ClewError, InvalidInput, explain
from engine.home.crons.delivery import read_channels
from engine.home.profiles import Home
from engine.storage.files import read_json


class Recipient(Struct, frozen=True):
    platform: str
    name: str
    target: str


class KnownRecipients(Struct, frozen=True):
    recipients: list[Recipient]
    problem: str
    """Why the chats that the gateway has seen are missing, if they are."""


def recipients_of(home: Home) -> KnownRecipients:
    """Home channels, and the chats that the gateway has seen."""
    found, fault = [Recipient(platform, "Home channel", platform) for platform in read_channels(home).with_home], ""
    try:
        found += _seen_chats(home.path / "channel_directory.json")
    except FileNotFoundError:
        pass
    except (ClewError, OSError) as error:
        fault = (
            f"Hermes' chats can't be listed. {explain(error).rstrip('.')}. "
            "The gateway writes that file anew when it starts. Until then, type a recipient, such as telegram:12345."
        )
    return KnownRecipients(sorted(found, key=lambda recipient: recipient.platform), fault)


def _seen_chats(file: Path) -> list[Recipient]:
    """They go by id, since a name can pass to another chat."""
    directory = read_json(file)
    if not isinstance(directory, dict) or not isinstance(directory.get("platforms"), dict):
        raise InvalidInput(f"{file} has no table of platforms.")
    return [
        Recipient(platform, str(chat.get("name") or chat["id"]), f"{platform}:{chat['id']}")
        for platform, chats in directory["platforms"].items()
        if isinstance(chats, list)
        for chat in chats
        if isinstance(chat, dict) and chat.get("id")
    ]
