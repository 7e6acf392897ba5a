"""A node type: its ports and settings, beside the function that does its work."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.flow.graph import Vertex
from engine.flow.model import Flow, Params
from engine.flow.spec import NodeSpec, Setting
from engine.home.settings import MAX_TIMEOUT_S

if TYPE_CHECKING:
    from engine.nodes.services import Services

Values = dict[str, Any]
"""By port name. An output that is left out is a branch not taken."""

Reuse = Literal["never", "opt_in", "briefly", "always"]
"""How long a result may stand in for a new call. `briefly` is for nodes that read the outside world."""

Effects = Literal["none", "possible", "once"]
"""What a second call would do: nothing more, perhaps repeat an effect, or what must never happen twice."""

CACHE = Setting(
    "cache",
    "boolean",
    label="Reuse results",
    help="On: also in unattended runs. Off: never. Default: while you build, if that is safe for this node.",
    advanced=True,
)
TIMEOUT = Setting(
    "timeout_s", "number", label="Timeout, in seconds", minimum=0.01, maximum=MAX_TIMEOUT_S, advanced=True
)
RETRIES = Setting("retries", "integer", 0, help="More attempts after a failure.", minimum=0, maximum=10, advanced=True)
RETRY_WAIT = Setting(
    "retry_wait_s",
    "number",
    2,
    "First wait, in seconds",
    "It doubles each time.",
    minimum=0,
    maximum=300,
    advanced=True,
)
CALL_SETTINGS = (CACHE, TIMEOUT, RETRIES, RETRY_WAIT)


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


SHELL_FACT = "shell"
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

    services: "Services"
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
    covered_by_outer_grant: bool = False
    """A grant for the node that this one runs inside covers it."""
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
    info: dict[str, Any] = {}
    """Facts for the run's record, such as `model`, `input_tokens`, `output_tokens`, `cost_usd` and `note`."""

    @property
    def params(self) -> Params:
        return self.vertex.params

    def granted(self, consent: Consent) -> bool:
        held = self.covered_by_outer_grant or self.services.grants.holds(
            self.flow_id, self.vertex.node.id, consent.kind, consent.scope
        )
        return self.use_grants and held

    def hermes(self, method: str, **params: Any) -> Any:
        """A bridge call that Stop and the node's timeout interrupt."""
        bridge = self.services.bridge
        return bridge.call(method, params, cancellation=self.cancellation, approve=self.approve, timeout_s=None)


class NodeType(NodeSpec, frozen=True, kw_only=True):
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
    grants_cover_subflow: bool = False
    """Its own grants stand for those of the nodes in its `subflow`."""
    uses_shell: Callable[[Params], bool] | None = None
    """With these settings, it starts from the shell state that the nodes before it left, and reports `SHELL_FACT`."""
    effects: Effects = "possible"
    private_inputs: bool = False
    """Past runs don't show what it was given."""
    reuse: Reuse = "never"
    fingerprint: Callable[[Call], Any] | None = None
    """What else the result depends on, for the cache key. None means that it can't be known."""
    timeout_s: float | None = None
    """Replaces the default timeout, for slow kinds of work."""
    hidden: bool = False
    """Works in a flow that has it, but is not offered."""
    summary: tuple[str, ...] = ()
    """The settings that the card shows."""

    @property
    def has_effect(self) -> bool:
        """A call may change what later calls read. Generating media or sending a message does not."""
        return self.perform is not None and self.effects == "possible" and self.reuse in ("never", "opt_in")

    @property
    def sees_effects(self) -> bool:
        """The same call may give another result once a node that `has_effect` has run."""
        return self.perform is not None and self.effects != "once" and self.reuse != "always"
