"""Grants: asking the user before a node may do what is blocked by default."""

from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.actions import action
from app.pages.flows.feature import Feature
from engine.flow.graph import Graph, Vertex
from engine.flow.values import to_text
from engine.nodes.definition import Consent
from widgets.canvas import Card
from widgets.dialogs import confirm
from widgets.parts import button, column, frame, label

if TYPE_CHECKING:
    from app.pages.flows.editor import Editor

Standing = dict[str, list[tuple[Consent, bool]]]


class Consents(Feature):
    order = 46
    node_menu = ("node.grant", "node.revoke")

    def __init__(self, editor: "Editor") -> None:
        super().__init__(editor)
        self.standing: Standing = {}
        """For each node that needs grants: which, and whether they are held."""
        self._checked: tuple[Graph, object] | None = None

    @property
    def can_grant(self) -> bool:
        return self.has_one_node and bool(self._missing(self.canvas.selection[0]))

    @property
    def can_revoke(self) -> bool:
        return self.has_one_node and any(held for _, held in self.standing.get(self.canvas.selection[0], ()))

    @action("node.grant", "Allow this node…", icon="shield-check", when="can_grant")
    def grant(self, node_id: str = "") -> None:
        """Each missing grant is a question of its own."""
        vertex, flow_id = (self.session.graph.vertices[node_id or self.canvas.selection[0]], self.session.flow.id)
        if not (missing := self._missing(vertex.node.id)):
            return
        consent = missing[0]

        def give() -> None:
            grants = self.workspace.grants
            self.page.background.run(
                lambda: grants.give(flow_id, vertex.node.id, consent.kind, consent.scope), self.check
            )

        text = f"{consent.question}\n\nA change to what it covers, or an agent's edit, ends the grant."
        confirm(self.editor, f"Allow {vertex.title}?", text, "Allow", give, to_text(vertex.node.params))

    @action("node.revoke", "Take back this node's grants", icon="shield-slash", when="can_revoke")
    def revoke(self) -> None:
        flow_id, node_id = self.session.flow.id, self.canvas.selection[0]
        self.page.background.run(lambda: self.workspace.grants.revoke(flow_id, node_id), self.check)

    def check(self, _: object = None) -> None:
        if not self.has_flow:
            return
        graph = self.session.graph
        asking = [vertex for vertex in graph.vertices.values() if getattr(vertex.spec, "consents", None)]
        if asking or self.standing:
            self.page.background.run(
                lambda: {vertex.node.id: self.workspace.consents(graph.flow.id, vertex) for vertex in asking},
                self._show,
                key="grants",
            )

    def refresh(self) -> None:
        if (
            self._checked is None
            or self._checked[0] is not self.session.graph
            or self._checked[1] is not self.session.base
        ):
            self._checked = (self.session.graph, self.session.base)
            self.check()

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        return [
            replace(card, problem=card.problem or "Blocked until you allow it.", buttons=(("grant", "Allow…"),))
            if self._missing(card.id)
            else card
            for card in cards
        ]

    def clicked(self, node_id: str, key: str) -> bool:
        if key == "grant" and self.can_edit:
            self.grant(node_id)
        return key == "grant"

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or not self.standing.get(vertex.node.id):
            return None
        if missing := self._missing(vertex.node.id):
            return frame(
                column(
                    label(missing[0].question, wrap=True), button("Allow…", self.grant, icon="shield-check"), margins=12
                ),
                "card",
            )
        return frame(
            column(label("You have allowed this node.", wrap=True), button("Take it back", self.revoke), margins=12),
            "card",
        )

    def _missing(self, node_id: str) -> list[Consent]:
        return [consent for consent, held in self.standing.get(node_id, ()) if not held]

    def _show(self, standing: Standing) -> None:
        def outline(value: Standing) -> object:
            return {key: [(consent.question, held) for consent, held in pairs] for key, pairs in value.items()}

        before, self.standing = self.standing, standing
        if outline(before) != outline(standing):
            self.editor.redraw()
            self.page.inspector.rebuild_sections()


FEATURE = Consents
