"""The editor's pickers for a media preset's model and size, from what its providers list."""

from functools import partial
from typing import Any

from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QPushButton, QSizePolicy, QWidget

from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.text.words import count
from engine.api import media
from engine.api.flows import FlowDocument
from engine.api.media import Chooser, ModelOffer
from engine.errors import ClewError, explain
from engine.flow.graph import Graph, Vertex
from engine.flow.values import to_text
from widgets.item_list import ListItem
from widgets.parts import LayoutPart, button, caption, column, frame, label
from widgets.picker import Picker
from widgets.theme import Space


class MediaModels(EditorFeature):
    leads_inspector = True

    def __init__(self, editor: EditorHost) -> None:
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
            return label(offer, "bad", wrap=True)
        parts: list[LayoutPart] = [self._chooser(node_id, chooser) for chooser in offer.choosers]
        if offer.problem:
            parts += [label(offer.problem, "bad", wrap=True), button("Try again", self._again)]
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

        def find() -> ModelOffer | str:
            try:
                return media.model_offer(self.api, flow_id, vertex.node, running)
            except ClewError as error:
                return explain(error)

        def show(offer: ModelOffer | str) -> None:
            if self._answer != (node_id, offer):
                self._answer = (node_id, offer)
                self.page.inspector.rebuild_sections()

        if asked != self._asked:
            self._asked = asked
            self.page.background.run(find, show, key="media models")
        return True

    def _chooser(self, node_id: str, chooser: Chooser) -> QWidget:
        choose = button("", role="field", icon="caret-down")
        choose.setText(caption(choose.fontMetrics().elidedText(chooser.chosen, Qt.TextElideMode.ElideMiddle, 220)))
        choose.setAccessibleName(f"Choose the {chooser.title.lower()}")
        choose.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        choose.clicked.connect(lambda: self._open(choose, node_id, chooser))
        return frame(column(label(chooser.title, "section"), choose, spacing=Space.XS))

    def _open(self, anchor: QPushButton, node_id: str, chooser: Chooser) -> None:
        title, picks = chooser.title, chooser.picks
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
        forget = partial(media.forget_jobs, self.api, FlowDocument(self.session.flow), node_id)
        self.page.background.run(forget, self._again)
