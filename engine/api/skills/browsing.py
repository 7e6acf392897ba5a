"""The list of the Skills page: slim rows first, and then what takes longer to find out about them."""

from collections.abc import Iterator

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import query
from engine.api.skills.activity import SkillActivity, activity_of
from engine.api.skills.stored import index_of
from engine.bridge.cancellation import Cancellation
from engine.home.skills import Skill
from engine.home.skills.index import text_of
from engine.home.skills.usage import files_naming_skills, skill_folders
from engine.storage.file_cache import FileCache
from engine.storage.redact import redact
from engine.storage.watching import Watched, changes

_LONGEST_DESCRIPTION = 400


class SkillsChanged(Event, frozen=True):
    """A skill, or a cron or webhook that may use one, has changed."""


class SkillRow(Struct, frozen=True, gc=False):
    id: str
    version: int
    """Differs once its SKILL.md is written."""
    name: str
    description: str
    category: str
    problem: str
    badges: list[str]
    usable: bool
    """Hermes lists it, and it is not disabled."""
    activity: SkillActivity


class SkillRows(Struct, frozen=True):
    rows: list[SkillRow]
    problems: list[str]


class SkillSearchEntry(Struct, frozen=True, gc=False):
    words: str
    """Each word of its SKILL.md once, in lower case: a third of the text's size, and as good to search in."""
    steps: int | None
    """0 for a reference skill, and None until they are counted."""


@query(by="no_agent", masks_itself=True)
def rows(context: Context) -> SkillRows:
    """Every skill, in the order of the list. All but ids and categories is masked."""
    remember = not context.actor.read_only
    scan = index_of(context).scan(remember)
    # Masking thousands of descriptions takes longer than finding the skills.
    descriptions: FileCache[str] = FileCache(context.home.path, "skills/captions", str)

    def row_of(skill: Skill) -> SkillRow:
        description = descriptions.get(skill.stamp)
        if description is None:
            description = descriptions.put(skill.stamp, redact(skill.description)[:_LONGEST_DESCRIPTION])
        name, problem, usable = redact(skill.name), redact(skill.problem), skill.listed and not skill.disabled
        facts = (skill.category, problem, skill.badges, usable, activity_of(skill, scan))
        return SkillRow(skill.id, skill.version, name, description, *facts)

    found = sorted(
        map(row_of, scan.skills.skills), key=lambda row: (not row.category, row.category, row.name.casefold())
    )
    if remember:
        descriptions.save()
    # Both read config.yaml.
    told = "\n".join(scan.skills.problems)
    problems = scan.skills.problems + [problem for problem in scan.usage.problems if problem not in told]
    return SkillRows(found, list(map(redact, problems + scan.problems_with_counts)))


@query(by="no_agent", masks_itself=True)
def find(context: Context, wanted: str) -> str:
    """The id of the skill that has this name or path."""
    skill, _ = index_of(context).find(wanted)
    return skill.id


@query(masks_itself=True)
def search_entries(context: Context, skill_ids: list[str]) -> list[SkillSearchEntry]:
    """One for each of these rows. Unless the actor reveals, secrets are left out, which takes far longer."""
    index, entries = index_of(context), []
    for skill in map(index.last_scan().skills.get, skill_ids):
        context.cancellation.raise_if_cancelled()
        text = text_of(skill) if skill else ""
        if context.actor.masking_in_force != "none":
            text = redact(text)
        steps = index.known_step_count(skill) if skill else None
        entries.append(SkillSearchEntry(" ".join(set(text.casefold().split())), steps))
    return entries


@query(masks_itself=True)
def count_steps(context: Context, skill_ids: list[str]) -> list[int]:
    """How many steps each of these rows has. It takes some milliseconds each, the first time."""
    index = index_of(context)
    present = {skill.id: skill for skill in map(index.last_scan().skills.get, skill_ids) if skill}
    counts = dict(zip(present, index.count_steps(list(present.values()), not context.actor.read_only), strict=True))
    return [counts.get(skill_id, 0) for skill_id in skill_ids]


@query(by="no_agent", masks_itself=True)
def twins(context: Context) -> dict[str, list[str]]:
    """The ids of each row's near twins, the most alike first. Rows that have none are left out."""
    index = index_of(context)
    return index.twins(index.last_scan().skills)


@watches(SkillsChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[SkillsChanged]:
    home = profile.home
    for _ in changes(lambda: Watched(files_naming_skills(home), skill_folders(home)), stop.wait):
        yield SkillsChanged()
