"""Shows in the inspector what the steps of the run on show have to tell, and what a dry run would have done."""

import itertools
from collections.abc import Iterator
from typing import Any

from PySide6.QtWidgets import QWidget

from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.runs.flow_cards import tone_of
from app.runs.step_notes import NOTED_FACTS, step_notes
from engine.flow.graph import Vertex
from engine.records.header import RunHeader
from engine.records.view import RunView
from widgets.dialogs import Dialog
from widgets.parts import ElidedLabel, Glyph, column, frame, label, row, scrolled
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
        if self.page.inspector.vertex:
            self.page.inspector.rebuild_sections()

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        view = self.session.run.view_of(vertex.node.id) if vertex else None
        if vertex is None or view is None or view.running or vertex.node.id not in view.nodes:
            return None
        facts: dict[str, Any] = {name: fact for name, fact in view.facts(vertex.node.id).items() if name in NOTED_FACTS}
        if view.header.dry_run:
            facts["would"] = _effects_in_words(view, vertex.node.id)
        notes = step_notes(self.api, view.header.id, facts)
        return frame(column(*notes, spacing=Space.M, margins=Space.M), "card") if notes else None

    def _list_effects(self, view: RunView) -> None:
        graph = self.session.graph
        cards = []
        for vertex in (graph.vertices[key] for key in graph.order if key in view.nodes):
            if words := _effects_in_words(view, vertex.node.id):
                top = row(Glyph(vertex.spec.icon, tone_of(vertex.spec)), ElidedLabel(vertex.title, "strong"), None)
                cards.append(frame(column(top, label(words, wrap=True), spacing=6, margins=Space.M), "card"))
        nothing = label("It would write, send and remember nothing.", "muted")
        listed = scrolled(frame(column(*(cards or [nothing]), None)))
        listed.setMinimumHeight(min(440, 40 + 90 * len(cards)))
        Dialog(self.editor, "What a real run would do", listed, width=600)


def _effects_in_words(view: RunView, node_id: str) -> str:
    effects = _effects_of(view, node_id)
    lines = list(itertools.islice(effects, _MOST_LISTED))
    more = sum(1 for _ in effects)
    return "\n".join([*lines, f"… and {more:,} more."] if more else lines)


def _effects_of(view: RunView, node_id: str) -> Iterator[str]:
    """For each item, and for each node of the sub-flow that it runs."""
    for _, step in sorted(view.nodes[node_id].steps.items()):
        if step.facts and (would := step.facts.get("would")):
            yield would
    if inner := view.inner.get(node_id):
        for key in inner.nodes:
            yield from _effects_of(inner, key)
