"""A diff with its titles and its buttons."""

from PySide6.QtCore import QEvent
from PySide6.QtGui import QResizeEvent, QShowEvent
from PySide6.QtWidgets import QWidget

from widgets.code.hunks import FindHunks
from widgets.code.keys import KEY_EVENTS, Keys, take_key
from widgets.code.languages import language_of
from widgets.code.masks import FindSecrets
from widgets.diff.comparison import TextComparison
from widgets.diff.view import DiffView
from widgets.parts import ElidedLabel, column, frame, icon_button, label, named, row
from widgets.theme import Space

_NARROWEST_SIDE_BY_SIDE = 620


class DiffPane(QWidget):
    """A diff of two texts: side by side where there is room and otherwise unified, until the user chooses."""

    def __init__(self, secrets: FindSecrets, find_hunks: FindHunks) -> None:
        super().__init__()
        self._find_hunks = find_hunks
        self.view = named("Differences", DiffView(secrets, find_hunks))
        self.changes = 0
        self.summary = label(role="small")
        self._titles = (ElidedLabel(role="section"), ElidedLabel(role="section"))
        self._totals, self._chosen, self._unseen = "", False, False
        self._unified = icon_button("rows", "Unified view", self._choose_layout)
        self._reveal = icon_button("eye", "Reveal secrets", self._choose_masks)
        for toggle in (self._unified, self._reveal):
            toggle.setCheckable(True)
        self._steppers = (
            icon_button("arrow-up", "Previous change (Shift+F7)", lambda: self.step(-1)),
            icon_button("arrow-down", "Next change (F7)", lambda: self.step(1)),
        )
        tools = row(self.summary, None, *self._steppers, self._unified, self._reveal, spacing=0)
        titles = row(spacing=Space.L)
        for title in self._titles:
            titles.addWidget(title, 1)
        bar = frame(column(tools, titles, spacing=0, margins=(Space.S, Space.XS)), "bar")
        self.setLayout(column(bar, self.view, spacing=0))
        self.setFocusProxy(self.view)

    def show_texts(
        self, old: str, new: str, filename: str = "", old_title: str = "Before", new_title: str = "After"
    ) -> None:
        comparison = TextComparison(old, new, self._find_hunks)
        self.changes = comparison.changes
        self._totals = f"+{comparison.added:,} −{comparison.removed:,}"
        self._titles[0].setText(f"− {old_title}")
        self._titles[1].setText(f"+ {new_title}")
        self._reveal.setChecked(False)
        for stepper in self._steppers:
            stepper.setEnabled(bool(self.changes))
        self.view.show_comparison(comparison, language_of(filename, new or old))
        self._unseen = not self.isVisible()
        self.step(0)

    def step(self, direction: int) -> None:
        self.view.go_to_change(self.view.current + direction)
        place = f"Change {self.view.current + 1:,} of {self.changes:,}   {self._totals}"
        self.summary.setText(place if self.changes else "No differences")

    def set_unified(self, unified: bool) -> None:
        self._unified.setChecked(unified)
        if unified != self.view.unified:
            self.view.arrange(unified)

    def event(self, event: QEvent) -> bool:
        return (event.type() in KEY_EVENTS and take_key(event, self._keys())) or super().event(event)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if not self._chosen:
            self.set_unified(self.width() < _NARROWEST_SIDE_BY_SIDE)

    def showEvent(self, event: QShowEvent) -> None:
        # Only now is it known how much fits in the view.
        if self._unseen:
            self._unseen = False
            self.step(0)

    def _keys(self) -> Keys:
        return {"F7": lambda: self.step(1), "Shift+F7": lambda: self.step(-1)}

    def _choose_layout(self) -> None:
        self._chosen = True
        self.set_unified(self._unified.isChecked())

    def _choose_masks(self) -> None:
        for masks in self.view.masks:
            masks.reveal_all(self._reveal.isChecked())
