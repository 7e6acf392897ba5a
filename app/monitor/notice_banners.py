"""Shows the notices that nobody has been told of yet, until a person has read them."""

from functools import partial
from pathlib import Path

from app.common.background import Background
from engine.records.watch import Overview
from engine.storage.notices import mark_told
from engine.storage.redact import redact
from widgets.notices import Banners

_KEY = "notice "


class NoticeBanners:
    def __init__(self, banners: Banners, background: Background) -> None:
        self._banners, self._background = banners, background
        self._posted: dict[str, float] = {}
        """The time of each notice that has been shown, by its banner's key."""

    def show(self, data_dir: Path, overview: Overview | None) -> None:
        notices = {_KEY + notice.key: notice for notice in (overview.notices if overview else ())}
        self._banners.dismiss(*(self._posted.keys() - notices.keys()))
        for key, notice in notices.items():
            if self._posted.get(key) != notice.time:
                told = partial(self._background.run, partial(mark_told, data_dir, notice))
                self._banners.post(key, redact(notice.message), "warn", {"Got it": told}, closable=False)
        self._posted = {key: notice.time for key, notice in notices.items()}
