"""Every node type of one profile."""

import threading
from collections.abc import Iterable
from functools import cached_property
from types import ModuleType

from engine.discovery import modules_of
from engine.flow.graph import Graph, Issue
from engine.flow.model import Flow
from engine.flow.secrets import mask_titled_secrets
from engine.nodes.definition import NodeType
from engine.nodes.hermes_needs import broken_need
from engine.nodes.services import Services
from engine.nodes.tools.code_arguments import wired_code_warning

TOOL_PREFIX = "tool:"
CATEGORIES = ("Inputs", "Text", "Lists", "JSON", "Logic", "Models", "Web", "Media", "Output", "Tools")


class Catalog:
    """A snapshot of the settings and the known tools. Make a new one when either changes."""

    def __init__(self, services: Services) -> None:
        self._services = services
        families = modules_of("engine.nodes.families")
        # These read files to describe themselves, which a local flow must not wait for.
        self._lazy = [family for family in families if getattr(family, "LAZY", False)]
        self._lock = threading.Lock()
        self._types: dict[str, NodeType] = {}
        self._load(family for family in families if family not in self._lazy)

    def get(self, type_id: str) -> NodeType | None:
        if kind := self._types.get(type_id):
            return kind
        if type_id.startswith(TOOL_PREFIX):
            from engine.nodes.tools.node import tool_node

            return self._types.setdefault(
                type_id, tool_node(type_id, type_id.removeprefix(TOOL_PREFIX), self._services)
            )
        self._load_lazy()
        # Arachne names a preset's second provider `preset.<role>~<server>`.
        return self._types.get(type_id) or self._types.get(type_id.partition("~")[0])

    @cached_property
    def offered(self) -> list[NodeType]:
        self._load_lazy()
        for name in sorted(self._services.toolbox.schemas):
            self.get(TOOL_PREFIX + name)
        rank = {category: index for index, category in enumerate(CATEGORIES)}
        kinds = (kind for kind in list(self._types.values()) if not kind.hidden)
        return sorted(kinds, key=lambda kind: rank.get(kind.category, len(rank)))

    def graph(self, flow: Flow) -> Graph:
        mask_titled_secrets(flow)
        graph, broken = Graph(flow, self), self._services.toolbox.broken
        for key, vertex in graph.vertices.items():
            if broken and (cause := broken_need(vertex, broken)):
                graph.issues.append(Issue("warning", cause, key))
            if vertex.node.type.startswith(TOOL_PREFIX) and (cause := wired_code_warning(vertex)):
                graph.issues.append(Issue("warning", cause, key))
        return graph

    def _load(self, families: Iterable[ModuleType]) -> None:
        self._types |= {kind.id: kind for family in families for kind in family.node_types(self._services)}

    def _load_lazy(self) -> None:
        with self._lock:
            self._load(self._lazy)
            self._lazy = []
