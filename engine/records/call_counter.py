"""Puts the paid calls of this process' runs into the usage table."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from msgspec import Struct

from engine.errors import Cancelled, ClewError
from engine.records.header import RunHeader
from engine.records.steps import StepFacts
from engine.records.usage import PAID, PaidCall, UsageTable, paid_call
from engine.storage.files import new_id


class _OpenCall(Struct):
    """A call that is under way."""

    node: str
    facts: StepFacts
    """The call's own, which grow while it works."""


class _CountedAttempt(Struct):
    """An attempt that this process is running."""

    header: RunHeader
    calls: dict[str, _OpenCall] = {}
    """Those under way, by their id in the usage table."""


class CallCounter:
    """Counts the calls of each attempt, from `begin` to `forget`. Any thread may use it."""

    def __init__(self, usage: UsageTable) -> None:
        self._usage = usage
        self._attempts: dict[str, _CountedAttempt] = {}
        self._unsaved: dict[str, PaidCall] = {}

    def begin(self, header: RunHeader) -> None:
        self._attempts[header.id] = _CountedAttempt(header)

    @contextmanager
    def counting(self, run_id: str, node_id: str, facts: StepFacts) -> Iterator[None]:
        """Goes around a call that is really made. If it is a paid one, it gets a row in the usage table."""
        call_id, status, attempt = new_id("c", 16), "error", self._attempts.get(run_id)
        if attempt is None:
            raise Cancelled("The run has ended.")
        call = attempt.calls[call_id] = _OpenCall(node_id, facts)
        try:
            yield
            status = "done"
        except Cancelled:
            status = "cancelled"
            raise
        finally:
            self._count(call_id, attempt.header, call, status)
            del attempt.calls[call_id]
            facts.pop(PAID, None)
            self._save()

    def count_stopped(self, run_id: str) -> None:
        """Count the calls that are still under way: the process may end before their threads do."""
        attempt = self._attempts[run_id]
        for call_id, call in attempt.calls.copy().items():
            self._count(call_id, attempt.header, call, "cancelled")
        self._save()

    def forget(self, run_id: str) -> None:
        self._attempts.pop(run_id, None)

    def _count(self, call_id: str, header: RunHeader, call: _OpenCall, status: str) -> None:
        if paid := paid_call(call_id, time.time(), header, call.node, status, call.facts):
            self._unsaved[call_id] = paid

    def _save(self) -> None:
        """What can't be written now is tried again later: it must not cost a result that has been paid for."""
        calls = list(self._unsaved.copy().values())
        with suppress(ClewError, OSError):
            self._usage.put(calls)
            for call in calls:
                self._unsaved.pop(call.id, None)
