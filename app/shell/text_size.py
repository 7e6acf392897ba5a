"""The text size. It scales all that Clew draws, so that cards, code and icons keep their proportions."""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QLibraryInfo, QSettings, qInstallMessageHandler
from PySide6.QtWidgets import QApplication, QWidget

PERCENTS = (90, 100, 110, 125, 150, 175, 200)
_KEY = "text_size"
_VARIABLE = "QT_SCALE_FACTOR"
# QHighDpiScaling::setGlobalFactor, which is all that Qt does with the variable. PySide has no name for it.
_LIBRARY, _SETTER = {
    "win32": ("Qt6Gui.dll", "?setGlobalFactor@QHighDpiScaling@@SAXN@Z"),
    "darwin": ("QtGui.framework/QtGui", "_ZN15QHighDpiScaling15setGlobalFactorEd"),
}.get(sys.platform, ("libQt6Gui.so.6", "_ZN15QHighDpiScaling15setGlobalFactorEd"))


def stored_percent() -> int:
    stored = str(QSettings().value(_KEY, 100))
    return int(stored) if stored in map(str, PERCENTS) else 100


@contextmanager
def starting_at_stored_size() -> Iterator[None]:
    """Make the application inside it. Programs that Clew starts later don't inherit the size."""
    before = os.environ.get(_VARIABLE)
    if (percent := stored_percent()) != 100:
        os.environ[_VARIABLE] = str(_factor(percent))
    try:
        yield
    finally:
        os.environ.pop(_VARIABLE, None)
        os.environ.update({} if before is None else {_VARIABLE: before})


def percents_that_fit(window: QWidget) -> list[int]:
    """Those at which the screen still holds the window."""
    now, screen, least = stored_percent(), window.screen().availableSize(), window.minimumSize()
    most = now * min(screen.width() / max(1, least.width()), screen.height() / max(1, least.height()))
    return [percent for percent in PERCENTS if percent <= max(most, now, 100)]


def set_text_size(percent: int) -> bool:
    """Remember a size, and put it on the open windows. False if this Qt can take it only at the next start."""
    growth = percent / stored_percent()
    QSettings().setValue(_KEY, percent)
    folder = Path(QLibraryInfo.path(QLibraryInfo.LibraryPath.LibrariesPath))
    try:
        set_factor = ctypes.PyDLL(_LIBRARY if sys.platform == "win32" else str(folder / _LIBRARY))[_SETTER]
    except (OSError, AttributeError):
        return False
    shown = [window for window in QApplication.topLevelWidgets() if window.isVisible() and window.windowHandle()]
    places = {window: window.geometry() for window in shown}
    # A window reads the factor when the system makes it, so each is made anew.
    for window in shown:
        window.hide()
    for handle in QApplication.topLevelWindows():
        handle.destroy()
    # Qt warns if there are windows, though none of them exists in the system now.
    handler = qInstallMessageHandler(lambda *message: None)
    set_factor(ctypes.c_double(_factor(percent)))
    qInstallMessageHandler(handler)
    for window, area in places.items():
        # It keeps its place and size on the screen.
        state = window.windowState()
        window.setGeometry(*(round(number / growth) for number in (area.x(), area.y(), area.width(), area.height())))
        window.setWindowState(state)
        window.show()
    return True


def _factor(percent: int) -> float:
    """On top of any that the user's desktop asks for."""
    try:
        return float(os.environ.get(_VARIABLE, 1)) * percent / 100
    except ValueError:
        return percent / 100
