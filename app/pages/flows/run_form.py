"""A flow as a form: its inputs, Run, and its results, with the graph out of sight."""

from functools import partial
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QKeySequence, QShortcut
from PySide6.QtWidgets import QFrame, QProgressBar

from app.common.background import Background
from app.pages.flows.features.granting import Granting
from app.pages.flows.host import EditorHost
from app.pages.flows.input_fields import InputFields, inputs_of
from app.pages.flows.result_tabs import ResultPage, ResultTabs, read_results
from app.runs.flow_cards import ENDINGS
from app.text.words import duration, relative
from engine.api import runs
from engine.api.flows import FlowDocument
from engine.api.masking import redact
from engine.errors import explain
from engine.records.header import RunHeader
from engine.records.view import RunView
from widgets.notices import EmptyState
from widgets.panes import Panes
from widgets.parts import ElidedLabel, StatusPill, button, column, frame, label, named, row, scrolled, set_role
from widgets.theme import Space, set_icon


class RunForm(QFrame):
    def __init__(self, editor: EditorHost, typed: dict[str, Any]) -> None:
        """`typed` is what the user changed last time, by node. The form keeps it up to date."""
        super().__init__()
        assert editor.session
        self._editor, self._page, self._session = editor, editor.page, editor.session
        self._background = Background(self, self._show_fault, threads=1)
        self._shown: RunHeader | None = None
        """The run whose results are on show, or on their way."""
        self._refusal = ""
        graph = self._session.graph
        self.inputs = InputFields(self._page, graph, inputs_of(graph))
        self.inputs.fill_in(typed)
        self._typed = typed
        self._reset = button("Reset", self._take_own, "quiet", "arrow-counter-clockwise")
        self._reset.setToolTip("Back to the flow's own values")
        self.inputs.edited.connect(self._keep_typed)
        self.run_button = button("Run", self._pressed, "primary", "play-fill")
        self.pill, self._bar = StatusPill(), named("Progress", QProgressBar(textVisible=False))
        self._bar.setFixedHeight(4)
        self.note = label(role="muted", wrap=True)
        self._answer = button("Answer…", self._ask, "primary", "hand-palm")
        self._resume = button("Resume", self._go_on, icon="play-circle")
        self.results = ResultTabs(self._page.api, self._show_fault)
        self._empty = EmptyState("tray", "No results yet", "Fill in the form, and run it.")
        self.results.said.connect(self._page.shell.toast)
        self._build()
        self._keep_typed()
        for keys in ("Ctrl+Return", "Ctrl+Enter"):
            QShortcut(QKeySequence(keys), self, self.run, context=Qt.ShortcutContext.WidgetWithChildrenShortcut)
        self._session.run.advanced.connect(self._refresh)
        self._refresh()

    def run(self) -> None:
        if self._is_running or self._page.read_only or not self.inputs.check():
            return
        if self.inputs.uploading:
            self._show_fault("A file is still being copied in. Run once its name is in the field.")
            return
        choices = runs.RunChoices(origin="window", inputs=self.inputs.given(all_pinned=True))
        source, needing = FlowDocument(self._session.flow), self._session.graph.vertices
        start = partial(
            self._session.run.start,
            lambda api, may_repeat: runs.start(api, source, choices, may_repeat),
            lambda error: self._background.post(partial(self._show_fault, redact(explain(error)))),
        )
        self._refusal = ""
        # The file that an input names in the flow is not read when the form gives another.
        given = {key for key in needing if key in choices.inputs or needing[key].title in choices.inputs}
        self._editor.feature(Granting).offer(start, "run", needing.keys() - given)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self._page.show_review(None)

    @property
    def _is_running(self) -> bool:
        view = self._session.run.view
        return self._session.run.active or (view is not None and view.running)

    def _build(self) -> None:
        flow = self._session.flow
        about = [label(redact(flow.description), "muted", wrap=True)] if flow.description.strip() else []
        fields = self.inputs if self.inputs.fields else label("This flow asks for nothing.", "muted", wrap=True)
        acts = row(self.run_button, self._answer, self._resume, None, self._reset)
        title = label(redact(flow.name), "title", wrap=True)
        left = column(title, *about, fields, acts, self.note, None, spacing=Space.L, margins=Space.XL)
        right = column(self._bar, self.results, self._empty, spacing=0)
        for place in (1, 2):
            right.setStretch(place, 1)
        policy = self._bar.sizePolicy()
        policy.setRetainSizeWhenHidden(True)
        self._bar.setSizePolicy(policy)
        back = button("Edit the flow", partial(self._page.show_review, None), "quiet", "arrow-left")
        bar = frame(row(back, ElidedLabel("Run form", "strong"), self.pill, None, margins=(Space.S, 6)), "bar")
        panes = Panes("run form", (frame(column(scrolled(frame(left))), "pane"), 420), (frame(right), 0))
        layout = column(bar, panes, spacing=0)
        layout.setStretch(1, 1)
        self.setLayout(layout)
        self.setFocusProxy(next((one.widget for one in self.inputs.editors.values()), self.run_button))

    def _keep_typed(self, *_: object) -> None:
        self._typed.clear()
        self._typed.update(self.inputs.changed())
        self._reset.setVisible(bool(self._typed))

    def _take_own(self) -> None:
        self.inputs.fill_in({})
        self.setFocus()
        self._keep_typed()

    def _pressed(self) -> None:
        if self._is_running:
            self._session.run.stop()
        else:
            self.run()

    def _ask(self) -> None:
        if (view := self._session.run.view) and (questions := view.questions()):
            self._session.run.ask(questions[0])

    def _go_on(self) -> None:
        if view := self._session.run.view:
            self._session.run.resume(view.header.id, FlowDocument(self._session.flow))

    def _show_fault(self, cause: str) -> None:
        self._refusal = cause
        self._refresh()

    def _refresh(self, *_: object) -> None:
        view, is_running = self._session.run.view, self._is_running
        # While a run is being prepared, the view is still that of the one before.
        view = None if view and is_running and not view.running else view
        questions, may_act = view.questions() if view else [], not self._page.read_only
        if self.run_button.text() != (verb := "Stop" if is_running else "Run"):
            self.run_button.setText(verb)
            set_role(self.run_button, "role", "danger" if is_running else "primary")
            set_icon(self.run_button, "stop-fill" if is_running else "play-fill", "bad" if is_running else "on_action")
        self.run_button.setEnabled(may_act)
        self._answer.setVisible(bool(questions) and may_act)
        self._resume.setVisible(may_act and not is_running and view is not None and view.can_be_resumed)
        ended, total = view.progress() if view else (0, 0)
        self._bar.setRange(0, total)
        self._bar.setValue(ended)
        self._bar.setVisible(is_running)
        self.pill.set(*_status_of(view, is_running))
        words, role = (self._refusal, "bad") if self._refusal else _note_of(view)
        self.note.setText(words)
        set_role(self.note, "role", role)
        self._look_for_results(None if is_running or view is None else view.header, is_running)

    def _look_for_results(self, header: RunHeader | None, is_running: bool) -> None:
        if header is None:
            self._shown = None
            self._show_empty(*(("Running…", "") if is_running else ("No results yet", "Fill in the form, and run it.")))
        elif header != self._shown:
            self._shown = header
            self._show_empty("Opening the results…", "")
            read = partial(read_results, self._page.api, header.id)
            self._background.run(read, partial(self._show_results, header), key="results")

    def _show_empty(self, title: str, text: str) -> None:
        self.results.show_results([])
        self.results.hide()
        self._empty.title.setText(title)
        self._empty.text.setText(text)
        self._empty.show()

    def _show_results(self, header: RunHeader, results: list[ResultPage]) -> None:
        if header is self._shown and results:
            self.results.show_results(results)
            self._empty.hide()
            self.results.show()
        elif header is self._shown:
            self._show_empty("No results", "The run did not get as far as a result.")


