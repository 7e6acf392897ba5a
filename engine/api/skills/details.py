"""One skill: its steps, what uses it, its relatives, and its faults. It is named by its id, its name or its path."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.skills.listing import SkillFacts, facts_of
from engine.api.skills.stored import index_of, open_document
from engine.errors import ClewError, explain
from engine.home.guarded import refuse_masks
from engine.home.skills import Resolution
from engine.home.skills.document import SkillDocument, StepBookmark, StepDocument, StepFingerprint, fingerprints_of
from engine.home.skills.frontmatter import body_offset, faults_of, split
from engine.home.skills.header import MAX_SKILL_BYTES
from engine.home.skills.index import text_of
from engine.home.skills.model import SKILL_FILE
from engine.home.skills.rules import UNIQUE_KEYS, SkillRules
from engine.home.skills.steps import RULES, SkillStep, SkillSteps, parse_workflow
from engine.home.skills.usage import Use
from engine.storage.files import digest

__all__ = ["MAX_SKILL_BYTES", "RULES", "SKILL_FILE", "SkillStep", "SkillSteps", "StepBookmark", "Use"]


class RelatedSkill(Struct, frozen=True):
    """A skill that another calls, or names as related."""

    name: str
    status: str
    """`found`, or why Hermes would not load it."""
    skill_id: str
    """Empty if it is not in the list."""
    description: str


class SkillDetails(Struct, frozen=True):
    """All that is shown of one skill."""

    facts: SkillFacts
    version: int
    """Differs once its SKILL.md is written."""
    folder: str
    """As the user knows it: under skills/, or else in full."""
    cautions: list[str]
    locked: str
    """Why it can't be edited."""
    unreadable: str
    workflow: SkillSteps
    fingerprints: list[StepFingerprint]
    followed: int | None
    """Where the step that was to be followed is now."""
    relatives: list[RelatedSkill]
    uses: list[Use]
    who_uses: str
    """What a change to it reaches, in a sentence."""
    problems: list[str]
    """With the home's other files."""
    instructions: str
    """Its Markdown, without the frontmatter."""
    text_digest: str

    def bookmark(self, index: int) -> StepBookmark:
        return StepBookmark(index, self.workflow.parts[index].label, self.fingerprints)


class StepsOfSkill(Struct, frozen=True):
    workflow: SkillSteps
    problems: list[str]
    """With the home's other files."""


class StepText(Struct, frozen=True):
    text: str
    bookmark: StepBookmark
    """Where it was found."""


class SkillFault(Struct, frozen=True):
    skill: str
    message: str


class SkillCheck(Struct, frozen=True):
    faults: list[SkillFault]
    problems: list[str]
    """With the home's other files."""


@query()
def read(context: Context, wanted: str, follow: StepBookmark | None = None) -> SkillDetails:
    """A skill that can't be read says so in `unreadable`. What uses it is as of the last listing."""
    index = index_of(context)
    skill, scan = index.find(wanted)
    document, text, unreadable = SkillDocument(context.home, skill), "", ""
    try:
        text = document.read()
    except (ClewError, OSError) as error:
        unreadable = explain(error)
    workflow = index.steps_in(skill, text, scan.skills)
    fingerprints = fingerprints_of(text, workflow.parts)
    named = dict.fromkeys([*skill.related, *(name for part in workflow.parts for name in part.calls)])
    return SkillDetails(
        facts=facts_of(skill),
        version=skill.version,
        folder=skill.id if skill.external else f"skills/{skill.relative}",
        cautions=skill.cautions,
        locked=document.why_locked(),
        unreadable=unreadable,
        workflow=workflow,
        fingerprints=fingerprints,
        followed=follow.index_among(fingerprints) if follow else None,
        relatives=[_related(name, scan.skills.resolve(name)) for name in named],
        uses=scan.usage.of(skill.id),
        who_uses=scan.usage.who_uses(skill.id),
        problems=scan.skills.problems + scan.usage.problems,
        instructions=text[body_offset(text) :],
        text_digest=digest(text),
    )


@query()
def steps(context: Context, wanted: str) -> StepsOfSkill:
    """A skill's steps, or else its sections."""
    index = index_of(context)
    skill, scan = index.find(wanted)
    text = SkillDocument(context.home, skill).read()
    return StepsOfSkill(index.steps_in(skill, text, scan.skills), scan.skills.problems)


@query()
def steps_in_text(context: Context, text: str) -> SkillSteps:
    """The steps of a SKILL.md that need not be in the home."""
    fields, _, _ = split(text)
    return parse_workflow(text, own_name=str(fields.get("name")))


@query()
def check(context: Context, wanted: str = "") -> SkillCheck:
    """Check one skill, or else all, by Hermes' rules."""
    found, faults = index_of(context).scan(remember=not context.actor.read_only).skills, []
    for skill in [found.find(wanted)] if wanted else found.skills:
        own = [skill.problem] if skill.problem else faults_of(text_of(skill))
        faults += [SkillFault(skill.id, fault) for fault in (*own, found.name_fault(skill)) if fault]
    return SkillCheck(faults, found.problems)


@query()
def check_text(context: Context, text: str) -> list[str]:
    """Why Hermes would refuse to save this SKILL.md."""
    return faults_of(text, SkillRules(context.home).has(UNIQUE_KEYS))


@query()
def read_step(context: Context, wanted: str, bookmark: StepBookmark) -> StepText:
    """The text of one step or section, wherever in the file it is now."""
    step = StepDocument(open_document(context, wanted), bookmark)
    return StepText(step.read(), step.bookmark)


@command()
def save_step(context: Context, wanted: str, bookmark: StepBookmark, expected: str, text: str) -> StepBookmark:
    """Replace one step and no other byte. Raises ChangedOnDisk unless its text is still `expected`."""
    refuse_masks(expected, text)
    step = StepDocument(open_document(context, wanted), bookmark)
    step.write(expected, text)
    return step.bookmark


def _related(name: str, found: Resolution) -> RelatedSkill:
    if found.skills:
        return RelatedSkill(name, found.status, found.skills[0].id, found.skills[0].description)
    return RelatedSkill(name, found.status, "", "")
