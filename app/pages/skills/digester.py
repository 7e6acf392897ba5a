"""Counts steps and gathers words to search in, after the list is already showing."""

import time
from collections import deque

from PySide6.QtCore import QObject, QTimer, Signal

from app.page import Page
from engine.home.skills import Skill
from engine.home.skills.digests import StepCounts, search_words, text_of
from engine.home.skills.frontmatter import MAX_CHARACTERS
from engine.home.skills.memory import Stamp

_BATCH = 100
_SLICE_S = 0.006
_ANNOUNCE_S = 0.5


class Digester(QObject):
    """Files are read on a thread, but parsed here between events: a parsing thread would make every event wait for
    the interpreter's lock."""

    advanced = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._page = page
        self.known: dict[Stamp, tuple[int, str]] = {}
        """Steps and words."""
        self._counts: StepCounts | None = None
        self._unread: list[Skill] = []
        self._read: deque[tuple[Skill, str]] = deque()
        self._announced_at = 0.0
        self._idle = QTimer(self, interval=1)
        self._idle.timeout.connect(self._work)

    @property
    def busy(self) -> bool:
        return bool(self._unread or self._read)

    def follow(self, skills: list[Skill]) -> None:
        self.known = {skill.stamp: self.known[skill.stamp] for skill in skills if skill.stamp in self.known}
        self._unread = [skill for skill in skills if skill.stamp not in self.known]
        self._read.clear()
        self._fetch()

    def stop(self) -> None:
        self.follow([])

    def _fetch(self) -> None:
        self._idle.stop()
        batch, opened, home = self._unread[:_BATCH], self._counts, self._page.workspace.home

        def read() -> tuple[StepCounts, list[tuple[Skill, str]]]:
            counts, texts = opened or StepCounts(home), [(skill, text_of(skill)) for skill in batch]
            for skill, text in texts:
                if len(text) > MAX_CHARACTERS // 2:
                    counts.of(skill, text)
            return counts, texts

        def arrived(found: tuple[StepCounts, list[tuple[Skill, str]]]) -> None:
            if batch == self._unread[:_BATCH]:
                self._counts, self._unread = found[0], self._unread[_BATCH:]
                self._read.extend(found[1])
                self._idle.start()

        if batch:
            self._page.background.run(read, arrived, key="digest")

    def _work(self) -> None:
        assert self._counts
        deadline = time.perf_counter() + _SLICE_S
        while self._read and time.perf_counter() < deadline:
            skill, text = self._read.popleft()
            self.known[skill.stamp] = (self._counts.of(skill, text), search_words(text))
        if not self._read:
            self._fetch()
        if not self.busy and not self._page.read_only:
            self._page.background.run(self._counts.save)
        if not self.busy or deadline - self._announced_at > _ANNOUNCE_S:
            self._announced_at = deadline
            self.advanced.emit()
