"""Which of several skills with one name Hermes takes."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from engine.home.skills.model import SKILL_FILE, TIERS, Skill, SkillFile
from engine.home.skills.rules import PRECEDENCE, SkillRules
from engine.storage.files import file_digest

Claimant = TypeVar("Claimant", Skill, SkillFile)


def strongest(claimants: Sequence[Claimant]) -> list[Claimant]:
    """The one that wins a name, or else those that tie for it.

    The earliest tier wins. Inside a tier, only identical copies under one root have an order: the shallowest first.
    """
    top = min(TIERS.index(each.tier) for each in claimants)
    tied = [each for each in claimants if each.tier == TIERS[top]]
    if len(tied) > 1 and len({each.root for each in tied}) == 1 and _are_identical([each.file for each in tied]):
        first, second, *_ = sorted(tied, key=lambda each: _rank(each.file))
        if _rank(first.file) != _rank(second.file):
            return [first]
    return tied


def settle_names(skills: list[Skill], rules: SkillRules) -> list[Skill]:
    """The same skills, with `shadowed_by` and `rivals` set wherever a name is contested."""
    counts = Counter(skill.name for skill in skills)
    contested = {name for name, count in counts.items() if count > 1}
    for skill in skills:
        if skill.folder_name != skill.name and skill.folder_name in counts:
            contested.add(skill.folder_name)
        if skill.relative in counts and skill.relative != skill.name:
            contested.add(skill.relative)
    if not contested:
        return skills
    return _by_precedence(skills, contested) if rules.has(PRECEDENCE) else _first_come(skills)


def _first_come(skills: list[Skill]) -> list[Skill]:
    first = {skill.name: skill for skill in reversed(skills) if not skill.hidden}
    return [
        skill if skill.hidden or first[skill.name] is skill else replace(skill, shadowed_by=first[skill.name].id)
        for skill in skills
    ]


def _by_precedence(skills: list[Skill], contested: set[str]) -> list[Skill]:
    claims: dict[str, list[Skill]] = defaultdict(list)
    # A skill that is for another machine still takes its name from the others.
    for skill in skills:
        if skill.indexed:
            for alias in {skill.name, skill.folder_name, skill.relative}:
                claims[alias].append(skill)
    winners = {name: strongest(claims[name]) for name in contested if claims[name]}

    def settled(skill: Skill) -> Skill:
        tied = winners.get(skill.name)
        if not tied or not skill.indexed or tied == [skill]:
            return skill
        if len(tied) == 1 or tied[0].tier != skill.tier:
            return replace(skill, shadowed_by=tied[0].id)
        has_own_path = (winners.get(skill.relative) or strongest(claims[skill.relative])) == [skill]
        hidden = skill.hidden or ("" if has_own_path else "Neither its name nor its path is its own.")
        # A few are enough to name, and a thousand namesakes must not make a million pairs.
        rivals = tuple(other.id for other in tied[:6] if other is not skill)
        return replace(skill, rivals=rivals, has_own_path=has_own_path, hidden=hidden)

    return [settled(skill) for skill in skills]


def _rank(file: str) -> tuple[bool, int]:
    path = Path(file)
    return path.name != SKILL_FILE, len(path.parts)


def _are_identical(files: list[str]) -> bool:
    try:
        sizes = {Path(file).stat().st_size for file in files}
        # An empty one is not read: it may be a pipe.
        return len(sizes) == 1 and (sizes == {0} or len({file_digest(Path(file)) for file in files}) == 1)
    except OSError:
        return False
