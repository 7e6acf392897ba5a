"""Named groups of nodes. They only shape the picture, and a flow with none has no `groups` key."""

from collections.abc import Iterable

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.flow.model import Flow


class Group(Struct, frozen=True):
    id: str
    name: str
    nodes: tuple[str, ...]


def groups_of(flow: Flow) -> list[Group]:
    """A flow's groups, without the nodes that have gone. Another program's `groups` give none."""
    stored = _stored(flow) or []
    groups = (replace(group, nodes=tuple(key for key in group.nodes if key in flow.nodes)) for group in stored)
    return [group for group in groups if group.nodes]


def with_groups(flow: Flow, groups: Iterable[Group]) -> Flow:
    listed = [{"id": group.id, "name": group.name, "nodes": list(group.nodes)} for group in groups if group.nodes]
    if listed:
        return replace(flow, extra=flow.extra | {"groups": listed})
    return replace(flow, extra={k: v for k, v in flow.extra.items() if k != "groups"}) if _stored(flow) else flow


def _stored(flow: Flow) -> list[Group] | None:
    try:
        return msgspec.convert(flow.extra.get("groups", []), list[Group])
    except msgspec.ValidationError:
        return None
