"""Fetches each row's words to search in, then its number of steps, and then its twins, after the list is showing."""

import time
from functools import partial

from msgspec.structs import replace
from PySide6.QtCore import QObject, Signal

from app.shell.page import Page
from engine.api.skills import browsing
from engine.api.skills.browsing import SkillRow, SkillSearchEntry
from engine.errors import Cancelled

_COUNTED_AT_ONCE = 100
_ANNOUNCE_EVERY_S = 1


class SkillSearchIndex(QObject):
    advanced = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        # The words are searched in and never shown. Masking takes long, but no secret crosses a link unasked.
        api = page.api if page.api.is_remote else page.api.revealing()
        self._task, self._background = api.new_task(), page.background
        self.known: dict[int, SkillSearchEntry] = {}
        """By a row's version."""
        self.twins: dict[str, list[str]] = {}
        """The ids of each row's near twins."""
        self.busy = self._twins_are_due = False
        self._rows: list[SkillRow] = []
        self._announced_at = 0.0

    def follow(self, rows: list[SkillRow]) -> None:
        self._rows, self._twins_are_due = rows, True
        self.known = {row.version: self.known[row.version] for row in rows if row.version in self.known}
        if not self.busy:
            self._fetch_next()

    def stop(self) -> None:
        self._rows = []
        self._task.stop()

    def _fetch_next(self) -> None:
        self.busy = True
        if unread := [row for row in self._rows if row.version not in self.known]:
            read = partial(browsing.search_entries, self._task, [row.id for row in unread])
            self._background.run(read, partial(self._take_entries, unread), self._give_up)
        elif uncounted := [row for row in self._rows if self.known[row.version].steps is None][:_COUNTED_AT_ONCE]:
            count = partial(browsing.count_steps, self._task, [row.id for row in uncounted])
            self._background.run(count, partial(self._take_counts, uncounted), self._give_up)
        elif self._rows and self._twins_are_due:
            self._twins_are_due = False
            self._background.run(partial(browsing.twins, self._task), self._take_twins, self._give_up)
        else:
            self.busy = False

    def _take_twins(self, twins: dict[str, list[str]]) -> None:
        is_news, self.twins = twins != self.twins, twins
        self._fetch_next()
        if self._rows and is_news:
            self.advanced.emit()

    def _take_entries(self, rows: list[SkillRow], entries: list[SkillSearchEntry]) -> None:
        self.known.update(zip((row.version for row in rows), entries, strict=True))
        self._announced_at = 0
        self._go_on()

    def _take_counts(self, rows: list[SkillRow], counts: list[int]) -> None:
        for row, steps in zip(rows, counts, strict=True):
            if entry := self.known.get(row.version):
                self.known[row.version] = replace(entry, steps=steps)
        self._go_on()

    def _go_on(self) -> None:
        is_counted = all(row.version in self.known and self.known[row.version].steps is not None for row in self._rows)
        self._fetch_next()
        if self._rows and (is_counted or time.monotonic() - self._announced_at > _ANNOUNCE_EVERY_S):
            self._announced_at = time.monotonic()
            self.advanced.emit()

    def _give_up(self, error: Exception) -> None:
        self.busy = False
        if not isinstance(error, Cancelled):
            self._background.report(error)
