"""The tasks and scopes that a plan is made of: a task for each node, and a scope for the flow and for each loop."""

from collections.abc import Callable, Iterator
from typing import Any

from msgspec import Struct

from engine.flow.filling import Filler
from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.flow.spec import ERROR_PORT
from engine.nodes.definition import NodeType, Values
from engine.records.steps import StepFacts

Conversion = Callable[[Any], Any]
TaskInput = tuple[str, int, int, str, Conversion | None]
"""Input port; the source's loop depth, slot and port; and the conversion, if one is needed."""

OPEN = " open"
"""The output by which the way into a sub-flow lets its nodes start. No real port has a leading space."""
OWN_VALUE = object()
"""Given to a sub-flow's input in place of a value, until a round has made one."""


class Place(Struct, frozen=True):
    """Which flow a task belongs to, and how the run got there."""

    flow_id: str
    prefix: str = ""
    trail: str = ""
    """The titles of the nodes that it runs inside."""
    via: tuple[tuple[str, Vertex], ...] = ()
    """Those nodes, each with the id of its own flow."""
    loops: tuple[str, ...] = ()
    routed: bool = False
    """One of them routes its failure, so a failure here does not fail the run."""
    skip_cache: bool = False


class Task(Struct, eq=False, gc=False):
    """One node in a plan, with its wires resolved."""

    node_id: str
    """Empty for a helper that the record leaves out."""
    vertex: Vertex
    kind: NodeType
    params: Params
    role: str
    """The node's role; or `enter` and `leave`, the two halves of a node that runs a flow; or `pin`, `idle`,
    `wait` or `memory`. A node that repeats a flow has `repeat` and `round`. `next` lets a loop's next item start."""
    place: Place
    loops: tuple[str, ...]
    slot: int
    """Where a frame keeps its outputs."""
    skip_cache: bool = False
    """It may reuse nothing from other runs."""
    compute: Callable[[Params, Values], Values] | None = None
    """Its kind's, for the settings as they are typed."""
    inline: bool = False
    """Nothing about the task is special, so it takes the scheduler's fast path."""
    filler: Filler | None = None
    """For a node with expressions."""
    facts: StepFacts | None = None
    """Recorded with each of its results."""
    wires: list[TaskInput] = []
    dependents: list["Task"] = []
    body: "Scope | None" = None
    """For a For each: what runs once per item. Slot 0 there gives the item."""
    outlet: "Task | None" = None
    """For a Collect: its stand-in outside the loop, which gives the list."""
    only_waits: bool = False
    """For a Collect: nothing reads its list, so no size limit applies."""

    is_withheld: bool = False
    """A dry run only describes it."""
    fed_back: dict[str, str] = {}
    """For a `repeat`: the input that each output feeds in the next round."""

    def params_for(self, inputs: Values) -> Params:
        """The settings, filled in. `params` has them as they are typed."""
        return self.filler.params(inputs) if self.filler else self.params

    @property
    def collected_port(self) -> str:
        """For a Collect: the output of its source that it gathers."""
        _, _, _, source_port, _ = self.wires[0]
        return source_port

    @property
    def is_error_unwired(self) -> bool:
        return all(edge.source_port != ERROR_PORT.name for edge in self.vertex.outgoing)

    @property
    def title(self) -> str:
        return self.place.trail + self.vertex.title


class Scope(Struct, eq=False):
    """The tasks of the flow outside all loops, or of one loop's body."""

    tasks: list[Task] = []
    waits: list[int] = []
    collects: list[Task] = []
    costly: bool = False
    """Something in it, at any depth, makes a blocking call."""
    paid: bool = False
    """One of those calls a tool or a model, or asks a person."""
    in_turn: bool = False
    """An item starts only when the one before it says so."""


def all_tasks(scope: Scope) -> Iterator[Task]:
    for task in scope.tasks:
        yield task
        if task.body:
            yield from all_tasks(task.body)


def followers_of(first: Task) -> set[Task]:
    """Every task that waits for this one, however indirectly."""
    found: set[Task] = set()
    pending = [first]
    while pending:
        task = pending.pop()
        next_ones = [*task.dependents, task.outlet] if task.outlet else [*task.dependents]
        if task.body:
            next_ones += [task.body.tasks[0], *(collect.outlet for collect in task.body.collects if collect.outlet)]
        pending += [other for other in next_ones if other not in found]
        found.update(next_ones)
    return found
