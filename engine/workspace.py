"""Opens one profile and hands out the parts of the engine."""

from contextlib import suppress
from functools import cached_property
from types import TracebackType
from typing import Self

from engine.bridge.cancellation import Cancellation
from engine.errors import Cancelled, ClewError
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from engine.flow.templates import Templates
from engine.home.profiles import Home
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Consent, NodeType
from engine.nodes.services import Services
from engine.run.cache import Cache
from engine.run.options import RunOptions
from engine.run.plan import make_plan, with_inputs
from engine.run.runner import Run
from engine.run.store import RunStore


class Workspace(Services):
    """Opening one reads nothing and writes nothing."""

    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.templates = Templates(self.data_dir)
        self.runs = RunStore(self.data_dir)
        self.cache = Cache(self.data_dir)

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self)

    def reload_settings(self) -> None:
        before = self.settings
        super().reload_settings()
        if self.settings != before:
            self.catalog = Catalog(self)

    def refresh_tools(self, cancellation: Cancellation | None = None) -> None:
        """Starts Hermes if need be. The catalog then has the tools that it has now."""
        before = self.toolbox.schemas
        self.toolbox.refresh(cancellation)
        if self.toolbox.schemas is not before:
            self.catalog = Catalog(self)

    def checked_graph(self, flow: Flow, cancellation: Cancellation | None = None) -> Graph:
        """The flow against the tools that Hermes has now. Without Hermes, its nodes say so when they run."""
        if any(node.type.startswith(("tool:", "preset.")) for node in flow.nodes.values()):
            with suppress(ClewError):
                self.refresh_tools(cancellation)
            if cancellation and cancellation.cancelled:
                raise Cancelled("Stopped.")
        return self.catalog.graph(flow)

    def prepare_run(self, flow: Flow, options: RunOptions, cancellation: Cancellation | None = None) -> Run:
        """Raises InvalidFlow before anything is spent or recorded."""
        graph = self.checked_graph(with_inputs(flow, self.catalog, options.inputs), cancellation)
        return Run(make_plan(graph, options), options, self, self.runs, self.cache)

    def consents(self, flow_id: str, vertex: Vertex) -> list[tuple[Consent, bool]]:
        """What a node needs granted, and whether each is."""
        kind = vertex.spec
        needed = kind.consents(vertex) if isinstance(kind, NodeType) and kind.consents else []
        return [
            (consent, self.grants.holds(flow_id, vertex.node.id, consent.kind, consent.scope)) for consent in needed
        ]

    def close(self) -> None:
        self.bridge.close()
        self.runs.close()
        self.cache.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        self.close()
