"""The cards that a job's pipeline and a route's have in common, and the texts that they open to."""

from collections.abc import Sequence
from typing import Any

from msgspec.structs import replace

from app.editing import EditTarget, EntryMeaning, StoredText
from app.text.fault_names import fault_name
from app.text.words import count
from engine.api import Api
from engine.api.pipelines import AttachedSkill, Problem, Target
from engine.api.texts import TextRef
from widgets.canvas import Card
from widgets.prose import with_quotes

_PREVIEW = 400


def preview(text: str) -> str:
    """As much of a text as a card or a title has room for."""
    return text[:_PREVIEW]


def card(
    card_id: str, title: str, subtitle: str, icon: str, tone: str, body: str = "", *problems: Problem, **more: Any
) -> Card:
    """A card with the gravest of the problems, since it has room for one."""
    problem = next((problem for grade in ("bad", "warn") for problem in problems if problem.tone == grade), None)
    return Card(
        card_id,
        preview(title),
        subtitle=preview(subtitle),
        icon=icon,
        tone=tone,
        body=preview(body),
        problem=with_quotes(preview(problem.message)) if problem else "",
        problem_tone=problem.tone if problem else "bad",
        **more,
    )


def without_repeats(shown: Card, listed: Sequence[Problem]) -> Card:
    """A card only names a problem that the inspector tells in full."""
    told = (problem for problem in listed if shown.problem and shown.problem in with_quotes(problem.message))
    return replace(shown, problem=fault_name(same.kind)) if (same := next(told, None)) else shown


def concerning(problems: Sequence[Problem], *endings: str, about: str | None = None) -> list[Problem]:
    """The problems whose kind has one of these endings."""
    return [problem for problem in problems if problem.kind.endswith(endings) and about in (None, problem.about)]


def script_stage(script: str, role: str, problems: Sequence[Problem]) -> list[Card]:
    missing = concerning(problems, "missing_script", "script_error", "bad_interpreter", "bad_script")
    if not script and not missing:
        return []
    return [card(f"script:{script}", script or "No script", "Script", "code", "orange", role, *missing)]


def prompt_stage(prompt: str, when_empty: str, title: str = "Prompt", problems: Sequence[Problem] = ()) -> list[Card]:
    size = count(len(prompt.split()), "word") if prompt.strip() else "Empty"
    return [card("prompt", title, size, "chat-text", "purple", prompt.strip() or when_empty, *problems, body_lines=4)]


def skill_stage(skills: Sequence[AttachedSkill], problems: Sequence[Problem], unused: str = "") -> list[Card]:
    cards = []
    for skill in skills:
        name = skill.name
        own = concerning(problems, "_skill", about=name)
        idle = unused or ("not loaded" if concerning(own, "unused_skill") else "")
        body = skill.description if len(skills) < 3 else ""
        subtitle = f"Skill, {idle}" if idle else "Skill"
        cards.append(card(f"skill:{name}", name, subtitle, "book-open", "teal", body, *own, dimmed=bool(idle)))
    return cards


def delivery_stage(targets: Sequence[Target], problems: Sequence[Problem]) -> list[Card]:
    names = ", ".join(target.text for target in targets)
    faults = concerning(problems, "delivery_error", "unreachable_target", "unconfirmed_delivery")
    return [card("deliver", "Delivery", names, "paper-plane-tilt", "green", whom_reached(targets), *faults)]


def whom_reached(targets: Sequence[Target]) -> str:
    return "\n".join(target.words for target in targets if target.chats or not target.warning)


def meaning_of(target: Target) -> EntryMeaning:
    """Whom a target reaches, for a row that names the target already."""
    why = target.warning.removeprefix(f"{target.text} r")
    return EntryMeaning(f"R{why}", is_warning=True) if why else EntryMeaning(target.words)


def script_target(api: Api, reference: str, note: str = "") -> EditTarget:
    script = StoredText(api, TextRef("script", reference))
    return EditTarget(
        preview(reference),
        script.read,
        script.write,
        script.history,
        filename=reference,
        note=preview(note),
        subject=f"the script scripts/{reference}",
        write_unchecked=lambda expected, text: script.write(expected, text, check=False),
    )
