"""The inspector's card for one thing that starts a flow: a trigger, a schedule or a route."""

from collections.abc import Iterable, Sequence

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget

from widgets.parts import ElidedLabel, Glyph, LayoutPart, column, frame, row
from widgets.theme import Space, status_look


def automation_card(status: str, title: str, buttons: Iterable[QWidget], *below: LayoutPart) -> QWidget:
    line = row(spacing=0)
    line.addWidget(Glyph(*status_look(status), 16), 0, Qt.AlignmentFlag.AlignVCenter)
    line.addSpacing(Space.S)
    line.addWidget(ElidedLabel(title, "strong"), 1)
    for tool in buttons:
        line.addWidget(tool)
    return frame(column(line, *below, spacing=2, margins=(Space.M, Space.S)), "card")


def worst_trouble(problems: Sequence[str], warnings: Sequence[str]) -> tuple[str, str] | None:
    """The tone and the words of one notice for them all."""
    first, *others = [*problems, *warnings] or [""]
    more = f" ({len(others):,} more)" if others else ""
    return ("bad" if problems else "warn", first + more) if first else None
