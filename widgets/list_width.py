"""Widens a list's pane to its names, while the pane beside it has room to spare."""

from PySide6.QtCore import QEvent, QObject, QSignalBlocker, QTimer
from PySide6.QtWidgets import QSplitter

from widgets.item_list import ItemList

_WIDEST = 380
_LEFT_TO_THE_MIDDLE = 620


def fit_to_names(panes: QSplitter, names: ItemList) -> None:
    """The list is in the first pane. That only grows, and only when it first shows names."""
    _NameFitter(panes, names)


class _NameFitter(QObject):
    def __init__(self, panes: QSplitter, names: ItemList) -> None:
        super().__init__(panes)
        self._panes, self._names = panes, names
        self._is_done = False
        self._soon = QTimer(self, singleShot=True, interval=0)
        self._soon.timeout.connect(self._fit)
        names.filled.connect(self._soon.start)
        panes.splitterMoved.connect(self._finish)
        panes.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Show:
            self._soon.start()
        return False

    def _finish(self) -> None:
        self._is_done = True

    def _fit(self) -> None:
        if self._is_done or not self._names.isVisible() or not self._names.visible_items:
            return
        # Once, as the page opens: later, it would move what is under the pointer.
        self._finish()
        first, middle, *_ = self._panes.sizes()
        gain = min(min(self._names.width_for_names(), _WIDEST) - first, middle - _LEFT_TO_THE_MIDDLE)
        if gain > 0:
            # setSizes would forget the width of a hidden pane. The move is not the user's, so it is not remembered.
            with QSignalBlocker(self._panes):
                self._panes.moveSplitter(first + gain, 1)
