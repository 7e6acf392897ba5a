"""The steps of a run, and the questions among them. The canvas, the terminal and history all fold the same steps."""

import time
from collections.abc import Container
from typing import TYPE_CHECKING, Any, Final, Literal, TypedDict, cast

from msgspec import Struct

from engine.errors import Refused

ItemPath = tuple[int, ...]
"""Which item of each enclosing loop, counted from 0. Empty outside loops."""


class StepFacts(TypedDict, total=False):
    """All that a step records beside its outputs."""

    error: str
    note: str
    warning: str
    """The step is done, but its result is not whole. The run says so too."""
    transcript: list[dict[str, Any]]
    """What an agent said and did."""
    prompt: str
    system: str
    """Both as they were sent to the model."""
    stderr: str
    """A command's error output."""
    printed: str
    """What its code printed."""
    replaced: dict[str, str]
    """The `path` of the file that it replaced, and the `copy` that is kept with the run."""
    progress: str
    skip: Literal["failure", "branch", "dry_run"]
    reason: str
    """Why it was skipped."""
    count: int
    """For a For each: how many items it opened."""
    lengths: dict[str, int]
    """In an abridged reading: how long each list among its outputs really is."""
    round: int
    """For a Run flow that repeats: the round that it has got to."""
    result: Any
    """What a tool gave, where that failed its checkpoint."""
    model: str
    model_calls: int
    input_tokens: float
    output_tokens: float
    cost_usd: float
    attempt: int
    """From the second on."""
    outcome: Literal["unknown"]
    """Nobody knows whether the call had its effect."""
    pinned: bool
    bypassed: bool
    reused: bool
    """An earlier attempt of the run made the call."""
    assumed: bool
    """The user marked it as done."""
    routed: bool
    """Its failure went to its error port."""
    carried_on: bool
    """Its loop went on after its failure."""

    would: str
    """In a dry run: what the step would have done, as a sentence that starts with Would."""
    limit: bool
    """It was not made, because the run had reached a limit."""
    until: float
    """For a Wait: when it is over, in seconds since the epoch."""

    question: dict[str, Any]
    """The fields of a Question, without `node`."""
    private: bool
    """Its inputs are not shown."""

    # The engine's own, by which it knows a call again.
    signature: str
    key: str
    """Its key in the cache."""
    item_id: str
    moved_from: str
    """The item id under which an earlier attempt recorded the same call."""
    called_at: float
    """When the call last did anything, in seconds since the epoch. A reused result keeps its time."""
    has_effect: bool
    redo: bool
    kept: dict[str, Any]
    """What the call reported while it ran."""
    between_attempts: bool
    shell: dict[str, Any]
    """What it changed for later shell steps."""

    # A node sets these while it works. They are not recorded.
    paid: bool
    """A request that is billed has been sent, so the call counts even with no answer."""
    denied: bool
    if_interrupted: str
    """The error, if it times out from here on."""


ITEM_ID: Final = "item_id"
MOVED_FROM: Final = "moved_from"
CALLED_AT: Final = "called_at"
HAS_EFFECT: Final = "has_effect"
REDO: Final = "redo"
ENGINE_FACTS = frozenset(
    ("signature", "key", ITEM_ID, MOVED_FROM, CALLED_AT, HAS_EFFECT, REDO, "kept", "between_attempts", "shell")
)
"""They never leave the engine."""
SPENT: Final = ("input_tokens", "output_tokens", "cost_usd")
"""The facts that add up."""

ACTIVE = ("running", "waiting")
FAILED = ("error", "interrupted")
RESUMABLE = ("error", "cancelled", "interrupted")
INSIDE = "›"
"""Joins the id of a node that runs a flow to the id of a node in that flow."""

# Read back as any object: decoding by StepFacts would drop a fact that it lacks, and refuse a provider's odd figure.
if TYPE_CHECKING:
    _StoredFacts = StepFacts
else:
    _StoredFacts = dict[str, Any]


class Step(Struct, array_like=True, gc=False):
    """One change in the state of one node, for one loop item. It is stored as an array of its fields."""

    node: str
    """The node's id, after those of the nodes that it runs inside."""
    item: ItemPath
    status: str
    started: float
    ended: float
    """Both in seconds since the attempt began."""
    outputs: dict[str, Any] | None
    facts: _StoredFacts | None


class Question(Struct, frozen=True):
    """What a run waits for a person to answer: an approval, or an Ask me node."""

    id: str
    title: str
    kind: Literal["command", "ask"]
    description: str
    command: str
    """The command to approve, or the value as text."""
    value: Any = None
    """For Ask me."""
    node: str = ""
    expires_at: float = 0
    """When Ask me's time limit rejects it, in seconds since the epoch. 0 if it has none."""

    @property
    def has_expired(self) -> bool:
        return 0 < self.expires_at <= time.time()

    def refuse_if_expired(self) -> None:
        if self.has_expired:
            raise Refused("That answer came too late: the time limit has passed, so it counts as rejected.")

    @property
    def text(self) -> str:
        """What is asked, in a line: Ask me's question, or the command."""
        return self.description if self.kind == "ask" else self.command


class EditedValue(Struct, frozen=True, tag=True):
    """The answer to Ask me that approves another value than the one it showed."""

    value: Any


class Rejection(Struct, frozen=True, tag=True):
    """The answer to Ask me that rejects it, with a reason for the flow."""

    reason: str


Answer = bool | EditedValue | Rejection


def facts_without(facts: StepFacts, names: Container[str]) -> StepFacts:
    return cast(StepFacts, {name: fact for name, fact in facts.items() if name not in names})


def outer_id(journal_id: str) -> str:
    """The node of the run's own flow that this one is, or runs inside."""
    return journal_id.partition(INSIDE)[0]


def status_word(status: str) -> str:
    return {"error": "Failed", "cached": "Reused", "cancelled": "Stopped"}.get(status, status.capitalize())


def item_number(item: ItemPath) -> str:
    """An item as people count, such as 3.1."""
    return ".".join(str(index + 1) for index in item)
