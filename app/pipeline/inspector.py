"""The parts of an inspector: sections, notices, problems, a table of facts, and a label that masks secrets."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, Protocol, runtime_checkable

import shiboken6
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QEnterEvent, QMouseEvent
from PySide6.QtWidgets import QGridLayout, QLabel, QWidget

from engine.api.masking import MASK, redact
from engine.api.pipelines import Problem
from widgets.parts import Glyph, LayoutPart, button, column, label, row
from widgets.prose import ProseLabel
from widgets.theme import Space

_ICONS = {"bad": "x-circle-fill", "warn": "warning-fill", "good": "check-circle-fill"}
_LONGEST = 1000
_UNBROKEN = re.compile(r"[\w.]{24}(?=[\w.]{4})", re.ASCII)


class CardRemedy(NamedTuple):
    """A button under a problem, which opens the card that can mend it."""

    words: str
    card_id: str


Remedies = CardRemedy | list[CardRemedy]


@runtime_checkable
class Revealer(Protocol):
    """A page that can fetch the texts of its inspector again, with their secrets."""

    def fetch_revealed(self, then: Callable[[Iterable[str]], object]) -> None: ...


class MaskedLabel(ProseLabel):
    """A label in which a click reveals what is masked, and another hides it again."""

    def __init__(self, text: str = "") -> None:
        super().__init__()
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setMinimumWidth(1)
        self._given = self._masked = ""
        self._is_revealed = False
        self.set(text)

    def set(self, text: str) -> None:
        """If `text` is masked already, a click asks the page for its secrets."""
        if text != self._given:
            self._given, self._masked = text, _masked_start(text)
            self._hide_secrets()

    def enterEvent(self, event: QEnterEvent) -> None:
        can_reveal = self._holds_secrets() or (MASK in self._masked and self._revealer())
        self.setToolTip("Click to reveal" if can_reveal else "")
        super().enterEvent(event)

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        super().mouseReleaseEvent(event)
        if self.hasSelectedText():
            return
        if self._is_revealed:
            self._hide_secrets()
        elif self._holds_secrets():
            self._reveal([self._given])
        elif MASK in self._masked and (page := self._revealer()):
            page.fetch_revealed(self._reveal)

    def _holds_secrets(self) -> bool:
        return self._masked != self._given[:_LONGEST]

    def _revealer(self) -> Revealer | None:
        ancestor = self.parentWidget()
        while ancestor is not None:
            if isinstance(ancestor, Revealer):
                return ancestor
            ancestor = ancestor.parentWidget()
        return None

    def _hide_secrets(self) -> None:
        self._is_revealed = False
        # A label clips a word that is wider than itself. A revealed secret stays as it is, to be copied.
        self.setText(_UNBROKEN.sub("\\g<0>\u200b", self._masked))

    def _reveal(self, texts: Iterable[str]) -> None:
        """Shows those of the texts that are its own once they are masked. Several may differ only in their secrets."""
        own = dict.fromkeys(text[:_LONGEST] for text in texts if _masked_start(text) == self._masked)
        if own and shiboken6.isValid(self):
            self._is_revealed = True
            self.set_verbatim("\n".join(own))


def _masked_start(text: str) -> str:
    """Masked before the cut, which could disguise a secret."""
    return redact(text[: 3 * _LONGEST])[:_LONGEST]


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
        # A QFormLayout keeps the heights of the rows that it showed before, and so clips longer values.
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(Space.M)
        self._grid.setColumnStretch(1, 1)
        self._rows: list[tuple[QLabel, MaskedLabel]] = []
        self.shown: dict[str, str] = {}

    def set(self, facts: Sequence[tuple[str, str]]) -> "FactTable":
        given = [(name, value) for name, value in facts if value]
        while len(self._rows) < len(given):
            self._rows.append((label(role="muted"), MaskedLabel()))
            for side, cell in enumerate(self._rows[-1]):
                cell.setAlignment(Qt.AlignmentFlag.AlignTop)
                self._grid.addWidget(cell, len(self._rows) - 1, side)
        for place, (name, value) in enumerate(self._rows):
            name.setVisible(place < len(given))
            value.setVisible(place < len(given))
            if place < len(given):
                name.setText(given[place][0])
                value.set(given[place][1])
        self.shown = {name.text(): value.text() for name, value in self._rows[: len(given)]}
        return self


class Problems(InspectorSection):
    """The section that lists problems. It hides itself when there are none."""

    changed = Signal()
    """It was told the problems, of the same thing or of another."""

    def __init__(self, open_card: Callable[[str], object], fix: Callable[[], object] | None = None) -> None:
        """`fix` is called by Fix with Hermes."""
        super().__init__("Problems")
        self.listed: Sequence[Problem] = ()
        self._can_fix = fix is not None
        self._fix = button("Fix with Hermes", fix, icon="sparkle")
        self.body.addLayout(row(self._fix, None))
        self._open_card = open_card
        self._shown: object = None
        self._notices: list[QWidget] = []

    def set(self, problems: Sequence[Problem], remedies: Mapping[Problem, Remedies] | None = None) -> None:
        if (problems, remedies) != self._shown:
            for old in self._notices:
                old.hide()
                old.deleteLater()
            self._shown = (problems, remedies)
            self._notices = [self._notice(problem, (remedies or {}).get(problem)) for problem in problems[:40]]
            for new in self._notices:
                self.body.insertWidget(self.body.count() - 1, new)
        self.listed = problems
        self._fix.setVisible(self._can_fix and bool(self.faults))
        self.setVisible(bool(problems))
        self.changed.emit()

    @property
    def faults(self) -> list[Problem]:
        """Those that are more than a remark."""
        return [problem for problem in self.listed if problem.tone in ("bad", "warn")]

    def _notice(self, problem: Problem, remedies: Remedies | None) -> QWidget:
        offered = [remedies] if isinstance(remedies, CardRemedy) else remedies or []
        below = [row(button(each.words, partial(self._open_card, each.card_id)), None) for each in offered]
        return notice(problem.tone, problem.message, *below)


def notice(tone: str, text: str, *below: LayoutPart) -> QWidget:
    widget, layout = QWidget(), row()
    layout.addWidget(Glyph(_ICONS.get(tone, "info-fill"), tone, 16), 0, Qt.AlignmentFlag.AlignTop)
    layout.addLayout(column(MaskedLabel(text), *below, spacing=6), 1)
    widget.setLayout(layout)
    return widget
