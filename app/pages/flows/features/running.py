"""Run and Stop, and the pill that shows how far the run is."""

from functools import partial

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.granting import Granting
from app.pages.flows.features.limiting import has_reached_limit
from app.pages.flows.host import EditorHost
from app.runs.flow_cards import ENDINGS
from app.text.words import count, duration
from engine.api import cache, runs
from engine.api.flows import FlowDocument
from engine.flow.graph import Vertex
from engine.records.view import RunView
from widgets.notices import BannerActions
from widgets.parts import StatusPill, action_button, button, frame, row, set_role, tooltip
from widgets.theme import set_icon

_RUN_TIP = "Run (Ctrl+Enter). Shift+click to run fresh."
_PANES_OPEN_MS = 30


class Running(EditorFeature):
    forecast_shown = Signal()

    node_menu = ("run.try", "run.to", "run.from", "run.result", "run.forget_node")
    flow_menu = ("run.fresh", "run.dry", "run.stop", "run.forget")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self.pill = StatusPill()
        self.button = button("Run", self._pressed, "primary", "play-fill")
        editor.status.addWidget(self.pill)
        editor.tools.addWidget(action_button(self.commands["run.dry"]))
        editor.main_tools.addWidget(self.button)
        self.forecast = runs.Forecast()
        """Of the next run."""
        self._shown_forecast = self.forecast
        self.cache_clears = 0

    @property
    def view(self) -> RunView | None:
        return self.session.run.view if self.has_flow else None

    @property
    def is_running(self) -> bool:
        return self.has_flow and (self.session.run.active or (self.view is not None and self.view.running))

    @property
    def can_stop(self) -> bool:
        return self.can_edit and (self.is_running or (self.view is not None and self.view.header.status == "waiting"))

    @property
    def can_run(self) -> bool:
        return self.can_edit and not self.is_running and bool(self.session.flow.nodes)

    @property
    def can_run_part(self) -> bool:
        return self.can_run and self.has_one_node

    @property
    def has_result(self) -> bool:
        return len(self.canvas.selection) == 1 and self.view is not None and self.canvas.selection[0] in self.view.nodes

    @action("run.all", "Run", "Ctrl+Return", "Ctrl+Enter", icon="play", when="can_run")
    def run(self, fresh: bool = False, from_node: str | None = None, to_node: str | None = None) -> None:
        graph = self.session.graph
        start = partial(
            self._start, runs.RunChoices(origin="window", fresh=fresh, from_node=from_node, to_node=to_node)
        )
        part = graph.upstream([to_node]) if to_node else graph.downstream([from_node]) if from_node else None
        if graph.errors and part is None:
            start()
        else:
            self.editor.feature(Granting).offer(start, "run", part)

    @action("run.dry", "Dry run", "Ctrl+Alt+Return", icon="flask", when="can_run")
    def dry_run(self) -> None:
        """It asks for no grant, so that one can see what a flow would do before allowing it."""
        self._start(runs.RunChoices(origin="window", dry_run=True))

    def _start(self, choices: runs.RunChoices) -> None:
        session, source = self.session, FlowDocument(self.session.flow)

        def refused(error: Exception) -> None:
            if isinstance(error, runs.InvalidFlow) and session is self.editor.session:
                self.point_at("run", str(error), error.issues[0].node)
            else:
                self.page.background.report(error)

        self.editor.banners.dismiss("run")
        session.run.start(lambda api, may_repeat: runs.start(api, source, choices, may_repeat), refused)

    @action("run.fresh", "Run fresh", "Ctrl+Shift+Return", icon="arrows-clockwise", when="can_run")
    def run_fresh(self) -> None:
        self.run(fresh=True)

    @action("run.to", "Run up to here", icon="skip-forward", when="can_run_part")
    def run_to(self) -> None:
        self.run(to_node=self.canvas.selection[0])

    @action("run.from", "Run from here", icon="play-circle", when="can_run_part")
    def run_from(self) -> None:
        self.run(from_node=self.canvas.selection[0])

    @action("run.stop", "Stop", "Ctrl+.", icon="stop", when="can_stop")
    def stop(self) -> None:
        self.session.run.stop()

    @action("run.result", "Open the result", "O", icon="arrow-square-out", when="has_result", on="canvas")
    def open_result(self) -> None:
        node_id = self.canvas.selection[0]
        self.editor.canvas.clicked.emit(
            node_id, "message" if self.view and self.view.status(node_id) == "error" else "more"
        )

    @action("run.forget_node", "Clear this node's cache", icon="eraser", when="has_one_node")
    def forget_node(self) -> None:
        self.forget(self.canvas.selection[0])

    @action("run.forget", "Clear this flow's cache", icon="eraser", when="can_edit")
    def forget(self, node_id: str | None = None) -> None:
        def cleared(number: int) -> None:
            self.cache_clears += 1
            self.page.shell.toast(f"Cleared {count(number, 'cached result')}.")
            self.editor.redraw_states(())

        self.page.background.run(partial(cache.clear, self.api, self.session.flow.id, node_id), cleared)

    def refresh(self) -> None:
        running, view, foreseen = self.is_running, self.view, self.forecast
        run_text = f"Run · {foreseen.in_words}" if foreseen.calls_by_node else "Run"
        text = "Stop" if running else run_text
        expected = f" Going by the last run, expect {count(foreseen.likely_calls, 'call')}."
        self.button.setToolTip(tooltip(_RUN_TIP + expected if foreseen.likely_calls > foreseen.calls else _RUN_TIP))
        if self.button.text() != text:
            self.button.setText(text)
            self.button.setAccessibleName("Stop" if running else "Run")
            set_role(self.button, "role", "danger" if running else "primary")
            set_icon(self.button, "stop-fill" if running else "play-fill", "bad" if running else "on_action")
        self.button.setEnabled(self.can_stop if running else self.can_run)
        self._show_progress(view, running)
        if foreseen is not self._shown_forecast:
            self._shown_forecast = foreseen
            self.forecast_shown.emit()

    def inspect(self, vertex: Vertex | None) -> QWidget | None:
        if vertex is None or vertex.spec.role == "note":
            return None
        return frame(
            row(*(button(self.commands[key].text(), self.commands[key].trigger) for key in ("run.to", "run.from")))
        )

    def _pressed(self) -> None:
        if self.is_running:
            self.stop()
        else:
            self.run(fresh=bool(QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier))

    def point_at(self, key: str, text: str, node_id: str | None, more: BannerActions | None = None) -> None:
        """Post a fault's banner, with a button that shows its node."""

        def show() -> None:
            if node_id and node_id in self.session.flow.nodes:
                self.canvas.select([node_id])
                centre()
                # The panes of a selected node open meanwhile, and leave the canvas another middle.
                QTimer.singleShot(_PANES_OPEN_MS, self, centre)

        def centre() -> None:
            if node_id and self.canvas.selection == [node_id]:
                self.canvas.look_at(self.canvas.card_area(node_id).center(), max(self.canvas.zoom, 0.9))

        choices: BannerActions = {"Show": show} if node_id else {}
        self.editor.banners.post(key, text, "bad", {**choices, **(more or {})})

    def _show_progress(self, view: RunView | None, running: bool) -> None:
        if view is None or (running and not view.running):
            self.pill.set("running", "Starting" if running else "")
            return
        ended, total = view.progress()
        if view.running:
            self.pill.set("running", f"{ended:,}/{total:,}")
            return
        header = view.header
        status, ending = header.status, ENDINGS.get(header.status, header.status)
        if has_reached_limit(view):
            status, ending = "warning", "Limit reached"
        if status != "done":
            ended, ending = sum(view.status(key) in ("done", "cached") for key in view.nodes), f"{ending} at"
        elif header.dry_run:
            status, ending = "completed", "Dry run"
        elif header.warning:
            status, ending = "warning", "Done, not whole"
        elif view.setup.options.is_partial:
            status, ending = "completed", "Part done"
        took = f" · {duration(header.ms / 1000)}" if header.ms else ""
        self.pill.set(status, f"{ending} {ended:,}/{total:,}{took}", header.error or header.warning)
