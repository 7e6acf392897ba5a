"""What a trigger node gives in a run: for the event that fired, for a test value, or else for the newest real data."""

from contextlib import closing
from datetime import datetime

from engine.flow.graph import Vertex
from engine.flow.values import to_json
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.triggers.kinds import FEED, FOLDER, JOB, POLLED, SCHEDULE, WEBHOOK, source_of
from engine.nodes.triggers.source import NothingYet, Trigger


def consents(profile: ProfileParts, vertex: Vertex) -> list[Consent]:
    """One that has a value does not go to its source."""
    return [] if vertex.params["value"].strip() else source_of(vertex).consents(profile, vertex)


def give(call: Call) -> Values:
    vertex = call.vertex
    needed = source_of(vertex).consents(call.services, vertex) if vertex.spec.id in POLLED else []
    trigger = Trigger(call.services, call.flow_id, vertex, list(filter(call.granted, needed)), call.cancellation)
    value = call.params["value"]
    if not value.strip():
        try:
            value = _newest(trigger, call)
        except NothingYet as error:
            # The schedule can start this run instead.
            if all(peer.spec.id != SCHEDULE for peer in vertex.peers.values()):
                raise
            call.info["note"] = str(error)
            return {}
    return _outputs(trigger, call, value)


def _newest(trigger: Trigger, call: Call) -> str:
    kind = trigger.vertex.spec.id
    if kind == SCHEDULE:
        from engine.home.crons.schedule import zone_of

        return datetime.now().astimezone(zone_of(trigger.profile.home)).isoformat(timespec="seconds")
    if kind == WEBHOOK:
        from engine.nodes.triggers.store import TriggerStore

        with closing(TriggerStore(trigger.profile.data_dir, trigger.flow_id, trigger.vertex.node.id)) as store:
            if not (payload := store.last_payload()):
                raise NothingYet("No payload has arrived yet.")
        call.info["note"] = "It used the last payload that arrived."
        return payload
    event = source_of(trigger.vertex).newest(trigger)
    call.info["note"] = f"It used the newest: {event.label}"
    return event.value


def _outputs(trigger: Trigger, call: Call, value: str) -> Values:
    kind = trigger.vertex.spec.id
    if kind == SCHEDULE:
        return {"time": value}
    if kind == WEBHOOK:
        return {"body": to_json(value), "text": value}
    if kind == FEED:
        from engine.nodes.triggers import feed

        return feed.outputs(value)
    if kind == FOLDER:
        from engine.nodes.triggers import folder

        return folder.outputs(trigger, call, value)
    if kind == JOB:
        from engine.nodes.triggers import cron_job

        return cron_job.outputs(value)
    from engine.nodes.triggers import flow_runs

    return flow_runs.outputs(call, value)
