"""The skill that is showing: its text and steps, and the rows and cards that they make."""

from copy import copy

from msgspec import Struct
from msgspec.structs import replace

from app.pipeline.cards import card, masked
from app.text.words import count
from engine.errors import ClewError, explain
from engine.home.profiles import Home
from engine.home.skills import Resolution, Skill, SkillSet
from engine.home.skills.digests import Digest
from engine.home.skills.document import SkillDocument, StepDocument
from engine.home.skills.file_cache import FileCache
from engine.home.skills.steps import Shape, SkillStep, SkillSteps, parse_workflow
from widgets.canvas import Card
from widgets.item_list import ListItem

MAX_CARDS = 200
_LOOKS = {
    "prompt": ("Prompt", "chat-text", "purple"),
    "script": ("Script", "code", "orange"),
    "skill": ("Skill", "book-open", "blue"),
}
Captions = tuple[str, str]
"""A skill's name and description, masked."""


class LoadedSkill(Struct, frozen=True):
    skill: Skill
    text: str
    workflow: SkillSteps
    locked: str
    unreadable: str
    followed: int | None
    """Where the step that is open has got to."""
    relatives: dict[str, Resolution]
    """The skills that it calls, or names as related. Resolving one may read the disk."""


def load(document: SkillDocument, skills: SkillSet, open_step: StepDocument | None, known: Shape | None) -> LoadedSkill:
    text, unreadable, followed = "", "", None
    try:
        text = document.read()
    except (ClewError, OSError) as error:
        unreadable = explain(error)
    if open_step:
        # A copy, since the open panel uses the other on its own thread.
        followed = copy(open_step).index_in(text)
    workflow = parse_workflow(text, skills.names, document.skill.name, known)
    named = [*document.skill.related, *(name for part in workflow.parts for name in part.calls)]
    relatives = {name: skills.resolve(name) for name in named}
    return LoadedSkill(document.skill, text, workflow, document.why_locked(), unreadable, followed, relatives)


def in_list_order(home: Home, skills: SkillSet, remember: bool) -> list[tuple[Skill, Captions]]:
    """Masking thousands of descriptions takes longer than finding the skills, so it is remembered."""
    memory: FileCache[str] = FileCache(home, "captions", str)

    def captions(skill: Skill) -> Captions:
        description = memory.get(skill.stamp)
        if description is None:
            description = memory.put(skill.stamp, masked(skill.description))
        return masked(skill.name), description

    ordered = sorted(skills.skills, key=lambda skill: (not skill.category, skill.category, skill.name.casefold()))
    found = [(skill, captions(skill)) for skill in ordered]
    if remember:
        memory.save()
    return found


def item_of(skill: Skill, captions: Captions, digest: Digest | None, badges: list[str]) -> ListItem:
    steps, words = digest or (None, "")
    size = "" if steps is None else f"{count(steps, 'step') if steps else 'Reference'} · "
    usable = skill.listed and not skill.disabled
    return ListItem(
        skill.id,
        captions[0],
        masked(skill.problem) if skill.problem else size + captions[1],
        icon="book-open" if steps == 0 else "list-numbers",
        tone="faint" if not usable else "teal" if steps == 0 else "accent",
        status="warning" if skill.problem else "",
        badge=" · ".join(skill.badges + badges),
        group=skill.category or "Uncategorised",
        keywords=words,
    )


def card_of(card_id: str, step: SkillStep, number: int | None, skill: LoadedSkill) -> Card:
    """A section has no number."""
    word, icon, tone = _LOOKS[step.kind] if number else ("", "article", "teal")
    called = {name: skill.relatives[name] for name in step.calls[:2]}
    absent = [f"{name} is {found.status}." for name, found in called.items() if found.status != "found"]
    shown = card(
        card_id,
        step.label,
        f"Step {number} · {word}" if number else f"Section · {count(step.last_line - step.line + 1, 'line')}",
        icon,
        tone,
        step.detail,
        buttons=tuple((found.skills[0].id, name) for name, found in called.items() if found.skills),
    )
    return replace(shown, problem=f"The skill {absent[0]}", problem_tone="warn") if absent else shown
