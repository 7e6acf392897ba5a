"""The settings of the whole process that the window changes, each with its reason.

The only others are the modules that `widgets/canvas/nodegraph.py` provides for NodeGraphQt.
"""

import builtins
import gc
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PySide6.QtCore import QObject

_COLLECT_EVERY_MS = 250
# A full collection stops the window, so as in Python it waits until the heap has grown by a quarter.
_GROWTH = 1.25
_START_UP_MS = 3000


@contextmanager
def keeping_plain_imports() -> Iterator[None]:
    """Goes around the first import of PySide, which slows every later import to look for `from __feature__`."""
    plain_import = builtins.__import__
    yield
    builtins.__import__ = plain_import


def favour_the_gui_thread() -> None:
    """A run's thread would otherwise hold the interpreter for 5 ms at each of a frame's many Qt calls."""
    sys.setswitchinterval(0.0002)


def collect_garbage_on_the_gui_thread(owner: "QObject") -> None:
    """Python would collect on whichever thread allocates, and Qt crashes when a widget is deleted there."""
    from PySide6.QtCore import QTimer

    blocks = sys.getallocatedblocks()

    def collect() -> None:
        nonlocal blocks
        if gc.get_count()[0] > gc.get_threshold()[0]:
            gc.collect(1)
            if gc.get_count()[2] > gc.get_threshold()[2] and sys.getallocatedblocks() > blocks * _GROWTH:
                gc.collect()
                blocks = sys.getallocatedblocks()

    gc.disable()
    timer = QTimer(owner)
    timer.timeout.connect(collect)
    timer.start(_COLLECT_EVERY_MS)


def freeze_after_start_up() -> None:
    """What start-up made lives on. A full collection that need not walk it stops the window for far less long."""
    from PySide6.QtCore import QTimer

    gc.freeze()
    QTimer.singleShot(_START_UP_MS, gc.freeze)
