"""What the `clew routine` verbs share."""

import argparse
from typing import Any

from app.cli.commands import Console
from engine.nodes.steps.checkpoints import Checkpoint
from engine.nodes.steps.permission import waiting_steps
from engine.nodes.steps.routine import Routine
from engine.routines.service import RoutineService
from engine.routines.words import dependency_words, gist, holds_secret, secret_note, untraced_note


def keeper_of(console: Console) -> RoutineService:
    return RoutineService(console.workspace, by_agent=console.by_agent)


def checkpoint_of(text: str) -> Checkpoint:
    kind, _, expect = text.partition(":")
    return Checkpoint(kind.strip().lower(), expect)


def assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip():
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name.strip(), value.encode(errors="replace").decode()


def summary_of(routine: Routine, waiting: list[int]) -> dict[str, Any]:
    flawed = [number for number, step in enumerate(routine.steps) if step.flaw]
    return {
        **{
            name: getattr(routine, name)
            for name in ("id", "name", "folder", "parameters", "updated_at", "by_agent", "is_traced")
        },
        "steps": len(routine.steps),
        "status": "flagged" if flawed else "blocked" if waiting else "ready",
        "flagged_steps": flawed,
        "blocked_steps": waiting,
    }


def show_routine(console: Console, routine: Routine, said: str = "") -> None:
    waiting = waiting_steps(console.workspace, routine)
    steps = [
        {
            "step": number,
            "tool": step.tool,
            "args": step.args,
            "checkpoint": step.checkpoint,
            "parameters": step.parameters,
            "uses_model": step.uses_model,
            "holds_secret": holds_secret(step.args),
            "flaw": step.flaw or None,
            "dependencies": dependency_words(routine, step),
        }
        for number, step in enumerate(routine.steps)
    ]

    def for_people() -> None:
        console.say(said or routine.name, "bold")
        console.say(f"Working folder: {routine.folder or 'the default of Hermes'}")
        for name, value in routine.parameters.items():
            console.say(f"Parameter {name}={value}")
        rows = (
            [
                n,
                step.tool,
                gist(step.args),
                step.checkpoint,
                step.flaw or ("blocked" if n in waiting else "uses a model" if step.uses_model else ""),
            ]
            for n, step in enumerate(routine.steps)
        )
        console.table(("Step", "Tool", "Arguments", "Checkpoint", ""), rows, "")
        for number, step in enumerate(routine.steps):
            for words in dependency_words(routine, step):
                console.say(f"Step {number}: {words}")
        if untraced := untraced_note(routine):
            console.note(untraced, "warn")

    note = secret_note(routine)
    console.result({"ok": True, **summary_of(routine, waiting), "calls": steps, "note": note or None}, for_people)
    if note and said:
        console.note(note, "warn")
