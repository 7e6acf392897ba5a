"""Finds what loads a skill by a name that Clew does not rewrite: bundles, flows, prompts and other skills."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from engine.errors import ClewError
from engine.flow.library import Library
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.home.skills import Skill, SkillSet
from engine.home.skills.bundles import read_bundles
from engine.home.skills.index import text_of
from engine.home.skills.settings import SkillSettings
from engine.home.skills.steps import parse_workflow
from engine.home.webhooks import read_routes


def other_loaders(home: Home, library: Library, skills: SkillSet, among: Collection[Skill]) -> dict[str, list[str]]:
    """By the id of each of these skills, what loads it, in words such as "the bundle daily"."""
    found: dict[str, list[str]] = defaultdict(list)
    ids = {skill.id for skill in among}
    for loader, references in _lists_of_skills(home, library):
        for skill_id in ids & _ids_of(skills, references):
            found[skill_id].append(loader)
    patterns = {skill.id: _asks_for(skill.name) for skill in among}
    for loader, prompt, attached in _prompts(home):
        asked = {skill.id for skill in among if skill.name in prompt and patterns[skill.id].search(prompt)}
        # A prompt that speaks of the skill that is attached to it needs nothing else loaded.
        if asked and not ids & _ids_of(skills, attached):
            for skill_id in asked:
                found[skill_id].append(loader)
    return dict(found)


def calling_skills(skills: SkillSet, among: Collection[Skill]) -> list[str]:
    """The names of the enabled skills that have a step which calls one of these."""
    names, callers = {skill.name for skill in among}, []
    for skill in skills.skills if names else ():
        text = text_of(skill) if skill.listed and not skill.disabled and skill.name not in names else ""
        if any(name in text and _asks_for(name).search(text) for name in names):
            parts = parse_workflow(text, skills.names, skill.name).parts
            callers += [skill.name] if any(names.intersection(part.calls) for part in parts) else []
    return callers


def _ids_of(skills: SkillSet, references: Collection[str]) -> set[str]:
    return {skill.id for reference in references if (skill := skills.resolve(reference).skill)}


def _asks_for(name: str) -> re.Pattern[str]:
    name = re.escape(name)
    return re.compile(
        rf"(?i:skill(?:_view\((?:name *=)?)?)\W{{1,3}}{name}(?![\w-])|(?<![\w-]){name}\W{{1,3}}(?i:skill)"
    )


def _lists_of_skills(home: Home, library: Library) -> Iterator[tuple[str, list[str]]]:
    for bundle, members in read_bundles(SkillSettings(home)).items():
        yield f"the bundle {bundle}", members
    for entry in library.entries():
        with suppress(ClewError, OSError):
            nodes = library.get(entry.id).nodes.values()
            settings = [node.params.get("skills") or "" for node in nodes if node.type == "agent.run"]
            yield f"the flow {entry.name}", re.findall(r"[\w./:-]+", " ".join(map(str, settings)))


def _prompts(home: Home) -> Iterator[tuple[str, str, tuple[str, ...]]]:
    with suppress(ClewError, OSError):
        for job in read_jobs(home).jobs:
            yield f"the prompt of {job.name}", job.prompt, job.skills
    for route in read_routes(home).routes:
        yield f"the prompt of {route.name}", route.prompt, route.skills
