"""Answering a run's questions, and finishing a run that failed or was stopped."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from app.common.actions import action
from app.pages.flows.feature import EditorFeature
from app.pages.flows.features.running import Running
from app.text.words import count, relative
from engine.records.unfinished import RESUMABLE
from engine.records.view import RunView
from engine.run.redo import UnusableResults, unusable_results
from engine.run.resume import Decision, UnknownOutcomes
from engine.storage.redact import redact
from widgets.canvas.card_layout import PAD, TEXT_SIZE, WIDTH, wrap

if TYPE_CHECKING:
    from app.pages.flows.editor import FlowEditor


class Answering(EditorFeature):
    order = 90
    flow_menu = ("run.resume", "run.answer")

    def __init__(self, editor: "FlowEditor") -> None:
        super().__init__(editor)
        self._told: object = None
        editor.session_changed.connect(self._forget)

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
        if view is None or view.header.status in RESUMABLE:
            return view
        return self.session.run.unfinished

    @property
    def can_resume(self) -> bool:
        return self.can_edit and not self.session.run.active and self.resumable is not None

    @action("run.answer", "Answer the waiting question", icon="hand-palm", when="has_question")
    def review(self, question_id: str = "") -> None:
        from app.runs.questions import ask_person

        questions = self.view.questions() if self.view else []
        if question := next((q for q in questions if question_id in ("", q["id"])), None):
            header = self.view.header if self.view else None
            give = partial(self.session.run.answer, question["id"])
            ask_person(self.editor, question, give, header).rejected.connect(self._forget)

    @action("run.resume", "Resume the run", "Ctrl+R", icon="play-circle", when="can_resume")
    def resume(self, run_id: str = "", decisions: dict[str, Decision] | None = None, redo: Sequence[str] = ()) -> None:
        """With the flow as it is now, so that a fix takes effect."""
        run_id, flow = run_id or (self.resumable.header.id if self.resumable else ""), self.session.flow

        def refused(error: Exception) -> None:
            from app.runs.questions import decide_unknown

            self._forget()
            if isinstance(error, UnknownOutcomes):
                decide_unknown(self.editor, error, partial(self.resume, run_id, redo=redo))
            else:
                self.page.background.report(error)

        prepare = partial(self.workspace.prepare_resume, run_id, flow, decisions, redo=redo, person_present=True)
        self.editor.feature(Running).launch(prepare, refused)

    def refresh(self) -> None:
        view, active = self.view, self.session.run.active
        questions = view.questions() if view else []
        news = (view and view.header, questions[0]["id"] if questions else "", active, view and self.resumable)
        if news == self._told:
            return
        self._told = news
        self.editor.banners.dismiss("question", "ending")
        if view is None or self.page.read_only:
            return
        if questions:
            self.editor.banners.post(
                "question", f"{questions[0]['title']} waits for your answer.", "warn", {"Review": self.review}
            )
        elif not active and (ended := self.resumable or view).header.status == "cancelled":
            self.editor.banners.post("ending", "The run was stopped.", "accent", {"Resume": self.resume})
        elif not active and (ended.header.status in RESUMABLE or ended.has_failures):
            self._tell_of_failure(ended, None)
            if ended.has_failures:
                self.page.background.run(partial(unusable_results, ended), partial(self._offer_redo, news, ended))

    def _offer_redo(self, news: object, view: RunView, unusable: UnusableResults | None) -> None:
        if unusable and self.editor.session and news == self._told:
            self._tell_of_failure(view, unusable)

    def _tell_of_failure(self, view: RunView, unusable: UnusableResults | None) -> None:
        choices: dict[str, Callable[[], object]] = {}
        cause = ""
        if unusable:
            what = count(unusable.count, "answer" if unusable.are_answers else "result")
            kept = "reused from before" if unusable.reused else "which Resume and Run reuse"
            cause = f"It came from {what} of {', '.join(unusable.titles)}, {kept}."
            verb = f"Ask again for {what}" if unusable.are_answers else f"Repeat {count(unusable.count, 'call')}"
            choices[verb] = lambda: self.resume(view.header.id, redo=unusable.redo)
        if view.header.status != "done":
            failed = next((key for key in view.nodes if view.status(key) in ("error", "interrupted")), None)
            which = "The last run" if view is self.view else "An earlier run"
            text = (
                f"{which}, started {relative(view.header.started)}, did not finish. {view.header.error[:300]} {cause}"
            )
            self.editor.feature(Running).point_at("ending", text.strip(), failed, choices | {"Resume": self.resume})
        elif unusable:
            self.editor.banners.post("ending", redact(f"The run went on after a failure. {cause}"), "warn", choices)

    def clicked(self, node_id: str, key: str) -> bool:
        verb, _, question_id = key.partition(":")
        questions = self.view.questions(node_id) if self.view and node_id in self.view.nodes else []
        if not questions or verb not in ("approve", "deny", "message") or not self.can_edit:
            return False
        question = next((q for q in questions if q["id"] == question_id), questions[0])
        if verb == "deny" or (
            verb == "approve" and question["kind"] == "command" and _fits_on_card(question["command"])
        ):
            self.session.run.answer(question["id"], verb == "approve")
        else:
            self.review(question["id"])
        return True

    def _forget(self) -> None:
        self._told = None
        if self.editor.session:
            self.refresh()


def _fits_on_card(command: str) -> bool:
    """Nobody may approve a command that they could not read whole."""
    shown = wrap(command[:2000], WIDTH - 2 * PAD, 5, TEXT_SIZE)
    return "".join(shown).replace(" ", "") == "".join(command.split())


FEATURE = Answering
