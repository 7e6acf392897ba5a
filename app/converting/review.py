"""The dialog that converts a job: the flow, its proof and its saving; or, once adopted, how it has done."""

from collections.abc import Callable
from functools import partial
from typing import Any

from PySide6.QtCore import QSize
from PySide6.QtWidgets import QProgressBar, QStackedWidget, QTabWidget, QWidget

from app.common.background import Background, side_by_side
from app.common.events import Subscriptions
from app.converting.figures import expected_figures, real_figures
from app.converting.side_by_side import SideBySide
from app.pipeline.inspector import notice
from app.runs.flow_cards import cards_of, frames_of, wires_of
from app.runs.grant_dialog import GrantDialog
from app.text.proof_words import headline
from engine.api import Api, Progress, nodes
from engine.api.crons import converting
from engine.api.crons.converting import ConversionReview, ConversionState
from engine.errors import Cancelled
from engine.flow.graph import Graph
from widgets.canvas import Canvas
from widgets.dialogs import Dialog, confirm
from widgets.notices import Banners, EmptyState
from widgets.parts import button, column, frame, label, scrolled
from widgets.theme import Space

_ROOMY = QSize(1100, 660)
_CANVAS_ROOM = (1040, 340)
_DRAFT = (
    "Hermes' model is sent the job's prompt and some of its past runs, with their results and with secrets masked. "
    "That takes up to six model calls. Its flow must pass the same proof, on runs that it is not shown."
)
_AFTER_ADOPTING = "The job keeps its schedule and targets. Its agent takes over any run in which a step fails."


def open_conversion(
    parent: QWidget,
    api: Api,
    job_id: str,
    learn_again: bool = False,
    open_flow: Callable[[str], object] | None = None,
) -> "ConversionDialog":
    """An agent's job is learned and proved at once, and a converted one only with `learn_again`."""
    return ConversionDialog(parent, api, job_id, learn_again, open_flow)


class _Body(QStackedWidget):
    def hasHeightForWidth(self) -> bool:
        """Else the dialog would grow to the height that the canvas prefers, and off the screen."""
        return False


