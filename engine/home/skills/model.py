"""One skill, as a listing knows it."""

import os
from pathlib import Path

from msgspec import Struct

SKILL_FILE = "SKILL.md"


class Skill(Struct, frozen=True, gc=False):
    id: str
    """`relative` for a local skill, else its absolute folder."""
    name: str
    description: str
    root: Path
    relative: str
    """Its folder under `root`, with forward slashes."""
    external: bool = False
    disabled: bool = False
    shadowed_by: str = ""
    """The id of the earlier skill with this name, which Hermes lists in its place."""
    hidden: str = ""
    """Why Hermes does not list it here."""
    loadable: bool = True
    problem: str = ""
    full_name: str = ""
    """The name that loads it, where the listing does not read far enough to see that."""
    related: tuple[str, ...] = ()
    stamp: tuple[int, ...] = ()
    """Device, inode, size and times. Equal for two links to one file, and different once it is written."""

    @property
    def file(self) -> str:
        return os.path.normpath(f"{self.root}/{self.relative}/{SKILL_FILE}")

    @property
    def path(self) -> Path:
        return Path(self.file)

    @property
    def folder_name(self) -> str:
        return self.relative.rpartition("/")[2] or self.root.name

    @property
    def category(self) -> str:
        first, nested, _ = self.relative.partition("/")
        return first if nested else ""

    @property
    def listed(self) -> bool:
        """Whether `hermes skills list` shows it."""
        return not self.hidden and not self.shadowed_by

    @property
    def badges(self) -> list[str]:
        states = {
            "external": self.external,
            "disabled": self.disabled,
            "shadowed": self.shadowed_by,
            "hidden": self.hidden,
        }
        return [badge for badge, holds in states.items() if holds]

    @property
    def cautions(self) -> list[str]:
        """Why Hermes may not use it, in sentences."""
        states = {
            "It is disabled in config.yaml (skills.disabled), so Hermes does not load it.": self.disabled,
            f"Hermes lists {self.shadowed_by} in its place, and a cron job can load neither by name.": self.shadowed_by,
            f"Hermes does not list it here. {self.hidden}": self.hidden,
        }
        return [sentence for sentence, holds in states.items() if holds]
