"""Named groups of nodes. They only shape the picture, and a flow with none has no `groups` key."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.flow.model import Flow

GROUP_COLOURS = ("violet", "blue", "teal", "green", "yellow", "orange", "pink", "grey")


class Group(Struct, frozen=True, omit_defaults=True):
    id: str
    name: str
    nodes: tuple[str, ...]
    colour: str = GROUP_COLOURS[0]
    collapsed: bool = False
    """It is drawn as one card."""


def groups_of(flow: Flow) -> list[Group]:
    """A flow's groups, without the nodes that have gone. Another program's `groups` give none."""
    groups, taken = [], set[str]()
    for group in _stored(flow) or []:
        if nodes := tuple(key for key in dict.fromkeys(group.nodes) if key in flow.nodes and key not in taken):
            groups.append(replace(group, nodes=nodes))
            taken.update(nodes)
    return groups


def with_groups(flow: Flow, groups: Iterable[Group]) -> Flow:
    listed = [msgspec.to_builtins(group) | {"nodes": list(group.nodes)} for group in groups if group.nodes]
    if listed:
        return replace(flow, extra=flow.extra | {"groups": listed})
    return replace(flow, extra={k: v for k, v in flow.extra.items() if k != "groups"}) if _stored(flow) else flow


def _stored(flow: Flow) -> list[Group] | None:
    try:
        return msgspec.convert(flow.extra.get("groups", []), list[Group])
    except msgspec.ValidationError:
        return None
