"""Asks the user for grants: what a node may do only once it is allowed."""

from collections.abc import Callable, Collection
from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit, QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.text.words import count
from engine.api import grants
from engine.api.flows import FlowDocument
from engine.api.grants import NeededGrant
from engine.api.masking import redact
from engine.flow.graph import Graph, Vertex
from engine.flow.model import Flow
from widgets.canvas import Card
from widgets.parts import Glyph, button, column, frame, label, row
from widgets.theme import Space


class Granting(EditorFeature):
    node_menu = ("node.grant", "node.revoke")
    flow_menu = ("flow.grant",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._needed: list[NeededGrant] = []
        """Held or not."""
        self._checked_graph: Graph | None = None
        self._checked_save: Flow | None = None
        self._was_edited: set[str] = set()
        # Editing makes no call, so what an edit needs is asked for when the user turns to something else.
        self.canvas.selection_changed.connect(self._check_edits)
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._focus_moved)

    @property
    def can_grant(self) -> bool:
        return self.has_one_node and bool(self._missing(self.canvas.selection[0]))

    @property
    def can_revoke(self) -> bool:
        return self.has_one_node and any(one.held for one in self._of_node(self.canvas.selection[0]))

    @property
    def is_blocked(self) -> bool:
        return self.can_edit and not all(one.held for one in self._needed)

    @action("node.grant", "Allow this node…", icon="shield-check", when="can_grant")
    def grant(self, node_id: str = "") -> None:
        self._ask_about({node_id or self.canvas.selection[0]})

    @action("flow.grant", "Allow this flow…", icon="shield-check", when="is_blocked")
    def grant_all(self) -> None:
        self._ask_about(None)

    def offer(self, then: Callable[[], object], verb: str, node_ids: Collection[str] | None = None) -> None:
        """Ask for the grants that these nodes or the whole flow lack, and go on. `verb` says what `then` does."""
        if self._may_need_grants:
            self._ask_about(node_ids, then, verb)
        else:
            then()

    @action("node.revoke", "Take back this node's grants", icon="shield-slash", when="can_revoke")
    def revoke(self) -> None:
        write = partial(grants.revoke, self.api, FlowDocument(self.session.flow), self.canvas.selection[0])
        self.page.background.run(write, self.check)

    def check(self, _: object = None) -> None:
        """Ask again which grants the flow needs and holds."""
        if self.editor.session is None:
            return
        self._checked_graph, self._checked_save = self.session.graph, self.session.base
        if self._needed or self._may_need_grants:
            self.page.background.run(self._query(), self._show, key="grants")

    def refresh(self) -> None:
        if self._checked_save is not self.session.base:
            self.check()
        elif (edited := self._edited_nodes) != self._was_edited:
            self._was_edited = edited
            self.page.inspector.rebuild_sections()

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        blocked = {one.node_id for one in self._needed if not one.held and not one.inner_flow}
        return [
            replace(card, problem=card.problem or "Blocked until you allow it.", buttons=(("grant", "Allow…"),))
            if card.id in blocked
            else card
            for card in cards
        ]

    def clicked(self, node_id: str, key: str) -> bool:
        if key == "grant" and self.can_edit:
            self.grant(node_id)
        return key == "grant"

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or not self._of_node(vertex.node.id):
            return None
        if vertex.node.id in self._edited_nodes and not self._missing(vertex.node.id):
            changed = label("It has changed since you allowed it. Run asks again if it must.", "muted", wrap=True)
            return frame(column(changed, margins=Space.M), "card")
        if missing := self._missing(vertex.node.id):
            questions = (label(redact(one.question.partition("\n\n")[0]), wrap=True) for one in missing)
            return frame(column(*questions, button("Allow…", self.grant, icon="shield-check"), margins=Space.M), "card")
        allowed = (Glyph("shield-check", "good"), label("Allowed"), None, button("Take it back", self.revoke, "quiet"))
        return frame(row(*allowed, margins=(Space.M, Space.XS)), "card")

    @property
    def _may_need_grants(self) -> bool:
        return any(vertex.spec.may_need_grant for vertex in self.session.graph.vertices.values())

    @property
    def _edited_nodes(self) -> set[str]:
        """Of the nodes that need a grant, those whose settings have changed since the last check."""
        checked, nodes = self._checked_graph.flow.nodes if self._checked_graph else {}, self.session.flow.nodes
        known = {one.node_id for one in self._needed if not one.inner_flow} & checked.keys() & nodes.keys()
        return {key for key in known if checked[key].params != nodes[key].params}

    def _check_edits(self) -> None:
        if self.has_flow and self._checked_graph is not self.session.graph:
            self.check()

    def _focus_moved(self, old: QWidget | None, new: QWidget | None) -> None:
        if isinstance(old, QLineEdit | QPlainTextEdit) and not isinstance(new, QLineEdit | QPlainTextEdit):
            self._check_edits()

    def _query(self) -> Callable[[], list[NeededGrant]]:
        # Nobody can allow a command of which a part is masked.
        return partial(grants.needed, self.api.revealing(), FlowDocument(self.session.flow))

    def _of_node(self, node_id: str) -> list[NeededGrant]:
        return [one for one in self._needed if one.node_id == node_id and not one.inner_flow]

    def _missing(self, node_id: str) -> list[NeededGrant]:
        return [one for one in self._of_node(node_id) if not one.held]

    def _ask_about(
        self, node_ids: Collection[str] | None, then: Callable[[], object] | None = None, verb: str = ""
    ) -> None:
        """What is needed is asked for anew, since the last keys typed may not have been checked yet."""
        from app.runs.grant_dialog import GrantDialog

        session, graph, vertices = self.session, self.session.graph, self.session.graph.vertices
        wanted = {
            key for key in (vertices if node_ids is None else node_ids) if not (then and vertices[key].node.bypassed)
        }
        runs_flows = any(vertices[key].spec.runs == "flow" for key in wanted)

        def ask(needed: list[NeededGrant]) -> None:
            if session is not self.editor.session:
                return
            self._checked_graph = graph
            self._show(needed)
            asked = [
                one for one in needed if not one.held and (runs_flows if one.inner_flow else one.node_id in wanted)
            ]
            if asked:
                GrantDialog(self.editor, session.graph, asked, give, verb, go_on)
            else:
                go_on()

        def give(keys: list[str]) -> None:
            # The grant must cover the flow that the user is looking at, not an older one on disk.
            write = partial(grants.give, self.api, session.flow.id, keys)
            session.save(then=lambda: self.page.writer.run(write, given, refused))

        def given(_: None) -> None:
            self.check()
            go_on()

        def go_on() -> None:
            if then and session is self.editor.session:
                then()

        def refused(error: Exception) -> None:
            self.page.writer.report(error)
            self.check()

        self.page.background.run(self._query(), ask, key="grant dialog")

    def _show(self, needed: list[NeededGrant]) -> None:
        before, self._needed = self._needed, needed
        was_edited, self._was_edited = self._was_edited, set()
        if was_edited or _on_show(needed) != _on_show(before):
            self.editor.redraw()
            self.page.inspector.rebuild_sections()
            self.editor.banners.dismiss("grants")
            blocked = {(one.inner_flow, one.node_id) for one in needed if not one.held}
            if self.can_edit and (len(blocked) > 1 or any(inner_flow for inner_flow, _ in blocked)):
                text = f"Your permission is needed for {count(len(blocked), 'node')}."
                self.editor.banners.post("grants", text, "warn", {"Review": self.grant_all})


def _on_show(needed: list[NeededGrant]) -> list[tuple[str, str, bool]]:
    return [(one.node_id, one.question, one.held) for one in needed]
