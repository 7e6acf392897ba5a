"""Offers to turn a Template that feeds a command into one Tool step, which keeps its values text."""

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from engine.errors import InvalidInput
from engine.flow.graph import Vertex
from engine.flow.quote_command import quoting_ops, template_feeding
from widgets.canvas import Card
from widgets.parts import button, column, frame, label

_TITLE = "Keep the values text"


class Quoting(EditorFeature):
    leads_inspector = True
    node_menu = ("node.quote",)

    @property
    def can_quote(self) -> bool:
        return self.has_one_node and self._is_offered(self.canvas.selection[0])

    @action("node.quote", _TITLE, icon="quotes", when="can_quote")
    def quote(self, node_id: str = "") -> None:
        try:
            ops = quoting_ops(self.session.graph, node_id or self.canvas.selection[0])
        except InvalidInput as error:
            self.editor.say_refused(str(error))
        else:
            self.editor.edit(_TITLE, ops)

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        return [
            replace(card, buttons=(*card.buttons, ("quote", _TITLE))) if self._is_offered(card.id) else card
            for card in cards
        ]

    def clicked(self, node_id: str, key: str) -> bool:
        if key == "quote" and self.can_edit:
            self.quote(node_id)
        return key == "quote"

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or not self.can_edit or not self._is_offered(vertex.node.id):
            return None
        text = (
            "One Tool step can take the place of this node and its Template. It quotes each value, and needs no asking."
        )
        return frame(column(label(text, wrap=True), button(_TITLE, self.quote, icon="quotes"), margins=12), "card")

    def _is_offered(self, node_id: str) -> bool:
        return node_id in self.session.graph.vertices and template_feeding(self.session.graph, node_id) is not None
