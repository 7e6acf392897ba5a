"""Who is asking. One Actor goes with every call, and decides what it may do and see."""

import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Literal

from msgspec import Struct

ActorKind = Literal["person", "agent", "nobody"]
"""`nobody` is a script, a schedule or a route: it acts for the user, but nobody is there to ask."""

Masking = Literal["screen", "result", "none"]
"""`screen` masks known secrets and guesses at others. `result` makes no guess in a run's results, for a program that
reads them. `none` reveals."""

# Hermes gives its terminal no mark of its own, but each of its front ends sets one of these, and commands inherit it.
_AGENT_MARKS = (
    "HERMES_REAL_HOME",
    "HERMES_SESSION_ID",
    "HERMES_SESSION_KEY",
    "HERMES_SESSION_PLATFORM",
    "HERMES_INTERACTIVE",
    "HERMES_GATEWAY_SESSION",
    "HERMES_CRON_SESSION",
)


class Actor(Struct, frozen=True):
    kind: ActorKind
    read_only: bool = False
    masking: Masking = "screen"
    """What it asks for. An agent gets `screen` whatever it asks."""
    chat: str = ""
    """For an agent: the id of its session in Hermes, if that is known."""
    takes_stand_ins: bool = False
    """A window's. From another machine, what it asks for unmasked comes with a stand-in for each secret."""
    platform: str = ""
    """For an agent's shell: where its chat is, such as `telegram`, if that is known."""

    @property
    def is_person(self) -> bool:
        return self.kind == "person"

    @property
    def is_agent(self) -> bool:
        return self.kind == "agent"

    @property
    def masking_in_force(self) -> Masking:
        return "screen" if self.is_agent else self.masking


def actor_at_shell(has_terminal: bool) -> Actor:
    """Who is running this process. Hermes can give its agent a terminal, so its marks count first."""
    if _has_agent_marks(os.environ):
        chat, platform = os.environ.get("HERMES_SESSION_ID", ""), os.environ.get("HERMES_SESSION_PLATFORM")
        return Actor("agent", chat=chat, platform=platform or ("cli" if os.environ.get("HERMES_INTERACTIVE") else ""))
    return Actor("person" if has_terminal else "nobody")


def is_under_agent() -> bool:
    """Whether an agent's shell started this process, even with the marks taken out of its environment."""
    import psutil

    for parent in psutil.Process().parents():
        with suppress(psutil.Error, OSError):
            if _has_agent_marks(parent.environ()):
                return True
    return _has_agent_marks(os.environ)


def _has_agent_marks(environment: Mapping[str, str]) -> bool:
    return any(environment.get(name) for name in _AGENT_MARKS)
