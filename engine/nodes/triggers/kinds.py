"""The kinds of trigger, and the source of each that is polled. A source is loaded only for a flow that has it."""

from typing import Final

from engine.bridge.cancellation import Cancellation
from engine.flow.graph import Vertex
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.triggers.source import Trigger, TriggerSource

SCHEDULE: Final = "trigger.schedule"
WEBHOOK: Final = "trigger.webhook"
FEED: Final = "trigger.rss"
FOLDER: Final = "trigger.folder"
JOB: Final = "trigger.job"
FLOW: Final = "trigger.flow"
POLLED: Final = (FEED, FOLDER, JOB, FLOW)
TRIGGERS: Final = (SCHEDULE, WEBHOOK, *POLLED)


def source_of(vertex: Vertex) -> TriggerSource:
    if vertex.spec.id == FEED:
        from engine.nodes.triggers import feed

        return feed
    if vertex.spec.id == FOLDER:
        from engine.nodes.triggers import folder

        return folder
    if vertex.spec.id == JOB:
        from engine.nodes.triggers import cron_job

        return cron_job
    from engine.nodes.triggers import flow_runs

    return flow_runs


def place_of(vertex: Vertex) -> list[object]:
    """What says where its events come from."""
    names = source_of(vertex).IDENTITY if vertex.spec.id in POLLED else ()
    return [vertex.spec.id, *(vertex.params[name] for name in names)]


def polled_trigger(profile: ProfileParts, flow_id: str, vertex: Vertex) -> Trigger:
    needed = source_of(vertex).consents(profile, vertex)
    held = [one for one in needed if one.is_held(profile, flow_id, vertex.node.id)]
    return Trigger(profile, flow_id, vertex, held, Cancellation())
