"""What front ends show of a routine: its row in a list, and each of its steps."""

from typing import Literal

from msgspec import Struct

from engine.flow.step_dependencies import sources_of
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.steps.permission import waiting_steps
from engine.nodes.steps.routine import Routine
from engine.routines.words import (
    answer_words,
    dependency_words,
    gist,
    holds_secret,
    secret_note,
    short_folder,
    untraced_note,
)


class RoutineSummary(Struct, frozen=True):
    """A routine without its steps."""

    id: str
    name: str
    folder: str
    parameters: dict[str, str]
    suggestions: dict[str, str]
    updated_at: str
    by_agent: bool
    is_traced: bool
    steps: int
    tools: list[str]
    flagged_steps: list[int]
    """Those whose arguments a person must edit or confirm."""
    first_flaw: str
    """Why the first of them is flagged."""
    blocked_steps: list[int]
    """Those with a blocked tool that nobody has allowed."""

    @property
    def status(self) -> Literal["flagged", "blocked", "ready"]:
        if self.flagged_steps:
            return "flagged"
        return "blocked" if self.blocked_steps else "ready"


class StepDescription(Struct, frozen=True):
    """One step in words."""

    gist: str
    checkpoint: str
    flaw: str
    holds_secret: bool
    dependencies: list[str]
    """What a replay does about the values that it owes to earlier steps, a sentence each."""
    sources: list[int]
    """The numbers of those steps."""


class RoutineDetails(Struct, frozen=True):
    """A routine, with all that is said about it."""

    routine: Routine
    summary: RoutineSummary
    steps: list[StepDescription]
    short_folder: str
    untraced_note: str
    secret_note: str
    answer: str
    """What a replay says when it is done."""


def summary_of(profile: ProfileParts, routine: Routine) -> RoutineSummary:
    flagged = [number for number, step in enumerate(routine.steps) if step.flaw]
    return RoutineSummary(
        id=routine.id,
        name=routine.name,
        folder=routine.folder,
        parameters=routine.parameters,
        suggestions=routine.suggestions,
        updated_at=routine.updated_at,
        by_agent=routine.by_agent,
        is_traced=routine.is_traced,
        steps=len(routine.steps),
        tools=list(dict.fromkeys(step.tool for step in routine.steps)),
        flagged_steps=flagged,
        first_flaw=routine.steps[flagged[0]].flaw if flagged else "",
        blocked_steps=waiting_steps(profile, routine),
    )


def details_of(profile: ProfileParts, routine: Routine) -> RoutineDetails:
    numbers = {step.id: number for number, step in enumerate(routine.steps)}
    steps = [
        StepDescription(
            gist=gist(step.args),
            checkpoint=str(step.checkpoint),
            flaw=step.flaw,
            holds_secret=holds_secret(step.args),
            dependencies=dependency_words(routine, step),
            sources=[numbers[source] for source in sources_of(step.dependencies)],
        )
        for step in routine.steps
    ]
    return RoutineDetails(
        routine=routine,
        summary=summary_of(profile, routine),
        steps=steps,
        answer=answer_words(routine),
        short_folder=short_folder(routine.folder),
        untraced_note=untraced_note(routine),
        secret_note=secret_note([number for number, step in enumerate(steps) if step.holds_secret]),
    )
