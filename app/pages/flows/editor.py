"""The middle of the Flows page: a bar, the canvas, and the features that act on them."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import QEvent, QPoint, QPointF, QTimer
from PySide6.QtWidgets import QApplication, QPlainTextEdit, QToolButton

from app.pages.flows.feature import EditorFeature
from app.pages.flows.host import AnyFeature, EditorHost, FlowsHost
from app.pages.flows.library_pane import LibraryPane
from app.pages.flows.session import Session
from app.runs.flow_cards import cards_of, frames_of, state_of, wires_of
from engine.api.masking import redact
from engine.flow.operations import Applied, Op, OpError
from widgets.canvas import Canvas, CardState
from widgets.forms.completion_list import CompletionList
from widgets.notices import Banners
from widgets.parts import ElidedLabel, column, frame, icon_button, row
from widgets.theme import Space

_LEAST_WIDTH = 320
_TYPING_PAUSE_MS = 200


class FlowEditor(EditorHost):
    def __init__(self, page: FlowsHost, features: Sequence[type[EditorFeature]]) -> None:
        super().__init__()
        self.page = page
        self.session = None
        self.canvas = Canvas("Flow canvas", editable=not page.read_only)
        self.banners = Banners()
        self.pointer = None
        self._is_typing = False
        self._typing_pause = QTimer(self, singleShot=True, interval=_TYPING_PAUSE_MS)
        self._typing_pause.timeout.connect(self._paused)
        self._name = ElidedLabel(role="strong", least_width=110)
        self._views: dict[str, tuple[QPointF, float]] = {}
        """By flow id: the centre and the zoom at which it was left."""
        self.status = row(spacing=Space.S)
        self.tools = row(spacing=2)
        self.main_tools = row(spacing=6)
        self._more = icon_button("dots-three-bold", "More actions", self._show_flow_menu)
        self._bar = row(self._name, self.status, None, self.tools, self._more, self.main_tools, margins=(Space.M, 6))
        layout = column(bar := frame(self._bar, "bar"), self.banners, self.canvas, spacing=0)
        layout.setStretch(2, 1)
        self.setLayout(layout)
        self.setMinimumWidth(_LEAST_WIDTH)
        self.setFocusProxy(self.canvas)
        self.features = [kind(self) for kind in features]
        self._tools = [tool for tool in bar.findChildren(QToolButton) if tool.defaultAction()]
        self.canvas.selection_changed.connect(page.commands.refresh)
        self.canvas.clicked.connect(self._clicked)
        self.canvas.menu_requested.connect(self._show_canvas_menu)

    def show_session(self, session: Session | None) -> None:
        if old := self.session:
            self._views[old.flow.id] = (self.canvas.visible_area().center(), self.canvas.zoom)
            old.changed.disconnect(self._changed)
            old.save_state_changed.disconnect(self._refresh)
            old.run.advanced.disconnect(self.redraw_states)
        self.session = session
        self.banners.dismiss(*self.banners.shown)
        self.canvas.show_graph([], [])
        if session:
            session.changed.connect(self._changed)
            session.save_state_changed.connect(self._refresh)
            session.run.advanced.connect(self.redraw_states)
            self.redraw()
            if session.flow.id in self._views:
                self.canvas.look_at(*self._views[session.flow.id])
            else:
                self.canvas.fit()
        self.session_changed.emit()
        self.page.commands.refresh()

    def feature(self, kind: type[AnyFeature]) -> AnyFeature:
        return next(feature for feature in self.features if isinstance(feature, kind))

    def edit(self, title: str, ops: Sequence[Op], series: str = "") -> Applied | None:
        if self.session is None or self.page.read_only:
            return None
        self._is_typing = bool(series) and isinstance(QApplication.focusWidget(), QPlainTextEdit)
        try:
            return self.session.edit(title, ops, series)
        except OpError as error:
            self.say_refused(error.cause)
            return None
        finally:
            self._is_typing = False

    def say_refused(self, cause: str) -> None:
        self.page.shell.toast(redact(cause))

    def _changed(self) -> None:
        """Cards follow typing at its next pause, so that a key is quick and no port comes for half a name."""
        if self._is_typing:
            self._typing_pause.start()
            self._refresh()
        else:
            self.redraw()

    def _paused(self) -> None:
        if any(listed.isVisible() for listed in self.window().findChildren(CompletionList)):
            self._typing_pause.start()
        else:
            self.redraw()

    def redraw(self) -> None:
        self._typing_pause.stop()
        if not self.session:
            return
        graph, known = self.session.graph, set(self.canvas.board.cards)
        # Who can't edit could not expand a group.
        collapsing = not self.page.read_only
        cards = cards_of(graph, collapsing)
        for feature in self.features:
            cards = feature.dress_cards(cards)
        self.canvas.show_graph(cards, wires_of(graph), frames_of(graph, collapsing))
        self.redraw_states(graph.vertices.keys() - known)

    def redraw_states(self, node_ids: Iterable[str] | None) -> None:
        if not self.session:
            return
        states: dict[str, CardState | None] = {
            key: state_of(view, key) if (view := self.session.run.view_of(key)) else None
            for key in (self.session.flow.nodes if node_ids is None else node_ids)
        }
        for feature in self.features:
            states = feature.dress_states(states)
        self.canvas.show_states(states)
        self._refresh()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest):
            self._fit_tools()
        return super().event(event)

    def _fit_tools(self) -> None:
        """The last tools move into the menu when the name, the status and Run need their room."""
        needed = self._bar.minimumSize().width() - self.tools.minimumSize().width() + self._bar.spacing()
        for tool in self._tools:
            needed += tool.sizeHint().width() + self.tools.spacing()
            tool.setVisible(needed <= self.width())

    def _refresh(self) -> None:
        if self.session:
            self._name.setText(self.session.flow.name)
            self.page.commands.refresh()
            for feature in self.features:
                feature.refresh()

    def _clicked(self, node_id: str, key: str) -> None:
        for feature in reversed(self.features):
            if feature.clicked(node_id, key):
                return

    def _show_canvas_menu(self, where: QPoint, point: QPointF) -> None:
        self.pointer = point
        on_nodes = bool(self.canvas.selection or self.canvas.selected_wire)
        ids = [
            key for feature in self.features for key in (*(feature.node_menu if on_nodes else feature.canvas_menu), "-")
        ]
        menu = self.page.commands.menu(*ids, only_enabled=True)
        menu.destroyed.connect(lambda: setattr(self, "pointer", None))
        menu.popup(where)

    def _show_flow_menu(self) -> None:
        ids = [key for feature in self.features for key in (*feature.flow_menu, "-")]
        menu = self.page.commands.menu(*ids, *LibraryPane.MENU)
        if tools := [tool.defaultAction() for tool in self._tools if tool.isHidden()]:
            top = menu.insertSeparator(menu.actions()[0])
            menu.insertActions(top, [tool for tool in tools if tool not in menu.actions()])
        menu.popup(self._more.mapToGlobal(self._more.rect().bottomLeft()))
