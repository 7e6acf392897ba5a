"""What is worth a notification: a run that fails, a cron job that turns bad, a question that waits, and a notice."""

import os
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from queue import SimpleQueue

from msgspec.structs import replace

from engine.api.core.actor import Actor
from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.cron_health import CronHealth, SharedCheckup
from engine.api.monitor.failures import repeats_a_run
from engine.api.runs.events import RunsChanged, overview
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError
from engine.records.header import RunHeader
from engine.records.watch import Overview

_CLOCK_SLACK_S = 5
_LONGEST_TEXT = 3000


class Notification(Event, frozen=True):
    """Something to tell a user who may not be looking. Each is sent once."""

    title: str
    text: str
    run_id: str = ""
    is_failed_run: bool = False
    ran_here: bool = False
    """This engine had the run, so the front end that started it may be showing this already."""
    question_id: str = ""
    """Of that run."""
    job_id: str = ""
    flow_id: str = ""
    """Of a flow that it is about, when it is about no one run."""
    is_of_crons: bool = False
    """It is about one cron job, or all."""


class NotificationRules:
    """Tells what is new at each look. What was wrong before the first is no news. A question is, since it waits."""

    def __init__(self) -> None:
        self._looked_at = time.time()
        self._failed_attempts: set[tuple[str, int]] | None = None
        self._questions: set[tuple[str, str]] = set()
        self._notices: set[str] = set()
        self._cron_troubles: set[str] | None = None
        self._failed: tuple[RunHeader, ...] = ()

    def of_runs(self, now: Overview) -> list[Notification]:
        found = [_of_failure(run) for run in now.failures if self._is_new_failure(run)]
        found += [
            replace(_of_run(waiting.run, "is waiting for you", waiting.question.text), question_id=waiting.question.id)
            for waiting in now.waiting
            if (waiting.run.id, waiting.question.id) not in self._questions
        ]
        found += [
            Notification(
                "A file of Clew's was damaged" if notice.kind == "damaged" else "Runs were deleted",
                notice.message,
                flow_id=notice.flow_id,
            )
            for notice in now.notices
            if notice.key not in self._notices
        ]
        self._looked_at, self._failed = time.time(), now.failures
        self._failed_attempts = {(run.id, run.attempt) for run in now.failures}
        self._questions = {(waiting.run.id, waiting.question.id) for waiting in now.waiting}
        self._notices = {notice.key for notice in now.notices}
        return found

    def of_crons(self, health: CronHealth) -> list[Notification]:
        troubles = {
            f"{job.id} {job.trouble.kind}": Notification(
                f"Cron {job.name} is in trouble", job.cause[:_LONGEST_TEXT], job_id=job.id, is_of_crons=True
            )
            for job in health.in_trouble
        }
        told_as_runs = {job.id for job in health.in_trouble if repeats_a_run(job, self._failed)}
        if health.scheduler:
            troubles["scheduler"] = Notification("No cron job runs", health.scheduler, is_of_crons=True)
        if health.problem:
            troubles["file"] = Notification("The cron jobs can't be read", health.problem, is_of_crons=True)
        known = self._cron_troubles
        # Jobs that can't be read for a moment have not been mended, and are no news when they are back.
        self._cron_troubles = set(troubles) | (known or set()) if health.problem else set(troubles)
        # The watch can't report a stopped gateway, so that is news even at the first look.
        known = troubles.keys() - {"scheduler"} if known is None else known
        return [each for key, each in troubles.items() if key not in known and each.job_id not in told_as_runs]

    def _is_new_failure(self, run: RunHeader) -> bool:
        if self._failed_attempts is None or (run.id, run.attempt) in self._failed_attempts:
            return False
        # An old failure comes back into the list when a newer one is pruned.
        return run.status == "interrupted" or run.ended_at > self._looked_at - _CLOCK_SLACK_S


def _of_failure(run: RunHeader) -> Notification:
    return _of_run(run, "was not delivered" if run.status == "done" else "failed", run.error, is_failure=True)


def _of_run(run: RunHeader, happened: str, text: str, is_failure: bool = False) -> Notification:
    return Notification(f"{run.flow_name} {happened}", text[:_LONGEST_TEXT], run.id, is_failure, run.pid == os.getpid())


@watches(Notification)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[Notification]:
    rules, context = NotificationRules(), Context(profile, Actor("nobody", read_only=True), "", stop)
    changes: SimpleQueue[RunsChanged | CronHealth | None] = SimpleQueue()
    hear = changes.put
    with ExitStack() as listening:
        listening.enter_context(stop.waking(lambda: hear(None)))
        # The first looks. The two watchers may have sent theirs to earlier listeners.
        hear(RunsChanged())
        hear(profile.part(SharedCheckup).health())
        for kind in (RunsChanged, CronHealth):
            profile.events.add(kind, hear, watched=True)
            listening.callback(profile.events.remove, kind, hear)
        while not stop.cancelled and (change := changes.get()) is not None:
            if isinstance(change, CronHealth):
                yield from rules.of_crons(change)
            else:
                # The monitor says why runs can't be read.
                with suppress(ClewError, OSError):
                    yield from rules.of_runs(overview.within(context))
