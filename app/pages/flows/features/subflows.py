"""Sub-flows: choosing one, making one from a selection, and stepping into one."""

from functools import partial

from msgspec.structs import replace
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.past_runs import PastRuns
from app.text.words import count
from engine.api import flows, nodes
from engine.api.flows import ExtractedFlow
from engine.errors import Conflict, explain
from engine.flow.catalog import NodeCatalog
from engine.flow.graph import Vertex
from engine.flow.interface import RUN_FLOW
from engine.flow.operations import MAX_NAME
from widgets.canvas import Card
from widgets.dialogs import ask_text
from widgets.item_list import ListItem
from widgets.parts import button, column, frame, label, row
from widgets.picker import Picker


class Subflows(EditorFeature):
    leads_inspector = True
    node_menu = ("sub.step_in", "sub.open", "sub.extract")

    @property
    def on_subflow(self) -> bool:
        selection = self.canvas.selection
        return self.has_flow and len(selection) == 1 and self._inner_id(selection[0]) != ""

    @action("sub.step_in", "Step into it", "I", icon="sign-in", when="on_subflow", on="canvas")
    def step_in(self) -> None:
        """Open the selected sub-flow: its part of the run that is showing, or with no run the flow itself."""
        view, node_id = self.session.run.view, self.canvas.selection[0]
        if view and node_id in view.inner:
            self.editor.feature(PastRuns).open_run(view.header.id, (node_id,))
        else:
            self.open_inner()

    @action("sub.open", "Edit that flow", icon="arrow-square-out", when="on_subflow")
    def open_inner(self) -> None:
        outer = self.session.flow

        def offer_way_back() -> None:
            self.editor.banners.post(
                "outer",
                f"{outer.name} runs this flow.",
                "accent",
                {"Back": lambda: self.page.open_flow(outer.id, True)},
            )

        self.page.open_flow(self._inner_id(self.canvas.selection[0]), True, offer_way_back)

    @action("sub.extract", "Turn into a sub-flow…", "Ctrl+E", icon="package", when="has_selection")
    def extract(self) -> None:
        ask_text(self.editor, "Name the new flow", "Make it", partial(self._extract, self.canvas.selection), "Sub-flow")

    def _extract(self, node_ids: list[str], typed_name: str) -> None:
        session, start, name = self.session, self.session.flow, typed_name.strip()[:MAX_NAME] or "Sub-flow"

        def make() -> tuple[ExtractedFlow, NodeCatalog]:
            # The new node's ports are in the catalog only once the sub-flow is stored.
            return flows.extract_unsaved(self.api.revealing(), start, node_ids, name), nodes.catalog(self.api)

        def swap(made: tuple[ExtractedFlow, NodeCatalog]) -> None:
            extracted, catalog = made
            self.page.use_catalog(catalog)
            try:
                session.take_edit("Turn into a sub-flow", start, extracted.outer)
            except Conflict as error:
                self.page.writer.run(partial(flows.delete, self.api, extracted.inner.id))
                refuse(error)
            else:
                self.canvas.select([extracted.node_id])

        def refuse(error: Exception) -> None:
            self.editor.banners.post("run", explain(error))

        self.page.writer.run(make, swap, refuse)

    def choose(self, node_id: str) -> None:
        entries = [e for e in self.page.library.entries if e.id != self.session.flow.id and not e.problem]

        def pick(flow_id: str) -> None:
            change = {"op": "update_node", "node": node_id, "params": {"flow": flow_id}}
            vertex = self.session.graph.vertices[node_id]
            # A title that only repeats the old flow's name would now mislead.
            self.editor.edit("Choose flow", [change | {"title": ""} if vertex.title == vertex.subject else change])

        Picker(
            self.canvas, "flows", [ListItem(e.id, e.name, count(e.nodes, "node"), "flow-arrow") for e in entries], pick
        )

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        vertices = self.session.graph.vertices
        return [
            self._dressed(card, vertices[card.id]) if vertices[card.id].node.type == RUN_FLOW else card
            for card in cards
        ]

    def _dressed(self, card: Card, vertex: Vertex) -> Card:
        own = ("sub.in", "Step in") if self._inner_id(card.id) else ("sub.choose", "Choose a flow…")
        return replace(card, body=_what_it_runs(vertex) if vertex.node.title else "", buttons=(own, *card.buttons))

    def clicked(self, node_id: str, key: str) -> bool:
        if key == "sub.in":
            self.step_in()
        elif key == "sub.choose":
            self.choose(node_id)
        return key.startswith("sub.")

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or vertex.node.type != RUN_FLOW:
            return None
        buttons = row(
            button("Choose a flow…", lambda: self.choose(vertex.node.id)),
            button("Edit it", self.commands["sub.open"].trigger),
        )
        name = label(_what_it_runs(vertex), "strong", wrap=True)
        name.setVisible(bool(vertex.subject))
        return frame(column(name, buttons))

    def _inner_id(self, node_id: str) -> str:
        vertex = self.session.graph.vertices.get(node_id)
        return vertex.target.id if vertex and vertex.target and vertex.node.type == RUN_FLOW else ""


def _what_it_runs(vertex: Vertex) -> str:
    return f"Runs {vertex.subject}" if vertex.subject else ""
