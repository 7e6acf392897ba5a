"""What can go wrong between here and an engine on another machine."""

from engine.api.core.events import ConnectionFault
from engine.errors import ClewError, Refused


class Offline(ClewError):
    """The call did not reach the engine, or changes nothing."""

    code = "offline"


class OutcomeUnknown(ClewError):
    """A command was sent, and no answer came. It is never sent to another engine."""

    code = "outcome_unknown"


class CannotConnect(ClewError):
    code = "cannot_connect"
    fault: ConnectionFault

    def __init__(self, fault: ConnectionFault, message: str) -> None:
        super().__init__(message)
        self.fault = fault


class UnknownStandIn(Refused):
    """A call holds a stand-in that was edited, or whose secret the engine no longer has."""

    stand_ins: list[str]

    def __init__(self, stand_ins: list[str]) -> None:
        super().__init__(
            "A word that begins with REDACTED_ and stands for a secret was changed, or that secret is gone. "
            "Nothing was written. Undo the change, or replace the whole word with the secret."
        )
        self.stand_ins = stand_ins
