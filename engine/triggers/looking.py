"""One look at a trigger's source, whose findings go into the store."""

from contextlib import closing

from engine.errors import ClewError, explain
from engine.flow.graph import Vertex
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.triggers.kinds import place_of, polled_trigger, source_of
from engine.nodes.triggers.store import TriggerStore
from engine.storage.files import digest


def source_key(vertex: Vertex) -> str:
    return digest(place_of(vertex))[:20]


def look(profile: ProfileParts, flow_id: str, vertex: Vertex, store: TriggerStore) -> str:
    """Queue what is new. Gives what went wrong, if anything."""
    source, trouble = source_key(vertex), ""
    try:
        memory = store.memory(source)
        store.take(source, memory, source_of(vertex).look(polled_trigger(profile, flow_id, vertex), memory))
    except (ClewError, OSError) as error:
        trouble = explain(error)
    store.note_poll(trouble)
    return trouble


def first_look(profile: ProfileParts, flow_id: str, vertex: Vertex) -> None:
    """Remember what the source has now, unless it is known already. If it fails, the first good poll does this."""
    with closing(TriggerStore(profile.data_dir, flow_id, vertex.node.id)) as store:
        if store.memory(source_key(vertex)) is None:
            look(profile, flow_id, vertex, store)
