"""Keeps the overview of the window's home, and of each other home that the window remembers, up to date."""

import threading

from PySide6.QtCore import QObject, QTimer, Signal

from app.common.background import Background
from app.common.events import Subscriptions
from app.shell.connections.places import Workplace, remembered
from engine.api import Api, ConnectionState, overview, profiles
from engine.api.overview import HomeOverview
from engine.errors import ClewError, explain

_PAUSE_MS = 500
_RETRY_MS = 5 * 60_000
# Trying these again unasked could lock the user out of the server, and would not help.
_NEEDS_THE_USER = ("login", "host_key", "not_installed", "version")


class HomeFeed(QObject):
    """One home's overview, and the connections through which its profiles are changed."""

    changed = Signal()

    def __init__(self, parent: QObject, place: Workplace, api: Api | None = None) -> None:
        """`api` is the window's. Without it, the feed has a connection of its own, which asks the user nothing."""
        super().__init__(parent)
        self.place, self.is_own = place, api is not None
        self.report: HomeOverview | None = None
        self.problem = ""
        self.is_wanted = True
        """While nobody looks, changes are only noted."""
        self._api = api
        self._opened: dict[str, Api] = {}
        self._lock = threading.Lock()
        self._is_reading = self._is_stale = self._is_closed = False
        self._background = Background(self, lambda message: None, threads=2)
        self._subscriptions = Subscriptions(self._background)
        self._pause = QTimer(self, singleShot=True)
        self._pause.timeout.connect(self.catch_up)

    @property
    def busy(self) -> bool:
        return self._is_reading

    @property
    def is_behind(self) -> bool:
        return self._is_reading or self._is_stale

    def refresh(self) -> None:
        self._is_stale = True
        self._pause.stop()
        self.catch_up()

    def catch_up(self) -> None:
        """Read again if anything has changed: one reading at a time, with a pause between two."""
        if self._is_stale and self.is_wanted and not self._is_reading and not self._pause.isActive():
            self._is_stale, self._is_reading = False, True
            self._background.run(self._read, self._take, self._fail)

    def api_of(self, profile: str) -> Api:
        """It blocks. With no name, any profile will do. The connection stays open for as long as the feed."""
        if not (api := self._api):
            raise ClewError(f"{self.place.name} can't be reached.")
        if not profile or profiles.current(api).name == profile:
            return api
        opened = self._opened.get(profile) or api.in_profile(profile, api.actor.read_only)
        return self._keep(profile, opened)

    def flows_going_on(self) -> list[str]:
        """The names of those that were answered here, and that closing the feed would stop."""
        from engine.api import runs

        here = [api for api in list(self._opened.values()) if not api.is_remote]
        return [run.flow_name for api in here for run in runs.going_on_here(api)]

    def close(self) -> None:
        self._subscriptions.close()
        self._background.drain()
        self._is_closed = True
        self._let_go()

    def _keep(self, name: str, api: Api) -> Api:
        with self._lock:
            kept = None if self._is_closed else self._opened.setdefault(name, api)
        if kept is not api:
            api.close()
        if kept is None:
            raise ClewError("The Overview has been closed.")
        return kept

    def _read(self) -> HomeOverview | None:
        if self._api is None:
            if not self.place.may_have_a_home:
                return None
            self._api = self._keep("", self.place.open_quietly())
            if profiles.current(self._api).is_demo:
                return None
        return overview.current(self._api)

    def _take(self, report: HomeOverview | None) -> None:
        self._is_reading, self.report, self.problem = False, report, ""
        if report is None:
            self._let_go()
        elif self._api and not self._subscriptions.is_listening:
            self._subscriptions.listen(self._api, overview.OverviewChanged, self._note_change)
            self._subscriptions.listen(self._api, ConnectionState, self._note_change)
        self._pause.start(_PAUSE_MS)
        self.changed.emit()

    def _fail(self, error: Exception) -> None:
        self._is_reading, self._is_stale, self.problem = False, True, explain(error)
        if not self.is_own:
            self.report = None
            self._let_go()
            self._is_stale = getattr(error, "fault", "") not in _NEEDS_THE_USER
        self._pause.start(_RETRY_MS // 20 if self.is_own else _RETRY_MS)
        self.changed.emit()

    def _note_change(self, event: object) -> None:
        self._is_stale = True
        self.catch_up()

    def _let_go(self) -> None:
        self._subscriptions.close()
        with self._lock:
            opened, self._opened = self._opened, {}
            self._api = self._api if self.is_own else None
        for api in opened.values():
            threading.Thread(target=api.close, name="closing", daemon=api.is_remote).start()


class HomeFeeds(QObject):
    changed = Signal()

    def __init__(self, parent: QObject, place: Workplace, api: Api) -> None:
        super().__init__(parent)
        self.own = HomeFeed(self, place, api)
        self._others: dict[Workplace, HomeFeed] = {}
        self.own.changed.connect(self.changed)
        self.own.refresh()

    @property
    def all(self) -> list[HomeFeed]:
        """Each home once, the window's first. A place that turned out to have no home is left out."""
        homes: dict[str, HomeFeed] = {}
        for feed in (self.own, *self._others.values()):
            if feed.is_own or feed.report or feed.problem or feed.busy:
                homes.setdefault(feed.report.home_key if feed.report else feed.place.in_full, feed)
        return list(homes.values())

    def set_wanted(self, is_wanted: bool) -> None:
        for feed in (self.own, *self._others.values()):
            feed.is_wanted = is_wanted
            feed.catch_up()

    def refresh(self) -> None:
        for feed in (self.own, *self._others.values()):
            feed.refresh()
        self.ask_others()

    def ask_others(self) -> None:
        """Follow the places that are remembered now."""
        places = [place for place in dict.fromkeys((Workplace(), *remembered())) if place != self.own.place]
        for forgotten in self._others.keys() - places:
            self._others.pop(forgotten).close()
            self.changed.emit()
        if (new := [place for place in places if place not in self._others]) and not self.signalsBlocked():
            for place in new:
                feed = self._others[place] = HomeFeed(self, place)
                feed.changed.connect(self.changed)
                feed.refresh()
            self.changed.emit()

    def close(self) -> None:
        for feed in (self.own, *self._others.values()):
            feed.close()
        self.blockSignals(True)
