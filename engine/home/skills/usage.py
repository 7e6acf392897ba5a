"""Which cron jobs and webhook routes use which skill."""

from collections import defaultdict
from pathlib import Path
from typing import Literal

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.home.skills.settings import SkillSettings
from engine.home.skills.skill_set import SkillSet
from engine.home.webhooks import Route, read_routes

_MOST_NAMED = 6


class Use(Struct, frozen=True):
    """A cron or a webhook that names a skill."""

    kind: Literal["cron", "webhook"]
    id: str
    name: str
    status: str
    targets: tuple[str, ...]
    problem: str = ""
    """Why it names the skill and yet does not get it."""


class Usage(Struct, frozen=True):
    by_skill: dict[str, list[Use]]
    problems: list[str]

    def of(self, skill_id: str) -> list[Use]:
        return self.by_skill.get(skill_id, [])

    def who_uses(self, skill_id: str) -> str:
        """What a change to the skill affects, in a sentence."""
        uses = [use for use in self.of(skill_id) if not use.problem]
        named = []
        for kind in ("cron", "webhook"):
            if names := [use.name for use in uses if use.kind == kind]:
                noun = kind if len(names) == 1 else f"{kind}s"
                more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
                named.append(f"the {noun} {', '.join(names[:_MOST_NAMED])}{more}")
        if self.problems:
            return f"This reaches {' and '.join([*named, 'whatever is in a file that could not be read'])}."
        return f"This reaches {' and '.join(named)}." if named else "No cron or webhook loads this skill."


def files_naming_skills(home: Home) -> list[Path]:
    """The files and folders that say where skills are, and what uses them."""
    return [
        home.path / name for name in ("config.yaml", "cron/jobs.json", "webhook_subscriptions.json", "skill-bundles")
    ]


def skill_folders(home: Home) -> list[Path]:
    """The folders that Hermes searches for skills."""
    return [root.path for root in SkillSettings(home).roots()]


def loads_skills(route: Route) -> bool:
    """A route that fires a job leaves the skills to that job."""
    return not route.cron_job


def find_usage(home: Home, skills: SkillSet) -> Usage:
    by_skill: dict[str, dict[tuple[str, str], Use]] = defaultdict(dict)
    problems: list[str] = []

    def note(skill_id: str, use: Use) -> None:
        by_skill[skill_id].setdefault((use.kind, use.id), use)

    try:
        for job in read_jobs(home).jobs:
            for found in map(skills.resolve, job.skills):
                # Of a bundle, only the skills that do load are given.
                problem = "" if found.is_bundle else found.message
                for skill in found.skills:
                    note(skill.id, Use("cron", job.id, job.name, job.health, job.deliver or ("local",), problem))
    except (ClewError, OSError) as error:
        problems.append(explain(error))
    routes = read_routes(home)
    for route in filter(loads_skills, routes.routes):
        first = ""
        for name in route.skills:
            found = skills.resolve_for_webhook(name)
            problem = found.message or (first and f"A webhook loads only its first skill, {first}.")
            first = first or ("" if problem else name)
            for skill in found.skills:
                note(skill.id, Use("webhook", route.id, route.name, route.status, (route.deliver,), problem))
    if routes.unreadable:
        problems += routes.problems
    return Usage({key: list(uses.values()) for key, uses in by_skill.items()}, problems)
