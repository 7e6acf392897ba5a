"""The skills of one home: finding one for a person, and saying what Hermes would load for a reference."""

from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path

from engine.errors import InvalidInput, NotFound
from engine.home.skills.model import SKILL_FILE, Skill, SkillRoot
from engine.home.skills.requirements import MissingSetup
from engine.home.skills.resolver import Resolution, SkillResolver
from engine.home.skills.rules import PRECEDENCE
from engine.home.skills.settings import SkillSettings
from engine.home.skills.walk import SkillWalk

__all__ = ["Resolution", "SkillSet"]


class SkillSet:
    def __init__(
        self,
        skills: list[Skill],
        walks: Mapping[SkillRoot, SkillWalk],
        settings: SkillSettings,
        in_folder: Callable[[str], "SkillSet"],
    ) -> None:
        """`in_folder` gives the skills that Hermes has while it works in another folder."""
        self.skills, self.rules = skills, settings.rules
        self.roots = [settings.local, *(root.path for root in walks if root.tier != "local")]
        """The home's own `skills/` comes first."""
        self.problems = [*settings.problems, *(problem for walk in walks.values() for problem in walk.problems)]
        self._resolver, self._in_folder = SkillResolver(skills, walks, settings), in_folder
        self._by_id = {skill.id: skill for skill in skills}

    @cached_property
    def names(self) -> frozenset[str]:
        return frozenset(skill.name for skill in self.skills)

    def get(self, skill_id: str) -> Skill | None:
        return self._by_id.get(skill_id)

    def find(self, wanted: str) -> Skill:
        """Find the skill that a person means: by id, by name, or by the path of its folder or file."""
        key = wanted.strip().removesuffix(SKILL_FILE).rstrip("/\\").removeprefix("./")
        if skill := self.get(key):
            return skill
        path = Path.home() / key[2:] if key.startswith("~/") else Path(key)
        if path.is_absolute():
            matches = [skill for skill in self.skills if skill.path.parent == path][:1]
        else:
            matches = list(self._resolver.load(key).skills) or [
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

    def resolve(self, reference: str, workdir: str = "") -> Resolution:
        """What Hermes loads for a skill named in a cron job. `workdir` is the job's working folder."""
        found = self._resolver.for_job(reference)
        if found.status == "missing" and workdir and (there := self._in_folder(workdir).resolve(reference).skill):
            message = (
                f"Hermes loads a job's skills before it enters the working folder, so it does not find {reference} "
                f"there. Add {there.root} to skills.external_dirs, or name the skill in the prompt."
            )
            return Resolution("missing", (), message)
        return found

    def resolve_for_webhook(self, name: str) -> Resolution:
        """What Hermes loads for a route's skill, which is named by its slash command."""
        return self._resolver.for_route(name)

    def missing_setup(self, reference: str, workdir: str = "") -> MissingSetup | None:
        """What Hermes' check before a job finds lacking for one of its skills. That check is made in `workdir`."""
        skills = self._in_folder(workdir) if workdir else self
        return skills._resolver.missing_setup(reference)

    def taken_names(self) -> set[str]:
        """The names that a new skill must not have: it would be confused with a skill, a command or a bundle."""
        own = {name for skill in self.skills for name in (skill.full_name or skill.name, skill.folder_name)}
        return own | self._resolver.other_names()

    def name_fault(self, skill: Skill) -> str:
        """Why the skill's name loads nothing, if that is for another skill of the same name."""
        if skill.shadowed_by and self.rules.has(PRECEDENCE):
            return ""
        found = self._resolver.load(skill.full_name or skill.name)
        return found.message if found.status == "ambiguous" else ""
