"""Listing and searching skills, with all the facts of each."""

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.skills.activity import SkillActivity, SkillFilter, SkillOrder, activity_of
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
    activity: SkillActivity | None = None
    twins: list[str] = []
    """The ids of its near twins, if they were looked for."""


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
def ranked(
    context: Context, order: SkillOrder | None = None, only: SkillFilter | None = None, unlisted: bool = False
) -> SkillListing:
    """The skills with their use, size and age, filtered and sorted by those."""
    from engine.api.skills.stored import index_of

    index = index_of(context)
    scan = index.scan(remember=not context.actor.read_only)
    twins = index.twins(scan.skills) if only == "twins" else {}
    found = [(skill, activity_of(skill, scan)) for skill in scan.skills.skills if skill.listed or unlisted]
    left_out = len(scan.skills.skills) - len(found)
    found.sort(key=lambda pair: (pair[1].sort_key(order) if order else 0, pair[0].category, pair[0].name))
    rows = [
        replace(_row_of(skill, None, with_facts=True), activity=activity, twins=twins.get(skill.id, []))
        for skill, activity in found
        if not only or activity.passes(only, skill.badges, skill.id in twins)
    ]
    return SkillListing(
        rows,
        left_out,
        str(scan.skills.roots[0]),
        scan.skills.problems + scan.usage.problems + scan.problems_with_counts,
    )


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
    rows = [_row_of(skill, counts[place] if with_steps else None, with_facts) for place, skill in enumerate(skills)]
    return SkillListing(rows, len(found.skills) - len(rows), str(found.roots[0]), found.problems)


def _row_of(skill: Skill, steps: int | None, with_facts: bool) -> ListedSkill:
    badges, facts = [*skill.badges, "error"] if skill.problem else skill.badges, facts_of(skill) if with_facts else None
    return ListedSkill(skill.listed_as, skill.category, badges, skill.problem or skill.description, steps, facts)
