"""Turns a skill into a row of the list, and its steps into cards."""

from msgspec.structs import replace

from app.pipeline.cards import card, preview
from app.text.words import count
from engine.api.skills.browsing import SkillRow, SkillSearchEntry
from engine.api.skills.details import SkillDetails, SkillStep
from widgets.canvas import Card
from widgets.item_list import ListItem

MAX_CARDS = 200
_LOOKS = {
    "prompt": ("Prompt", "chat-text", "purple"),
    "script": ("Script", "code", "orange"),
    "skill": ("Skill", "book-open", "blue"),
}


def item_of(skill: SkillRow, entry: SkillSearchEntry | None, badges: list[str]) -> ListItem:
    steps = entry.steps if entry else None
    size = "" if steps is None else f"{count(steps, 'step') if steps else 'Reference'} · "
    return ListItem(
        skill.id,
        skill.name,
        preview(skill.problem) or size + skill.description,
        icon="book-open" if steps == 0 else "list-numbers",
        tone="faint" if not skill.usable else "teal" if steps == 0 else "accent",
        status="warning" if skill.problem else "",
        badge=" · ".join(badge.capitalize() for badge in skill.badges + badges),
        group=skill.category or "Uncategorised",
        keywords=entry.words if entry else "",
    )


def card_of(card_id: str, step: SkillStep, number: int | None, skill: SkillDetails) -> Card:
    """The card of a step, or of a section, which has no number."""
    word, icon, tone = _LOOKS[step.kind] if number else ("", "article", "teal")
    called = [each for name in step.calls[:2] for each in skill.relatives if each.name == name]
    absent = [f"{each.name} is {each.status}." for each in called if each.status != "found"]
    shown = card(
        card_id,
        step.label,
        f"Step {number} · {word}" if number else f"Section · {count(step.last_line - step.line + 1, 'line')}",
        icon,
        tone,
        step.detail,
        buttons=tuple((each.skill_id, each.name) for each in called if each.skill_id),
    )
    return replace(shown, problem=f"The skill {absent[0]}", problem_tone="warn") if absent else shown
