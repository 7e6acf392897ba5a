"""Every node type of one profile: its description, and apart from that the code that runs it."""

import threading
from contextlib import suppress
from functools import cached_property
from types import ModuleType
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.discovery import modules_of
from engine.errors import ClewError, InvalidInput
from engine.flow.graph import Graph, Issue, Vertex
from engine.flow.model import Flow
from engine.flow.ports import AFTER, Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.flow.targets import RunTarget, TargetKind
from engine.flow.tools import TOOL_PREFIX, without_provider
from engine.flow.validation import validated_graph
from engine.nodes.definition import Consent, NodeType
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.tools.toolbox import FORBIDDEN_TOOLS

if TYPE_CHECKING:
    from engine.flow.catalog import NodeCatalog
    from engine.nodes.flow_targets import FlowTargets
    from engine.nodes.steps.routine_targets import RoutineTargets

CATEGORIES = (
    "Triggers",
    "Inputs",
    "Text",
    "Lists",
    "JSON",
    "Logic",
    "Memory",
    "Models",
    "Web",
    "Files",
    "Media",
    "Output",
    "Tools",
)


class Catalog:
    """A profile's node types, for one state of the settings and the known tools. Make a new one when either changes.

    Each module in `families` has `node_types(catalog)`. One that also has `LOADED_FOR`, the starts of its types' ids,
    is not asked until a flow has such a node, so that no other flow waits for what it imports or reads.
    """

    def __init__(self, profile: ProfileParts) -> None:
        self.profile = profile
        self._families = list(modules_of("engine.nodes.families"))
        self._lock = threading.Lock()
        self._loaded: dict[ModuleType, list[str]] = {}
        self._types: dict[str, NodeType] = {}
        for family in self._families:
            if not hasattr(family, "LOADED_FOR"):
                self._load(family)

    def add(self, kind: NodeType) -> NodeType:
        spec = replace(
            kind.spec,
            inputs=_with_after(kind),
            settings=tuple(_as_offered(setting, kind.spec) for setting in kind.spec.settings),
            does_work=kind.perform is not None,
            acts_once=kind.effects == "once",
            may_need_grant=kind.consents is not None,
        )
        self._types[spec.id] = added = replace(kind, spec=spec)
        return added

    def get(self, type_id: str) -> NodeSpec | None:
        kind = self._types.get(type_id) or self._find(type_id)
        return kind.spec if kind else None

    def code_of(self, vertex: Vertex) -> NodeType:
        """The code that runs a node. One of an unknown type has none."""
        kind = self._types.get(vertex.spec.id) or self._find(vertex.spec.id) or NodeType(vertex.spec)
        return kind.variant(vertex.params) if kind.variant else kind

    def target(self, kind: TargetKind, reference: str) -> RunTarget:
        return (self.flows if kind == "flow" else self.routines).find(reference)

    @property
    def broken(self) -> dict[str, str]:
        return self.profile.toolbox.broken

    @property
    def offered(self) -> list[NodeSpec]:
        return [spec for spec in self._all_specs if not spec.hidden]

    @cached_property
    def flows(self) -> "FlowTargets":
        from engine.nodes.flow_targets import FlowTargets

        return FlowTargets(self.profile.library, self)

    @cached_property
    def routines(self) -> "RoutineTargets":
        from engine.nodes.steps.routine_targets import RoutineTargets

        return RoutineTargets(self.profile)

    def as_data(self) -> "NodeCatalog":
        """All that a front end needs to make the same graphs as `graph` does."""
        from engine.flow.catalog import NodeCatalog

        types = {spec.id: spec for spec in self._all_specs}
        return NodeCatalog(types, self.flows.all(), self.routines.all(), FORBIDDEN_TOOLS, self.broken)

    def graph(self, flow: Flow) -> Graph:
        return validated_graph(flow, self)

    def fully_checked(self, flow: Flow) -> Graph:
        """Its graph, also with the faults that a front end's copy of the catalog can't find."""
        graph = self.graph(flow)
        for key, vertex in graph.vertices.items():
            if (kind := self._types.get(vertex.spec.id)) and kind.check and not vertex.node.bypassed:
                try:
                    kind.check(vertex.params)
                except InvalidInput as error:
                    graph.issues.append(Issue("error", str(error), key))
        return graph

    def consents(self, vertex: Vertex) -> list[Consent]:
        """What a person must grant before this node may run."""
        ask = self.code_of(vertex).consents
        return ask(vertex) if ask else []

    def flows_within(self, flow: Flow) -> list[Flow]:
        """The flow and, once each, those that it runs at any depth. One that can't be found is left out."""
        found = {flow.id: flow}
        pending = [flow]
        while pending:
            for node in pending.pop().nodes.values():
                kind = self._types.get(node.type) or self._find(node.type)
                if kind and kind.subflow:
                    with suppress(ClewError, OSError):
                        params, _ = kind.spec.read_params(node.params)
                        if (inner := kind.subflow(params)).id not in found:
                            found[inner.id] = inner
                            pending.append(inner)
        return list(found.values())

    @cached_property
    def _all_specs(self) -> list[NodeSpec]:
        """In the order of the palette."""
        ids = [type_id for family in self._families for type_id in self._load(family)]
        ids += [TOOL_PREFIX + name for name in sorted(self.profile.toolbox.schemas)]
        ids += [type_id for type_id in list(self._types) if not type_id.startswith(TOOL_PREFIX)]
        specs = [spec for type_id in dict.fromkeys(ids) if (spec := self.get(type_id))]
        rank = {category: index for index, category in enumerate(CATEGORIES)}
        return sorted(specs, key=lambda spec: rank.get(spec.category, len(rank)))

    def _find(self, type_id: str) -> NodeType | None:
        """A type that has not been asked for yet."""
        if type_id.startswith(TOOL_PREFIX):
            from engine.nodes.tools.node import tool_node

            self._types[type_id] = kind = tool_node(type_id.removeprefix(TOOL_PREFIX), self.profile)
            return kind
        for family in self._families:
            if type_id.startswith(getattr(family, "LOADED_FOR", ())):
                self._load(family)
        return self._types.get(type_id) or self._types.get(without_provider(type_id))

    def _load(self, family: ModuleType) -> list[str]:
        """Gives the ids of its types."""
        with self._lock:
            if family not in self._loaded:
                self._loaded[family] = [self.add(kind).id for kind in family.node_types(self)]
            return self._loaded[family]


def _with_after(kind: NodeType) -> tuple[Port, ...]:
    inputs = kind.spec.inputs
    does_work = (kind.perform or kind.subflow) and kind.spec.role != "input"
    return (*inputs, AFTER) if does_work and all(port.name != AFTER.name for port in inputs) else inputs


def _as_offered(setting: Setting, spec: NodeSpec) -> Setting:
    """What a run replaces, and what says which flow or tool is meant, takes no expressions."""
    is_fixed = spec.role in ("input", "note") or setting.name in (spec.runs, spec.tool_setting)
    return replace(setting, syntax="plain") if is_fixed and setting.syntax == "template" else setting
