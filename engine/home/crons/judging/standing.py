"""How each job of a home stands, by the verdicts on its runs and by what its owner expects."""

import itertools
import time
from collections.abc import Callable, Iterator, Sequence
from datetime import tzinfo
from pathlib import Path

from msgspec import Struct

from engine.errors import ClewError, explain
from engine.home.crons.jobs import Job
from engine.home.crons.judging.expectations import NO_WISHES, Expectations, JobWishes, read_wishes
from engine.home.crons.judging.store import JudgedFolder, verdict_store
from engine.home.crons.judging.verdicts import GOOD_STATUSES, Verdict
from engine.home.crons.runs import Execution, runs_by_job
from engine.home.problems import Problem, gist
from engine.home.profiles import Home

BAD_STATUSES = ("suspect", "error", "interrupted", "undelivered")
LATEST_RUNS = 50
# An output is saved a little after its run's recorded end, and its name drops the fraction of the second.
_SLACK_S = 30


class JudgedRun(Struct, gc=False):
    """One finished run of a cron job."""

    job_id: str
    at: float
    """When it ended."""
    status: str
    """ok, silent, or one of BAD_STATUSES."""
    evidence: str = ""
    """Why it is suspect, or the gist of its error."""
    output: str = ""
    """The name of its saved output."""


class JobStanding(Struct, frozen=True):
    latest: list[JudgedRun]
    """At most LATEST_RUNS, newest first."""
    streak: int
    """How many runs in a row have been bad, up to the newest."""
    last_success_at: float | None
    silent_share: float
    """Of `latest`, from 0 to 1."""
    unmet: tuple[Problem, ...]
    """The expectations on time and on a file that do not hold now. One on the answer makes a run suspect."""


class Judgement:
    """The runs of a home's jobs, as `judge_runs` found them."""

    def __init__(
        self,
        home: Home,
        jobs: Sequence[Job],
        folders: dict[str, JudgedFolder],
        wishes: dict[str, JobWishes],
        executions: dict[str, list[Execution]],
        zone: tzinfo | None,
        notes: list[str],
    ) -> None:
        self._home, self._jobs, self._folders, self._wishes = home, jobs, folders, wishes
        self._executions, self._zone = executions, zone
        self.notes = notes
        """The sources that could not be read."""

    @property
    def whole(self) -> bool:
        """Whether older outputs are judged too. Each job's newest, and its streak, always are."""
        return all(folder.whole for folder in self._folders.values())

    def verdicts(self, job: Job) -> list[Verdict]:
        """On its saved outputs, newest first."""
        return self._folders[job.id].verdicts if job.id in self._folders else []

    def newest(self, job: Job) -> Verdict | None:
        return self._folders[job.id].newest if job.id in self._folders else None

    def runs(self, job: Job, since: float = 0) -> list[JudgedRun]:
        """Newest first. With those that Hermes recorded and that left no output."""
        newest = self.newest(job)
        verdicts = self.verdicts(job) if newest and newest.at >= since - _SLACK_S else []
        runs = [
            JudgedRun(job.id, each.at, each.status, each.evidence, each.name)
            for each in verdicts
            if each.at >= since - _SLACK_S
        ]
        if executions := self._executions.get(job.id):
            runs = _with_executions(job, runs, executions)
        return [run for run in runs if run.at >= since] if since else runs

    def since(self, moment: float) -> list[JudgedRun]:
        """The runs of all jobs from then on, newest first."""
        return sorted((run for job in self._jobs for run in self.runs(job, moment)), key=lambda run: -run.at)

    def standing(self, job: Job) -> JobStanding:
        runs = self.runs(job)
        streak = sum(1 for _ in itertools.takewhile(lambda run: run.status in BAD_STATUSES, runs))
        latest = runs[:LATEST_RUNS]
        silent_share = sum(run.status == "silent" for run in latest) / len(latest) if latest else 0
        return JobStanding(latest, streak, _last_success(runs), silent_share, self.unmet(job))

    def problems(self, job: Job) -> tuple[Problem, ...]:
        """What Hermes' own status of the job does not tell."""
        newest, unmet = self.newest(job), self.unmet(job)
        if not newest or newest.status in GOOD_STATUSES or job.last_status.lower() in ("error", "blocked_config"):
            return unmet
        if newest.status == "suspect":
            streak = sum(1 for _ in itertools.takewhile(lambda each: each.status == "suspect", self.verdicts(job)))
            runs = f"{streak:,} runs seem not to have done their" if streak > 1 else "run seems not to have done its"
            return Problem("suspect", f"Its last {runs} task. {newest.evidence}"), *unmet
        if newest.script_failed or not job.last_status or job.last_error:
            return unmet
        return Problem("lost_run", f"Its last run failed: {newest.evidence or 'Hermes saved no reason.'}"), *unmet

    def expectations(self, job: Job) -> Expectations:
        return self._wishes.get(job.id, NO_WISHES).expectations

    def unmet(self, job: Job) -> tuple[Problem, ...]:
        """Nothing is expected of a job that is paused."""
        wishes = self._wishes.get(job.id, NO_WISHES)
        if wishes is NO_WISHES or not job.active:
            return ()
        return tuple(Problem("unmet_expectation", why, about=about) for why, about in self._unmet(job, wishes))

    def _unmet(self, job: Job, wishes: JobWishes) -> Iterator[tuple[str, str]]:
        expected, now = wishes.expectations, time.time()
        if expected.success_within_s:
            success = _last_success(self.runs(job))
            if now - (success or wishes.expected_since) > expected.success_within_s:
                last = f"it last did {job.time_in_words(success, self._zone)}" if success else "it has not yet"
                yield f"It should succeed every {expected.success_within}, but {last}.", ""
        if expected.file:
            should = f"{expected.file} should change every {expected.file_within}"
            try:
                changed = (Path(job.workdir or self._home.path).expanduser() / Path(expected.file).expanduser()).stat()
            except (OSError, ValueError, RuntimeError) as error:
                why = "it is missing" if isinstance(error, FileNotFoundError) else "it can't be read"
                yield f"{should}, but {why}.", expected.file
            else:
                if now - changed.st_mtime > expected.file_within_s:
                    yield f"{should}, but it last did {job.time_in_words(changed.st_mtime, self._zone)}.", expected.file


