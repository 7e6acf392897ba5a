"""The editor's feature for Send message: choosing its recipient, and ending its grant when that changes."""

from functools import partial

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from engine.api import media
from engine.flow.graph import Graph, Vertex
from engine.flow.interface import SEND
from widgets.item_list import ListItem
from widgets.parts import button
from widgets.picker import Picker


class Recipients(EditorFeature):
    leads_inspector = True
    node_menu = ("node.recipient",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._seen: Graph | None = None
        self._targets: dict[tuple[str, str], str] = {}

    @property
    def is_send_node(self) -> bool:
        return self.has_one_node and self.session.flow.nodes[self.canvas.selection[0]].type == SEND

    @action("node.recipient", "Choose the recipient…", icon="address-book", when="is_send_node")
    def choose(self) -> None:
        session, node_id = self.session, self.canvas.selection[0]

        def pick(target: str) -> None:
            if session is self.editor.session:
                self.editor.edit(
                    "Choose recipient", [{"op": "update_node", "node": node_id, "params": {"target": target}}]
                )

        def offer(found: media.KnownRecipients) -> None:
            recipients, fault = found.recipients, found.problem
            if fault:
                self.page.shell.complain(fault)
            items = [ListItem(r.target, r.name, r.target, "chat-circle", group=r.platform) for r in recipients]
            if items:
                Picker(self.editor, "recipients", items, pick)
            elif not fault:
                self.page.shell.toast("Hermes lists no chats yet. Type a recipient, such as telegram:12345.")

        # Revealed, since a chat's id may look like a secret, and is saved as the recipient.
        self.page.background.run(lambda: media.recipients(self.api.revealing()), offer)

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        wanted = vertex is not None and vertex.node.type == SEND and self.can_edit
        return button("Choose the recipient…", self.choose, icon="address-book") if wanted else None

    def refresh(self) -> None:
        """End the grant of a recipient that was changed, so that typing the old one again won't revive it."""
        graph = self.session.graph
        if graph is self._seen or not self.can_edit:
            return
        self._seen = graph
        for node_id, vertex in graph.vertices.items():
            if vertex.node.type == SEND:
                key, target = (graph.flow.id, node_id), vertex.params["target"].strip()
                if self._targets.setdefault(key, target) != target:
                    self._targets[key] = target
                    self._drop_grants(*key, target)

    def _drop_grants(self, flow_id: str, node_id: str, target: str) -> None:
        session, revoke = self.session, partial(media.revoke_other_recipients, self.api, flow_id, node_id, target)
        self.page.writer.run(revoke, lambda _: session.recheck())
