"""Prints a routine for the `clew routine` verbs, and reads a checkpoint from their options."""

from typing import Any

from app.cli.commands import Console
from engine.api.routines import Checkpoint, RoutineDetails, RoutineSummary

_SUMMARY_KEYS = (
    *("id", "name", "folder", "parameters", "suggestions", "updated_at", "by_agent", "is_traced"),
    *("steps", "status", "flagged_steps", "blocked_steps"),
)


def checkpoint_of(text: str) -> Checkpoint:
    kind, _, expect = text.partition(":")
    return Checkpoint(kind.strip().lower(), expect)


def record_of(summary: RoutineSummary) -> dict[str, Any]:
    return {key: getattr(summary, key) for key in _SUMMARY_KEYS}


def show_routine(console: Console, details: RoutineDetails, said: str = "") -> None:
    """`said` tells what was just done to it."""
    calls = [
        {
            "step": number,
            "tool": step.tool,
            "args": step.args,
            "checkpoint": step.checkpoint,
            "parameters": step.parameters,
            "uses_model": step.uses_model,
            "holds_secret": described.holds_secret,
            "flaw": step.flaw or None,
            "dependencies": described.dependencies,
        }
        for number, (step, described) in enumerate(zip(details.routine.steps, details.steps, strict=True))
    ]
    document = {"ok": True, **record_of(details.summary), "calls": calls, "note": details.secret_note or None}
    document["answer"] = details.answer
    console.result(document, lambda: _print_routine(console, details, said))
    if details.secret_note and said:
        console.note(details.secret_note, "warn")


def _print_routine(console: Console, details: RoutineDetails, said: str) -> None:
    routine = details.routine
    console.say(said or routine.name, "bold")
    console.say(f"Working folder: {routine.folder or 'the default of Hermes'}")
    for name, value in routine.parameters.items():
        console.say(f"Parameter {name}={value}")
    rows = (
        [number, step.tool, details.steps[number].gist, step.checkpoint, _remark_on(details, number)]
        for number, step in enumerate(routine.steps)
    )
    console.table(("Step", "Tool", "Arguments", "Checkpoint", ""), rows, "")
    for number, described in enumerate(details.steps):
        for sentence in described.dependencies:
            console.say(f"Step {number}: {sentence}")
    console.say(f"Answer: {details.answer}")
    if routine.suggestions:
        offered = ", ".join(f"{name}={value}" for name, value in routine.suggestions.items())
        console.say(f"Suggested parameters: {offered}. Take them with `clew routine accept {routine.name}`.")
    if details.untraced_note:
        console.note(details.untraced_note, "warn")


def _remark_on(details: RoutineDetails, number: int) -> str:
    step = details.routine.steps[number]
    if step.flaw:
        return step.flaw
    if number in details.summary.blocked_steps:
        return "blocked"
    return "uses a model" if step.uses_model else ""
