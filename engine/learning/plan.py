"""What was learned of a job, before it is drawn as nodes and wires."""

from typing import Any

from msgspec import Struct

from engine.learning.examples import names_in, slot
from engine.learning.transcript import ChatCall
from engine.nodes.steps.checkpoints import texts_in

SCRIPT, JOB_PROMPT = "script_output", "job_prompt"
"""The names by which expressions read what Hermes gives the agent."""
MESSAGE = "message"


class PlannedCall(Struct):
    name: str
    """By which later expressions read its result."""
    title: str
    tool: str
    arguments: dict[str, Any]
    """With templates for texts."""
    past: list[ChatCall]
    exit_codes: list[int] = []
    """Those besides 0 that were an answer."""
    over: str = ""
    """If it is made for each item of a list, the list's expression."""
    gives_json: bool = False
    """In a loop: each result is the text of a JSON object, and is collected as that object."""
    is_optional: bool = False
    """The agent was only looking around, so it is left out unless its result is used."""

    @property
    def reads(self) -> list[str]:
        """The names of the results that it takes values from."""
        return names_in([*texts_in(self.arguments), slot(self.over or "true")])

    @property
    def status_name(self) -> str:
        return f"{self.name}_status"


class PlannedCheck(Struct, frozen=True):
    """Hands the run to the agent unless its conditions hold."""

    conditions: list[str]


class PlannedWriting(Struct):
    """The one model call, where a later step needs its words."""

    results: list[str]
    """The names of those that the model is given."""
    texts: dict[str, str] = {}
    """By name, what each of the texts that it writes is for."""


class AnswerCase(Struct, frozen=True):
    name: str
    conditions: list[str]
    template: str


class PlannedAnswer(Struct, frozen=True):
    """The first case that holds gives the message. With none, the model or the agent does."""

    cases: list[AnswerCase]
    asks_model: bool
    results: list[str]


class PlannedBranch(Struct, frozen=True):
    title: str
    acts: bool
    """It is the side that makes the call which only some runs made."""
    conditions: list[str]
    parts: "list[PlanPart]"


class PlannedFork(Struct, frozen=True):
    """Each branch ends with its own answer. A run that fits none is the agent's."""

    branches: list[PlannedBranch]


PlanPart = PlannedCall | PlannedCheck | PlannedWriting | PlannedAnswer | PlannedFork


def model_calls_of(plan: list[PlanPart]) -> int:
    """In a run that is like those that it was learned from."""
    end = plan[-1]
    if isinstance(end, PlannedFork):
        return max(model_calls_of(branch.parts) for branch in end.branches)
    assert isinstance(end, PlannedAnswer)
    return int(not end.cases or any(isinstance(part, PlannedWriting) for part in plan))
