"""One skill, as a listing knows it, and the folders that skills come from."""

import os
from pathlib import Path
from typing import Literal, get_args

from msgspec import Struct

SKILL_FILE = "SKILL.md"

Tier = Literal["project", "local", "create_dir", "external"]
"""The kind of folder that a skill is in: a trusted project's, `skills/`, `skills.create_dir` or an external one."""
TIERS: tuple[Tier, ...] = get_args(Tier)
"""In their order of precedence."""


class SkillRoot(Struct, frozen=True):
    """A folder that Hermes searches for skills."""

    path: Path
    tier: Tier


class SkillFile(Struct, frozen=True):
    """A file that Hermes can load as a skill: a SKILL.md, or a bare Markdown file."""

    file: str
    root: Path
    tier: Tier


class Skill(Struct, frozen=True, gc=False):
    id: str
    """`relative` for a local skill, else its absolute folder."""
    name: str
    description: str
    root: Path
    relative: str
    """Its folder under `root`, with forward slashes."""
    tier: Tier = "local"
    disabled: bool = False
    disabled_on: tuple[str, ...] = ()
    """The platforms whose chats go without it."""
    shadowed_by: str = ""
    """The id of the skill that Hermes lists under this name in its place."""
    rivals: tuple[str, ...] = ()
    """The ids of skills with an equal claim to its name. Hermes then lists each by its path."""
    has_own_path: bool = True
    """False if it has rivals and its path does not tell it from them either."""
    hidden: str = ""
    """Why Hermes does not list it here."""
    indexed: bool = True
    """Whether Hermes' listing takes note of it at all. It does of one that is hidden for its conditions."""
    problem: str = ""
    full_name: str = ""
    """The name in its frontmatter, also where the listing cuts that short or does not read far enough."""
    declares_setup: bool = False
    """Whether its frontmatter may ask for variables or credential files."""
    related: tuple[str, ...] = ()
    stamp: tuple[int, ...] = ()
    """Device, inode, size and times. Equal for two links to one file, and different once it is written."""

    @property
    def version(self) -> int:
        """The stamp as one number."""
        return hash(self.stamp)

    @property
    def size(self) -> int:
        """Of its SKILL.md, in bytes."""
        _, _, size, _, _ = self.stamp or (0,) * 5
        return size

    @property
    def written_at(self) -> float:
        """When its SKILL.md was last written, in epoch seconds."""
        _, _, _, written_ns, _ = self.stamp or (0,) * 5
        return written_ns / 1e9

    @property
    def external(self) -> bool:
        """Whether it is outside the home's `skills/`."""
        return self.tier != "local"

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
    def listed_as(self) -> str:
        """What Hermes' list calls it."""
        return (self.relative or ".") if self.rivals and self.has_own_path else self.name

    @property
    def badges(self) -> list[str]:
        states = {
            "project" if self.tier == "project" else "external": self.external,
            "disabled": self.disabled,
            "shadowed": self.shadowed_by,
            "ambiguous": self.rivals,
            "hidden": self.hidden,
        }
        return [badge for badge, holds in states.items() if holds]

    @property
    def cautions(self) -> list[str]:
        """Why Hermes may not use it, in sentences."""
        platforms, rivals = ", ".join(self.disabled_on), ", ".join(self.rivals)
        states = {
            "It is disabled in config.yaml (skills.disabled), so Hermes does not load it.": self.disabled,
            f"It is disabled in chats on {platforms} (skills.platform_disabled).": platforms and not self.disabled,
            f"Hermes lists {self.shadowed_by} in its place.": self.shadowed_by,
            f"It shares its name with {rivals}, so Hermes lists it as {self.listed_as}.": rivals and not self.hidden,
            f"Hermes does not list it here. {self.hidden}": self.hidden,
        }
        return [sentence for sentence, holds in states.items() if holds]
