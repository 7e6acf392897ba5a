"""Says that a run was a dry one, and lists what it would have done."""

from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.runs.flow_cards import tone_of
from engine.records.header import RunHeader
from engine.records.steps import INSIDE
from engine.records.view import RunView
from widgets.dialogs import CardsDialog
from widgets.parts import ElidedLabel, Glyph, column, frame, label, row
from widgets.theme import Space

_MOST_LISTED = 20


class RunNotes(EditorFeature):
    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._ended: RunHeader | None = None

    def refresh(self) -> None:
        view = self.session.run.view
        ended = view.header if view and not view.running else None
        if ended == self._ended:
            return
        self._ended = ended
        self.editor.banners.dismiss("dry run")
        if view and ended and ended.dry_run and ended.status == "done":
            text = "That was a dry run. Nothing was written, sent or remembered."
            self.editor.banners.post("dry run", text, "accent", {"What it would do": lambda: self._list_effects(view)})

    def _list_effects(self, view: RunView) -> None:
        graph, effects = self.session.graph, _effects_by_node(view)
        cards = []
        for vertex in (graph.vertices[key] for key in graph.order):
            if words := effects.get(vertex.node.id):
                top = row(Glyph(vertex.spec.icon, tone_of(vertex.spec)), ElidedLabel(vertex.title, "strong"), None)
                cards.append(frame(column(top, label(words, wrap=True), spacing=6, margins=Space.M), "card"))
        nothing = label("It would write, send and remember nothing.", "muted", wrap=True)
        CardsDialog(self.editor, "What a real run would do", cards or [nothing])


def _effects_by_node(view: RunView) -> dict[str, str]:
    """For each item, and for each node of a sub-flow, a line."""
    lines: dict[str, list[str]] = {}
    for step in view.withheld():
        lines.setdefault(step.node.partition(INSIDE)[0], []).append(step.would)
    return {node_id: _first_of(own) for node_id, own in lines.items()}


def _first_of(lines: list[str]) -> str:
    more = [f"… and {len(lines) - _MOST_LISTED:,} more."] if len(lines) > _MOST_LISTED else []
    return "\n".join([*lines[:_MOST_LISTED], *more])
