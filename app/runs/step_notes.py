"""What a step has to tell beside its outputs: prints, a transcript, a dry run's words, a file that it replaced."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from PySide6.QtWidgets import QSizePolicy, QWidget

from app.common.background import Background
from app.common.text_views import new_editor
from engine.api import Api
from engine.records.transcript import transcript_text
from widgets.dialogs import Dialog, confirm
from widgets.forms.editors import text_well
from widgets.forms.field import field_tool
from widgets.parts import button, column, frame, label, row
from widgets.theme import Space

_LONGEST_IN_PANE = 5000


def step_notes(api: Api, run_id: str, facts: Mapping[str, Any]) -> list[QWidget]:
    notes: list[QWidget] = []
    if would := facts.get("would"):
        notes.append(_titled("In a real run", label(would[:_LONGEST_IN_PANE], wrap=True)))
    if warning := facts.get("warning"):
        notes.append(label(warning[:_LONGEST_IN_PANE], "warn", wrap=True))
    texts = {
        "System prompt": facts.get("system"),
        "Prompt": facts.get("prompt"),
        "Printed": facts.get("printed"),
        "Error output": facts.get("stderr"),
        "Transcript": facts.get("transcript") and transcript_text(facts["transcript"]),
    }
    notes += (_long_text(title, text.rstrip()) for title, text in texts.items() if text)
    if replaced := facts.get("replaced"):
        notes.append(_replaced_file(api, run_id, replaced["path"]))
    return notes


def _titled(title: str, *parts: QWidget, tool: QWidget | None = None) -> QWidget:
    return frame(column(row(label(title, "section"), None, tool), *parts, spacing=Space.XS))


def _long_text(title: str, text: str) -> QWidget:
    def enlarge() -> None:
        whole = new_editor(f"{title}, large", read_only=True)
        whole.set_text(text)
        whole.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        Dialog(start.window(), title, whole).fill(start.window())

    start = text_well(title, text if len(text) <= _LONGEST_IN_PANE else f"{text[:_LONGEST_IN_PANE]}…")
    return _titled(title, start, tool=field_tool("arrows-out-simple", f"Open {title} large", enlarge))


def _replaced_file(api: Api, run_id: str, path: str) -> QWidget:
    from engine.api import flow_files

    def restore() -> None:
        background.run(partial(flow_files.restore, api, run_id, path), lambda _: say("The old file is back."))

    def say(text: str) -> None:
        outcome.setText(text)

    question = f"{path} gets back what it held before this run. What it holds now goes to Clew's trash."
    outcome = label("The old file is kept with this run.", "small", wrap=True)
    ask = button("Restore the old file…", icon="arrow-counter-clockwise")
    ask.clicked.connect(lambda: confirm(ask.window(), "Restore the old file?", question, "Restore", restore))
    ask.setEnabled(not api.actor.read_only)
    background = Background(ask, say, threads=1)
    return _titled("Replaced", label(path, wrap=True), outcome, ask)
