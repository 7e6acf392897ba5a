"""The bar that counts the jobs by health. Each count is a filter."""

from collections.abc import Mapping

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QToolButton

from engine.api.crons import HEALTH_WORDS
from widgets.parts import ToolButton, row
from widgets.theme import Size, Space, font, set_icon, status_look

_HEALTHS = ("error", "blocked", "suspect", "undelivered", "other", "ok", "never", "paused", "completed")
_OVERLAPPING = {
    "delivery_error": ("Delivery error", "paper-plane-tilt", "warn"),
    "unattached": ("No skill or script", "link-break", "muted"),
}
_CHIPS = {
    "": ("All", "list-bullets", "muted"),
    "trouble": ("In trouble", "first-aid-kit-fill", "bad"),
    **{health: (HEALTH_WORDS[health], *status_look(health)) for health in _HEALTHS},
    **_OVERLAPPING,
}


class HealthBar(QFrame):
    picked = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setProperty("role", "bar")
        self.tag = ""
        self._counts: Mapping[str, int] = {}
        self.chips = {tag: self._chip(tag) for tag in _CHIPS}
        healths = [chip for tag, chip in self.chips.items() if tag not in _OVERLAPPING]
        overlapping = [self.chips[tag] for tag in _OVERLAPPING]
        self.setLayout(row(*healths, None, *overlapping, spacing=2, margins=(Space.S + 2, 6)))

    def show_counts(self, counts: Mapping[str, int]) -> None:
        self._counts = counts
        self.setVisible(bool(counts[""]))
        self._label()

    def pick(self, tag: str) -> None:
        self.tag = tag
        self._label()
        self.picked.emit()

    def minimumSizeHint(self) -> QSize:
        return QSize(0, super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._label()

    def _chip(self, tag: str) -> QToolButton:
        words, icon, tone = _CHIPS[tag]
        chip = ToolButton(toolButtonStyle=Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        chip.setCheckable(True)
        chip.setToolTip(words)
        chip.setFont(font(Size.SMALL + 1))
        set_icon(chip, icon, tone)
        chip.clicked.connect(lambda: self.pick("" if tag == self.tag else tag))
        return chip

    def _label(self) -> None:
        shown = {tag: self._counts.get(tag, 0) for tag in _CHIPS if self._counts.get(tag) or tag == self.tag}
        for tag, chip in self.chips.items():
            chip.setVisible(tag in shown)
            chip.setChecked(tag == self.tag)
            words, _, _ = _CHIPS[tag]
            chip.setText(f"{shown.get(tag, 0):,} {words}")
            chip.setAccessibleName(chip.text())
        # Where room is short, the last chips keep only their shape and count.
        for tag in reversed(shown):
            if sum(self.chips[key].sizeHint().width() + 2 for key in shown) <= self.width() - Space.XL:
                break
            self.chips[tag].setText(f"{shown[tag]:,}")
