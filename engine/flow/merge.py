"""Joins two sets of edits to one flow, when they don't touch the same thing."""

from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from engine.errors import Conflict
from engine.flow.model import Edge, Flow

_ABSENT = object()


def merge_flows(base: Flow, mine: Flow, theirs: Flow) -> Flow:
    """Both sides' edits in one flow, with their revision. Raises Conflict where one side would undo the other."""
    fields = ("name", "description", "nodes", "extra")
    merged = {name: _merge(getattr(base, name), getattr(mine, name), getattr(theirs, name), name) for name in fields}
    base_wires, my_wires, their_wires = ({edge.id: edge for edge in flow.edges} for flow in (base, mine, theirs))
    edges = tuple(_merge(base_wires, my_wires, their_wires, "wires").values())
    added_by_me, added_by_them = _new_wires(my_wires, base_wires), _new_wires(their_wires, base_wires)
    for edge in added_by_me + added_by_them:
        if any(end in base.nodes and end not in merged["nodes"] for end in (edge.source, edge.target)):
            raise Conflict("One side wired a node that the other deleted.")
    my_ports = {(edge.target, edge.target_port) for edge in added_by_me if edge != their_wires.get(edge.id)}
    their_ports = {(edge.target, edge.target_port) for edge in added_by_them if edge != my_wires.get(edge.id)}
    if my_ports & their_ports:
        raise Conflict("Both sides wired the same port.")
    return replace(theirs, edges=edges, **merged)


def _new_wires(wires: dict[str, Edge], base_wires: dict[str, Edge]) -> list[Edge]:
    return [edge for key, edge in wires.items() if edge != base_wires.get(key)]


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
