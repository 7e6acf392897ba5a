"""Joins the chunks of a streamed reply into passages."""

import asyncio
from collections.abc import Callable

from engine.chat.events import ChatText, TextChunk

_SHORTEST_PAUSE_S = 0.05
# However long a passage grows, masking and sending it again takes a small share of the time.
_CHARACTERS_A_SECOND = 500_000


class Passages:
    """Reports the growing passage a few times a second. It is used on one event loop."""

    def __init__(self, report: Callable[[ChatText], object]) -> None:
        self._report = report
        self._number = 0
        self._chunks: list[str] = []
        self._is_thought = False
        self._pause_s = _SHORTEST_PAUSE_S
        self._next_report: asyncio.TimerHandle | None = None

    def add(self, chunk: TextChunk) -> None:
        if chunk.thought != self._is_thought:
            self.end()
        self._is_thought = chunk.thought
        self._chunks.append(chunk.text)
        if self._next_report is None:
            self._next_report = asyncio.get_running_loop().call_later(self._pause_s, self._report_passage)

    def end(self) -> None:
        """Report what is left of the passage. The next chunk begins another."""
        if self._next_report:
            self._next_report.cancel()
            self._report_passage()
        self._number += 1
        self._chunks, self._pause_s = [], _SHORTEST_PAUSE_S

    def _report_passage(self) -> None:
        text = "".join(self._chunks)
        self._next_report = None
        self._pause_s = max(_SHORTEST_PAUSE_S, len(text) / _CHARACTERS_A_SECOND)
        self._report(ChatText(self._number, text, self._is_thought))
