"""What nodes may use of the open profile."""

from contextlib import suppress
from functools import cache, cached_property
from typing import TYPE_CHECKING

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import Bridge, HermesError
from engine.errors import ClewError
from engine.flow.graph import Vertex
from engine.flow.library import Library
from engine.flow.model import Flow
from engine.home.profiles import Home
from engine.home.secrets import mask_secrets_of
from engine.home.settings import Settings, load_settings
from engine.nodes.definition import Consent, NodeType
from engine.nodes.tools.toolbox import Toolbox
from engine.storage.grants import Grants

if TYPE_CHECKING:
    from engine.bridge.locate import Runtime
    from engine.nodes.catalog import Catalog


class Services:
    def __init__(self, home: Home) -> None:
        self.home = home
        mask_secrets_of(home.root)
        self.data_dir = home.data_dir
        self.grants = Grants(self.data_dir)
        self.library = Library(self.data_dir, self.grants)
        self.library.on_saved = self._drop_lapsed_grants
        self.bridge = Bridge(home.path, self._find_runtime)
        self.toolbox = Toolbox(self.bridge, self.data_dir)

    @cached_property
    def settings(self) -> Settings:
        return load_settings(self.home)

    @cached_property
    def catalog(self) -> "Catalog":
        return self._new_catalog()

    def reload_settings(self) -> None:
        before, self.settings = self.settings, load_settings(self.home)
        if self.settings != before:
            self.catalog = self._new_catalog()

    def refresh_tools(self, cancellation: Cancellation | None = None) -> None:
        """Starts Hermes if need be. The catalog then has the tools that it has now."""
        before = self.toolbox.schemas
        self.toolbox.refresh(cancellation)
        if self.toolbox.schemas is not before:
            self.catalog = self._new_catalog()

    def try_hermes(self, cancellation: Cancellation | None = None) -> None:
        """Try each thing that Clew needs of Hermes. `toolbox.broken` then has what fails, and graphs warn of it."""
        before = self.toolbox.broken
        self.toolbox.try_needs(cancellation)
        with suppress(HermesError):
            self.refresh_tools(cancellation)
        if self.toolbox.broken != before:
            self.catalog = self._new_catalog()

    def consents(self, flow_id: str, vertex: Vertex) -> list[tuple[Consent, bool]]:
        """What a node needs granted, and whether each is."""
        kind = vertex.spec
        needed = kind.consents(vertex) if isinstance(kind, NodeType) and kind.consents else []
        return [(one, self.grants.holds(flow_id, vertex.node.id, one.kind, one.scope)) for one in needed]

    def flows_within(self, flow: Flow) -> list[Flow]:
        """The flow and, once each, those that it runs at any depth. One that can't be found is left out."""
        found = {flow.id: flow}
        pending = [flow]
        while pending:
            for node in pending.pop().nodes.values():
                kind = self.catalog.get(node.type)
                if kind and kind.subflow:
                    with suppress(ClewError, OSError):
                        if (inner := kind.subflow(kind.read_params(node.params)[0])).id not in found:
                            found[inner.id] = inner
                            pending.append(inner)
        return list(found.values())

    def _drop_lapsed_grants(self, flow: Flow) -> None:
        """So that changing a node and changing it back does not bring its grant back."""
        graph = cache(lambda: self.catalog.graph(flow))

        def still_asked(node_id: str, kind: str) -> bool:
            vertex = graph().vertices.get(node_id)
            return vertex is not None and any(held and one.kind == kind for one, held in self.consents(flow.id, vertex))

        self.grants.keep_only(flow.id, still_asked)

    def _new_catalog(self) -> "Catalog":
        from engine.nodes.catalog import Catalog

        return Catalog(self)

    def _find_runtime(self) -> "Runtime":
        from engine.bridge.locate import find_runtime

        return find_runtime(self.home.root, self.settings.hermes_python)
