"""Shows the notices that nobody has been told of yet, until a person has read them."""

from functools import partial

from app.common.background import Background
from engine.api import Api, notices
from engine.api.runs import Overview
from widgets.notices import Banners

_KEY = "notice "


class NoticeBanners:
    def __init__(self, banners: Banners, background: Background) -> None:
        self._banners, self._background = banners, background
        self._posted: dict[str, float] = {}
        """The time of each notice that has been shown, by its banner's key."""

    def show(self, api: Api, overview: Overview | None) -> None:
        untold = {_KEY + notice.key: notice for notice in overview.notices} if overview else {}
        self._banners.dismiss(*(self._posted.keys() - untold.keys()))
        for key, notice in untold.items():
            if self._posted.get(key) != notice.time:
                acknowledge = partial(self._background.run, partial(notices.acknowledge, api, notice.key))
                if api.actor.read_only:
                    self._banners.post(key, notice.message, "warn")
                else:
                    self._banners.post(key, notice.message, "warn", {"Got it": acknowledge}, closable=False)
        self._posted = {key: notice.time for key, notice in untold.items()}
