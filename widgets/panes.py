"""Resizable panes that remember their size."""

from PySide6.QtCore import QSettings
from PySide6.QtWidgets import QSplitter, QWidget


class Panes(QSplitter):
    def __init__(self, key: str, *panes: tuple[QWidget, int]) -> None:
        """Each pane comes with its width. The one with width 0 takes the rest."""
        super().__init__(handleWidth=1, childrenCollapsible=False)
        self._key = f"panes/{key}"
        for index, (pane, width) in enumerate(panes):
            self.addWidget(pane)
            self.setStretchFactor(index, 0 if width else 1)
        self.setSizes([width or 600 for _, width in panes])
        if state := QSettings().value(self._key):
            self.restoreState(state)
        self.splitterMoved.connect(self._remember)

    def _remember(self) -> None:
        QSettings().setValue(self._key, self.saveState())
