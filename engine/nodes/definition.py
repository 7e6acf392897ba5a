"""A node type: the code that does its work, beside its description, and what that code is given."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, Literal

from msgspec import Struct, field

from engine.bridge.cancellation import Cancellation
from engine.flow.expressions.scope import RunClock
from engine.flow.graph import Vertex
from engine.flow.model import Flow, Params
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.nodes.budget import Budget
from engine.nodes.profile_parts import ProfileParts
from engine.records.steps import ItemPath, StepFacts

Values = dict[str, Any]
"""By port name. An output that is left out is a branch not taken."""

Reuse = Literal["never", "opt_in", "briefly", "always"]
"""How long a result may stand in for a new call. `briefly` is for nodes that read the outside world."""

Effects = Literal["none", "possible", "once"]
"""What a second call would do: nothing more, perhaps repeat an effect, or what must never happen twice."""


def call_setting(vertex: Vertex, setting: Setting) -> Any:
    """A tool may have an argument of the same name, which is not ours to read."""
    own = next((s for s in vertex.spec.settings if s.name == setting.name), None)
    is_argument = own is not setting and setting.name in vertex.inputs
    return vertex.params[setting.name] if own and not is_argument else setting.default


class Consent(Struct, frozen=True):
    """Something that a person must grant before a node may run."""

    kind: str
    scope: Any
    """The grant holds only while this stays exactly the same."""
    question: str

    def is_held(self, profile: ProfileParts, flow_id: str, node_id: str) -> bool:
        return profile.grants.holds(flow_id, node_id, self.kind, self.scope)


SHELL_FACT: Final = "shell"
"""The fact in which a shell step reports what it changed for later ones. It is private: values may be secret."""


class ShellTrace(Struct, frozen=True):
    """What one earlier shell step left behind."""

    title: str
    vertex: Vertex
    changes: dict[str, Any] | None
    """Its `SHELL_FACT`. None if that is not known: the step was pinned, or marked as done."""


def shell_identity(traces: tuple[ShellTrace, ...]) -> list[Any]:
    """For a call's signature or cache key: the same arguments in another shell state are another call."""
    return [trace.changes for trace in traces if trace.changes]


class Call(Struct, kw_only=True, eq=False):
    """One blocking piece of work, as `NodeType.perform` gets it on a pool thread."""

    services: ProfileParts
    flow_id: str
    run_id: str
    vertex: Vertex
    inputs: Values
    folder: Path
    """For this run's files. Made by whoever first needs it."""
    started_in: str = ""
    """Where the run's relative paths lead."""
    timeout_s: float
    use_grants: bool
    shell: tuple[ShellTrace, ...] = ()
    """For a node that `uses_shell`: what those before it left, oldest first."""
    earlier: dict[str, Any] = {}
    """What earlier attempts at this same call gave to `progress`."""
    cancellation: Cancellation
    approve: Callable[[dict[str, Any]], bool]
    """Puts `{command, description}` to a person and waits. With nobody there, it is False at once."""
    progress: Callable[[dict[str, Any]], None]
    """Puts facts on disk while the call goes on. The card shows `progress`.

    `resumable` says that `earlier` is enough to carry on after an interruption, with nothing done twice.
    """
    item: ItemPath = ()
    dry_run: bool = False
    """The run writes, sends, commands and remembers nothing."""
    budget: Budget = field(default_factory=Budget)
    info: StepFacts = field(default_factory=StepFacts)
    """Facts for the run's record, such as `model`, `input_tokens`, `output_tokens`, `cost_usd` and `note`."""

    clock: RunClock = field(default_factory=lambda: RunClock(time.time()))
    """`clock.now()` is when the run began, in Hermes' time zone."""
    fill: Callable[[Values], Params] | None = None
    filled: Params | None = None

    @property
    def params(self) -> Params:
        """The settings, filled in from the inputs. `vertex.params` has them as they are typed."""
        if self.filled is None:
            self.filled = self.fill(self.inputs) if self.fill else self.vertex.params
        return self.filled

    @property
    def calls_left(self) -> int:
        return self.budget.calls_left

    def spend_call(self) -> None:
        """Goes before each call of a model. Raises LimitReached, which the node must let through."""
        self.budget.spend(self.info)

    def granted(self, consent: Consent) -> bool:
        return self.use_grants and consent.is_held(self.services, self.flow_id, self.vertex.node.id)

    def hermes(self, method: str, **params: Any) -> Any:
        """A bridge call that Stop and the node's timeout interrupt."""
        bridge = self.services.bridge
        return bridge.call(method, params, cancellation=self.cancellation, approve=self.approve, timeout_s=None)


class NodeType(Struct, frozen=True):
    """The code of a node type. Only the engine has it; graphs and front ends have just the `spec`."""

    spec: NodeSpec
    compute: Callable[[Params, Values], Values] | None = None
    """Quick and pure. Runs inline, and is never worth caching."""
    perform: Callable[[Call], Values] | None = None
    """Blocks. Runs on the pool."""
    try_inline: Callable[[Call], Values | None] | None = None
    """Tried on the run's own thread before `perform`. It is pure, and gives up within 50 ms, with None."""
    dry_run: Callable[[Call], Values] | None = None
    """Takes the place of `perform` in a dry run, with no grant. It sets `info["would"]`, and gives the outputs that it
    is sure of: what needs another is not run. A node that has effects and lacks this is not called at all."""
    variant: "Callable[[Params], NodeType] | None" = None
    """The code for these settings as they are typed, where its effects depend on them."""
    unpaid: bool = False
    """Its calls cost nothing, so a loop of them may be as long as a local one."""
    in_order: bool = False
    """Its calls are made one at a time, in the order in which they start."""
    resumable: bool = False
    """`Call.earlier` always tells whether a call that was interrupted had its effect."""
    permit: Callable[[Call], object] | None = None
    """Raises Refused where settings forbid the call. Asked before the cache is."""
    consents: Callable[[Vertex], list[Consent]] | None = None
    """The runner refuses the node until each of these is granted."""
    subflow: Callable[[Params], Flow] | None = None
    """In place of `compute` or `perform`: the flow that runs inside this node."""
    unattended_fault: Callable[[Params], str] | None = None
    """Why, with these settings, it fails in a run that nobody watches. Empty if it does not."""
    check: Callable[[Params], object] | None = None
    """Raises InvalidInput for settings that only the engine can judge. The spec's `checks` are for the others."""
    effects: Effects = "possible"
    private_inputs: bool = False
    """Past runs don't show what it was given."""
    reuse: Reuse = "never"
    fingerprint: Callable[[Call], Any] | None = None
    """What else the result depends on, for the cache key. None means that it can't be known."""
    changed_at: Callable[[Call], float] | None = None
    """When the file that it reads was last changed. A resume then sees that the file has been mended."""
    timeout_s: float | None = None
    """Replaces the default timeout, for slow kinds of work."""

    @property
    def id(self) -> str:
        return self.spec.id

    @property
    def has_effect(self) -> bool:
        """A call may change what later calls read. Generating media or sending a message does not."""
        return self.perform is not None and self.effects == "possible" and self.reuse in ("never", "opt_in")

    @property
    def sees_effects(self) -> bool:
        """The same call may give another result once a node that `has_effect` has run."""
        return self.perform is not None and self.effects != "once" and self.reuse != "always"
