"""Yours, the base and theirs side by side, above the result."""

from collections.abc import Sequence
from functools import partial

from msgspec import Struct
from PySide6.QtCore import QEvent, Qt, Signal
from PySide6.QtWidgets import QSplitter, QStackedWidget, QWidget

from widgets.code import CodeEditor
from widgets.code.enlarging import Enlarger
from widgets.code.hunks import FindHunks
from widgets.code.keys import KEY_EVENTS, Keys, take_key
from widgets.code.masks import FindSecrets
from widgets.merge.version import VersionView
from widgets.parts import ElidedLabel, StatusPill, button, column, frame, icon_button, row, tooltip
from widgets.theme import Space

_SIDES = {"yours": ("Yours", "blue"), "base": ("Base: what both started from", "muted"), "theirs": ("Theirs", "purple")}
_TAKES = {"yours": "Take yours", "theirs": "Take theirs", "both": "Take both"}
_OUTCOMES = {"yours": "Took yours", "theirs": "Took theirs", "both": "Took both", "edit": "Edited"}


class ConflictSides(Struct, frozen=True):
    base: str
    yours: str
    theirs: str
    taken: str = ""
    """yours, theirs, both or edit; empty while it is open."""
    result: str = ""
    """What stands in its place, or what editing starts from while it is open."""


