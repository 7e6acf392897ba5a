"""What a step has to tell beside its outputs: prints, a transcript, a dry run's words, a file that it replaced."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtWidgets import QSizePolicy, QWidget

from app.common.text_views import new_editor
from engine.api import Api
from widgets.dialogs import Dialog
from widgets.forms.editors import text_well
from widgets.forms.field import field_tool
from widgets.parts import column, frame, label, row
from widgets.theme import Space

NOTED_FACTS = ("would", "warning", "printed", "stderr", "transcript", "replaced")
_LONGEST_IN_PANE = 5000


def step_notes(api: Api, run_id: str, facts: Mapping[str, Any]) -> list[QWidget]:
    notes: list[QWidget] = []
    if would := facts.get("would"):
        notes.append(_titled("In a real run", label(would[:_LONGEST_IN_PANE], wrap=True)))
    if warning := facts.get("warning"):
        notes.append(label(warning[:_LONGEST_IN_PANE], "warn", wrap=True))
    texts = {
        "Printed": facts.get("printed"),
        "Error output": facts.get("stderr"),
    }
    notes += (_long_text(title, text.rstrip()) for title, text in texts.items() if text)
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
