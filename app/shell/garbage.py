"""Collects garbage on the GUI thread alone, between events.

Python would collect on whichever thread allocates. Qt crashes when a widget or a canvas item is deleted there.
"""

import gc
import sys

from PySide6.QtCore import QObject, QTimer

_INTERVAL_MS = 250
# A full collection stops the window, so as in Python it waits until the heap has grown by a quarter.
_GROWTH = 1.25


class Collector(QTimer):
    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        gc.disable()
        self._blocks = sys.getallocatedblocks()
        self.timeout.connect(self._collect)
        self.start(_INTERVAL_MS)

    def _collect(self) -> None:
        if gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect(1)
            if gc.get_count()[2] > gc.get_threshold()[2] and sys.getallocatedblocks() > self._blocks * _GROWTH:
                gc.collect()
                self._blocks = sys.getallocatedblocks()
