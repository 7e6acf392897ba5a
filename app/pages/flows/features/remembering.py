"""Shows what a flow remembers between its runs, and resets it."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import EditorHost
from app.pipeline.inspector import InspectorSection
from app.text.words import brief, count, relative
from engine.api.flows import FlowDocument
from engine.flow.graph import Vertex
from widgets.dialogs import confirm
from widgets.parts import ElidedLabel, LayoutPart, button, column, frame, icon_button, label, row
from widgets.theme import Space

if TYPE_CHECKING:
    from engine.api.memory import Remembered

_ENTRIES_SHOWN = 12
_KEYS_SHOWN = 3
_AFTER_RESET = {
    "items": "The next run takes every item as new.",
    "changed": "The next run counts as a change.",
    "value": "The next run finds no value under this name.",
}


class Remembering(EditorFeature):
    flow_menu = ("flow.reset_memory",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._found: tuple[str, list[Remembered]] = ("", [])
        """A flow's id, and its memory."""
        self._looked_at: object = None

    @property
    def entries(self) -> "list[Remembered]":
        flow_id, entries = self._found
        return entries if self.has_flow and flow_id == self.session.flow.id else []

    @property
    def can_reset(self) -> bool:
        return self.can_edit and bool(self.entries)

    @action("flow.reset_memory", "Reset this flow's memory…", icon="eraser", when="can_reset")
    def reset(self, entry: "Remembered | None" = None) -> None:
        from engine.api import memory

        forget = partial(memory.reset, self.api, FlowDocument(self.session.flow), entry.id if entry else None)
        title = f"Reset {entry.title}?" if entry else "Reset this flow's memory?"
        text = (
            _AFTER_RESET[entry.kind] if entry else "The next run starts as the first did, and takes every item as new."
        )
        proceed = partial(self.page.background.run, forget, lambda _: self._look())
        confirm(self.editor, title, f"{text} This can't be undone.", "Reset", proceed, danger=True)

    def refresh(self) -> None:
        view = self.session.run.view
        # A flow remembers only what a run has left.
        if view and not view.running and self._looked_at != view.header:
            self._looked_at = view.header
            if any(map(_may_remember, self.session.graph.vertices.values())):
                self._look()

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        entries = [entry for entry in self.entries if vertex is None or _belongs_to(entry, vertex)]
        if not entries:
            return None
        parts: list[LayoutPart] = [self._card(entry) for entry in entries[:_ENTRIES_SHOWN]]
        if len(entries) > _ENTRIES_SHOWN:
            parts.append(label(f"… and {len(entries) - _ENTRIES_SHOWN:,} more.", "small"))
        if len(entries) > 1 and vertex is None and self.can_edit:
            parts.append(button("Reset all…", self.reset, icon="eraser"))
        return InspectorSection("Memory", *parts)

    def _card(self, entry: "Remembered") -> QWidget:
        top = row(ElidedLabel(entry.title, "strong"), None, spacing=0)
        if self.can_edit:
            top.addWidget(icon_button("eraser", f"Reset {entry.title}", partial(self.reset, entry)))
        amount = f"{count(entry.count, 'item')} seen, the last" if entry.kind == "items" else "Saved"
        latest = (ElidedLabel(brief(value)) for value in entry.latest[:_KEYS_SHOWN])
        when = label(f"{amount} {relative(entry.updated)}", "small")
        return frame(column(top, *latest, when, spacing=2, margins=(Space.M, Space.S)), "card")

    def _look(self) -> None:
        if not self.has_flow:
            return
        flow = self.session.flow

        def read() -> "list[Remembered]":
            from engine.api import memory

            return memory.show(self.api, FlowDocument(flow))

        def show(entries: "list[Remembered]") -> None:
            before, self._found = self.entries, (flow.id, entries)
            if self.entries != before:
                self.commands.refresh()
                self.page.inspector.rebuild_sections()

        self.page.background.run(read, show, key="memory")


def _may_remember(vertex: Vertex) -> bool:
    return vertex.spec.id.startswith("state.") or vertex.spec.runs == "flow"


def _belongs_to(entry: "Remembered", vertex: Vertex) -> bool:
    if entry.kind == "value":
        return vertex.spec.id.startswith("state.") and entry.title == vertex.params.get("name")
    return entry.id == f"{entry.kind}:{vertex.node.id}"
