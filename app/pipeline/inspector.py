"""Parts of an inspector. Each masks secrets in the text that it is given."""

import re
from collections.abc import Callable, Mapping, Sequence

from PySide6.QtCore import Qt
from PySide6.QtGui import QMouseEvent
from PySide6.QtWidgets import QFormLayout, QLabel, QWidget

from engine.home.problems import Problem
from engine.storage.redact import redact
from widgets.parts import Glyph, LayoutPart, button, column, label, row
from widgets.theme import Space

_ICONS = {"bad": "x-circle-fill", "warn": "warning-fill", "good": "check-circle-fill"}
_LONGEST = 1000
_UNBROKEN = re.compile(r"[\w.]{24}(?=[\w.]{4})", re.ASCII)


class MaskedLabel(QLabel):
    """A click reveals what is masked, and another hides it again."""

    def __init__(self, text: str = "") -> None:
        super().__init__(textFormat=Qt.TextFormat.PlainText, wordWrap=True)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)
        self._texts = ("", "")
        self.set(text)

    def set(self, text: str) -> None:
        masked, whole = redact(text[: 3 * _LONGEST])[:_LONGEST], text[:_LONGEST]
        # A label clips a word that is wider than itself. A revealed secret stays as it is, to be copied.
        shown = _UNBROKEN.sub("\\g<0>\u200b", masked)
        texts = (shown, shown if masked == whole else whole)
        if texts != self._texts:
            self._texts = texts
            self.setText(shown)
            self.setToolTip("" if masked == whole else "Click to reveal")

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if not self.hasSelectedText():
            self.setText(self._texts[self.text() == self._texts[0]])


class InspectorSection(QWidget):
    def __init__(self, title: str, *parts: LayoutPart) -> None:
        super().__init__()
        self.setAccessibleName(title)
        self.body = column(label(title, "section"), *parts)
        self.setLayout(self.body)


class FactTable(QWidget):
    """Names and values in two columns. Those without a value are left out."""

    def __init__(self) -> None:
        super().__init__()
        self._form = QFormLayout(self)
        self._form.setContentsMargins(0, 0, 0, 0)
        self._form.setHorizontalSpacing(Space.M)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._rows: list[tuple[QLabel, MaskedLabel]] = []
        self.shown: dict[str, str] = {}

    def set(self, facts: Sequence[tuple[str, str]]) -> "FactTable":
        given = [(name, value) for name, value in facts if value]
        while len(self._rows) < len(given):
            self._rows.append((label(role="muted"), MaskedLabel()))
            self._rows[-1][0].setAlignment(Qt.AlignmentFlag.AlignTop)
            self._form.addRow(*self._rows[-1])
        for place, (name, value) in enumerate(self._rows):
            self._form.setRowVisible(place, place < len(given))
            if place < len(given):
                name.setText(given[place][0])
                value.set(given[place][1])
        # The form would keep the heights of the rows that it showed before.
        self._form.invalidate()
        self.updateGeometry()
        self.shown = {name.text(): value.text() for name, value in self._rows[: len(given)]}
        return self


class Problems(InspectorSection):
    """Hides itself when there are none."""

    def __init__(self, open_card: Callable[[str], object]) -> None:
        super().__init__("Problems")
        self._open_card = open_card
        self._shown: object = None
        self._notices: list[QWidget] = []

    def set(self, problems: Sequence[Problem], remedies: Mapping[Problem, tuple[str, str]] | None = None) -> None:
        """A remedy is the words of a button, and the card that it opens."""
        if (problems, remedies) != self._shown:
            for old in self._notices:
                old.hide()
                old.deleteLater()
            self._shown = (problems, remedies)
            self._notices = [self._notice(problem, (remedies or {}).get(problem)) for problem in problems[:40]]
            for new in self._notices:
                self.body.addWidget(new)
        self.setVisible(bool(problems))

    def _notice(self, problem: Problem, remedy: tuple[str, str] | None) -> QWidget:
        below = [row(button(remedy[0], lambda: self._open_card(remedy[1])), None)] if remedy else []
        return notice(problem.tone, problem.message, *below)


def notice(tone: str, text: str, *below: LayoutPart) -> QWidget:
    widget, layout = QWidget(), row()
    layout.addWidget(Glyph(_ICONS.get(tone, "info-fill"), tone, 16), 0, Qt.AlignmentFlag.AlignTop)
    layout.addLayout(column(MaskedLabel(text), *below, spacing=6), 1)
    widget.setLayout(layout)
    return widget
