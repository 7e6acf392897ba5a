"""Has the journal enter others' changes to jobs, routes and scripts for as long as the window is open."""

from functools import partial

from app.common.events import Subscriptions
from app.shell.window import MainWindow
from engine.api import journal


def install(window: MainWindow) -> Subscriptions:
    subscriptions = Subscriptions(window.background)

    def follow() -> None:
        subscriptions.close()
        if not window.read_only:
            subscriptions.listen(window.api, journal.JournalChanged, lambda _: None)
            window.background.run(partial(journal.follow, window.api), key="journal")

    window.profile_changed.connect(follow)
    window.closing.connect(subscriptions.close)
    follow()
    return subscriptions
