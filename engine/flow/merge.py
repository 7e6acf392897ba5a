"""Joins two sets of edits to one flow, when they don't touch the same thing."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from engine.errors import Conflict
from engine.flow.model import Flow

_ABSENT = object()


def merge_flows(base: Flow, mine: Flow, theirs: Flow) -> Flow:
    """The result carries their revision. Raises Conflict where keeping one side would lose the other."""
    fields = ("name", "description", "nodes", "extra")
    merged = {name: _merge(getattr(base, name), getattr(mine, name), getattr(theirs, name), name) for name in fields}
    wires = [{edge.id: edge for edge in flow.edges} for flow in (base, mine, theirs)]
    edges = tuple(_merge(wires[0], wires[1], wires[2], "wires").values())
    added = [[edge for key, edge in side.items() if edge != wires[0].get(key)] for side in wires[1:]]
    for edge in added[0] + added[1]:
        if any(end in base.nodes and end not in merged["nodes"] for end in (edge.source, edge.target)):
            raise Conflict("One side wired a node that the other deleted.")
    if {(e.target, e.target_port) for e in added[0] if e != wires[2].get(e.id)} & {
        (e.target, e.target_port) for e in added[1] if e != wires[1].get(e.id)
    }:
        raise Conflict("Both sides wired the same port.")
    return replace(theirs, edges=edges, **merged)


def _merge(base: Any, mine: Any, theirs: Any, what: str) -> Any:
    if mine is theirs or mine == base:
        return theirs
    if theirs in (base, mine):
        return mine
    if all(isinstance(side, Struct) for side in (base, mine, theirs)):
        return replace(mine, **_merge(asdict(base), asdict(mine), asdict(theirs), what))
    if all(isinstance(side, dict) for side in (base, mine, theirs)):
        merged = {
            key: _merge(base.get(key, _ABSENT), mine.get(key, _ABSENT), theirs.get(key, _ABSENT), f"{what} › {key}")
            for key in theirs | mine
        }
        return {key: value for key, value in merged.items() if value is not _ABSENT}
    raise Conflict(f"Both sides changed {what}.")
