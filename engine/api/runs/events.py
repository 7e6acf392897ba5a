"""The events that tell of runs in every process, and the overview of those runs."""

import threading
from collections.abc import Iterator
from contextlib import closing
from typing import ClassVar

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import query
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError
from engine.records.header import RunHeader
from engine.records.watch import Overview, RunWatch

_WHILE_RUNNING_S, _WHILE_IDLE_S, _FOR_LISTS_S = 0.04, 0.1, 0.5
# More runs than this that advance at once are told of in one event, since a listener's thread is woken for each.
_NAMED_AT_ONCE = 10


class RunAdvanced(Event, frozen=True):
    """A run has begun, gained steps or changed its status. With no ids: any run may have, so read yours again."""

    masks_itself: ClassVar[bool] = True
    run_id: str = ""
    flow_id: str = ""

    @classmethod
    def to_catch_up(cls) -> "RunAdvanced":
        return cls()


class RunsChanged(Event, frozen=True):
    """A run has begun, ended, been delivered or deleted, or a question or a notice has come or gone."""

    masks_itself: ClassVar[bool] = True


class _OverviewReader:
    """Keeps the one RunWatch that has skimmed the running runs for questions."""

    def __init__(self, profile: OpenProfile) -> None:
        self._watch = RunWatch(profile.home.data_dir)
        self._lock = threading.Lock()

    def read(self) -> Overview:
        with self._lock:
            return self._watch.overview()

    def close(self) -> None:
        self._watch.close()


@query()
def overview(context: Context) -> Overview:
    """The latest runs of every flow, their failures, the questions that wait, and the notices."""
    return context.profile.part(_OverviewReader).read()


def announce(profile: OpenProfile, run: RunHeader) -> None:
    """Tell of a change that was made here, sooner than the watchers would."""
    profile.events.publish(RunAdvanced(run.id, run.flow_id))
    profile.events.publish(RunsChanged())


@watches(RunAdvanced)
def _watch_steps(profile: OpenProfile, stop: Cancellation) -> Iterator[RunAdvanced]:
    with closing(RunWatch(profile.home.data_dir)) as watch:
        marks: dict[RunHeader, object] | None = None
        while True:
            try:
                if watch.has_news() or marks is None:
                    before, marks = marks, watch.progress_marks()
                    yield from _advances(before, marks)
            except (ClewError, OSError):
                # Whoever reads a run is told the cause.
                marks = None
                yield RunAdvanced()
                stop.sleep(_FOR_LISTS_S / 2 if profile.client_machine else _FOR_LISTS_S)
            is_busy = any(run.status == "running" for run in marks or ())
            stop.sleep(_WHILE_RUNNING_S if is_busy else _WHILE_IDLE_S)


def _advances(before: dict[RunHeader, object] | None, now: dict[RunHeader, object]) -> list[RunAdvanced]:
    if before is None:
        return [RunAdvanced()]
    advanced = [run for run, mark in now.items() if run not in before or before[run] != mark]
    return [RunAdvanced()] if len(advanced) > _NAMED_AT_ONCE else [RunAdvanced(run.id, run.flow_id) for run in advanced]


@watches(RunsChanged)
def _watch_lists(profile: OpenProfile, stop: Cancellation) -> Iterator[RunsChanged]:
    with closing(RunWatch(profile.home.data_dir)) as watch:
        seen: Overview | str | None = None
        while True:
            before = seen
            try:
                if watch.has_news() or not isinstance(seen, Overview):
                    watch.progress_marks()
                    seen = profile.part(_OverviewReader).read()
            except (ClewError, OSError) as error:
                seen = str(error)
            if seen != before:
                yield RunsChanged()
            stop.sleep(_FOR_LISTS_S)