def judge_runs(
    home: Home,
    jobs: Sequence[Job],
    zone: tzinfo | None,
    *,
    whole: bool = True,
    remember: bool = True,
    go_on: Callable[[], bool] = lambda: True,
    executions: dict[str, list[Execution]] | None = None,
) -> Judgement:
    """Judges the outputs that are new since the last time. What can't be read becomes a note.

    Without `whole`, or once `go_on` is false, a job's outputs are read only as far back as a run that worked.
    Without `remember`, the verdicts stay in this process. `executions` saves reading them again.
    """
    notes: list[str] = []
    wishes: dict[str, JobWishes] = {}
    folders: dict[str, JudgedFolder] = {}
    try:
        wishes = read_wishes(home)
    except (ClewError, OSError) as error:
        notes.append(explain(error))
    try:
        executions = runs_by_job(home) if executions is None else executions
    except (ClewError, OSError) as error:
        notes.append(explain(error))
    store = verdict_store(home)
    try:
        folders = store.catch_up(jobs, wishes, zone, whole, go_on)
    except OSError as error:
        notes.append(explain(error))
    if remember:
        store.save()
    return Judgement(home, jobs, folders, wishes, executions or {}, zone, notes)


def _last_success(runs: Sequence[JudgedRun]) -> float | None:
    return next((run.at for run in runs if run.status in GOOD_STATUSES), None)


def _with_executions(job: Job, saved: list[JudgedRun], executions: Sequence[Execution]) -> list[JudgedRun]:
    """Both are newest first."""
    runs, place = list(saved), 0
    for execution in executions:
        if execution.status == "running":
            continue
        ended = execution.started_at + (execution.seconds or 0)
        while place < len(saved) and saved[place].at > ended + _SLACK_S:
            place += 1
        if place < len(saved) and saved[place].at > execution.started_at - 1:
            run, place = saved[place], place + 1
        else:
            runs.append(run := JudgedRun(job.id, ended, "ok"))
        if execution.status in BAD_STATUSES:
            run.status, run.evidence = execution.status, gist(execution.error) or run.evidence
        elif run.status == "ok" and execution.delivery in ("failed", "not_configured"):
            run.status = "undelivered"
    return sorted(runs, key=lambda run: -run.at)
