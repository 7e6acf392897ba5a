"""What is kept in memory of a home's skills between calls: the last scan, what uses each, and where their steps are."""

import threading
from functools import cached_property
from typing import TYPE_CHECKING

from engine.errors import ClewError, explain
from engine.home.profiles import Home
from engine.home.skills.counts import SkillCounts, read_counts
from engine.home.skills.document import read_skill
from engine.home.skills.model import Skill
from engine.home.skills.scan import scan_skills
from engine.home.skills.skill_set import SkillSet
from engine.home.skills.steps import Shape, SkillSteps, parse_workflow, shape_of
from engine.home.skills.twins import Words, find_twins, words_of
from engine.storage.file_cache import FileCache, Stamp

if TYPE_CHECKING:
    from engine.home.skills.usage import Usage


def text_of(skill: Skill) -> str:
    """Its SKILL.md. Empty if that can't be read, which `Skill.problem` tells of."""
    try:
        return read_skill(skill.path)
    except (ClewError, OSError):
        return ""


class SkillScan:
    """The skills as they were at one moment, and what used them then."""

    def __init__(self, home: Home, remember: bool) -> None:
        self._home, self.skills = home, scan_skills(home, remember)
        self.problems_with_counts: list[str] = []
        """Known once `counts` has been read."""

    @cached_property
    def usage(self) -> "Usage":
        from engine.home.skills.usage import find_usage

        return find_usage(self._home, self.skills)

    @cached_property
    def counts(self) -> dict[str, SkillCounts]:
        try:
            return read_counts(self._home)
        except (ClewError, OSError) as error:
            self.problems_with_counts = [f"How much each skill is used can't be told. {explain(error)}"]
            return {}


class SkillIndex:
    """A home's skills, kept in memory between calls. It may be used from several threads."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._last: SkillScan | None = None
        self._counting, self._comparing = threading.Lock(), threading.Lock()
        self._words: dict[Stamp, Words] = {}
        self._compared: dict[str, Stamp] = {}
        self._twins: dict[str, list[str]] = {}

    def scan(self, remember: bool = False) -> SkillScan:
        """Look at the disk again. `remember` writes the cache that speeds the next start."""
        self._last = found = SkillScan(self._home, remember)
        return found

    def last_scan(self) -> SkillScan:
        return self._last or self.scan()

    def find(self, wanted: str) -> tuple[Skill, SkillScan]:
        """Find a skill by id, name or path. An id that the last scan knows needs no new scan."""
        if (last := self._last) and (skill := last.skills.get(wanted)):
            return skill, last
        found = self.scan()
        return found.skills.find(wanted), found

    def steps_in(self, skill: Skill, text: str, others: SkillSet) -> SkillSteps:
        known = self._shapes.get(skill.stamp) if "_shapes" in vars(self) else None
        return parse_workflow(text, others.names, skill.name, known)

    def known_step_count(self, skill: Skill) -> int | None:
        shape = self._shapes.get(skill.stamp)
        return shape.steps if shape else None

    def count_steps(self, skills: list[Skill], remember: bool) -> list[int]:
        """The number of steps of each skill. 0 stands for a reference skill."""
        with self._counting:
            shapes = self._shapes
            found = [shapes.get(each.stamp) or shapes.put(each.stamp, shape_of(text_of(each))) for each in skills]
            if remember:
                shapes.save()
        return [shape.steps for shape in found]

    def twins(self, skills: SkillSet) -> dict[str, list[str]]:
        """The near twins among the skills that the agent is offered, by id."""
        offered = [skill for skill in skills.skills if skill.listed and not skill.disabled]
        with self._comparing:
            if (stamps := {skill.id: skill.stamp for skill in offered}) != self._compared:
                self._words = {
                    each.stamp: self._words.get(each.stamp)
                    or words_of(f"{each.name} {each.description}", text_of(each))
                    for each in offered
                }
                self._twins = find_twins({skill.id: self._words[skill.stamp] for skill in offered})
                self._compared = stamps
            return self._twins

    @cached_property
    def _shapes(self) -> FileCache[Shape]:
        # The number is that of the rules for finding steps.
        return FileCache(self._home.path, "skills/shapes-2", Shape)