def _status_of(view: RunView | None, is_running: bool) -> tuple[str, str]:
    if view is None:
        return "running", "Starting" if is_running else ""
    header = view.header
    if view.is_waiting:
        return "waiting", "Waiting"
    if view.running:
        return "running", "{:,} of {:,} steps".format(*view.progress())
    status, ending = header.status, ENDINGS.get(header.status, header.status)
    if header.dry_run or view.setup.options.is_partial:
        status, ending = "completed", "Dry run" if header.dry_run else "Part of the flow"
    elif status == "done" and (header.warning or view.has_failures):
        status, ending = "warning", "Done, not whole"
    return status, f"{ending} · {duration(header.ms / 1000)} · started {relative(header.started)}"


def _note_of(view: RunView | None) -> tuple[str, str]:
    """What stands under Run, and its role."""
    if view is None:
        return "", "muted"
    if questions := view.questions():
        return f"{questions[0].title} waits for your answer.", "warn"
    if view.running:
        busy = [key for key in view.nodes if view.status(key) == "running"][:3]
        counts = {key: " ({:,} of {:,})".format(*view.items(key)) for key in busy if view.setup.loops[key]}
        return ", ".join(view.setup.title(key) + counts.get(key, "") for key in busy), "muted"
    if view.header.error and view.header.status != "cancelled":
        return view.header.error[:1000], "bad"
    pinned = ", ".join(view.pinned_titles()[:5])
    return view.header.warning or (f"Pinned values stood in for {pinned}." if pinned else ""), "warn"
