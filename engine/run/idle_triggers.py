"""Which of a flow's triggers take no part in a run, because another one started it."""

from msgspec.structs import replace

from engine.flow.graph import Graph
from engine.flow.operations import find_node
from engine.records.options import RunOptions


def idle_triggers(graph: Graph, options: RunOptions) -> set[str]:
    """The ids of the triggers whose branches are skipped.

    In a run by hand, a trigger that is given an input stands for the one that fired, and those with a test value
    take part too. A schedule or a route that is no trigger's skips none.
    """
    triggers = {key: vertex for key, vertex in graph.vertices.items() if vertex.spec.id.startswith("trigger.")}
    if options.trigger:
        return triggers.keys() - {options.trigger}
    if len(triggers) < 2 or options.origin in ("cron", "webhook"):
        return set()
    inputs = {key: replace(v.node, title=v.title) for key, v in graph.vertices.items() if v.spec.role == "input"}
    if triggers.keys().isdisjoint(find_node(inputs, reference).id for reference in options.inputs):
        return set()
    return {key for key, vertex in triggers.items() if not vertex.params["value"]}
