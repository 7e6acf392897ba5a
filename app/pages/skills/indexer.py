"""Gathers words to search in, and then counts steps, after the list is already showing."""

import time
from collections import deque

from PySide6.QtCore import QObject, QTimer, Signal

from app.shell.page import Page
from engine.home.skills import Skill
from engine.home.skills.digests import Digest, Shapes, search_words, text_of
from engine.home.skills.file_cache import Stamp

_BATCH = 100
_SLICE_S = 0.006
_ANNOUNCE_S = 1
_TOO_LONG_FOR_A_SLICE = 30_000


class SkillIndexer(QObject):
    """Files are read on a thread, but parsed here between events: a parsing thread would make every event wait for
    the interpreter's lock."""

    advanced = Signal()

    def __init__(self, page: Page) -> None:
        super().__init__(page)
        self._page = page
        self.known: dict[Stamp, Digest] = {}
        self.busy = False
        self._skills: list[Skill] = []
        self.shapes: Shapes | None = None
        self._batch: deque[tuple[Skill, str]] = deque()
        self._announced_at = 0.0
        self._idle = QTimer(self, interval=1)
        self._idle.timeout.connect(self._count)

    def follow(self, skills: list[Skill]) -> None:
        self._skills = skills
        self.known = {skill.stamp: self.known[skill.stamp] for skill in skills if skill.stamp in self.known}
        if not self.busy:
            self._go_on()

    def stop(self) -> None:
        self._skills = []
        self._idle.stop()

    def _go_on(self) -> None:
        unread = [skill for skill in self._skills if skill.stamp not in self.known]
        uncounted = [] if unread else [skill for skill in self._skills if self.known[skill.stamp].steps is None]
        was_busy, self.busy = self.busy, bool(unread or uncounted)
        if unread:
            self._page.background.run(lambda: self._read_words(unread), self._take_words)
        elif uncounted:
            self._page.background.run(lambda: self._read_texts(uncounted[:_BATCH]), self._take_texts)
        elif was_busy and self._skills:
            self._announce()

    def _read_words(self, skills: list[Skill]) -> dict[Stamp, Digest]:
        shapes = self.shapes = self.shapes or Shapes(self._page.workspace.home)
        # A page that is closing does not wait for the rest.
        wanted = (skill for skill in skills if self._skills)
        found = ((skill, shapes.get(skill.stamp)) for skill in wanted)
        return {
            skill.stamp: Digest(shape.steps if shape else None, search_words(text_of(skill))) for skill, shape in found
        }

    def _take_words(self, found: dict[Stamp, Digest]) -> None:
        self.known |= found
        self._go_on()
        if self.busy:
            self._announce()

    def _read_texts(self, skills: list[Skill]) -> list[tuple[Skill, str]]:
        assert self.shapes
        texts = [(skill, text_of(skill)) for skill in skills]
        for skill, text in texts:
            if len(text) > _TOO_LONG_FOR_A_SLICE:
                self.shapes.steps_of(skill, text)
        return texts

    def _take_texts(self, texts: list[tuple[Skill, str]]) -> None:
        self._batch.extend(texts)
        if self._skills:
            self._idle.start()
        else:
            self.busy = False

    def _count(self) -> None:
        shapes, deadline = self.shapes, time.perf_counter() + _SLICE_S
        assert shapes
        while self._batch and time.perf_counter() < deadline:
            skill, text = self._batch.popleft()
            if digest := self.known.get(skill.stamp):
                self.known[skill.stamp] = Digest(shapes.steps_of(skill, text), digest.words)
        if not self._batch:
            self._idle.stop()
            # After each batch, so that closing early does not mean starting over.
            self._go_on() if self._page.read_only else self._page.background.run(shapes.save, lambda _: self._go_on())
        elif deadline - self._announced_at > _ANNOUNCE_S:
            self._announce()

    def _announce(self) -> None:
        self._announced_at = time.perf_counter()
        self.advanced.emit()