class ThreeWayPane(QWidget):
    decided = Signal(int, str, str)
    """A conflict's index; yours, theirs, both, edit or undo; and for edit, the text."""

    def __init__(self, secrets: FindSecrets, find_hunks: FindHunks) -> None:
        super().__init__()
        self.conflicts: list[ConflictSides] = []
        self.current = 0
        self._filename, self._locked = "", False
        self.versions = {side: VersionView(title, secrets, find_hunks, tone) for side, (title, tone) in _SIDES.items()}
        self.result = VersionView("Result", secrets, find_hunks, "warn")
        self.editor = CodeEditor("This conflict's text", secrets, find_hunks=find_hunks)
        Enlarger(self.editor)
        self.place = StatusPill()
        self.takes = {take: button(title, partial(self.decide, take)) for take, title in _TAKES.items()}
        self.takes["edit"] = button("Edit", self.edit)
        for number, choice in enumerate(self.takes.values(), 1):
            choice.setToolTip(tooltip(f"Alt+{number}"))
        self._undo = icon_button("arrow-counter-clockwise", "Reopen this conflict", partial(self.decide, "undo"))
        self._steppers = (
            icon_button("arrow-up", "Previous conflict (Shift+F7)", partial(self.step, -1)),
            icon_button("arrow-down", "Next conflict (F7)", partial(self.step, 1)),
        )
        self._finishers = (button("Cancel", self.stop_editing), button("Use this text", self._apply, "primary"))
        self._result_title = ElidedLabel(role="section")
        self._lower = QStackedWidget()
        self._build()

    def _build(self) -> None:
        sides = QSplitter(handleWidth=1, childrenCollapsible=False)
        for side, view in self.versions.items():
            sides.addWidget(_titled(ElidedLabel(_SIDES[side][0], "section"), view))
        sides.setSizes([1000] * 3)
        self._lower.addWidget(self.result)
        self._lower.addWidget(self.editor)
        halves = QSplitter(Qt.Orientation.Vertical, handleWidth=1, childrenCollapsible=False)
        halves.addWidget(sides)
        halves.addWidget(_titled(self._result_title, self._lower))
        halves.setSizes([3000, 2000])
        parts = (self.place, *self._steppers, None, self._undo, *self.takes.values(), *self._finishers)
        layout = column(frame(row(*parts, spacing=Space.XS, margins=(Space.S, 6)), "bar"), spacing=0)
        layout.addWidget(halves, 1)
        self.setLayout(layout)
        self.setFocusProxy(self.result)

    @property
    def editing(self) -> bool:
        return self._lower.currentWidget() is self.editor

    @property
    def dirty(self) -> bool:
        return self.editing and self.editor.text() != self.conflicts[self.current].result

    def show_file(self, filename: str, pieces: Sequence[str | ConflictSides], keep_place: bool = False) -> None:
        """Show a file, given as settled text and conflicts by turns.

        Once one is decided, it moves to the next open one.
        """
        conflicts = [piece for piece in pieces if isinstance(piece, ConflictSides)]
        start = self.current if keep_place and len(conflicts) == len(self.conflicts) else 0
        self._filename, self.conflicts = filename, conflicts
        for side, view in self.versions.items():
            view.show_parts([each if isinstance(each, str) else getattr(each, side) for each in pieces], filename)
        results = (each if isinstance(each, str) else each.result if each.taken else "" for each in pieces)
        self.result.show_parts(list(results), filename)
        order = [*range(start, len(conflicts)), *range(start)]
        self.current = next((index for index in order if not conflicts[index].taken), start)
        self.stop_editing()

    def set_locked(self, locked: bool) -> None:
        self._locked = locked
        self._show_controls()

    def step(self, direction: int) -> None:
        if not self.editing:
            self.current = (self.current + direction) % len(self.conflicts)
            self._show_current()

    def decide(self, take: str) -> None:
        if not self._locked and not self.editing:
            self.decided.emit(self.current, take, "")

    def edit(self) -> None:
        if not self._locked and not self.editing:
            first_line = self.result.spans[self.current].start + 1
            self.editor.set_text(self.conflicts[self.current].result, self._filename, first_line)
            self._lower.setCurrentWidget(self.editor)
            self._show_controls()
            self.editor.setFocus()

    def stop_editing(self) -> None:
        had_focus = self.editor.hasFocus()
        self._lower.setCurrentWidget(self.result)
        self._show_current()
        if had_focus:
            self.setFocus()

    def event(self, event: QEvent) -> bool:
        return (event.type() in KEY_EVENTS and take_key(event, self._keys())) or super().event(event)

    def _keys(self) -> Keys:
        if self.editing:
            return {"Ctrl+Return": self._apply, **({} if self.dirty else {"Esc": self.stop_editing})}
        takes = {f"Alt+{number}": partial(self.decide, take) for number, take in enumerate(_TAKES, 1)}
        return {"F7": partial(self.step, 1), "Shift+F7": partial(self.step, -1), "Alt+4": self.edit, **takes}

    def _apply(self) -> None:
        """The editor stays open until the file is shown again, so a failure loses nothing."""
        if not self._locked:
            self.decided.emit(self.current, "edit", self.editor.text())

    def _show_current(self) -> None:
        conflict = self.conflicts[self.current]
        for view in self.versions.values():
            view.go_to_conflict(self.current, against=conflict.base)
        self.result.go_to_conflict(self.current, "good" if conflict.taken else "warn", conflict.base)
        self._show_controls()

    def _show_controls(self) -> None:
        if not self.conflicts:
            return
        taken = self.conflicts[self.current].taken
        self.place.set("done" if taken else "warning", f"Conflict {self.current + 1:,} of {len(self.conflicts):,}")
        outcome = _OUTCOMES.get(taken, "Your choice goes at the mark")
        self._result_title.setText("Write what replaces this conflict" if self.editing else f"Result · {outcome}")
        for control in (*self.takes.values(), self._undo):
            control.setVisible(not self.editing and (control is not self._undo or bool(taken)))
            control.setEnabled(not self._locked)
        for finisher in self._finishers:
            finisher.setVisible(self.editing)
        self._finishers[1].setEnabled(not self._locked)
        for stepper in self._steppers:
            stepper.setEnabled(len(self.conflicts) > 1 and not self.editing)


def _titled(title: QWidget, content: QWidget) -> QWidget:
    layout = column(frame(row(title, margins=(Space.S, 6)), "bar"), spacing=0)
    layout.addWidget(content, 1)
    return frame(layout)
