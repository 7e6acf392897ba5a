"""Answering a run's questions, and finishing a run that failed or was stopped."""

from functools import partial
from typing import TYPE_CHECKING

from app.actions import action
from app.pages.flows.feature import Feature
from app.pages.flows.features.running import Running
from app.words import relative
from engine.run.memory import Decision, UnknownOutcomes
from engine.run.view import RunView
from widgets.canvas.card_layout import PAD, TEXT_SIZE, WIDTH, wrap

if TYPE_CHECKING:
    from app.pages.flows.editor import Editor

RESUMABLE = ("error", "cancelled", "interrupted")


class Answering(Feature):
    order = 90
    flow_menu = ("run.resume", "run.answer")

    def __init__(self, editor: "Editor") -> None:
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
    def can_resume(self) -> bool:
        return (
            self.can_edit and not self.session.run.active and bool(self.view and self.view.header.status in RESUMABLE)
        )

    @action("run.answer", "Answer the waiting question", icon="hand-palm", when="has_question")
    def review(self, question_id: str = "") -> None:
        from app.questions import ask_person

        questions = self.view.questions() if self.view else []
        if question := next((q for q in questions if question_id in ("", q["id"])), None):
            ask_person(self.editor, question, partial(self.session.run.answer, question["id"])).rejected.connect(
                self._forget
            )

    @action("run.resume", "Resume the run", "Ctrl+R", icon="play-circle", when="can_resume")
    def resume(self, run_id: str = "", decisions: dict[str, Decision] | None = None) -> None:
        """With the flow as it is now, so that a fix takes effect."""
        run_id, flow = run_id or (self.view.header.id if self.view else ""), self.session.flow

        def refused(error: Exception) -> None:
            from app.questions import decide_unknown

            self._forget()
            if isinstance(error, UnknownOutcomes):
                decide_unknown(self.editor, error, partial(self.resume, run_id))
            else:
                self.page.background.report(error)

        prepare = partial(self.workspace.prepare_resume, run_id, flow, decisions, person_present=True)
        self.session.run.launch(prepare, refused)

    def refresh(self) -> None:
        view, active = self.view, self.session.run.active
        questions = view.questions() if view else []
        news = (view and view.header, questions[0]["id"] if questions else "", active)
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
        elif not active and view.header.status in ("error", "interrupted"):
            failed = next((key for key in view.nodes if view.status(key) in ("error", "interrupted")), None)
            text = f"The last run, started {relative(view.header.started)}, did not finish. {view.header.error}"
            self.editor.feature(Running).point_at("ending", text, failed, {"Resume": self.resume})
        elif not active and view.header.status == "cancelled":
            self.editor.banners.post("ending", "The run was stopped.", "accent", {"Resume": self.resume})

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
