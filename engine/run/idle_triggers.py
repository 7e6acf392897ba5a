"""Which of a flow's triggers take no part in a run, because another one started it."""

from engine.flow.graph import Graph
from engine.records.options import RunOptions


def idle_triggers(graph: Graph, options: RunOptions, fired: str = "") -> set[str]:
    """The ids of the triggers whose branches are skipped. `fired` is the one that started the run, if any did.

    In a run by hand, a trigger that is given a value stands for the one that fired.
    """
    triggers = {key: vertex for key, vertex in graph.vertices.items() if vertex.spec.id.startswith("trigger.")}
    if len(triggers) < 2:
        return set()
    given = {key for key, vertex in triggers.items() if vertex.params.get("value")}
    return triggers.keys() - ({fired} if fired else given or triggers.keys())
