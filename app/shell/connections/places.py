"""`Workplace`, a home that the window can work on, and the list of those that it remembers. Qt is imported late."""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from app.shell.connections import ssh_questions
from engine.api import Actor, Api, has_home, open_api
from engine.api.profiles import ProfileInfo
from engine.errors import InvalidInput

AT_THE_WINDOW = Actor("person", takes_stand_ins=True)
"""Whoever started a window, a person sits before it."""
_KEY = "connections"


class Workplace(Struct, frozen=True):
    address: str = ""
    """As `--remote` takes it. Empty for this machine."""
    home: str = ""
    """As `--home` takes it. Empty for that machine's usual one."""

    @property
    def name(self) -> str:
        if self.address.startswith("exec:"):
            return "Server"
        if self.address:
            return self.address.partition("://")[2]
        return (Path(self.home).name or self.home) if self.home else "This machine"

    @property
    def in_full(self) -> str:
        machine = self.name if self.address else "This machine"
        return f"{machine} · {self.home}" if self.home else machine

    @property
    def icon(self) -> str:
        if self.address:
            return "cube" if self.address.startswith("docker:") else "hard-drives"
        return "folder" if self.home else "desktop"

    @property
    def can_be_set_up(self) -> bool:
        return self.address.startswith(("ssh:", "docker:"))

    @property
    def may_have_a_home(self) -> bool:
        """False for this machine if Hermes has none on it. It blocks."""
        return bool(self.address or self.home) or has_home()

    def naming(self, profile: ProfileInfo) -> ProfileInfo:
        """The profile, with this place's name for titles."""
        return msgspec.structs.replace(profile, place=self.name)

    def open(self, profile: str | None = None, demo: bool = False) -> Api:
        """For another machine it returns at once, and calls wait for the link."""
        if not self.address:
            return open_api(AT_THE_WINDOW, self.home or None, profile, demo)
        from engine.remote.client import open_remote

        return open_remote(AT_THE_WINDOW, self.address, self.home or None, profile, demo, True, ssh_questions.answer)

    def open_quietly(self) -> Api:
        """For work in the background. ssh's questions are declined, and a call fails if there is no link."""
        if not self.address:
            return self.open()
        from engine.remote.client import open_remote

        return open_remote(AT_THE_WINDOW, self.address, self.home or None, answer=lambda prompt: None)


def place_at(address: str | None, home: str | None) -> Workplace:
    """In the one spelling that it is remembered by. Raises InvalidInput for an address that is none."""
    if address is None:
        return Workplace(home=str(Path(home).expanduser().absolute()) if home else "")
    from engine.remote.address import parse_address

    return Workplace(str(parse_address(address)), home or "")


def remembered() -> list[Workplace]:
    from PySide6.QtCore import QSettings

    places = []
    for entry in str(QSettings().value(_KEY, "")).splitlines():
        with suppress(msgspec.DecodeError, InvalidInput):
            stored = msgspec.json.decode(entry, type=Workplace)
            places.append(place_at(stored.address or None, stored.home))
    return places


def remember(place: Workplace) -> None:
    # A command may hold a password.
    if place not in (Workplace(), *remembered()) and not place.address.startswith("exec:"):
        _store([*remembered(), place])


def forget(place: Workplace) -> None:
    _store([other for other in remembered() if other != place])


def _store(places: list[Workplace]) -> None:
    from PySide6.QtCore import QSettings

    QSettings().setValue(_KEY, msgspec.json.Encoder().encode_lines(places).decode())
