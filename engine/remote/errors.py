"""What can go wrong between here and an engine on another machine."""

from engine.api.core.events import ConnectionFault
from engine.errors import ClewError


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
