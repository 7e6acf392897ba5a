"""Decides whether a routine may run. A step's grant is kept as a node's is, so the runner itself enforces it."""

from typing import Any

from engine.errors import Refused
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.steps.routine import Routine, RoutineStep, followed_among, step_consent
from engine.nodes.tools.toolbox import access


class StepRefused(Refused):
    """A routine can't run because of one of its steps. It is found before any step has run."""

    number: int

    def __init__(self, routine: Routine, number: int, cause: str) -> None:
        super().__init__(f"{routine.name} can't run, because of step {number} ({routine.steps[number].tool}). {cause}")
        self.number = number


def claim_of(routine: Routine, step: RoutineStep) -> tuple[str, str, Any]:
    consent = step_consent(step.tool, step.args, step.parameters, routine.folder, step.dependencies, step.dates)
    return step.id, consent.kind, consent.scope


def blocked_steps(services: ProfileParts, routine: Routine) -> list[int]:
    """The numbers of the steps whose tool needs a grant."""
    tools = {tool for tool in {step.tool for step in routine.steps} if access(tool, services.settings) == "needs_grant"}
    return [number for number, step in enumerate(routine.steps) if step.tool in tools]


def waiting_steps(services: ProfileParts, routine: Routine) -> list[int]:
    """The blocked steps that nobody has allowed."""
    blocked = blocked_steps(services, routine)
    return [n for n in blocked if not services.grants.holds(routine.id, *claim_of(routine, routine.steps[n]))]


def parameters_reaching(routine: Routine) -> dict[str, set[str]]:
    """By step id: its own parameters, and those of the steps whose results it follows."""
    reaching: dict[str, set[str]] = {}
    for step in routine.steps:
        followed = (reaching[each.step] for each in followed_among(step.dependencies))
        reaching[step.id] = set(step.parameters).union(*followed)
    return reaching


def refuse_flaws(routine: Routine) -> None:
    for number, step in enumerate(routine.steps):
        if step.flaw:
            raise StepRefused(routine, number, f"{step.flaw} Edit or confirm its arguments first.")


def refuse_unless_ready(services: ProfileParts, routine: Routine) -> None:
    refuse_flaws(routine)
    if waiting := waiting_steps(services, routine):
        remedy = f"on the Routines page or with `clew routine allow {routine.name}`"
        raise StepRefused(routine, waiting[0], f"That tool is blocked until a person allows this routine, {remedy}.")
