"""Shows the notices that nobody has been told of yet, until a person has read them."""

from collections.abc import Callable
from functools import partial

from app.common.background import Background
from app.shell import destination
from app.shell.destination import Destination
from engine.api import Api, notices
from engine.api.runs import Overview
from widgets.notices import Banners, Staying

_KEY = "notice "


class NoticeBanners:
    def __init__(self, banners: Banners, background: Background, go: Callable[[Destination], object]) -> None:
        self._banners, self._background, self._go = banners, background, go
        self._posted: dict[str, float] = {}
        """The time of each notice that has been shown, by its banner's key."""

    def show(self, api: Api, overview: Overview | None) -> None:
        untold = {_KEY + notice.key: notice for notice in overview.notices} if overview else {}
        self._banners.dismiss(*(self._posted.keys() - untold.keys()))
        for key, notice in untold.items():
            if self._posted.get(key) != notice.time:
                choices: dict[str, Callable[[], object]] = {}
                if notice.flow_id:
                    choices["Open the flow"] = Staying(partial(self._go, destination.flow(notice.flow_id)))
                if not api.actor.read_only:
                    choices["Got it"] = partial(self._background.run, partial(notices.acknowledge, api, notice.key))
                self._banners.post(key, notice.message, "warn", choices, closable=api.actor.read_only)
        self._posted = {key: notice.time for key, notice in untold.items()}
