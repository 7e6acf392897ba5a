"""Makes a flow's graph with all of its issues. The engine's catalog and a front end's copy both come here."""

from engine.flow.graph import Graph, Issue
from engine.flow.model import Flow
from engine.flow.scratch_files import shared_scratch_files
from engine.flow.spec import Specs
from engine.flow.titled_secrets import mask_titled_secrets
from engine.flow.unused_settings import unused_settings


def validated_graph(flow: Flow, specs: Specs) -> Graph:
    mask_titled_secrets(flow)
    graph, broken = Graph(flow, specs), specs.broken
    has_loop = False
    for key, vertex in graph.vertices.items():
        if broken and (cause := vertex.broken_need(broken)):
            graph.issues.append(Issue("warning", cause, key))
        if vertex.spec.role == "input" and vertex.spec.does_work:
            # A trigger with no data yet looks for a schedule that can start the run instead.
            vertex.peers = graph.vertices
        if vertex.spec.code_inputs and (cause := vertex.code_warning()):
            graph.issues.append(Issue("warning", cause, key))
        graph.issues += unused_settings(vertex)
        if vertex.loops:
            has_loop = True
    if has_loop:
        graph.issues += shared_scratch_files(graph)
    return graph
