"""Any recorded run on the canvas, with the graph as it was."""

from typing import TYPE_CHECKING

from msgspec.structs import replace
from PySide6.QtCore import QTimer

from app.pages.flows.features.answering import Answering
from app.pages.flows.results import open_result
from app.pages.flows.review.frame import ReviewFrame
from app.pages.flows.review.run_details import NodeDetails, run_summary
from app.runs.flow_cards import ENDINGS, cards_of, frames_of, state_of, wires_of
from app.runs.questions import decide_unknown, review
from app.text.words import count, duration, relative
from app.viewer.thumbnails import Thumbnails
from engine.records.compare import NodeComparison, compare_runs
from engine.records.pruning import RUNS_KEPT, WHAT_IS_KEPT
from engine.records.steps import ACTIVE, INSIDE, Step
from engine.records.store import RunHeader
from engine.records.unfinished import RESUMABLE
from engine.records.view import RunView
from engine.run.outbox import deliver_again
from engine.run.resume import Decision, UnknownOutcomes
from engine.run.runner import Run
from widgets.item_list import ListItem
from widgets.notices import EmptyState
from widgets.parts import StatusPill, button

if TYPE_CHECKING:
    from app.pages.flows.page import FlowsPage


class RunsReview(ReviewFrame):
    def __init__(self, page: "FlowsPage", flow_id: str, run_id: str = "", path: tuple[str, ...] = ()) -> None:
        text, first = WHAT_IS_KEPT, {} if page.read_only else {"Run it": self._run}
        super().__init__(page, "runs", EmptyState("clock-counter-clockwise", "No runs yet", text, first))
        self._flow_id = flow_id
        self._path = path
        self._headers: list[RunHeader] = []
        self._differences: dict[str, NodeComparison] = {}
        self.run: RunView | None = None
        self._thumbnails = Thumbnails(self)
        self._thumbnails.arrived.connect(lambda _: self._show_states() if self.run else None)
        self._pill = StatusPill()
        self._resume = button("Resume", self.resume, "primary", "play-fill")
        self.status.addWidget(self._pill)
        self.buttons.addWidget(self._resume)
        self._resume.hide()
        self._deliver = button("Deliver again", self.deliver, "primary", "paper-plane-tilt")
        self.buttons.addWidget(self._deliver)
        self._deliver.hide()
        self._stop_all = button("Stop all waiting", self.stop_waiting, icon="stop-fill")
        self._stop_all.setToolTip("Each can be resumed for 30 days, and then asks again.")
        self.buttons.insertWidget(0, self._stop_all)
        self._stop_all.hide()
        self._poll = QTimer(self, interval=120)
        self._poll.timeout.connect(self._follow)
        self.list.chosen.connect(self._choose)
        self.other.activated.connect(self._compare)
        self.canvas.selection_changed.connect(self._show_details)
        self.canvas.clicked.connect(self._clicked)
        self.canvas.activated.connect(self._step_in)
        self.show_side(None)
        self._load(run_id)

    @property
    def view(self) -> RunView:
        """The run, or the sub-flow of it that was stepped into."""
        assert self.run
        view = self.run
        for node_id in self._path:
            view = view.inner.get(node_id, view)
        return view

    def back(self) -> None:
        if self._path and self.run:
            self._path = self._path[:-1]
            self._draw()
        else:
            super().back()

    def resume(self, decisions: dict[str, Decision] | None = None) -> None:
        """A library flow is resumed in its editor, as it is now. Any other goes on here, as it was."""
        run_id, page = self.list.current, self.page
        if any(entry.id == self._flow_id for entry in page.library.entries):
            page.show_review(None)
            page.open_flow(self._flow_id, True, lambda: page.editor.feature(Answering).resume(run_id))
            return

        def refused(error: Exception) -> None:
            if isinstance(error, UnknownOutcomes):
                decide_unknown(self, error, self.resume)
            else:
                self.background.report(error)

        def prepare() -> Run:
            return self.workspace.prepare_resume(run_id, None, decisions, person_present=True)

        def execute(run: Run) -> None:
            page.background.run(run.execute)
            self._poll.start()

        self.background.run(prepare, execute, refused)

    def deliver(self) -> None:
        run_id, workspace = self.list.current, self.workspace

        def settled(outcome: object) -> None:
            self._load(run_id)
            if isinstance(outcome, Exception):
                self.background.report(outcome)

        self._deliver.hide()
        self.background.run(lambda: deliver_again(workspace, workspace.runs, run_id), settled, settled)

    def stop_waiting(self) -> None:
        run_id = self.list.current
        self.background.run(lambda: self.workspace.runs.stop_waiting(self._flow_id), lambda _: self._load(run_id))

    def _run(self) -> None:
        self.back()
        self.page.commands["run.all"].trigger()

    def _choose(self, run_id: str) -> None:
        self._path = ()
        self._load(run_id)

    def _load(self, run_id: str) -> None:
        store = self.workspace.runs

        def read() -> tuple[list[RunHeader], RunView | None]:
            headers = store.listed(self._flow_id)
            return headers, RunView.load(store, run_id or headers[0].id) if headers else None

        self.background.run(read, self._loaded, key="run")

    def _loaded(self, found: tuple[list[RunHeader], RunView | None]) -> None:
        self._headers, self.run, self._differences = *found, {}
        self.list.set_items(
            [ListItem(h.id, _name(h), f"{relative(h.started)} · {h.origin}", status=_status(h)) for h in self._headers]
        )
        waiting = sum(header.status == "waiting" for header in self._headers)
        self._stop_all.setText(f"Stop all {waiting:,} waiting")
        self._stop_all.setVisible(waiting > 1 and not self.page.read_only)
        self.other.clear()
        self.other.addItem("Nothing", "")
        if self.run:
            for header in self._headers[: 2 * RUNS_KEPT]:
                if header.id != self.run.header.id:
                    self.other.addItem(f"{_name(header)} · {relative(header.started)}", header.id)
            self.list.select(self.run.header.id)
            self._draw()

    def _draw(self, fit: bool = True) -> None:
        view = self.view
        graph = self.workspace.catalog.graph(view.setup.flow)
        cards = [
            replace(
                card,
                problem="",
                dimmed=card.id not in view.nodes,
                mark="differs" if card.id in self._differences and not self._path else card.mark,
                buttons=(("step_in", "Step in"),) if card.id in view.inner else (),
            )
            for card in cards_of(graph)
        ]
        self.canvas.show_graph(cards, wires_of(graph), frames_of(graph))
        self.heading.setText(
            f"{view.header.flow_name} {INSIDE} {graph.flow.name}" if self._path else view.header.flow_name
        )
        self._show_states()
        self._show_details()
        if fit:
            self.canvas.fit()

    def _show_states(self) -> None:
        view = self.view
        states = {key: state_of(view, key) for key in view.setup.flow.nodes}
        self.canvas.show_states(self._thumbnails.dress(view, states))
        self._pill.set(_status(view.header), _name(view.header))
        self._resume.setVisible(view.header.status in RESUMABLE and not self.page.read_only)
        self._deliver.setVisible(view.header.undelivered and not self.page.read_only)
        (self._poll.start if view.header.status in ACTIVE else self._poll.stop)()

    def _follow(self) -> None:
        run, store = self.run, self.workspace.runs

        def read() -> tuple[RunHeader, list[Step], int]:
            assert run
            header = store.header(run.header.id)
            return header, *store.steps(header.id, run.batch, run.header.attempt)

        def take(news: tuple[RunHeader, list[Step], int]) -> None:
            if run and run is self.run and news[0] != run.header:
                self._load(run.header.id)
            elif run and run is self.run and news[1]:
                run.batch = news[2]
                run.apply(news[1])
                self._show_states()

        if run and not self.background.busy:
            self.background.run(read, take)

    def _compare(self) -> None:
        run, other_id = self.run, self.other.currentData()

        def show(comparisons: list[NodeComparison]) -> None:
            self._differences, self._path = {c.node: c for c in comparisons if not c.same}, ()
            self.banners.dismiss("compare")
            if other_id:
                self.banners.post(
                    "compare",
                    f"The runs differ in {len(self._differences)} of {count(len(comparisons), 'node')}.",
                    "accent",
                )
            self._draw(fit=False)

        if run:
            self.background.run(
                lambda: compare_runs(RunView.load(self.workspace.runs, other_id), run) if other_id else [], show
            )

    def _show_details(self) -> None:
        if self.run is None:
            return
        view, selection = self.view, self.canvas.selection
        node_id = selection[0] if len(selection) == 1 and selection[0] in view.nodes else ""
        self.show_side(
            NodeDetails(view, node_id, self.canvas.board.cards[node_id].card.title) if node_id else run_summary(view)
        )
        shown = [c for c in self._differences.values() if node_id in ("", c.node) and not self._path]
        self.diff.setVisible(bool(shown))
        if shown:
            old, new = ("".join(f"═══ {c.title}\n{getattr(c, side)}" for c in shown) for side in ("before", "after"))
            self.diff.show_texts(old, new, "", self.other.currentText(), "This run")

    def _clicked(self, node_id: str, key: str) -> None:
        view = self.view
        if key == "step_in":
            self._step_in(node_id)
        elif key and (questions := view.questions(node_id)):
            if not self.page.read_only:
                review(self.page, self.workspace, view.header, questions[0])
        elif key:
            open_result(self.canvas, view, node_id, key)

    def _step_in(self, node_id: str) -> None:
        if node_id in self.view.inner:
            self._path = (*self._path, node_id)
            self.canvas.show_graph([], [])
            self._draw()


def _status(header: RunHeader) -> str:
    return "warning" if header.undelivered else header.status


def _name(header: RunHeader) -> str:
    if header.undelivered:
        return "Not delivered"
    return ENDINGS.get(header.status, "Running") + (
        f" in {duration(header.ms / 1000)}" if header.status == "done" else ""
    )
