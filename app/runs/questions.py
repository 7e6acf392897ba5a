"""The dialogs in which a person answers a run: approvals, Ask me, and calls whose outcome is unknown."""

import time
from collections.abc import Callable
from functools import partial

from PySide6.QtWidgets import QLineEdit, QPlainTextEdit, QWidget

from app.common.background import Background
from app.text.clock import clock_time
from engine.api import Api, secrets
from engine.api.masking import STAND_IN
from engine.api.own_files import parse_json
from engine.api.runs import Decision, UnknownCall
from engine.errors import InvalidInput
from engine.flow.values import all_media, to_text
from engine.records.header import RunHeader
from engine.records.steps import Answer, EditedValue, Question, Rejection
from widgets.dialogs import Dialog
from widgets.forms import Field, Form
from widgets.parts import button, label, named, scrolled
from widgets.theme import Size, font

_CHOICES: dict[str, Decision] = {"Make the call again": "repeat", "It happened; go on without its result": "done"}


def run_in_words(run: RunHeader) -> str:
    """A run's flow, start and id, which tell apart the runs that ask the same."""
    started = time.strftime("%a %d %b, %H:%M:%S", time.localtime(run.started))
    return f"{run.flow_name[:80]} · started {started} · run {run.id}"


def show_question(
    parent: QWidget, api: Api, run: RunHeader, masked: Question, whole: Question, on_answer: Callable[[Answer], object]
) -> Dialog:
    """Shows a command whole, and a value masked until the user reveals it. Closing the dialog answers nothing."""
    is_ask, value = whole.kind == "ask", whole.value
    shown = to_text(masked.value) if is_ask else whole.command
    has_masks = is_ask and shown != to_text(value)
    box = named("Value" if is_ask else "Command", QPlainTextEdit(shown, tabChangesFocus=True))
    # A mask must never be approved as the value, and a file can't be typed.
    editable = is_ask and not has_masks and not all_media(value)
    box.setReadOnly(not editable)
    if not isinstance(value, str):
        box.setFont(font(Size.SMALL + 1, mono=True))
    hint = label("You can edit it before you approve." if editable else "", "small", wrap=True)
    text = label(masked.description if is_ask else f"Hermes flagged this: {masked.description}", wrap=True)
    asker = label(run_in_words(run), "small", wrap=True)
    reason = named("Reason", QLineEdit(placeholderText="If you reject it: a reason for the flow (optional)"))
    parts: list[QWidget] = [asker, text, box, hint, reason] if is_ask else [asker, text, box, hint]
    if whole.expires_at:
        parts.append(label(f"With no answer by {clock_time(whole.expires_at)}, it is rejected.", "small", wrap=True))
    dialog = Dialog(parent, masked.title, *parts, verb="Approve" if is_ask else "Allow once", width=560)
    dialog.cancel.setText("Later")
    dialog.cancel.setFocus()

    def give(answer: Answer) -> None:
        dialog.accept()
        on_answer(answer)

    def reject() -> None:
        give(Rejection(reason.text()) if reason.text().strip() else False)

    def approve() -> None:
        typed = box.toPlainText()
        if not box.document().isModified() or typed == shown:
            give(True)
            return
        try:
            give(EditedValue(typed if isinstance(value, str) else parse_json(typed, "The value")))
        except InvalidInput as error:
            hint.setText(str(error))

    def show_whole(text: str) -> None:
        nonlocal shown
        shown = text
        box.setPlainText(shown)
        box.setReadOnly(not is_ask or bool(all_media(value)))

    def reveal() -> None:
        text = to_text(value) if is_ask else whole.command
        if api.is_remote:
            Background(dialog, hint.setText).run(partial(secrets.reveal, api.masked_as("none"), text), show_whole)
        else:
            show_whole(text)

    dialog.submit = approve
    reason.returnPressed.connect(reject)
    dialog.buttons.insertWidget(2, button("Reject" if is_ask else "Deny", reject, "danger"))
    if has_masks or STAND_IN.search(shown):
        dialog.buttons.insertWidget(0, button("Reveal secrets", reveal, "quiet", "eye"))
    return dialog


def decide_unknown(parent: QWidget, calls: list[UnknownCall], then: Callable[[dict[str, Decision]], object]) -> Dialog:
    """Asks, of each call that was under way when a run ended, whether it had its effect."""
    form = Form([Field(call.id, "choice", call.title, choices=tuple(_CHOICES), unset="Choose…") for call in calls], {})
    text = "These calls were under way when the run ended. Check whether they had their effect, then choose."
    dialog = Dialog(parent, "Did these calls happen?", label(text, wrap=True), scrolled(form), verb="Resume", width=520)
    dialog.verb.setEnabled(False)
    form.edited.connect(lambda: dialog.verb.setEnabled(all(form.values().values())))
    dialog.accepted.connect(lambda: then({key: _CHOICES[choice] for key, choice in form.values().items()}))
    return dialog
