"""Answering a run's questions, and finishing a run that failed or was stopped."""

from collections.abc import Callable, Sequence
from functools import partial

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.budgeting import Budgeting
from app.pages.flows.features.limiting import Limiting, has_reached_limit
from app.pages.flows.features.running import Running
from app.pages.flows.host import EditorHost
from app.pages.flows.on_screen import ask_to_fix_run
from app.runs.ask_again import AskAgainFinder
from app.text.clock import clock_time
from app.text.words import relative
from engine.api.flows import FlowDocument
from engine.api.masking import MASK
from engine.api.runs import BUDGET_USED
from engine.records.steps import RESUMABLE
from engine.records.view import RunView
from widgets.notices import BannerActions, Staying


class Answering(EditorFeature):
    flow_menu = ("run.resume", "run.answer")

    def __init__(self, editor: EditorHost) -> None:
        super().__init__(editor)
        self._told: object = None
        """What the banners were last made from. They are not posted again for the same."""
        self._ask_again = AskAgainFinder(self, self.api)
        self._ask_again.found.connect(self._tell_again)
        editor.session_changed.connect(self._tell_again)

    @property
    def view(self) -> RunView | None:
        return self.session.run.view if self.editor.session else None

    @property
    def has_question(self) -> bool:
        return self.can_edit and self.view is not None and bool(self.view.questions())

    @property
    def resumable(self) -> RunView | None:
        """The run on show, or the one whose failure it has left as it was."""
        view = self.view
        if view is None or view.can_be_resumed:
            return view
        return self.session.run.unfinished

    @property
    def can_resume(self) -> bool:
        return self.can_edit and not self.session.run.active and self.resumable is not None

    @action("run.answer", "Answer the waiting question", icon="hand-palm", when="has_question")
    def review(self, question_id: str = "") -> None:
        questions = self.view.questions() if self.view else []
        if question := next((asked for asked in questions if question_id in ("", asked.id)), None):
            self.session.run.ask(question, put_off=self._tell_again)

    @action("run.resume", "Resume the run", "Ctrl+R", icon="play-circle", when="can_resume")
    def resume(self, run_id: str = "", redo: Sequence[str] = ()) -> None:
        """With the flow as it is now, so that a fix takes effect."""
        run_id = run_id or (self.resumable.header.id if self.resumable else "")
        self.session.run.resume(run_id, FlowDocument(self.session.flow), redo)

    def refresh(self) -> None:
        view, active = self.view, self.session.run.active
        questions = view.questions() if view else []
        news = (view and view.header, questions[0].id if questions else "", active, view and self.resumable)
        if news == self._told:
            return
        self._told = news
        self.editor.banners.dismiss("question", "ending")
        if view is None or self.page.read_only:
            return
        if questions:
            self.editor.banners.post(
                "question", f"{questions[0].title} waits for your answer.", "warn", {"Review": self.review}
            )
        elif view.header.status == "waiting" and view.header.wakes_at:
            until = clock_time(view.header.wakes_at)
            text = f"The run waits until {until}. Hermes' gateway carries it on, also while Clew is closed."
            self.editor.banners.post("ending", text, "accent", {"Stop it": self.session.run.stop})
        elif not active and view.is_taken_over:
            text = f"The job's agent took over the last run, started {relative(view.header.started)}."
            self.editor.banners.post("ending", f"{text} {view.header.error[:300]}", "accent")
        elif not active and (ended := self.resumable or view).header.status == "cancelled":
            self.editor.banners.post("ending", "The run was stopped.", "accent", {"Resume": self.resume})
        elif not active and (ended.header.status in RESUMABLE or ended.has_failures):
            self._tell_of_failure(ended)
        elif not active and view.header.warning:
            self.editor.banners.post("ending", view.header.warning, "warn")

    def _tell_of_failure(self, view: RunView) -> None:
        if view.header.error.startswith(BUDGET_USED):
            ways: BannerActions = {
                "Budget…": Staying(self.editor.feature(Budgeting).edit_budget),
                "Resume": self.resume,
            }
            self.editor.banners.post(
                "ending", "The run stopped at the flow's budget. What it has done is kept.", "warn", ways
            )
            return
        if has_reached_limit(view):
            more = {"Allow more…": partial(self.editor.feature(Limiting).raise_for, view)}
            self.editor.banners.post("ending", "The run stopped at its limit. What it has done is kept.", "warn", more)
            return
        offer = self._ask_again.offer_for(view)
        cause = offer.cause if offer else ""
        choices: dict[str, Callable[[], object]] = {}
        if offer:
            choices[offer.verb] = partial(self.resume, offer.run_id, offer.redo)
        failed = next((key for key in view.nodes if view.status(key) in ("error", "interrupted")), None)
        if failed or view.header.error:
            choices["Fix with Hermes"] = Staying(partial(ask_to_fix_run, self.page, self.session, view, failed))
        if view.header.status != "done":
            which = "The last run" if view is self.view else "An earlier run"
            vertex = self.session.graph.vertices.get(failed or "")
            # A node's error is on its card, unless a later run has taken its place.
            is_on_card = vertex and self.session.run.view_of(vertex.node.id) is view
            why = f"{vertex.title} failed." if vertex and is_on_card else view.header.error[:300]
            text = f"{which}, started {relative(view.header.started)}, did not finish. {why} {cause}"
            self.editor.feature(Running).point_at("ending", text.strip(), failed, choices | {"Resume": self.resume})
        elif offer:
            self.editor.banners.post("ending", f"The run went on after a failure. {cause}", "warn", choices)

    def clicked(self, node_id: str, key: str) -> bool:
        verb, _, question_id = key.partition(":")
        questions = self.view.questions(node_id) if self.view and node_id in self.view.nodes else []
        if not questions or verb not in ("approve", "deny", "message") or not self.can_edit:
            return False
        question = next((asked for asked in questions if asked.id == question_id), questions[0])
        # Nobody may approve a command that they could not read whole.
        is_whole = MASK not in question.command and self.canvas.board.cards[node_id].shows_whole(question.command)
        was_read = question.kind == "command" and is_whole
        if verb == "deny" or (verb == "approve" and was_read):
            self.session.run.answer(question.id, verb == "approve")
        else:
            self.review(question.id)
        return True

    def _tell_again(self) -> None:
        self._told = None
        if self.editor.session:
            self.refresh()
