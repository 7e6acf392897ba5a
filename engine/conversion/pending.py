"""The flow that waits in the library for a job to adopt it. A job has at most one, beside the one that it runs."""

from collections.abc import Sequence
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.library import Library
from engine.flow.model import Flow
from engine.home.crons.jobs import Job
from engine.storage.files import digest

FlowAuthor = Literal["learned", "drafted", "edited"]
_KEY = "converts"


class FlowOrigin(Struct, frozen=True):
    """Kept in the flow's file: how it was made from a job."""

    job: str
    author: FlowAuthor
    seen: list[str]
    """The ids of the runs that it was made from."""
    content: str
    """Its `content_digest` then."""
    since: float = 0
    """Earlier runs take no part in its proof."""
    version: Literal[1] = 1


def content_digest(flow: Flow) -> str:
    """Of what it does. Moving a card changes nothing."""
    nodes = [[node.id, node.type, node.title, node.params, node.extra] for node in flow.nodes.values()]
    return digest([nodes, [[edge.source, edge.source_port, edge.target, edge.target_port] for edge in flow.edges]])[:20]


def origin_of(flow: Flow) -> FlowOrigin | None:
    try:
        origin = msgspec.convert(flow.extra.get(_KEY), FlowOrigin)
    except msgspec.ValidationError:
        return None
    return origin if origin.content == content_digest(flow) else replace(origin, author="edited")


def pending_flow(library: Library, job: Job) -> Flow | None:
    """The newest, for after an Undo there may be two."""
    stored = filter(None, (_readable(library, flow_id) for flow_id in _free_ids(job)))
    return max(stored, key=lambda flow: flow.updated_at, default=None)


def keep_pending(
    library: Library, job: Job, flow: Flow, author: FlowAuthor, seen: Sequence[str], by_agent: bool, since: float = 0
) -> Flow:
    """Store it in the place of the job's earlier one, which stays among its versions."""
    before = pending_flow(library, job)
    flow_id = before.id if before else _free_ids(job)[0]
    if not before and library.path(flow_id).exists():
        library.delete(flow_id)
    origin = FlowOrigin(job.id, author, list(seen), content_digest(flow), since)
    flow = replace(flow, id=flow_id, extra=flow.extra | {_KEY: msgspec.to_builtins(origin)})
    if before and origin_of(before) == origin:
        return before
    flow = replace(flow, name=before.name if before else _free_name(library, flow.name))
    return library.save(flow, before, "agent" if by_agent or author == "drafted" else "user")


def _free_ids(job: Job) -> list[str]:
    """Two, so that learning again never changes the flow that the job runs."""
    both = [f"f_{digest([job.id, turn])[:10]}" for turn in (1, 2)]
    return [flow_id for flow_id in both if not job.conversion or flow_id != job.conversion.flow]


def _free_name(library: Library, name: str) -> str:
    taken = {entry.name.strip().casefold() for entry in library.entries()}
    names = (name, *(f"{name} ({number})" for number in range(2, len(taken) + 2)))
    return next(one for one in names if one.strip().casefold() not in taken)


def _readable(library: Library, flow_id: str) -> Flow | None:
    try:
        return library.stored(flow_id)
    except InvalidInput:
        return None
