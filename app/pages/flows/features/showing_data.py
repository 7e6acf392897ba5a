"""The selected node's input and output: under the canvas, or large with its settings between them."""

from collections.abc import Mapping

from PySide6.QtCore import QPoint, QSettings, Qt, Signal
from PySide6.QtWidgets import QApplication, QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.answering import Answering
from app.pages.flows.features.running import Running
from app.pages.flows.host import EditorHost
from app.runs.data.at_hand import DataSubject
from app.runs.data.node_pane import NodePane
from app.runs.data.view import NodeDataView
from app.runs.results import is_value_on_card
from engine.api.masking import redact
from engine.flow.graph import Graph, Vertex
from widgets.canvas import CardState
from widgets.item_list import ListItem
from widgets.notices import Banners
from widgets.parts import action_button, frame, icon_button, row
from widgets.picker import Picker

_WANTED = "flows/shows_data"


class ShowingData(EditorFeature):
    field_chosen = Signal(object)
    """A FieldRef that the user wants in a setting."""

    node_menu = ("data.large",)
    flow_menu = ("data.pane",)

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.view = NodeDataView(self.api)
        self.at_hand = self.view.at_hand
        self.tried_as: dict[tuple[str, str], Graph] = {}
        """By flow and node: the graph at its last try."""
        self._is_wanted = bool(QSettings().value(_WANTED, True, bool))
        self._made_from: object = None
        self._run_id = ""
        self._notices: dict[Banners, QWidget | None] = {}
        """Where the page's notices belong, while the large view has them."""
        steps = (action_button(self.commands[key]) for key in ("data.earlier", "data.later"))
        self._steps = frame(row(*steps, spacing=0))
        self._steps.hide()
        self.view.leading.addWidget(self._steps)
        self._pin_tools = {key: action_button(self.commands[key]) for key in ("node.pin", "node.unpin")}
        for tool in self._pin_tools.values():
            self.view.buttons.addWidget(tool)
        self._hide = icon_button("x", "Hide the input and output (Ctrl+Shift+J)", self.toggle_pane)
        self.view.bar.layout().addWidget(self._hide)  # type: ignore[union-attr]
        self.view.hide()
        self._pane = NodePane("flow data", self.canvas, self.view)
        self.canvas.selection_changed.connect(self._select)
        self.canvas.activated.connect(self._activated)
        editor.session_changed.connect(self._select)
        self.at_hand.changed.connect(self.commands.refresh)
        self.at_hand.changed.connect(self._show_state)
        (running,) = editor.findChildren(Running)
        running.forecast_shown.connect(self._show_state)
        self.view.input.field_chosen.connect(self.field_chosen)
        self.view.size_toggled.connect(self.toggle_large)
        self.view.escaped.connect(self._escaped)
        self.view.said.connect(self.page.shell.toast)
        self.view.asked_again.connect(lambda run_id, redo: editor.feature(Answering).resume(run_id, [redo]))

    @property
    def vertex(self) -> Vertex | None:
        session, selection = self.editor.session, self.canvas.selection
        vertex = session.graph.vertices.get(selection[0]) if session and len(selection) == 1 else None
        return vertex if vertex and vertex.spec.role != "note" else None

    @property
    def has_node(self) -> bool:
        return self.has_flow and self.vertex is not None

    @action("data.large", "Open large", "Ctrl+Shift+E", icon="arrows-out-simple", when="has_node")
    def toggle_large(self) -> None:
        self._show_large(not self.view.is_large)

    @action("data.pane", "Show or hide input and output", "Ctrl+Shift+J", icon="rows", when="has_flow")
    def toggle_pane(self) -> None:
        self._is_wanted = not self._is_wanted
        QSettings().setValue(_WANTED, self._is_wanted)
        self._place(at_once=True)
        if not self.view.is_large:
            self.canvas.setFocus()

    @action("data.input", "Go to the input", "Alt+I", icon="sign-in", when="has_node")
    def focus_input(self) -> None:
        self.bring_up()
        self.view.input.setFocus()

    @action("data.output", "Go to the output", "Alt+O", icon="sign-out", when="has_node")
    def focus_output(self) -> None:
        self.bring_up()
        self.view.output.setFocus()

    @property
    def has_earlier(self) -> bool:
        return self.has_flow and bool(self.vertex and self.vertex.incoming)

    @property
    def has_later(self) -> bool:
        return self.has_flow and bool(self.vertex and self.vertex.outgoing)

    @action("data.earlier", "Go to the node before", "Ctrl+Alt+PgUp", icon="arrow-left", when="has_earlier")
    def go_to_earlier(self) -> None:
        self._go_to([edge.source for edge in self.vertex.incoming] if self.vertex else [])

    @action("data.later", "Go to the node after", "Ctrl+Alt+PgDown", icon="arrow-right", when="has_later")
    def go_to_later(self) -> None:
        self._go_to([edge.target for edge in self.vertex.outgoing] if self.vertex else [])

    def _go_to(self, node_ids: list[str]) -> None:
        """With several, the user picks one."""

        def go(node_id: str) -> None:
            if self.view.is_large:
                # The form that may have the focus is about to go.
                self.view.output.setFocus()
            self.canvas.select([node_id])
            self.canvas.reveal(node_id)

        vertices = [self.session.graph.vertices[key] for key in dict.fromkeys(node_ids)]
        if len(vertices) == 1:
            go(node_ids[0])
        elif vertices:
            items = [ListItem(one.node.id, redact(one.title), icon=one.spec.icon) for one in vertices]
            anchor = self.view.bar if self.view.isVisible() else self.canvas
            Picker(anchor, "nodes", items, go, QPoint(0, self.view.bar.height()))

    def bring_up(self) -> None:
        if not self._is_wanted:
            self.toggle_pane()

    def refresh(self) -> None:
        view, subject, vertex = self.session.run.view, self.at_hand.subject, self.vertex
        if view and view.header.id != self._run_id:
            self._run_id = view.header.id
            self.at_hand.forget_item()
        if vertex is None or subject is None or subject.node_id != vertex.node.id:
            self._select()
            return
        if subject.graph is not self.session.graph:
            self.at_hand.subject = DataSubject(self.session.graph, subject.node_id)
            if self.at_hand.data and vertex.incoming != subject.vertex.incoming:
                self.view.input.refresh()
        if (made_from := self._sources()) != self._made_from:
            self._made_from = made_from
            (self.at_hand.reload if subject.graph is self.session.graph else self.at_hand.reload_soon)()
        self._show_state()

    def dress_states(self, states: dict[str, CardState | None]) -> dict[str, CardState | None]:
        """A step of the selected node, or of one that feeds it, may be new data."""
        vertex, view = self.vertex, self.session.run.view
        shown = (vertex.node.id, *(edge.source for edge in vertex.incoming)) if vertex else ()
        if view and view.running and not states.keys().isdisjoint(shown):
            self.at_hand.reload_soon()
        return states

    def clicked(self, node_id: str, key: str) -> bool:
        view = self.session.run.view_of(node_id)
        if view is None or not is_value_on_card(view, node_id, key):
            return False
        self.canvas.select([node_id])
        self.view.show_result(node_id, key)
        if key == "more":
            self._show_large(True)
        else:
            self.bring_up()
        return True

    def _sources(self) -> object:
        """What the data at hand follows from, apart from the steps of a run that is going on."""
        view, vertex = self.session.run.view, self.vertex
        pins = {key: id(node.pin) for key, node in self.session.flow.nodes.items() if node.extra and node.pin}
        return view and view.header, pins, vertex and vertex.loops

    def _select(self) -> None:
        vertex, subject = self.vertex, self.at_hand.subject
        was = subject and (subject.graph.flow.id, subject.node_id)
        if was == (vertex and (self.session.flow.id, vertex.node.id)):
            return
        self.view.output.refusal = ""
        self._made_from = self._sources() if vertex else None
        self.at_hand.select(DataSubject(self.session.graph, vertex.node.id) if vertex else None)
        if vertex is None:
            self._show_large(False)
        self._place()

    def _place(self, at_once: bool = False) -> None:
        self._pane.want(self.vertex is not None and self._is_wanted, at_once)
        self._show_faults_once()

    def _show_faults_once(self) -> None:
        """The selected card keeps its status, and leaves the error's words to the output."""
        data = self.at_hand.data
        shows_error = self._is_wanted and data and (data.origin, data.status, data.outputs) == ("run", "error", [])
        self.canvas.explain(data.node if data and shows_error else "")

    def _show_large(self, is_large: bool) -> None:
        if is_large == self.view.is_large:
            return
        self._hide.setVisible(not is_large)
        self._steps.setVisible(is_large)
        if is_large:
            self.canvas.pan_by(0, 0)
            self.view.set_large(True, self.page.inspector.lend_form())
            self._notices = {banners: banners.parentWidget() for banners in (self.page.banners, self.editor.banners)}
            self._move_notices(dict.fromkeys(self._notices, self.view))
            self.page.cover(self.view)
            self.view.output.setFocus()
        else:
            self.page.inspector.take_back_form()
            self._move_notices(self._notices)
            self.view.set_large(False)
            self.page.cover(None)
            self.view.hide()
            self._pane.panes.take_back()
            self._place(at_once=True)
            self.canvas.setFocus()

    def _move_notices(self, places: Mapping[Banners, QWidget | None]) -> None:
        """Only those that are in sight are shown."""
        for banners, place in places.items():
            if place and (layout := place.layout()):
                layout.addWidget(banners)

    def _activated(self, node_id: str) -> None:
        """A double click or Shift+Enter. Enter alone goes to the settings."""
        is_shifted = QApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
        by_mouse = QApplication.mouseButtons() != Qt.MouseButton.NoButton
        if (vertex := self.vertex) and (is_shifted or (by_mouse and not vertex.spec.runs)):
            self._pane.after_release(self._open_to_edit)

    def _open_to_edit(self) -> None:
        if self.has_node:
            self._show_large(True)
            self.page.inspector.focus_form()

    def _escaped(self) -> None:
        self._show_large(False)
        self.canvas.setFocus()

    def _show_state(self) -> None:
        data, vertex = self.at_hand.data, self.vertex
        self._show_faults_once()
        for key, tool in self._pin_tools.items():
            tool.setVisible(self.commands[key].isEnabled())
        if data is None or vertex is None:
            self.view.set_state(False, False)
            return
        running = self.editor.feature(Running)
        is_stale = data.origin == "run" and data.node in running.forecast.stale
        if data.origin == "try" and (then := self.tried_as.get((self.session.flow.id, data.node))):
            tried = then.vertices[data.node]
            is_stale = (tried.node.params, tried.incoming) != (vertex.node.params, vertex.incoming)
        self.view.set_state(is_stale, running.can_run)
        if self.view.input.stale != (stale := set(running.forecast.stale)):
            self.view.input.stale = stale
            self.view.input.refresh()
