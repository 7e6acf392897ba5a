"""The list of tick boxes for a comma-separated text. Each entry can be typed as well, and is shown with its meaning."""

import re
from collections.abc import Callable
from functools import partial

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QCheckBox, QGridLayout, QLabel, QScrollArea

from app.common.background import Background
from app.editing.target import EntryMeaning, ListEntries
from engine.api.masking import redact
from widgets.code import CodeEditor
from widgets.parts import Glyph, caption, column, frame, label
from widgets.theme import Space

_MOST_SHOWN = 50


class ChoiceList(QScrollArea):
    picking = Signal()
    """A tick is about to change the editor's text."""

    def __init__(self, editor: CodeEditor, on_error: Callable[[str], object]) -> None:
        super().__init__(widgetResizable=True)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self._editor = editor
        self._choices: ListEntries | None = None
        self._locked = False
        self._values: list[str] = []
        self._meanings: dict[str, EntryMeaning] = {}
        self._background = Background(self, on_error, threads=1)
        self.rows: list[tuple[QCheckBox, Glyph, QLabel]] = []
        self._grid = QGridLayout()
        self._grid.setSpacing(Space.S + 2)
        self._grid.setColumnStretch(2, 1)
        self.setWidget(frame(column(self._grid, None, margins=Space.M)))
        editor.edited.connect(self._mirror)

    def offer(self, choices: ListEntries | None, locked: bool) -> None:
        self._choices, self._locked = choices, locked
        self._mirror()

    def _entries(self) -> list[str]:
        return [entry for piece in re.split("[,\n]", self._editor.text()) if (entry := piece.strip())]

    def _mirror(self) -> None:
        if self._choices is None:
            return
        entries = self._entries()
        self._values = list(dict.fromkeys([*(() if self._locked else self._choices.offered), *entries]))[:_MOST_SHOWN]
        while len(self.rows) < len(self._values):
            self._add_row()
        for place, widgets in enumerate(self.rows):
            for widget in widgets:
                widget.setVisible(place < len(self._values))
        for value, (box, _, _) in zip(self._values, self.rows, strict=False):
            box.setText(caption(box.fontMetrics().elidedText(redact(value), Qt.TextElideMode.ElideMiddle, 180)))
            box.setChecked(value in entries)
            box.setEnabled(not self._locked)
        self._show_meanings()
        explain = partial(self._choices.explain, self._values)
        self._background.run(explain, partial(self._take_meanings, self._values), key="meanings")

    def _take_meanings(self, values: list[str], meanings: list[EntryMeaning]) -> None:
        self._meanings = dict(zip(values, meanings, strict=True))
        self._show_meanings()

    def _show_meanings(self) -> None:
        for value, (box, glyph, words) in zip(self._values, self.rows, strict=False):
            meaning = self._meanings.get(value, EntryMeaning(""))
            box.setAccessibleDescription(meaning.words)
            words.setText(meaning.words)
            if meaning.is_warning:
                glyph.set("warning-fill", "warn")
            else:
                glyph.set("arrow-right", "faint")

    def _add_row(self) -> None:
        place, box = len(self.rows), QCheckBox()
        box.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        box.clicked.connect(self._toggler(place))
        self.rows.append((box, Glyph("arrow-right", size=16), label(role="muted", wrap=True)))
        for number, widget in enumerate(self.rows[-1]):
            self._grid.addWidget(widget, place, number, Qt.AlignmentFlag.AlignTop)
        self.setTabOrder(self.rows[-2][0] if place else self._editor.area, box)

    def _toggler(self, place: int) -> Callable[[], None]:
        def toggle() -> None:
            value, entries = self._values[place], self._entries()
            self.picking.emit()
            toggled = [entry for entry in entries if entry != value] if value in entries else [*entries, value]
            self._editor.retype(",".join(toggled))

        return toggle
