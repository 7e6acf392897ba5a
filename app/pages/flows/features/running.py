"""Run and Stop, approvals on cards, and opening results."""

from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from app.actions import action
from app.flow_cards import value_at
from app.pages.flows.feature import Feature
from app.words import count, duration
from engine.flow.graph import Vertex
from engine.run.options import RunOptions
from engine.run.plan import InvalidFlow, make_plan
from engine.run.view import RunView
from engine.storage.redact import redact
from widgets.canvas.card_layout import PAD, TEXT_SIZE, WIDTH, wrap
from widgets.dialogs import confirm
from widgets.parts import StatusPill, button, frame, row, set_role, tooltip
from widgets.theme import set_icon

if TYPE_CHECKING:
    from app.pages.flows.editor import Editor

_ENDINGS = {"done": "Done", "error": "Failed", "cancelled": "Stopped", "interrupted": "Interrupted"}


class Running(Feature):
    order = 45
    node_menu = ("run.to", "run.from", "run.result", "run.forget_node")
    flow_menu = ("run.fresh", "run.forget")

    def __init__(self, editor: "Editor") -> None:
        super().__init__(editor)
        self.pill = StatusPill()
        self.button = button("Run", self._pressed, "primary", "play-fill")
        self.button.setToolTip(tooltip("Run (Ctrl+Enter). Shift+click to run fresh."))
        editor.status.addWidget(self.pill)
        editor.main_tools.addWidget(self.button)
        self._asked: str = ""
        self._awaited: set[str] = set()
        editor.session_changed.connect(self._load_last_run)

    @property
    def view(self) -> RunView | None:
        return self.session.run.view if self.has_flow else None

    @property
    def is_running(self) -> bool:
        return self.has_flow and self.session.run.active

    @property
    def can_run(self) -> bool:
        return self.can_edit and not self.is_running and bool(self.session.flow.nodes)

    @property
    def can_run_part(self) -> bool:
        return self.can_run and self.has_one_node

    @property
    def has_result(self) -> bool:
        return len(self.canvas.selection) == 1 and self.view is not None and self.canvas.selection[0] in self.view.nodes

    @property
    def has_question(self) -> bool:
        return self.view is not None and bool(self._asked)

    @action("run.all", "Run", "Ctrl+Return", "Ctrl+Enter", icon="play", when="can_run")
    def run(self, **how: Any) -> None:
        options = RunOptions(person_present=True, origin="window", **how)
        self.editor.banners.dismiss("run")
        if self.session.graph.errors and not self._is_runnable(options):
            return
        self._awaited.add(self.session.flow.id)
        self.session.run.start(self.session.flow, options)

    @action("run.fresh", "Run fresh", "Ctrl+Shift+Return", icon="arrows-clockwise", when="can_run")
    def run_fresh(self) -> None:
        self.run(fresh=True)

    @action("run.to", "Run up to here", icon="skip-forward", when="can_run_part")
    def run_to(self) -> None:
        self.run(to_node=self.canvas.selection[0])

    @action("run.from", "Run from here", icon="play-circle", when="can_run_part")
    def run_from(self) -> None:
        self.run(from_node=self.canvas.selection[0])

    @action("run.stop", "Stop", "Ctrl+.", icon="stop", when="is_running")
    def stop(self) -> None:
        self.session.run.stop()

    @action("run.result", "Open the result", "O", icon="arrow-square-out", when="has_result", on="canvas")
    def open_result(self) -> None:
        node_id = self.canvas.selection[0]
        self.editor.canvas.clicked.emit(
            node_id, "message" if self.view and self.view.status(node_id) == "error" else "more"
        )

    @action("run.approval", "Answer the waiting approval", icon="hand-palm", when="has_question")
    def review(self, question_id: str = "") -> None:
        questions = self.view.questions() if self.view else []
        if question := next((q for q in questions if question_id in ("", q["id"])), None):
            run, text = self.session.run, f"Hermes flagged this: {question['description']}"
            dialog = confirm(
                self.editor,
                "Allow this once?",
                text,
                "Allow once",
                lambda: run.answer(question["id"], True),
                question["command"],
            )
            deny = button("Deny", lambda: run.answer(question["id"], False), "danger")
            deny.clicked.connect(dialog.reject)
            dialog.buttons.insertWidget(2, deny)

    @action("run.forget_node", "Clear this node's cache", icon="eraser", when="has_one_node")
    def forget_node(self) -> None:
        self.forget(self.canvas.selection[0])

    @action("run.forget", "Clear this flow's cache", icon="eraser", when="can_edit")
    def forget(self, node_id: str | None = None) -> None:
        flow_id = self.session.flow.id
        self.page.background.run(
            lambda: self.workspace.cache.clear(flow_id, node_id),
            lambda number: self.page.shell.toast(f"Cleared {count(number, 'cached result')}."),
        )

    def refresh(self) -> None:
        running, view = self.is_running, self.view
        if self.button.text() != ("Stop" if running else "Run"):
            self.button.setText("Stop" if running else "Run")
            set_role(self.button, "role", "danger" if running else "primary")
            set_icon(self.button, "stop-fill" if running else "play-fill", "bad" if running else "on_action")
        self.button.setEnabled(running or self.can_run)
        self._show_progress(view, running)
        self._show_question(view)
        if view and not running and self.session.flow.id in self._awaited:
            self._awaited.discard(self.session.flow.id)
            self._announce(view)

    def clicked(self, node_id: str, key: str) -> bool:
        view, (verb, _, question_id) = self.view, key.partition(":")
        if view is None or node_id not in view.nodes or not key:
            return False
        questions = view.questions(node_id)
        if verb == "deny" or (verb == "approve" and questions and _fits_on_card(questions[0]["command"])):
            self.session.run.answer(question_id, verb == "approve")
        elif questions and verb in ("approve", "message"):
            self.review(questions[0]["id"])
        elif verb in ("item", "index", "port", "more", "message"):
            from app.value_window import ValueWindow

            value = view.facts(node_id).get("error") if verb == "message" else value_at(view, node_id, key)
            ValueWindow(self.editor, self.session.graph.vertices[node_id].title, lambda: value)
        else:
            return False
        return True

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

    def _is_runnable(self, options: RunOptions) -> bool:
        try:
            make_plan(self.session.graph, options, self.workspace)
        except InvalidFlow as error:
            self._point_at("run", str(error), error.issues[0].node)
            return False
        return True

    def _point_at(self, key: str, text: str, node_id: str | None, tone: str = "bad") -> None:
        def show() -> None:
            if node_id and node_id in self.session.flow.nodes:
                self.canvas.select([node_id])
                self.canvas.look_at(self.canvas.card_area(node_id).center(), max(self.canvas.zoom, 0.9))

        self.editor.banners.post(key, redact(text), tone, {"Show": show} if node_id else {})

    def _show_progress(self, view: RunView | None, running: bool) -> None:
        if view is None or (running and not view.running):
            self.pill.set("running", "Starting" if running else "")
            return
        ended, total = view.progress()
        if view.running:
            self.pill.set("running", f"{ended:,}/{total:,}")
        else:
            header = view.header
            took = f" · {duration(header.ms / 1000)}" if header.ms else ""
            self.pill.set(
                header.status,
                f"{_ENDINGS.get(header.status, header.status)} {ended:,}/{total:,}{took}",
                redact(header.error),
            )

    def _show_question(self, view: RunView | None) -> None:
        questions = view.questions() if view else []
        asked = questions[0]["id"] if questions else ""
        if asked != self._asked:
            self._asked = asked
            self.editor.banners.dismiss("approval")
            if asked:
                self.editor.banners.post(
                    "approval", "A command waits for your approval.", "warn", {"Review": self.review}
                )

    def _announce(self, view: RunView) -> None:
        if view.header.status == "error":
            failed = (key for key in view.nodes if view.nodes[key].counts["error"])
            self._point_at("run", view.header.error, next(failed, None))

    def _load_last_run(self) -> None:
        self._asked = ""
        if not self.has_flow or self.view:
            return
        run, flow_id, store = self.session.run, self.session.flow.id, self.workspace.runs

        def load() -> RunView | None:
            ended = [header for header in store.recent(flow_id, 3) if header.status != "running"]
            return RunView.load(store, ended[0].id) if ended else None

        self.page.background.run(load, lambda view: run.show(run.view or view))


def _fits_on_card(command: str) -> bool:
    """Nobody may approve a command that they could not read whole."""
    return "".join(wrap(command[:2000], WIDTH - 2 * PAD, 5, TEXT_SIZE)).replace(" ", "") == "".join(command.split())


FEATURE = Running
