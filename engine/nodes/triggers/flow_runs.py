"""The finished runs of another flow, as a trigger's events."""

import time
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from engine.errors import ClewError, NotFound
from engine.flow.graph import Vertex
from engine.flow.values import map_media, to_json, to_text
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.triggers.source import Findings, NothingYet, Trigger, TriggerEvent, as_object, is_wanted
from engine.records.followers import mark_read
from engine.records.header import RunHeader
from engine.records.json_record import header_record
from engine.records.pruning import DAY_S
from engine.records.store import RunStore
from engine.storage.files import digest

IDENTITY: tuple[str, ...] = ("flow",)
_FINISHED = ("done", "error", "interrupted")
_EVENT_KEYS = {"result", "status", "run"}
_ALL = -1


class FlowMemory(Struct, frozen=True):
    """The flow's id outlasts a rename."""

    id: str
    looked_at: float
    seen: set[str]
    """The attempts that ended in the day before that. One that is killed shows only later, with an earlier end."""


def follower_name(flow_id: str, node_id: str) -> str:
    return digest([flow_id, node_id])[:16]


def consents(profile: ProfileParts, vertex: Vertex) -> list[Consent]:
    return []


def check(trigger: Trigger) -> None:
    _followed(trigger)


def look(trigger: Trigger, memory: bytes | None) -> Findings:
    before = None if memory is None else msgspec.json.decode(memory, type=FlowMemory)
    flow_id, now = _followed(trigger, before.id if before else ""), time.time()
    follower = follower_name(trigger.flow_id, trigger.vertex.node.id)
    mark_read(trigger.profile.data_dir, flow_id, follower, before.looked_at if before else now)
    with closing(RunStore(trigger.profile.data_dir)) as runs:
        finished = {f"{header.id}:{header.attempt}": header for header in _finished(runs, flow_id)}
        new = [
            header
            for key, header in finished.items()
            if before and key not in before.seen and header.ended_at >= before.looked_at - DAY_S
        ]
        events = list(_events(trigger, runs, new))
    seen = {key for key, header in finished.items() if header.ended_at >= now - DAY_S}
    return Findings(events, msgspec.json.encode(FlowMemory(flow_id, now, seen)))


def newest(trigger: Trigger) -> TriggerEvent:
    with closing(RunStore(trigger.profile.data_dir)) as runs:
        for event in _events(trigger, runs, reversed(_finished(runs, _followed(trigger)))):
            return event
    raise NothingYet(f"The flow that it follows has no run yet that {trigger.params['when']}.")


def outputs(call: Call, value: str) -> Values:
    given = as_object(to_json(value))
    if given.keys() != _EVENT_KEYS:
        return {"result": given, "status": "done", "run": {}}
    return given | {"result": map_media(given["result"], lambda media: _own_copy(call, media))}


def _own_copy(call: Call, media: dict[str, Any]) -> dict[str, Any]:
    """The other run will be pruned. A value can be typed, so it may name only a run's file."""
    from engine.nodes.files.paths import is_inside, real_path
    from engine.nodes.files.store import keep_copy

    path = real_path(Path(str(media.get("path"))))
    if not is_inside(path, call.services.data_dir / "runs") or not path.is_file():
        raise NotFound(f"The other run no longer has its file {media.get('file')}.")
    return keep_copy(path, call.folder, media.get("kind"), to_text(media.get("file")))["$media"]


def _followed(trigger: Trigger, known_id: str = "") -> str:
    library = trigger.profile.library
    if known_id and library.path(known_id).exists():
        return known_id
    reference = trigger.required("flow", "Choose the flow to follow.")
    return library.open(reference).id if reference.lower().endswith(".json") else library.find_id(reference)


def _finished(runs: RunStore, flow_id: str) -> list[RunHeader]:
    """Oldest first. A run that somebody stopped has neither succeeded nor failed."""
    finished = (header for header in runs.recent(flow_id, _ALL) if header.status in _FINISHED)
    return sorted(finished, key=lambda header: header.ended_at)


def _events(trigger: Trigger, runs: RunStore, headers: Iterable[RunHeader]) -> Iterator[TriggerEvent]:
    for header in headers:
        succeeded = header.status == "done"
        if not is_wanted(trigger.params["when"], succeeded):
            continue
        try:
            view = runs.view(header.id)
        except (ClewError, OSError):
            # Its record is damaged. That it ended is still known.
            results, chain = {}, 0
        else:
            options = view.setup.options
            if options.dry_run or options.is_partial:
                continue
            results, chain = view.results(), options.chain
        value = {"result": results, "status": "done" if succeeded else "error", "run": header_record(header)}
        yield TriggerEvent(f"{header.flow_name}, run {header.id}", msgspec.json.encode(value).decode(), chain + 1)
