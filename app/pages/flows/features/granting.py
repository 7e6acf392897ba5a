"""Asks the user for grants: what a node may do only once it is allowed."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from engine.api import grants
from engine.api.flows import FlowDocument
from engine.api.grants import NeededGrant
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from widgets.canvas import Card
from widgets.dialogs import confirm
from widgets.parts import button, column, frame, label


class Granting(EditorFeature):
    node_menu = ("node.grant", "node.revoke")
    flow_menu = ("flow.grant",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._needed: dict[str, list[NeededGrant]] = {}
        """By node id, held or not."""
        self._checked_graph: Graph | None = None
        self._checked_save: Flow | None = None

    @property
    def can_grant(self) -> bool:
        return self.has_one_node and bool(self._missing(self.canvas.selection[0]))

    @property
    def can_revoke(self) -> bool:
        return self.has_one_node and any(one.held for one in self._needed.get(self.canvas.selection[0], ()))

    @property
    def blocked(self) -> list[str]:
        if not self.can_edit:
            return []
        return [key for key in self._needed if self._missing(key) and key in self.session.flow.nodes]

    @action("node.grant", "Allow this node…", icon="shield-check", when="can_grant")
    def grant(self, node_id: str = "") -> None:
        self._review([node_id or self.canvas.selection[0]])

    @action("flow.grant", "Allow the blocked nodes…", icon="shield-check", when="blocked")
    def grant_all(self) -> None:
        self._review(self.blocked)

    def _review(self, node_ids: list[str]) -> None:
        """A node's second grant is a question of its own, asked once the first is given."""
        session = self.session
        asked = [missing[0] for key in node_ids if (missing := self._missing(key))]
        if not asked:
            return

        def give() -> None:
            # The grant must cover the flow that the user is looking at, not an older one on disk.
            write = partial(grants.give, self.api, session.flow.id, [one.key for one in asked])
            session.save(then=lambda: self.page.writer.run(write, self.check, refused))

        def refused(error: Exception) -> None:
            self.page.writer.report(error)
            self.check()

        ending = "This saves the flow. A change to what a grant covers, or an agent's edit, ends it."
        if len(asked) == 1:
            (one,) = asked
            confirm(self.editor, f"Allow {one.title}?", f"{one.question}\n\n{ending}", "Allow", give, one.params)
        else:
            detail = "\n\n".join(f"{one.title}: {one.question}\n{one.params}" for one in asked)
            confirm(self.editor, f"Allow {len(asked)} nodes?", ending, "Allow all", give, detail)

    @action("node.revoke", "Take back this node's grants", icon="shield-slash", when="can_revoke")
    def revoke(self) -> None:
        write = partial(grants.revoke, self.api, FlowDocument(self.session.flow), self.canvas.selection[0])
        self.page.background.run(write, self.check)

    def check(self, _: object = None) -> None:
        """Ask again which grants the flow needs and holds."""
        if not self.has_flow:
            return
        if self._needed or any(vertex.spec.may_need_grant for vertex in self.session.graph.vertices.values()):
            # Nobody can allow a command of which a part is masked.
            ask = partial(grants.needed, self.api.revealing(), FlowDocument(self.session.flow))
            self.page.background.run(ask, self._show, key="grants")

    def refresh(self) -> None:
        if self._checked_graph is not self.session.graph or self._checked_save is not self.session.base:
            self._checked_graph, self._checked_save = self.session.graph, self.session.base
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
        if vertex is None or not self._needed.get(vertex.node.id):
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

    def _missing(self, node_id: str) -> list[NeededGrant]:
        return [one for one in self._needed.get(node_id, ()) if not one.held]

    def _on_show(self) -> list[tuple[str, str, bool]]:
        return [(one.node_id, one.question, one.held) for of_node in self._needed.values() for one in of_node]

    def _show(self, needed: list[NeededGrant]) -> None:
        before, self._needed = self._on_show(), {}
        for one in needed:
            self._needed.setdefault(one.node_id, []).append(one)
        if self._on_show() != before:
            self.editor.redraw()
            self.page.inspector.rebuild_sections()
            self.editor.banners.dismiss("grants")
            if len(self.blocked) > 1:
                text = f"{len(self.blocked)} nodes are blocked until you allow them."
                self.editor.banners.post("grants", text, "warn", {"Review": self.grant_all})
