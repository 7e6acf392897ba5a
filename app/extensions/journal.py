"""Has the journal enter others' changes to jobs, routes and scripts for as long as the window is open."""

from functools import partial

from PySide6.QtCore import QObject

from app.common.events import Subscriptions
from app.shell.window import MainWindow
from engine.api import journal


class JournalFollower(QObject):
    def __init__(self, window: MainWindow) -> None:
        super().__init__(window)
        self._window = window
        self._subscriptions = Subscriptions(window.background)
        window.profile_changed.connect(self._follow)
        window.closing.connect(self._subscriptions.close)
        self._follow()

    def _follow(self) -> None:
        api = self._window.api
        self._subscriptions.close()
        if not api.actor.read_only:
            self._subscriptions.listen(api, journal.JournalChanged, lambda _: None)
            self._window.background.run(partial(journal.follow, api), key="journal")


def install(window: MainWindow) -> JournalFollower:
    return JournalFollower(window)
