"""The dialogs in which a person answers a run: approvals, Ask me, and calls whose outcome is unknown."""

import threading
import time
from collections.abc import Callable
from typing import Any

from PySide6.QtWidgets import QPlainTextEdit, QWidget

from app.common.background import Background
from engine.errors import InvalidInput
from engine.flow.values import all_media, to_text
from engine.records.store import RunHeader
from engine.run.questions import Answer
from engine.run.resume import Decision, UnknownOutcomes
from engine.storage.files import parse_json
from engine.storage.redact import redact, redact_value
from engine.workspace import Workspace
from widgets.dialogs import Dialog
from widgets.forms import Field, Form
from widgets.parts import button, label, named, scrolled
from widgets.theme import Size, font

_CHOICES: dict[str, Decision] = {"Make the call again": "repeat", "It happened; go on without its result": "done"}


def run_in_words(run: RunHeader) -> str:
    """Tells apart the runs that ask the same."""
    started = time.strftime("%a %d %b, %H:%M:%S", time.localtime(run.started))
    return f"{redact(run.flow_name)[:80]} · started {started} · run {run.id}"


def ask_person(
    parent: QWidget, question: dict[str, Any], on_answer: Callable[[Answer], object], run: RunHeader | None = None
) -> Dialog:
    """Closing the dialog answers nothing. `run` is the one that asks."""
    is_ask, value = question["kind"] == "ask", question.get("value")
    shown = to_text(redact_value(value)) if is_ask else question["command"]
    box = named("Value" if is_ask else "Command", QPlainTextEdit(shown, tabChangesFocus=True))
    # A mask must never be approved as the value, and a file can't be typed.
    editable = is_ask and shown == to_text(value) and not all_media(value)
    box.setReadOnly(not editable)
    if not isinstance(value, str):
        box.setFont(font(Size.SMALL + 1, mono=True))
    hint = label("You can edit it before you approve." if editable else "", "small", wrap=True)
    text = label(
        redact(question["description"] if is_ask else f"Hermes flagged this: {question['description']}"), wrap=True
    )
    asker = [label(run_in_words(run), "small", wrap=True)] if run else []
    dialog = Dialog(
        parent, question["title"], *asker, text, box, hint, verb="Approve" if is_ask else "Allow once", width=560
    )
    dialog.cancel.setText("Later")
    dialog.cancel.setFocus()

    def give(answer: Answer) -> None:
        dialog.accept()
        on_answer(answer)

    def approve() -> None:
        typed = box.toPlainText()
        try:
            edited = box.document().isModified() and typed != shown
            give({"value": typed if isinstance(value, str) else parse_json(typed, "The value")} if edited else True)
        except InvalidInput as error:
            hint.setText(str(error))

    def reveal() -> None:
        nonlocal shown
        box.setPlainText(shown := to_text(value))
        box.setReadOnly(bool(all_media(value)))

    dialog.submit = approve
    dialog.buttons.insertWidget(2, button("Reject" if is_ask else "Deny", lambda: give(False), "danger"))
    if is_ask and shown != to_text(value):
        dialog.buttons.insertWidget(0, button("Reveal secrets", reveal, "quiet", "eye"))
    return dialog


def review(parent: QWidget, workspace: Workspace, header: RunHeader, question: dict[str, Any]) -> Dialog:
    """Ask, and deliver the answer. If no process holds the run, it goes on in this one."""

    def fail(message: str) -> None:
        Dialog(parent, "The answer was not taken", label(message, wrap=True))

    def deliver(answer: Answer) -> None:
        if run := workspace.answer(header.id, question["id"], answer, person_present=True):
            threading.Thread(target=run.execute, name="answered run", daemon=True).start()

    def send(answer: Answer) -> None:
        Background(parent, fail, threads=1).run(lambda: deliver(answer))

    return ask_person(parent, question, send, header)


def decide_unknown(parent: QWidget, error: UnknownOutcomes, then: Callable[[dict[str, Decision]], object]) -> Dialog:
    form = Form([Field(call.id, "choice", redact(call.title), choices=tuple(_CHOICES)) for call in error.calls], {})
    text = "These calls were under way when the run ended. Check whether they had their effect, then choose."
    dialog = Dialog(parent, "Did these calls happen?", label(text, wrap=True), scrolled(form), verb="Resume", width=520)
    dialog.verb.setEnabled(False)
    form.edited.connect(lambda: dialog.verb.setEnabled(all(form.values().values())))
    dialog.accepted.connect(lambda: then({key: _CHOICES[choice] for key, choice in form.values().items()}))
    return dialog
