"""Descriptions of the flows and routines that a Run flow or Run routine node can run."""

from typing import Literal

from msgspec import Struct

from engine.flow.ports import Port
from engine.storage.files import digest

TargetKind = Literal["flow", "routine"]
"""Also the name of the setting that says which one."""


def is_routine_id(flow_id: str) -> bool:
    """A routine's id stands wherever a flow's may: in a run's record, a schedule and the usage table."""
    return flow_id.startswith("rt_")


class RunTarget(Struct, frozen=True, omit_defaults=True):
    """One flow or routine. Where none was found, it has only a `problem`."""

    id: str = ""
    name: str = ""
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    problem: str = ""
    """Why a node can't run it."""


class RunTargets(Struct, frozen=True):
    """All of a profile's flows, or all of its routines."""

    kind: TargetKind
    by_id: dict[str, RunTarget]
    by_name: dict[str, RunTarget]
    """By `name_digest`, since a name may have to be masked."""
    unreadable: str = ""
    """Which files could not be read, and so may hold one that is not found."""

    def find(self, reference: str) -> RunTarget:
        if not reference.strip():
            return not_chosen(self.kind)
        if found := self.by_id.get(reference) or self.by_name.get(name_digest(self.kind, reference)):
            return found
        if self.kind == "flow":
            return RunTarget(problem=f"No flow has the name or id {reference!r}. `clew flow list` shows them.")
        missing = f"There is no routine {reference[:60]!r}. `clew routine list` shows them."
        return RunTarget(problem=f"{missing} {self.unreadable}".strip())


def not_chosen(kind: TargetKind) -> RunTarget:
    return RunTarget(problem=f"Choose the {kind} to run.")


def name_digest(kind: TargetKind, name: str) -> str:
    return digest(name_key(kind, name))[:16]


def name_key(kind: TargetKind, name: str) -> str:
    """A key to compare names by: equal for the spellings that mean one flow, or one routine."""
    return name.strip().casefold() if kind == "flow" else "-".join(name.lower().split())
