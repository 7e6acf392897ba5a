"""Reads from a run's record how far it got through a routine's steps."""

from collections.abc import Collection, Sequence

from msgspec import Struct

from engine.flow.interface import TOOL_STEP
from engine.records.view import RunView

REPLAY_KEY = "replay"
"""A key of the flow that ran, for what a later run needs in order to carry on from it."""
_FINISHED = ("done", "cached")


class ReplayProgress(Struct, frozen=True):
    """Where a run left a routine, in terms of the steps that it has now."""

    finished: list[str]
    """Step ids, also of the runs that this one carried on from."""
    next_step: int | None
    """None when every step has run."""
    unknown: bool
    """That step was cut off, and may or may not have had its effect."""


def progress_of(view: RunView, step_ids: Sequence[str]) -> ReplayProgress:
    carried = view.setup.flow.extra.get(REPLAY_KEY, {})
    finished = [*carried.get("finished", ()), *finished_steps(view)]
    behind = set(finished)
    # After the last finished step, so that moving steps about never makes one run twice.
    start = max((number + 1 for number, step_id in enumerate(step_ids) if step_id in behind), default=0)
    pending = step_ids[start] if start < len(step_ids) and view.header.status != "done" else None
    unknown = pending in view.nodes and (
        view.status(pending) == "interrupted" or view.facts(pending).get("outcome") == "unknown"
    )
    return ReplayProgress(finished, start if pending else None, unknown)


def finished_steps(view: RunView) -> list[str]:
    """The ids of the steps that this run itself has finished."""
    nodes = view.setup.flow.nodes
    return [key for key, node in nodes.items() if node.type == TOOL_STEP and view.status(key) in _FINISHED]


def values_of(view: RunView, parameters: Collection[str]) -> dict[str, str]:
    """The values that a replay was given, for those parameters that its routine still has."""
    given = view.setup.flow.extra.get(REPLAY_KEY, {}).get("values", {})
    return {name: value for name, value in given.items() if name in parameters}


def model_calls_of(view: RunView) -> int:
    return sum(view.facts(node_id).get("model_calls", 0) for node_id in view.nodes)
