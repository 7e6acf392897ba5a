"""What every trigger that is polled has in common: its events, and how it looks for them."""

from typing import Any, Protocol

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.errors import InvalidInput
from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.nodes.definition import Consent
from engine.nodes.profile_parts import ProfileParts

POLL_SCRIPT = "poll-"
"""How the name of a poll's script starts."""
MAX_CHAIN = 5


class NothingYet(InvalidInput):
    """A run by hand has no real data to use."""

    def __init__(self, cause: str) -> None:
        super().__init__(f"{cause} To try the flow, give this node a test value, or run it with --input.")


class TriggerEvent(Struct, frozen=True):
    """One thing that starts one run."""

    label: str
    """What people call it: a title, or a file's name."""
    value: str
    """What the trigger node is given as its `value`."""
    chain: int = 0
    """How many flows led to it, each by a trigger."""


class Findings(Struct, frozen=True):
    """What one look at a source found."""

    events: list[TriggerEvent]
    """Oldest first."""
    memory: bytes
    """For the next look."""


class Trigger(Struct, frozen=True):
    """A trigger node of one flow, in a poll or in a run."""

    profile: ProfileParts
    flow_id: str
    vertex: Vertex
    granted: list[Consent]
    """Those of its consents that are held."""
    cancellation: Cancellation

    @property
    def params(self) -> Params:
        return self.vertex.params

    def required(self, setting: str, remedy: str) -> str:
        if not (text := self.params[setting].strip()):
            raise InvalidInput(remedy)
        return text


class TriggerSource(Protocol):
    """A module that knows one kind of place where events come from."""

    IDENTITY: tuple[str, ...]
    """The settings that say which place it is. What is remembered of one place means nothing for another."""

    def consents(self, profile: ProfileParts, vertex: Vertex) -> list[Consent]: ...

    def check(self, trigger: Trigger) -> None:
        """Raises if no look could ever succeed with these settings."""

    def look(self, trigger: Trigger, memory: bytes | None) -> Findings:
        """With no memory it only remembers."""

    def newest(self, trigger: Trigger) -> TriggerEvent:
        """For a run by hand. Raises NothingYet."""


def is_wanted(when: str, succeeded: bool) -> bool:
    return when == "finished" or succeeded == (when == "succeeded")


def as_object(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
