"""The health of a profile's cron jobs: worked out once, for the rail, the monitor and the Crons page."""

import heapq
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import query
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, explain
from engine.home.problems import Problem
from engine.home.rechecking import changes_and_minutes
from engine.storage.files import Mark, mark_if_there
from engine.storage.watching import Watched

if TYPE_CHECKING:
    from engine.home.crons.checkup import Checkup

_DUE_LISTED = 50
_GIVE_WAY_S = 0.4


class TroubledJob(Struct, frozen=True):
    id: str
    name: str
    trouble: Problem
    last_run_at: float | None

    @property
    def cause(self) -> str:
        """The trouble's message, for where few words fit. Hermes begins every script's failure with the same ones."""
        return re.sub(r"^Script exited with code \S+\s+(?:…|stderr:)\s*", "", self.trouble.message)


class DueJob(Struct, frozen=True):
    id: str
    name: str
    health: str
    next_run_at: float


class HealthCount(Struct, frozen=True):
    words: str
    """Such as "OK" or "Never run"."""
    jobs: int


class CronHealth(Event, frozen=True):
    """How the jobs are doing. It is also the event of each change to them or their runs, and of each minute."""

    jobs: int = 0
    counts: tuple[HealthCount, ...] = ()
    """Of each health that some job has."""
    in_trouble: tuple[TroubledJob, ...] = ()
    next_due: tuple[DueJob, ...] = ()
    """The first 50, soonest first."""
    scheduler: str = ""
    """Why Hermes runs no job."""
    notes: tuple[str, ...] = ()
    """Faults of files, not of one job."""
    problem: str = ""
    """Why the jobs can't be read. All else is empty then."""


class SharedCheckup:
    """A profile's checkup of its jobs. While their files are watched, everybody is given the last one."""

    def __init__(self, profile: OpenProfile) -> None:
        self._home = profile.home
        self._jobs_file = profile.home.path / "cron" / "jobs.json"
        self._lock = threading.RLock()
        self._watchers: list[object] = []
        self._may_write_cache = False
        self._mark: Mark | None = None
        self.last: Checkup | None = None
        """None unless the files are watched. It may be a moment behind them."""

    @staticmethod
    def of(context: Context) -> "SharedCheckup":
        shared = context.profile.part(SharedCheckup)
        shared._may_write_cache = not context.actor.read_only
        return shared

    @property
    def has_same_jobs(self) -> bool:
        """Whether jobs.json is as it was for the last checkup."""
        return self._mark is not None and self._mark == mark_if_there(self._jobs_file)

    def current(self) -> "Checkup":
        """The last one, unless jobs.json has changed since. Raises if that can't be read."""
        with self._lock:
            last = self.last
            return last if last and self.has_same_jobs else self.recheck()

    def recheck(self) -> "Checkup":
        from engine.home.crons.checkup import check_jobs

        with self._lock:
            mark, self._mark = mark_if_there(self._jobs_file), None
            checkup = check_jobs(
                self._home, remember=self._may_write_cache and bool(self._watchers), remember_runs=self._may_write_cache
            )
            if self._watchers:
                self.last, self._mark = checkup, mark
            return checkup

    def health(self, recheck: bool = False) -> CronHealth:
        if not self._jobs_file.exists():
            return CronHealth()
        try:
            return _health_of(self.recheck() if recheck else self.current())
        except (ClewError, OSError) as error:
            return CronHealth(problem=explain(error))

    def files(self) -> Watched:
        """All that a checkup and a job's view are read from."""
        if not self._jobs_file.exists():
            return Watched([self._jobs_file])
        from engine.home.crons.checkup import CRON_PATHS
        from engine.home.crons.judging.expectations import wishes_file

        trees = {self._home.path / name for name in ("cron", "scripts", "skills")}
        trees.update(last.skill_roots if (last := self.last) else ())
        return Watched({wishes_file(self._home), *(self._home.path / name for name in CRON_PATHS)} - trees, trees)

    @contextmanager
    def watched(self) -> Iterator[None]:
        # A watcher that was stopped may outlast the start of the next.
        self._watchers.append(watcher := object())
        try:
            yield
        finally:
            with self._lock:
                self._watchers.remove(watcher)
                self.last = None


@query()
def current(context: Context) -> CronHealth:
    """How the jobs are doing now. Hermes is not started."""
    return SharedCheckup.of(context).health()


@watches(CronHealth)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[CronHealth]:
    shared = profile.part(SharedCheckup)
    with shared.watched():
        for turn, _ in enumerate(changes_and_minutes(shared.files, stop)):
            # Another page may be reading the same change, such as a skill's, and is what the user looks at.
            # The first turn is no change, and putting it off would only hold up the next page to be opened.
            if turn > 0 and shared.has_same_jobs and stop.wait(_GIVE_WAY_S):
                return
            yield shared.health(recheck=True)


def _health_of(checkup: "Checkup") -> CronHealth:
    from engine.home.crons.checkup import HEALTH_WORDS

    counts, jobs = checkup.counts, checkup.jobs.jobs
    due = (DueJob(job.id, job.name, job.health, job.next_run_at) for job in jobs if job.active and job.next_run_at)
    return CronHealth(
        jobs=len(jobs),
        counts=tuple(HealthCount(words, counts[health]) for health, words in HEALTH_WORDS.items() if counts[health]),
        in_trouble=tuple(
            TroubledJob(report.job.id, report.job.name, report.trouble, report.job.last_run_at)
            for report in checkup.reports
            if report.trouble
        ),
        next_due=tuple(heapq.nsmallest(_DUE_LISTED, due, key=lambda job: job.next_run_at)),
        scheduler=checkup.scheduler,
        notes=checkup.notes,
    )
