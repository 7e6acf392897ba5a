"""Trying the selected node, for the item on show, on the data at hand."""

from functools import partial

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.granting import Granting
from app.pages.flows.features.showing_data import ShowingData
from app.pages.flows.host import EditorHost
from app.runs.control import RunControl
from engine.api import node_data, runs
from engine.api.flows import FlowDocument
from engine.errors import explain
from engine.records.header import RunHeader
from engine.records.steps import Question
from widgets.canvas import CardState
from widgets.parts import button, icon_button, tooltip
from widgets.theme import set_icon

_TIP = (
    "Run only this node, on the input that you see (Ctrl+T). What it sends or writes is real. "
    "The latest run and the flow's memory stay as they are."
)
_ASKING_S = 0.3
_TRY_WORDS = {"done": "Tried", "cached": "Tried", "error": "Try failed"}


class Trying(EditorFeature):
    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._going_on: RunHeader | None = None
        self._tries: dict[tuple[str, str], CardState | None] = {}
        """By flow and node."""
        self._asked: set[str] = set()
        self._control = RunControl(editor, self.api, self._refused)
        self._control.began.connect(self._follow)
        self._control.busy_changed.connect(self._show_buttons)
        self.button = button("Try", self._pressed, icon="play")
        self.button.setToolTip(tooltip(_TIP))
        self.discard = icon_button("arrow-counter-clockwise", "Discard the try, and show the run", self._discard)
        # The editor has no list of features until all are made.
        (self._data,) = editor.findChildren(ShowingData)
        self._data.view.buttons.addWidget(self.discard)
        self._data.view.buttons.addWidget(self.button)
        self._data.at_hand.changed.connect(self._show_buttons)
        self._data.at_hand.changed.connect(self._note_try)

    @property
    def is_trying(self) -> bool:
        return self._control.busy or self._going_on is not None

    @property
    def can_try(self) -> bool:
        vertex = self.session.graph.vertices.get(self.canvas.selection[0]) if self.has_one_node else None
        return vertex is not None and vertex.spec.role not in ("note", "collect") and not self.is_trying

    @action("run.try", "Try this node", "Ctrl+T", icon="play", when="can_try")
    def try_node(self) -> None:
        session, node_id, item = self.session, self.canvas.selection[0], self._data.view.chosen_item() or None

        def start() -> None:
            source = FlowDocument(session.flow)
            self._data.tried_as[session.flow.id, node_id] = session.graph
            self._control.start(lambda api, _: node_data.try_node(api, source, node_id, item, "window").run)

        self._data.bring_up()
        self._data.view.output.refusal = ""
        self.editor.feature(Granting).offer(start, "try", [node_id])

    def dress_states(self, states: dict[str, CardState | None]) -> dict[str, CardState | None]:
        """A card that no run has reached says how its try went."""
        flow_id = self.session.flow.id
        return {key: state or self._tries.get((flow_id, key)) for key, state in states.items()}

    def _note_try(self) -> None:
        if (data := self._data.at_hand.data) is None or self.editor.session is None:
            return
        state = None
        if data.origin == "try" and data.status in _TRY_WORDS:
            state = CardState(data.status, _TRY_WORDS[data.status])
        # Another item of a loop may be on show.
        if (state or not data.place) and state != self._tries.get(key := (self.session.flow.id, data.node)):
            self._tries[key] = state
            self.editor.redraw_states([data.node])

    def _pressed(self) -> None:
        if self.is_trying:
            self._control.stop_own()
        else:
            self.try_node()

    def _follow(self, header: RunHeader) -> None:
        def look() -> tuple[RunHeader, list[Question]]:
            now = runs.wait(self.api, header.id, _ASKING_S)
            return now, runs.questions(self.api, header.id) if now.status == "running" else []

        self._going_on = header
        self.page.background.run(look, self._seen, self._refused)

    def _seen(self, news: tuple[RunHeader, list[Question]]) -> None:
        header, questions = news
        if header.status == "running":
            if questions and questions[0].id not in self._asked:
                self._asked.add(questions[0].id)
                self._control.ask(header, questions[0], put_off=self._control.stop_own)
            self._follow(header)
            return
        self._going_on = None
        self._asked.clear()
        if header.status == "waiting":
            self.page.shell.toast("A try ends where the node waits. Run the flow to go on from there.")
        self._data.at_hand.reload()
        self._show_buttons()

    def _refused(self, error: Exception) -> None:
        self._going_on = None
        self._data.view.output.refusal = explain(error)
        self._data.view.output.refresh()
        self._show_buttons()

    def _discard(self) -> None:
        if data := self._data.at_hand.data:
            self._tries.pop((self.session.flow.id, data.node), None)
            self.editor.redraw_states([data.node])
            forget = partial(node_data.forget_tries, self.api, self.session.flow.id, data.node)
            self.page.background.run(forget, lambda _: self._data.at_hand.reload())

    def _show_buttons(self) -> None:
        data = self._data.at_hand.data
        self.button.setText("Stop" if self.is_trying else "Try item" if data and data.place else "Try")
        set_icon(self.button, "stop-fill" if self.is_trying else "play", "bad" if self.is_trying else "accent")
        self.button.setVisible(self.is_trying or self.can_try)
        self.discard.setVisible(bool(data and data.origin == "try") and not self.is_trying)
        self.commands["run.try"].setEnabled(self.can_try)
