"""Starts Qt, and makes sure that no exception goes unseen."""

import logging
import os
import signal
import sys
import threading
from collections.abc import Callable
from types import TracebackType
from typing import TYPE_CHECKING

from app.shell import process_tuning
from engine.api.masking import redact
from engine.api.own_files import keep_log
from engine.api.profiles import ProfileInfo
from engine.errors import ClewError, explain

if TYPE_CHECKING:
    from PySide6.QtWidgets import QApplication


def start_qt() -> "QApplication":
    """Make the Qt application, for any command that shows a window."""
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"))):
        raise ClewError("There is no display to open a window on. `clew --help` lists what works without one.")
    try:
        with process_tuning.keeping_plain_imports():
            from PySide6.QtCore import QSettings
            from PySide6.QtGui import QIcon
            from PySide6.QtWidgets import QApplication
    except ImportError as error:
        raise ClewError(f"Qt could not be loaded: {error}. packaging/start installs its system libraries.") from None
    import resources
    from app.shell.text_size import starting_at_stored_size
    from widgets.theme import apply_theme

    process_tuning.favour_the_gui_thread()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    QApplication.setApplicationName("Clew")
    QApplication.setOrganizationName("clew")
    QSettings.setDefaultFormat(QSettings.Format.IniFormat)
    with starting_at_stored_size():
        application = QApplication(["clew"])
    process_tuning.collect_garbage_on_the_gui_thread(application)
    application.setDesktopFileName("clew")
    application.setWindowIcon(QIcon(str(resources.ROOT / "icons" / "clew.svg")))
    apply_theme(str(QSettings().value("theme", "system")))
    return application


def report_exceptions(profile: ProfileInfo, show: Callable[[str], object]) -> None:
    """Log every uncaught exception, and hand its words to `show`, on whichever thread it was raised."""
    log_file = keep_log(None if profile.address else profile.data_folder)

    def caught(kind: type[BaseException], error: BaseException | None, trace: TracebackType | None) -> None:
        if isinstance(error, ClewError | OSError):
            show(redact(explain(error)))
        elif error:
            logging.getLogger("app").error("Unexpected error", exc_info=error)
            show(
                redact(f"Something went wrong in Clew: {explain(error)}. Your work is kept. Details are in {log_file}.")
            )

    sys.excepthook = caught
    threading.excepthook = lambda fault: caught(fault.exc_type, fault.exc_value, fault.exc_traceback)