class ConversionDialog(Dialog):
    def __init__(
        self, parent: QWidget, api: Api, job_id: str, learn_again: bool, open_flow: Callable[[str], object] | None
    ) -> None:
        self.banners, self._body = Banners(), _Body()
        self._progress = QProgressBar(minimum=0, maximum=0, textVisible=False)
        super().__init__(parent, "Convert to a flow", self._body, self.banners, self._progress, verb="Adopt")
        self._api, self._job_id, self._open_flow = api, job_id, open_flow
        self._task: Api | None = None
        self.review: ConversionReview | None = None
        self.state: ConversionState | None = None
        self._graph: Graph | None = None
        self._background = Background(self, partial(self.banners.post, "error"))
        subscriptions = Subscriptions(self._background)
        subscriptions.listen(api, Progress, self._show_progress)
        self._status = label(role="small")
        self._edit = button("Open the flow", self._leave_for_flow, icon="flow-arrow")
        self._draft = button("Ask the model for a draft", self._offer_draft, icon="sparkle")
        self._learn = button("Learn again", partial(self._convert, "learn"), icon="arrow-clockwise")
        self._undo = button("Undo", partial(self._work, "Giving it back…", self._undone, self._show_undone))
        for widget in (self._status, self._undo, self._learn, self._draft, self._edit):
            self.buttons.insertWidget(0, widget)
        self.cancel.setText("Close")
        self.submit = self._review_grants
        self.finished.connect(self._stop)
        self.finished.connect(lambda: subscriptions.close())
        room = parent.window().geometry().adjusted(60, 24, -60, -24)
        self.setMinimumSize(room.size().boundedTo(_ROOMY))
        self.fill(parent.window())
        self._show_body(EmptyState("flow-arrow", "Learning from the job's past runs", "No tool or model is called."))
        if learn_again:
            self._convert("keep")
        else:
            self._work("Reading…", lambda task: converting.state(task, job_id), self._begin)

    def _begin(self, state: ConversionState) -> None:
        if state.report:
            self._show_state(state)
        else:
            self._convert("keep")

    def _convert(self, way: converting.ConversionWay) -> None:
        def convert(task: Api) -> tuple[ConversionReview, Graph | None]:
            review, catalog = side_by_side(
                partial(converting.convert, task, self._job_id, way), partial(nodes.catalog, self._api)
            )
            return review, catalog.graph(review.flow) if catalog and review.flow else None

        self._work("Learning…", convert, lambda found: self._show_review(*found))

    def _offer_draft(self) -> None:
        confirm(self, "Ask the model for a draft?", _DRAFT, "Ask", partial(self._convert, "draft"))

    def _review_grants(self) -> None:
        assert self.review
        adopt = partial(converting.adopt, job=self._job_id, key=self.review.key)
        begin = partial(self._work, "Adopting…", adopt, self._show_state)
        if self.review.grants and self._graph:
            GrantDialog(self, self._graph, self.review.grants, lambda keys: begin(), "adopt", all_or_none=True)
        elif not self.review.grants:
            begin()

    def _undone(self, task: Api) -> ConversionState:
        return converting.undo(task, self._job_id)

    def _leave_for_flow(self) -> None:
        if self._open_flow and self._flow_id:
            self._open_flow(self._flow_id)
            self.reject()

    @property
    def _flow_id(self) -> str:
        return (
            self.review.flow_id if self.review else self.state.report.flow if self.state and self.state.report else ""
        )

    def _work(self, words: str, work: Callable[[Api], Any], done: Callable[[Any], object]) -> None:
        def ended(then: Callable[[Any], object], outcome: Any) -> None:
            self._task = None
            self._status.clear()
            then(outcome)
            self._refresh()

        self._task = self._api.new_task()
        self.banners.dismiss("error")
        self._status.setText(words)
        self._background.run(partial(work, self._task), partial(ended, done), partial(ended, self._failed))
        self._refresh()

    def _stop(self) -> None:
        if self._task:
            self._task.stop()

    def _failed(self, error: Exception) -> None:
        if not (self.review or self.state):
            self._show_body(EmptyState("flow-arrow", "Nothing was changed", "The job runs as it did."))
        if not isinstance(error, Cancelled):
            self._background.report(error)

    def _show_progress(self, progress: Progress) -> None:
        if self._task and progress.task == self._task.task:
            self._status.setText(progress.text)

    def _show_review(self, review: ConversionReview, graph: Graph | None) -> None:
        self.review, self.state, self._graph = review, None, graph
        if not review.proof:
            self._show_body(EmptyState("prohibit", f"{review.job_name} stays with its agent", review.reason))
            return
        self.tabs, self.runs, self.canvas = QTabWidget(), SideBySide(), Canvas("The flow")
        self.tabs.addTab(self.runs, "Side by side")
        self.tabs.addTab(self.canvas, "Flow")
        layout = column(notice("bad" if review.reason else "good", f"{review.job_name}: {headline(review)}"))
        layout.setSpacing(Space.M)
        if review.saving:
            layout.addLayout(expected_figures(review.proof, review.saving))
        layout.addWidget(self.tabs, 1)
        if not review.reason:
            layout.addWidget(label(_AFTER_ADOPTING, "small", wrap=True))
        self._show_body(frame(layout))
        self.runs.show_proof(review.proof)
        if graph:
            self.canvas.show_graph(cards_of(graph, room=_CANVAS_ROOM), wires_of(graph), frames_of(graph))
            self.tabs.currentChanged.connect(lambda: self.canvas.fit())

    def _show_state(self, state: ConversionState) -> None:
        self.review, self.state = None, state
        assert state.report
        self._show_body(scrolled(frame(real_figures(state.job_name, state.report))))

    def _show_undone(self, state: ConversionState) -> None:
        self.review, self.state = None, state
        text = "It is just as it was before. Its flow stays in the library."
        self._show_body(EmptyState("arrow-counter-clockwise", f"{state.job_name} is back with its agent", text))

    def _show_body(self, body: QWidget) -> None:
        if old := self._body.currentWidget():
            self._body.removeWidget(old)
            old.deleteLater()
        self._body.addWidget(body)

    def _refresh(self) -> None:
        review, is_idle = self.review, self._task is None
        may_change, is_converted = is_idle and not self._api.actor.read_only, bool(self.state and self.state.report)
        self._progress.setVisible(not is_idle)
        self._edit.setVisible(is_idle and bool(self._open_flow and self._flow_id))
        self._draft.setVisible(may_change and bool(review and review.may_draft))
        self._learn.setVisible(may_change and (is_converted or bool(review and review.author != "learned")))
        self._undo.setVisible(may_change and is_converted)
        self.verb.setVisible(may_change and bool(review and not review.reason))
