"""What the next run of a flow will do again, judged from its last run and the cache."""

from msgspec import Struct
from msgspec.structs import replace

from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.flow.versions import changes_between
from engine.nodes.definition import NodeType
from engine.run.cache import Cache, oldest_usable
from engine.run.options import RunOptions
from engine.run.reuse import cacheable
from engine.run.selection import choose, is_pinned
from engine.run.view import RunView

_BUILDING = RunOptions()


class Forecast(Struct, frozen=True):
    stale: list[str] = []
    """Nodes whose last result no longer follows from the flow as it is now."""
    calls: list[str] = []
    """Nodes that will, or after a new result before them may, call a tool or a model."""


def forecast(cache: Cache, graph: Graph, last: RunView | None) -> Forecast:
    chosen = choose(graph, _BUILDING)[0]
    changes = changes_between(_untitled(last.setup.flow if last else Flow()), _untitled(graph.flow))
    edited = {*changes.added, *changes.changed}
    stale: dict[str, None] = {}
    unsure: set[str] = set()
    calls = []
    for key in graph.order:
        vertex = graph.vertices[key]
        if key not in chosen or vertex.spec.role == "note" or not isinstance(kind := vertex.spec, NodeType):
            continue
        if is_pinned(vertex, _BUILDING):
            outputs = last.outputs(key) if last and key in last.nodes else None
            if key in edited and outputs != vertex.node.pin:
                stale[key] = None
            continue
        sources = [edge.source for edge in vertex.incoming]
        if key in edited or any(source in stale for source in sources):
            stale[key] = None
        blocks = (kind.perform or kind.subflow) and kind.role != "input" and not vertex.node.bypassed
        if key in stale or unsure.intersection(sources) or (blocks and not _will_be_reused(cache, kind, vertex, last)):
            unsure.add(key)
            calls += [key] if blocks else []
    return Forecast(list(stale) if last else [], calls)


def _untitled(flow: Flow) -> Flow:
    return replace(flow, nodes={key: replace(node, title="") for key, node in flow.nodes.items()})


def _will_be_reused(cache: Cache, kind: NodeType, vertex: Vertex, last: RunView | None) -> bool:
    node = last.nodes.get(vertex.node.id) if last else None
    if last is None or node is None or not node.steps:
        return False
    if inner := last.inner.get(vertex.node.id):
        return not any(step[6] and "signature" in step[6] for n in inner.nodes.values() for step in n.steps.values())
    facts = [step[6] or {} for step in node.steps.values() if (step[6] or {}).get("skip") != "branch"]
    return all(
        "key" in fact and cacheable(kind, vertex) and cache.holds(fact["key"], oldest_usable(kind)) for fact in facts
    )
