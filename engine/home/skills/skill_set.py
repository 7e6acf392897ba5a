"""The skills of one home, and what Hermes would load for a reference."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from functools import cached_property
from pathlib import Path
from typing import Literal

from msgspec import Struct

from engine.errors import InvalidInput, NotFound
from engine.home.skills.model import SKILL_FILE, Skill


class Resolution(Struct, frozen=True):
    status: Literal["found", "missing", "ambiguous", "disabled", "unsupported"]
    skills: tuple[Skill, ...] = ()
    message: str = ""

    @property
    def skill(self) -> Skill | None:
        """None for a bundle, a plugin's skill or a loose Markdown file, though each is found."""
        return self.skills[0] if self.skills and self.status != "ambiguous" else None


def slug(name: str) -> str:
    """The name of a skill's slash command."""
    return re.sub("-+", "-", re.sub("[^a-z0-9-]", "", re.sub("[ _]", "-", name.lower()))).strip("-")


class SkillSet:
    def __init__(
        self,
        skills: list[Skill],
        roots: list[Path],
        problems: list[str],
        loose: Sequence[tuple[Path, str]] = (),
        bundles: Collection[str] = (),
        plugged: Collection[str] = (),
    ) -> None:
        self.skills, self.roots, self.problems = skills, roots, problems
        self._loose, self._bundles, self._plugged = loose, bundles, plugged
        self._by_id = {skill.id: skill for skill in skills}

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(skill.name for skill in self.skills)

    def get(self, skill_id: str) -> Skill | None:
        return self._by_id.get(skill_id)

    def find(self, wanted: str) -> Skill:
        """For a person's request: an id, a name, or the path of a skill's folder or file."""
        key = wanted.strip().removesuffix(SKILL_FILE).rstrip("/\\")
        if skill := self.get(key):
            return skill
        matches = self._matches(self._under_root(key)) or [
            skill for skill in self.skills if skill.name.casefold() == key.casefold()
        ]
        if len(matches) > 1:
            raise InvalidInput(
                f"{wanted!r} fits several skills: {', '.join(s.id for s in matches)}. Give one of these."
            )
        if not matches:
            from difflib import get_close_matches

            close = get_close_matches(key, {skill.name for skill in self.skills})
            raise NotFound(f"There is no skill {wanted!r}." + (f" Did you mean {' or '.join(close)}?" if close else ""))
        return matches[0]

    def resolve(self, reference: str) -> Resolution:
        """As a cron job's reference is loaded."""
        name = self._under_root(reference.strip())
        if reference.strip().lstrip("/").replace("_", "-") in self._bundles or name in self._plugged:
            return Resolution("found")
        matches = self._matches(name)
        files = list(dict.fromkeys(self._loose_files.get(name, []) + self._loose_files.get(name.replace(":", "/"), [])))
        if len(matches) + len(files) > 1:
            places = ", ".join([skill.id for skill in matches] + files)
            message = f"The name {reference} fits {places}, so Hermes loads none. Use the full path, or rename one."
            return Resolution("ambiguous", tuple(matches), message)
        return Resolution("found") if files else _judge(reference, matches[0] if matches else None)

    def resolve_for_webhook(self, name: str) -> Resolution:
        """A route names a skill by its slash command, and the first of that name is taken."""
        named = self._by_slug.get(name, [])
        offered = [skill for skill in named if skill.listed and not skill.disabled]
        if not named and (meant := self._matches(name)):
            message = f"A webhook finds a skill only by its command name. Write {slug(meant[0].name)}, not {name}."
            return Resolution("missing", (), message)
        if named and not offered and not named[0].disabled:
            return Resolution("unsupported", (named[0],), f"Hermes does not load {name} here. {named[0].hidden}")
        return _judge(name, next(iter(offered or named), None))

    def _under_root(self, reference: str) -> str:
        path = Path.home() / reference[2:] if reference.startswith("~/") else Path(reference)
        if not path.is_absolute():
            return reference.rstrip("/").removeprefix("./")
        inside = (path.relative_to(root).as_posix() for root in self.roots if path.is_relative_to(root))
        return next(inside, reference)

    def _matches(self, name: str) -> list[Skill]:
        found = self._by_name.get(name, [])
        # Hermes takes one letter and a colon for a drive.
        if ":" in name[2:]:
            found = found + self._by_name.get(name.replace(":", "/", 1), [])
        # Two links to one file are one skill.
        distinct: dict[object, Skill] = {}
        for skill in found:
            distinct.setdefault(skill.stamp or skill.id, skill)
        return list(distinct.values())

    @cached_property
    def _by_name(self) -> dict[str, list[Skill]]:
        index = defaultdict(list)
        for skill in self.skills:
            for key in {skill.full_name or skill.name, skill.folder_name, skill.relative} - {""}:
                index[key].append(skill)
        return index

    @cached_property
    def _by_slug(self) -> dict[str, list[Skill]]:
        index = defaultdict(list)
        for skill in self.skills:
            index[slug(skill.name)].append(skill)
        return index

    @cached_property
    def _loose_files(self) -> dict[str, list[str]]:
        index = defaultdict(list)
        for root, relative in self._loose:
            parts = relative.split("/")
            for start in range(len(parts)):
                index["/".join(parts[start:])].append(f"{root if root != self.roots[0] else 'skills'}/{relative}.md")
        return index


def _judge(reference: str, skill: Skill | None) -> Resolution:
    if skill is None:
        return Resolution("missing", (), f"There is no skill {reference}. Hermes runs without it.")
    if not skill.loadable:
        return Resolution("unsupported", (skill,), f"Hermes does not load {reference} here. {skill.hidden}")
    if skill.disabled:
        return Resolution("disabled", (skill,), f"The skill {reference} is disabled, so Hermes runs without it.")
    return Resolution("found", (skill,))
