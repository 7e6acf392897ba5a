"""The cards that a job's thread and a route's have in common, and the texts that they open to."""

from collections.abc import Mapping, Sequence
from typing import Any

from app.editing import EditTarget
from app.text.words import count
from engine.home.crons.delivery import Target
from engine.home.problems import Problem, worst
from engine.home.profiles import Home
from engine.home.scripts import Script
from engine.home.skills.skill_set import Resolution
from engine.storage.redact import redact
from widgets.canvas import Card

_PREVIEW = 400


def masked(text: str) -> str:
    """The start of a text. It is masked before the cut, which could disguise a secret."""
    return redact(text[: 8 * _PREVIEW])[:_PREVIEW]


def card(
    card_id: str, title: str, subtitle: str, icon: str, tone: str, body: str = "", *problems: Problem, **more: Any
) -> Card:
    problem = worst(problems)
    return Card(
        card_id,
        masked(title),
        subtitle=masked(subtitle),
        icon=icon,
        tone=tone,
        body=masked(body),
        problem=masked(problem.message) if problem else "",
        problem_tone=problem.tone if problem else "bad",
        **more,
    )


def concerning(problems: Sequence[Problem], *endings: str, about: str | None = None) -> list[Problem]:
    return [problem for problem in problems if problem.kind.endswith(endings) and about in (None, problem.about)]


def script_stage(script: str, role: str, problems: Sequence[Problem]) -> list[Card]:
    missing = concerning(problems, "missing_script", "script_error", "bad_interpreter")
    if not script and not missing:
        return []
    return [card(f"script:{script}", script or "No script", "Script", "code", "orange", role, *missing)]


def prompt_stage(prompt: str, when_empty: str, title: str = "Prompt", problems: Sequence[Problem] = ()) -> list[Card]:
    size = count(len(prompt.split()), "word") if prompt.strip() else "Empty"
    return [card("prompt", title, size, "chat-text", "purple", prompt.strip() or when_empty, *problems, body_lines=4)]


def skill_stage(skills: Mapping[str, Resolution], problems: Sequence[Problem], unused: str = "") -> list[Card]:
    cards = []
    for name, found in skills.items():
        own = concerning(problems, "_skill", about=name)
        idle = unused or ("not loaded" if concerning(own, "unused_skill") else "")
        body = found.skill.description if found.skill and len(skills) < 3 else ""
        subtitle = f"Skill, {idle}" if idle else "Skill"
        cards.append(card(f"skill:{name}", name, subtitle, "book-open", "teal", body, *own, dimmed=bool(idle)))
    return cards


def delivery_stage(targets: Sequence[Target], problems: Sequence[Problem]) -> list[Card]:
    names = ", ".join(target.text for target in targets)
    faults = concerning(problems, "delivery_error", "unreachable_target", "unconfirmed_delivery")
    return [card("deliver", "Delivery", names, "paper-plane-tilt", "green", whom_reached(targets), *faults)]


def whom_reached(targets: Sequence[Target]) -> str:
    return "\n".join(target.words for target in targets if target.chats or not target.warning)


def meaning_of(target: Target) -> tuple[str, bool]:
    """For a row that names the target already."""
    why = target.warning.removeprefix(f"{target.text} r")
    return (f"R{why}", True) if why else (target.words, False)


def script_target(home: Home, reference: str, note: str = "") -> EditTarget:
    script = Script(home, reference)
    return EditTarget(
        masked(reference),
        script.read,
        script.write,
        script.history,
        filename=reference,
        note=masked(note),
        subject=f"the script scripts/{reference}",
    )
