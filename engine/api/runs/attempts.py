"""Executes runs on threads of the engine, and reads any run: one of these from memory, another from the store."""

import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import lru_cache, partial
from itertools import chain
from queue import SimpleQueue

from msgspec.structs import replace

from engine.api.core.context import Context, OpenProfile
from engine.api.runs.events import announce
from engine.errors import ClewError
from engine.records.header import RunHeader, RunSetup
from engine.records.steps import Step
from engine.records.view import RunCursor, RunUpdate, RunView
from engine.run.runner import Run
from engine.triggers.detached import slot

_ENDED_KEPT = 2
_BOOKMARKS_KEPT = 16
_SETUPS_KEPT = 4
# Stopping frees a run at once, so this is only for its record to be written.
_WIND_DOWN_S = 3


class OwnAttempt:
    """An attempt that this engine executes. Its steps stay in memory, so following it reads no file."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.batches: list[list[Step]] = []
        self.ended = threading.Event()


class RunAttempts:
    """The attempts of one connection: those under way, and the last few that ended."""

    def __init__(self, profile: OpenProfile) -> None:
        self._profile = profile
        self._store = profile.workspace.runs
        self._stored_setup = lru_cache(_SETUPS_KEPT)(self._store.setup)
        self._lock = threading.Lock()
        self._own: dict[str, OwnAttempt] = {}
        self._bookmarks: dict[RunCursor, int] = {}
        """For runs of other processes: each batch number as the store gave it, which knows its place in the file."""

    def launch(self, context: Context, prepare: Callable[[], Run]) -> RunHeader:
        begun: SimpleQueue[RunHeader | BaseException] = SimpleQueue()
        threading.Thread(target=self._work, args=(context, prepare, begun), name="run", daemon=True).start()
        try:
            outcome = begun.get()
        except KeyboardInterrupt:
            context.cancellation.cancel()
            raise
        if isinstance(outcome, BaseException):
            raise outcome
        return outcome

    def going_on(self, run_id: str) -> OwnAttempt | None:
        attempt = self._own.get(run_id)
        return attempt if attempt and not attempt.ended.is_set() else None

    def own(self, run_id: str) -> OwnAttempt:
        """That of a run which was launched just now."""
        return self._own[run_id]

    def is_try(self, run_id: str) -> bool:
        """The store knows nothing of a try."""
        attempt = self._own.get(run_id)
        return bool(attempt and attempt.run.setup.options.tried_node)

    def all_going_on(self) -> list[OwnAttempt]:
        return [attempt for attempt in list(self._own.values()) if not attempt.ended.is_set()]

    def header(self, run_id: str) -> RunHeader:
        """An attempt that ran here has ended even if the store could not record that, or has lost it since."""
        attempt = self._own.get(run_id)
        if attempt is None:
            return self._store.header(run_id)
        own = attempt.run.header if attempt.ended.is_set() else attempt.run.started_as
        with suppress(ClewError, OSError):
            stored = self._store.header(run_id)
            if stored.attempt > own.attempt or (stored.status == "running") == (own.status == "running"):
                return stored
        return own

    def read(self, run_id: str, after: RunCursor | None = None) -> RunUpdate:
        """Not masked."""
        attempt = self._own.get(run_id)
        if attempt and (header := self.header(run_id)).attempt == attempt.run.header.attempt:
            goes_on = after is not None and (after.run_id, after.attempt) == (run_id, header.attempt)
            first, last = after.batch if after and goes_on else 0, len(attempt.batches)
            steps = list(chain.from_iterable(attempt.batches[first:last]))
            return RunUpdate(header, None if goes_on else attempt.run.setup, steps, last)
        with self._lock:
            after = after and replace(after, batch=self._bookmarks.get(after, after.batch))
        update = self._store.read(run_id, after)
        self._keep_bookmark(update)
        return replace(update, batch=int(update.batch))

    def setup(self, update: RunUpdate) -> RunSetup:
        """That of the attempt which the update is from."""
        header, attempt = update.header, self._own.get(update.header.id)
        if attempt and attempt.run.header.attempt == header.attempt:
            return attempt.run.setup
        return update.setup or self._stored_setup(header.id, header.attempt)

    def view(self, run_id: str) -> RunView:
        """Not masked."""
        return RunView.of(self.read(run_id))

    def close(self) -> None:
        attempts = self.all_going_on()
        for attempt in attempts:
            attempt.run.stop()
        for attempt in attempts:
            attempt.ended.wait(_WIND_DOWN_S)

    def _work(
        self, context: Context, prepare: Callable[[], Run], begun: SimpleQueue[RunHeader | BaseException]
    ) -> None:
        with ExitStack() as held:
            try:
                if context.actor.is_agent:
                    held.enter_context(slot(context.workspace))
                run = prepare()
                held.enter_context(context.cancellation.waking(run.stop))
                run.begin()
            except BaseException as error:
                held.close()
                begun.put(error)
                return
            attempt = self._add(run)
            begun.put(run.started_as)
            try:
                announce(self._profile, run.header)
                run.execute(attempt.batches.append, partial(keep_wakeup, context))
            finally:
                held.close()
                attempt.ended.set()
                announce(self._profile, run.header)

    def _add(self, run: Run) -> OwnAttempt:
        attempt = OwnAttempt(run)
        with self._lock:
            ended = [run_id for run_id, other in self._own.items() if other.ended.is_set()]
            forgotten = {run.header.id, *ended[:-_ENDED_KEPT]}
            self._own = {key: other for key, other in self._own.items() if key not in forgotten} | {
                run.header.id: attempt
            }
        return attempt

    def _keep_bookmark(self, update: RunUpdate) -> None:
        header = update.header
        with self._lock:
            if header.status == "running":
                self._bookmarks[RunCursor(header.id, header.attempt, int(update.batch))] = update.batch
                self._bookmarks = dict(list(self._bookmarks.items())[-_BOOKMARKS_KEPT:])
            else:
                self._bookmarks = {key: mark for key, mark in self._bookmarks.items() if key.run_id != header.id}


def keep_wakeup(context: Context, header: RunHeader) -> None:
    """A run that waits for a time has a job that wakes it, and no other run has one."""
    may_have_job = header.wakes_at or header.attempt > 1 or header.status == "cancelled"
    if may_have_job and not attempts_of(context).is_try(header.id):
        from engine.triggers.wakeups import after_attempt

        after_attempt(context.workspace, header)


def attempts_of(context: Context) -> RunAttempts:
    return context.profile.part(RunAttempts)


def launch(context: Context, prepare: Callable[[], Run]) -> RunHeader:
    """Prepare a run and start it. It returns once the run is on record, and raises what preparing it raised.

    The run then goes on by itself. Stopping the call's task stops it, and so does closing the connection.
    """
    return attempts_of(context).launch(context, prepare)
