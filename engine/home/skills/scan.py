"""Finds skills exactly as Hermes does, and also those that Hermes passes over, with the reason."""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from engine.home.profiles import Home
from engine.home.skills.frontmatter import MAX_NAME
from engine.home.skills.header import SkillHeader, read_header
from engine.home.skills.machine import why_not_offered
from engine.home.skills.model import SKILL_FILE, Skill, SkillRoot
from engine.home.skills.precedence import settle_names
from engine.home.skills.quarantine import QUARANTINED, is_quarantined
from engine.home.skills.settings import SkillSettings
from engine.home.skills.skill_set import SkillSet
from engine.home.skills.walk import SkillWalk, is_excluded
from engine.storage.file_cache import FileCache


def scan_skills(home: Home, remember: bool = True) -> SkillSet:
    """The skills that Hermes has in its usual working folder."""
    settings = SkillSettings(home)
    memory: FileCache[SkillHeader] = FileCache(home.path, "skills/headers", SkillHeader)

    @cache
    def scanned(roots: tuple[SkillRoot, ...]) -> SkillSet:
        walks = {root: SkillWalk(root.path, settings.rules) for root in roots}
        skills = [skill for root, walk in walks.items() for skill in _skills_in(root, walk, settings, memory)]
        skills = settle_names(skills, settings.rules)
        if settings.disabled or settings.disabled_by_platform:
            skills = [_with_switches(skill, settings) for skill in skills]
        return SkillSet(skills, walks, settings, lambda workdir: scanned(settings.roots(workdir)))

    found = scanned(settings.roots())
    if remember:
        memory.save()
    return found


def _skills_in(
    root: SkillRoot, walk: SkillWalk, settings: SkillSettings, memory: FileCache[SkillHeader]
) -> list[Skill]:
    buried = next((part for part in root.path.parts if is_excluded(part, settings.rules)), "")
    skills = []
    for path, relative in sorted(walk.found):
        stamp, header = read_header(path, memory, settings.rules)
        passed_over = ""
        if header.skipped:
            passed_over = "Hermes can't read it."
        elif buried:
            passed_over = f"Hermes lists nothing inside a folder named {buried}."
        elif root.tier == "project" and is_quarantined(settings.home, Path(path).parent):
            passed_over = QUARANTINED
        name = (relative.rpartition("/")[2] or root.path.name if header.name is None else header.name)[:MAX_NAME]
        skills.append(
            Skill(
                relative if relative and root.tier == "local" else path[: -len(SKILL_FILE) - 1],
                name,
                header.description,
                root.path,
                relative,
                root.tier,
                hidden=passed_over or why_not_offered(header.conditions, settings),
                indexed=not passed_over,
                problem=header.problem,
                full_name=header.full_name,
                declares_setup=header.declares_setup,
                related=header.related,
                stamp=stamp,
            )
        )
    return skills


def _with_switches(skill: Skill, settings: SkillSettings) -> Skill:
    names = {skill.name, skill.listed_as}
    platforms = tuple(platform for platform, off in settings.disabled_by_platform.items() if names & off)
    disabled = bool(names & settings.disabled)
    return replace(skill, disabled=disabled, disabled_on=platforms) if disabled or platforms else skill
