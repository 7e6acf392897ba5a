"""A media preset's model and size, picked from what its providers list."""

from functools import partial
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from app.pages.flows.feature import EditorFeature
from app.text.words import count
from engine.errors import ClewError, explain
from engine.flow.graph import Graph, Vertex
from engine.flow.values import to_text
from engine.storage.redact import redact
from widgets.item_list import ListItem
from widgets.parts import LayoutPart, button, caption, column, frame, label
from widgets.picker import Picker
from widgets.theme import Space

if TYPE_CHECKING:
    from app.pages.flows.editor import FlowEditor
    from engine.nodes.media.offers import ModelOffer, Pick


class MediaModels(EditorFeature):
    order = 49
    leads_inspector = True

    def __init__(self, editor: "FlowEditor") -> None:
        super().__init__(editor)
        self._seen: tuple[Graph | None, bool] = (None, False)
        self._asked: object = None
        self._answer: tuple[str, ModelOffer | str] = ("", "")
        """For one node: what is on offer, or why that is not known."""

    def refresh(self) -> None:
        now = (self.session.graph, self.session.run.active)
        if now != self._seen:
            self._seen = now
            if vertex := self.page.inspector.vertex:
                self._look_up(vertex)

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or not self._look_up(vertex):
            return None
        node_id, offer = self._answer
        if node_id != vertex.node.id:
            return label("Asking for models and prices…", "muted")
        if isinstance(offer, str):
            return label(redact(offer), "bad", wrap=True)
        parts: list[LayoutPart] = [
            self._chooser(node_id, title, shown, picks) for title, shown, picks in offer.choosers
        ]
        if offer.problem:
            parts += [label(redact(offer.problem), "bad", wrap=True), button("Try again", self._again)]
        if offer.waiting:
            text = f"{count(offer.waiting, 'paid job')} did not finish. The next run fetches it, and pays nothing."
            parts += [label(text, wrap=True), button("Give it up", partial(self._forget, node_id))]
        return frame(column(*parts, spacing=Space.M)) if parts else None

    def _look_up(self, vertex: Vertex) -> bool:
        """False for a node that has no pickers. The answer comes later, since it may need Hermes."""
        if vertex.spec.category != "Media" or vertex.spec.unavailable or not self.can_edit:
            return False
        flow_id, node_id, running = self.session.flow.id, vertex.node.id, self.session.run.active
        options = {name: value for name, value in vertex.params.items() if name not in vertex.inputs}
        asked = (flow_id, node_id, vertex.spec, options, running)

        def find() -> "ModelOffer | str":
            from engine.nodes.media.offers import offer_for

            try:
                return offer_for(self.workspace, flow_id, vertex, running)
            except ClewError as error:
                return explain(error)

        def show(offer: "ModelOffer | str") -> None:
            if self._answer != (node_id, offer):
                self._answer = (node_id, offer)
                self.page.inspector.rebuild_sections()

        if asked != self._asked:
            self._asked = asked
            self.page.background.run(find, show, key="media models")
        return True

    def _chooser(self, node_id: str, title: str, shown: str, picks: list["Pick"]) -> QWidget:
        choose = button("", role="field", icon="caret-down")
        choose.setText(caption(choose.fontMetrics().elidedText(shown, Qt.TextElideMode.ElideMiddle, 220)))
        choose.setAccessibleName(f"Choose the {title.lower()}")
        choose.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        choose.clicked.connect(lambda: self._open(choose, node_id, title, picks))
        return frame(column(label(title, "section"), choose, spacing=Space.XS))

    def _open(self, anchor: QPushButton, node_id: str, title: str, picks: list["Pick"]) -> None:
        items = [
            ListItem(str(index), to_text(p.title), p.detail, group=p.provider, keywords=p.detail.lower())
            for index, p in enumerate(picks)
        ]

        def pick(choice: str) -> None:
            params: dict[str, Any] = picks[int(choice)].params
            self.editor.edit(f"Choose {title.lower()}", [{"op": "update_node", "node": node_id, "params": params}])
            self.canvas.setFocus()

        Picker(anchor, "models" if title == "Model" else "choices", items, pick, QPoint(0, anchor.height()))

    def _again(self, _: object = None) -> None:
        self._asked = None
        self.page.inspector.rebuild_sections()

    def _forget(self, node_id: str) -> None:
        from engine.nodes.media.pending_jobs import PendingJobs

        self.page.background.run(
            PendingJobs(self.workspace.data_dir, self.session.flow.id, node_id).forget, self._again
        )


FEATURE = MediaModels
