"""The open profile's parts together with its catalog of node types, which it keeps up to date."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cache, cached_property

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import HermesError
from engine.flow.graph import Vertex
from engine.flow.model import Flow
from engine.home.profiles import Home
from engine.home.settings import load_settings
from engine.nodes.catalog import Catalog
from engine.nodes.definition import Consent
from engine.nodes.profile_parts import ProfileParts


class Services(ProfileParts):
    def __init__(self, home: Home) -> None:
        super().__init__(home)
        self.library.on_saved = self._drop_lapsed_grants
        self.catalog_listeners: list[Callable[[], object]] = []
        """Each is called when the settings, the tools or what Hermes breaks have changed."""

    @cached_property
    def catalog(self) -> Catalog:
        return Catalog(self)

    def reload_settings(self) -> None:
        before, self.settings = self.settings, load_settings(self.home)
        if self.settings != before:
            self._renew_catalog()

    def refresh_tools(self, cancellation: Cancellation | None = None, needed: Collection[str] | None = None) -> None:
        """Starts Hermes if need be. The catalog then has the tools that it has now: all, or at least the `needed`."""
        schemas, broken = self.toolbox.schemas, self.toolbox.broken
        try:
            self.toolbox.refresh(cancellation, needed)
        finally:
            if self.toolbox.schemas is not schemas:
                self._renew_catalog()
            elif self.toolbox.broken != broken:
                self._tell_listeners()

    def try_hermes(self, cancellation: Cancellation | None = None) -> None:
        """Try each thing that Clew needs of Hermes. `toolbox.broken` then has what fails, and graphs warn of it."""
        before = self.toolbox.broken
        self.toolbox.try_needs(cancellation)
        with suppress(HermesError):
            self.refresh_tools(cancellation)
        if self.toolbox.broken != before:
            self._renew_catalog()

    def consents(self, flow_id: str, vertex: Vertex) -> list[tuple[Consent, bool]]:
        """What a node needs granted, and whether each is."""
        needed = self.catalog.consents(vertex)
        return [(one, one.is_held(self, flow_id, vertex.node.id)) for one in needed]

    def flows_within(self, flow: Flow) -> list[Flow]:
        return self.catalog.flows_within(flow)

    def _drop_lapsed_grants(self, flow: Flow) -> None:
        """So that changing a node and changing it back does not bring its grant back."""
        graph = cache(lambda: self.catalog.graph(flow))

        def still_asked(node_id: str, kind: str) -> bool:
            vertex = graph().vertices.get(node_id)
            # It names the trigger's source and the nodes that it feeds, so an edit of either ends it anyway.
            if vertex and vertex.spec.id.startswith("trigger.") and not kind.startswith("route "):
                return True
            return vertex is not None and any(held and one.kind == kind for one, held in self.consents(flow.id, vertex))

        self.grants.keep_only(flow.id, still_asked)

    def _renew_catalog(self) -> None:
        self.catalog = Catalog(self)
        self._tell_listeners()

    def _tell_listeners(self) -> None:
        for listener in list(self.catalog_listeners):
            listener()
