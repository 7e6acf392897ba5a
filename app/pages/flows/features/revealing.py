"""Reveals the secrets of a node, which stay on the server until the user asks for them."""

from PySide6.QtWidgets import QWidget

from app.common.revealing import reveal_button
from app.pages.flows.feature import EditorFeature
from app.pipeline.inspector import InspectorSection
from engine.flow.graph import Vertex
from engine.flow.values import to_text
from widgets.parts import label, row

_ABOUT = "A word that begins with REDACTED_ stands for a secret that stays on the server. It is saved and run as it is."


class Revealing(EditorFeature):
    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or not self.api.is_remote:
            return None

        def text() -> str:
            node = self.session.flow.nodes.get(vertex.node.id, vertex.node)
            return "\n".join(map(to_text, (*node.params.values(), node.pin)))

        reveal = reveal_button(text(), text)
        return reveal and InspectorSection("Secrets", label(_ABOUT, "small", True), row(reveal, None))
