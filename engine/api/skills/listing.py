"""Listing and searching skills, with all the facts of each."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.home.skills import Skill, SkillSet, scan_skills
from engine.home.skills.model import Tier


class SkillFacts(Struct, frozen=True, gc=False):
    """A skill as `clew skill list --json` gives it. `Skill` describes the fields."""

    id: str
    name: str
    """What Hermes' list calls it."""
    category: str
    description: str
    external: bool
    disabled: bool
    shadowed_by: str
    hidden: str
    problem: str
    related: tuple[str, ...]
    tier: Tier
    rivals: tuple[str, ...]
    disabled_on: tuple[str, ...]
    declared_name: str
    path: str


class ListedSkill(Struct, frozen=True, gc=False):
    """One line of a table of skills."""

    name: str
    category: str
    badges: list[str]
    summary: str
    """Its problem, or else its description."""
    steps: int | None
    """If they were counted. 0 for a reference skill."""
    facts: SkillFacts | None


class SkillListing(Struct, frozen=True):
    skills: list[ListedSkill]
    left_out: int
    folder: str
    """The home's own skills/."""
    problems: list[str]


@query()
def read(context: Context, unlisted: bool = False, with_steps: bool = False, with_facts: bool = False) -> SkillListing:
    """The skills that Hermes lists. `unlisted` adds the shadowed and hidden ones."""
    found = scan_skills(context.home, remember=not context.actor.read_only)
    skills = [skill for skill in found.skills if skill.listed or unlisted]
    return _listing(context, found, skills, with_steps, with_facts)


@query()
def search(context: Context, words: list[str], with_facts: bool = False) -> SkillListing:
    """The skills whose folder or text has all of these words."""
    from engine.home.skills.index import text_of

    def fits(skill: Skill) -> bool:
        text = f"{skill.relative} {text_of(skill)}".casefold()
        return all(word.casefold() in text for word in words)

    found = scan_skills(context.home, remember=not context.actor.read_only)
    return _listing(context, found, list(filter(fits, found.skills)), False, with_facts)


def facts_of(skill: Skill) -> SkillFacts:
    return SkillFacts(
        id=skill.id,
        name=skill.listed_as,
        category=skill.category,
        description=skill.description,
        external=skill.external,
        disabled=skill.disabled,
        shadowed_by=skill.shadowed_by,
        hidden=skill.hidden,
        problem=skill.problem,
        related=skill.related,
        tier=skill.tier,
        rivals=skill.rivals,
        disabled_on=skill.disabled_on,
        declared_name=skill.name,
        path=skill.file,
    )


def _listing(
    context: Context, found: SkillSet, skills: list[Skill], with_steps: bool, with_facts: bool
) -> SkillListing:
    skills = sorted(skills, key=lambda skill: (skill.category, skill.name))
    counts: list[int] = []
    if with_steps:
        from engine.api.skills.stored import index_of

        counts = index_of(context).count_steps(skills, remember=not context.actor.read_only)
    rows = [
        ListedSkill(
            skill.listed_as,
            skill.category,
            [*skill.badges, "error"] if skill.problem else skill.badges,
            skill.problem or skill.description,
            counts[place] if with_steps else None,
            facts_of(skill) if with_facts else None,
        )
        for place, skill in enumerate(skills)
    ]
    return SkillListing(rows, len(found.skills) - len(rows), str(found.roots[0]), found.problems)
