"""Pins, bypass, and marking what the next run will do again."""

from functools import partial
from typing import Any

from msgspec.structs import replace
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QLineEdit, QPlainTextEdit, QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.running import Running
from app.pages.flows.features.showing_data import ShowingData
from app.pages.flows.host import EditorHost
from app.text.words import brief, count
from engine.api import results, runs
from engine.api.flows import FlowDocument
from engine.errors import InvalidInput
from engine.flow.graph import Graph, Vertex
from engine.flow.pins import NodePin, pinned_results
from engine.flow.values import all_media, coerce, to_json, to_text
from widgets.canvas import Card
from widgets.dialogs import Dialog
from widgets.forms import Field, Form
from widgets.parts import button, column, frame, label, row, scrolled


class Pinning(EditorFeature):
    node_menu = ("node.pin", "node.edit_output", "node.unpin", "node.bypass")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._stale: set[str] = set()
        self._forecast_graph: Graph | None = None
        self._forecast_runs: object = None
        """These two are what the last forecast was asked for."""
        self._timer = QTimer(self, singleShot=True, interval=150)
        self._timer.timeout.connect(self._ask_for_forecast)
        self._foreseen_stale: set[str] = set()
        self._typed_graph: Graph | None = None
        application = QApplication.instance()
        assert isinstance(application, QApplication)
        application.focusChanged.connect(self._focus_moved)

    @property
    def vertex(self) -> Vertex | None:
        vertex = self.session.graph.vertices.get(self.canvas.selection[0]) if self.has_one_node else None
        return vertex if vertex and vertex.outputs and vertex.spec.role != "loop" else None

    @property
    def result(self) -> dict[str, Any]:
        view, vertex = self.session.run.view if self.has_flow else None, self.vertex
        return view.first_outputs(vertex.node.id) if view and vertex else {}

    @property
    def is_pinned(self) -> bool:
        return self.vertex is not None and self.vertex.node.pin is not None

    @property
    def run_to_pin(self) -> str:
        """The id of the run or the try whose result is on show. A try of one item can't stand for a loop's."""
        vertex, data = self.vertex, self.editor.feature(ShowingData).at_hand.data
        if vertex and data and data.run and data.origin == "try":
            return data.run.id if data.outputs and not vertex.loops else ""
        if vertex and data and data.run and data.outputs:
            return data.run.id
        return self.session.run.view.header.id if self.result and self.session.run.view else ""

    @property
    def can_pin(self) -> bool:
        return bool(self.run_to_pin) and not self.is_pinned and not self.editor.feature(Running).is_running

    @action("node.pin", "Pin the output", "P", icon="push-pin", when="can_pin", on="canvas")
    def pin(self) -> None:
        vertex = self.vertex
        assert vertex
        make = partial(runs.pin_result, self.api, FlowDocument(self.session.flow), vertex.node.id, self.run_to_pin)
        self.page.background.run(make, partial(self._set, vertex.node.id))

    @action("node.unpin", "Unpin the output", "Shift+P", icon="push-pin-slash", when="is_pinned", on="canvas")
    def unpin(self) -> None:
        self._set(self.canvas.selection[0], False)

    @action("node.edit_output", "Edit the output…", icon="pencil-simple", when="vertex")
    def edit_output(self) -> None:
        vertex, view = self.vertex, self.session.run.view
        assert vertex
        pinned = next(iter(pinned_results(vertex.node.pin or {})), {})
        if pinned or not (view and self.result):
            self._edit_outputs(vertex, pinned)
        else:
            # What the card shows is masked, and a mask must not be pinned.
            read = partial(results.first_outputs, self.api.revealing(), view.header.id, vertex.node.id)
            self.page.background.run(read, partial(self._edit_outputs, vertex), key="output")

    def _edit_outputs(self, vertex: Vertex, known: dict[str, Any]) -> None:
        if vertex.node.id not in self.canvas.selection:
            return
        ports = [port for port in vertex.outputs.values() if not all_media(known.get(port.name))]
        texts = {port.name: to_text(known[port.name]) for port in ports if port.name in known}
        form = Form([Field(port.name, "text" if port.type == "text" else "json", port.name) for port in ports], texts)
        text = "This stands in for the node while you build. Unattended runs ignore it. A blank output is not taken."
        verb = "Pin"
        if vertex.loops_after:
            text, verb = (
                f"Every item of the loop gets this one value, in place of its own. {text}",
                "Pin for every item",
            )
        dialog = Dialog(
            self.editor, f"Output of {vertex.title}", label(text, "muted", True), scrolled(form), verb=verb, width=560
        )

        def submit() -> None:
            pin = dict(known)
            for port in ports:
                typed = form.values()[port.name]
                try:
                    if typed is None:
                        pin.pop(port.name, None)
                    elif typed != texts.get(port.name):
                        is_text = port.type == "text" or isinstance(known.get(port.name), str)
                        pin[port.name] = coerce(typed if is_text else to_json(typed), port.type)
                except InvalidInput as error:
                    form.show_faults({port.name: str(error)})
                    return
            dialog.accept()
            make = partial(runs.pin_value, self.api, FlowDocument(self.session.flow), vertex.node.id, pin)
            self.page.background.run(make, partial(self._set, vertex.node.id))

        dialog.submit = submit

    @action("node.bypass", "Bypass", "B", icon="arrow-bend-up-right", when="has_selection", on="canvas")
    def bypass(self) -> None:
        wanted = not all(self.session.flow.nodes[key].bypassed for key in self.canvas.selection)
        self.editor.edit(
            "Bypass", [{"op": "update_node", "node": key, "bypass": wanted} for key in self.canvas.selection]
        )

    def refresh(self) -> None:
        run = self.session.run
        of_runs = (run.active, run.view and run.view.header, self.editor.feature(Running).cache_clears)
        graph, asked = self.session.graph, self._forecast_graph
        if graph is asked and of_runs == self._forecast_runs:
            return
        is_typing = isinstance(QApplication.focusWidget(), QLineEdit | QPlainTextEdit)
        if asked and asked.flow.id == graph.flow.id and of_runs == self._forecast_runs and is_typing:
            self._mark_typed(asked, graph)
        else:
            self._forecast_graph, self._forecast_runs = graph, of_runs
            self._timer.start()

    def _mark_typed(self, asked: Graph, graph: Graph) -> None:
        """Typing makes no call. Until the field is left, all that follows an edited setting is taken to run again."""
        if graph is not self._typed_graph:
            self._typed_graph, before = graph, asked.flow.nodes
            edited = [
                key for key, node in graph.flow.nodes.items() if key in before and node.params != before[key].params
            ]
            stale = self._foreseen_stale | graph.downstream(edited)
            if edited:
                self.editor.feature(Running).forecast = runs.Forecast(stale=sorted(stale))
            self._mark(stale)

    def _focus_moved(self, old: QWidget | None, new: QWidget | None) -> None:
        if self._typed_graph and self.editor.session:
            self.refresh()

    def dress_cards(self, cards: list[Card]) -> list[Card]:
        return [
            replace(c, mark="will run again", mark_tone="warn") if c.id in self._stale and not c.mark else c
            for c in cards
        ]

    def _has_run(self, node_id: str) -> bool:
        view = self.session.run.view_of(node_id) if self.editor.session else None
        counts = view.nodes[node_id].counts if view and node_id in view.nodes else None
        return bool(counts and (counts["done"] or counts["cached"] or counts["error"]))

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or vertex.node.pin is None:
            return None
        buttons = row(button("Edit…", self.edit_output), button("Unpin", self.unpin))
        pinned = pinned_results(vertex.node.pin)
        title = f"Pinned outputs of {count(len(pinned), 'item')}" if len(pinned) > 1 else "Pinned output"
        sample = label("\n".join(map(brief, pinned[:3])), wrap=True)
        return frame(column(label(title, "section"), sample, buttons, margins=12), "card")

    def _set(self, node_id: str, pin: NodePin | bool) -> None:
        self.editor.edit("Pin" if pin else "Unpin", [{"op": "update_node", "node": node_id, "pin": pin}])
        self.page.inspector.rebuild_sections()

    def _ask_for_forecast(self) -> None:
        if not self.editor.session:
            return
        run = self.session.run
        if run.active or (run.view and run.view.running):
            self._show(runs.Forecast())
        else:
            forecast = partial(runs.forecast, self.api, FlowDocument(self.session.flow))
            self.page.background.run(forecast, self._show, key="forecast")

    def _show(self, foreseen: runs.Forecast) -> None:
        running = self.editor.feature(Running)
        running.forecast, self._foreseen_stale, self._typed_graph = foreseen, set(foreseen.stale), None
        self._mark(self._foreseen_stale)

    def _mark(self, will_run: set[str]) -> None:
        if self._stale != (stale := set(filter(self._has_run, will_run))):
            self._stale = stale
            self.editor.redraw()
        elif self.editor.session:
            self.editor.feature(Running).refresh()
