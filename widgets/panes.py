"""Resizable panes that remember their size."""

from PySide6.QtCore import QSettings, QSize
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget

COMES_AND_GOES = "comes and goes"
"""A property of a pane that opens on a click. It counts as open, so that opening it never closes the list."""


class Panes(QSplitter):
    def __init__(self, key: str, *panes: tuple[QWidget, int]) -> None:
        """Each pane comes with its width. The one with width 0 takes the rest."""
        super().__init__(handleWidth=1, childrenCollapsible=False)
        self._cramped = False
        for index, (pane, width) in enumerate(panes):
            self.addWidget(pane)
            self.setStretchFactor(index, 0 if width else 1)
        self.arrange(key, [width or 600 for _, width in panes])
        self.splitterMoved.connect(self._remember)

    def arrange(self, key: str, widths: list[int]) -> None:
        """Take the sizes that are remembered under this key, or else these."""
        self._key = f"panes/{key}"
        self.setSizes(widths)
        if state := QSettings().value(self._key):
            self.restoreState(state)

    def minimumSizeHint(self) -> QSize:
        least = self._least_widths()
        return QSize(sum(least[1:] if len(least) > 2 else least), super().minimumSizeHint().height())

    def resizeEvent(self, event: QResizeEvent) -> None:
        # Beside the chat, a small screen has no room for three panes, and the list is missed least.
        cramped = self.count() > 2 and sum(self._least_widths()) > self.width()
        if cramped != self._cramped and (first := self.widget(0)):
            self._cramped = cramped
            first.setHidden(cramped)
        super().resizeEvent(event)

    def _least_widths(self) -> list[int]:
        panes = filter(None, map(self.widget, range(self.count())))
        return [
            0
            if index and pane.isHidden() and not pane.property(COMES_AND_GOES)
            else (pane.minimumWidth() or pane.minimumSizeHint().width()) + 1
            for index, pane in enumerate(panes)
        ]

    def _remember(self) -> None:
        QSettings().setValue(self._key, self.saveState())
