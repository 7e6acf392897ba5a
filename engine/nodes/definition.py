"""A node type: the code that does its work, beside its description, and what that code is given."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Final, Literal

from msgspec import Struct, field

from engine.bridge.cancellation import Cancellation
from engine.flow.graph import Vertex
from engine.flow.model import Flow, Params
from engine.flow.spec import NodeSpec, Setting
from engine.nodes.profile_parts import ProfileParts
from engine.records.steps import StepFacts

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
    info: StepFacts = field(default_factory=StepFacts)
    """Facts for the run's record, such as `model`, `input_tokens`, `output_tokens`, `cost_usd` and `note`."""

    @property
    def params(self) -> Params:
        return self.vertex.params

    def granted(self, consent: Consent) -> bool:
        grants, node_id = self.services.grants, self.vertex.node.id
        return self.use_grants and grants.holds(self.flow_id, node_id, consent.kind, consent.scope)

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
    permit: Callable[[Call], object] | None = None
    """Raises Refused where settings forbid the call. Asked before the cache is."""
    consents: Callable[[Vertex], list[Consent]] | None = None
    """The runner refuses the node until each of these is granted."""
    subflow: Callable[[Params], Flow] | None = None
    """In place of `compute` or `perform`: the flow that runs inside this node."""
    unattended_fault: Callable[[Params], str] | None = None
    """Why, with these settings, it fails in a run that nobody watches. Empty if it does not."""
    effects: Effects = "possible"
    private_inputs: bool = False
    """Past runs don't show what it was given."""
    reuse: Reuse = "never"
    fingerprint: Callable[[Call], Any] | None = None
    """What else the result depends on, for the cache key. None means that it can't be known."""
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
