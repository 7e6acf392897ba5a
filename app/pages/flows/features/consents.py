"""Grants: asking the user before a node may do what is blocked by default."""

from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from engine.flow.graph import Graph, Vertex
from engine.flow.values import to_text
from engine.nodes.definition import Consent
from widgets.canvas import Card
from widgets.dialogs import confirm
from widgets.parts import button, column, frame, label

if TYPE_CHECKING:
    from app.pages.flows.editor import FlowEditor

GrantsByNode = dict[str, list[tuple[Consent, bool]]]


class Consents(EditorFeature):
    order = 46
    node_menu = ("node.grant", "node.revoke")
    flow_menu = ("flow.grant",)

    def __init__(self, editor: "FlowEditor") -> None:
        super().__init__(editor)
        self.standing: GrantsByNode = {}
        """For each node that needs grants: which, and whether they are held."""
        self._checked: tuple[Graph, object] | None = None

    @property
    def can_grant(self) -> bool:
        return self.has_one_node and bool(self._missing(self.canvas.selection[0]))

    @property
    def can_revoke(self) -> bool:
        return self.has_one_node and any(held for _, held in self.standing.get(self.canvas.selection[0], ()))

    @property
    def blocked(self) -> list[str]:
        return (
            [key for key in self.standing if self._missing(key) and key in self.session.flow.nodes]
            if self.can_edit
            else []
        )

    @action("node.grant", "Allow this node…", icon="shield-check", when="can_grant")
    def grant(self, node_id: str = "") -> None:
        self._review([node_id or self.canvas.selection[0]])

    @action("flow.grant", "Allow the blocked nodes…", icon="shield-check", when="blocked")
    def grant_all(self) -> None:
        self._review(self.blocked)

    def _review(self, node_ids: list[str]) -> None:
        """A node's second grant is a question of its own, asked once the first is given."""
        session = self.session
        asked = [(session.graph.vertices[key], missing[0]) for key in node_ids if (missing := self._missing(key))]
        if not asked:
            return
        claims = [(vertex.node.id, consent.kind, consent.scope) for vertex, consent in asked]

        def give() -> None:
            # The grant must cover the flow that the user is looking at, not an older one on disk.
            session.save(
                then=lambda: self.page.writer.run(
                    lambda: self.workspace.grants.give_all(session.flow.id, claims), self.check
                )
            )

        ending = "This saves the flow. A change to what a grant covers, or an agent's edit, ends it."
        if len(asked) == 1:
            vertex, consent = asked[0]
            confirm(
                self.editor,
                f"Allow {vertex.title}?",
                f"{consent.question}\n\n{ending}",
                "Allow",
                give,
                to_text(vertex.node.params),
            )
        else:
            detail = "\n\n".join(f"{v.title}: {c.question}\n{to_text(v.node.params)}" for v, c in asked)
            confirm(self.editor, f"Allow {len(asked)} nodes?", ending, "Allow all", give, detail)

    @action("node.revoke", "Take back this node's grants", icon="shield-slash", when="can_revoke")
    def revoke(self) -> None:
        flow_id, node_id = self.session.flow.id, self.canvas.selection[0]
        self.page.background.run(lambda: self.workspace.grants.revoke(flow_id, node_id), self.check)

    def check(self, _: object = None) -> None:
        if not self.has_flow:
            return
        graph = self.session.graph
        asking = [vertex for vertex in graph.vertices.values() if vertex.spec.may_need_grant]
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

    def _show(self, standing: GrantsByNode) -> None:
        def outline(value: GrantsByNode) -> object:
            return {key: [(consent.question, held) for consent, held in pairs] for key, pairs in value.items()}

        before, self.standing = self.standing, standing
        if outline(before) != outline(standing):
            self.editor.redraw()
            self.page.inspector.rebuild_sections()
            self.editor.banners.dismiss("grants")
            if len(self.blocked) > 1:
                text = f"{len(self.blocked)} nodes are blocked until you allow them."
                self.editor.banners.post("grants", text, "warn", {"Review": self.grant_all})


FEATURE = Consents
