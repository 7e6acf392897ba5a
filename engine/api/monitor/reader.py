"""Reads a profile's day. What can't be read becomes a note, and the rest is still there."""

import statistics
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import datetime, time, timedelta

from msgspec import Struct

from engine.alerts.watch_job import is_watch
from engine.api.core.context import Context, OpenProfile
from engine.api.cron_health import SharedCheckup, TroubledJob
from engine.api.monitor.failures import job_failure, open_failures, repeats_a_run
from engine.api.monitor.lanes import FlowRun, flow_run, job_runs, lanes_of
from engine.api.monitor.model import DaySpender, MonitorDay, OpenFailure, RunningJob, TimelineRun
from engine.api.overview.spending import dearness
from engine.errors import ClewError, explain
from engine.home.crons.checkup import Checkup
from engine.home.crons.judging.standing import judge_runs
from engine.home.crons.runs import runs_by_job
from engine.home.crons.schedule import zone_of
from engine.records.dismissals import forget_jobs, read_dismissals
from engine.records.header import RunHeader
from engine.records.spending import Charge, read_ledger, total_of, totals_by
from engine.records.steps import ACTIVE
from engine.records.watch import RunWatch

_RUNS_TIMED = 10


class _JobsDay(Struct):
    """The part of the day that comes from Hermes' files."""

    checkup: Checkup | None = None
    start: float = 0
    names: dict[str, str] = {}
    runs: dict[str, list[TimelineRun]] = {}
    running: list[RunningJob] = []
    troubles: list[tuple[TroubledJob, OpenFailure]] = []
    notes: list[str] = []


class DayReader:
    def __init__(self, profile: OpenProfile) -> None:
        self._home = profile.home
        self._lock = threading.Lock()
        self._jobs = _JobsDay()
        self._flow_runs: dict[str, FlowRun] = {}
        """Today's. The store keeps only a flow's latest successes, so those seen earlier are remembered."""

    def read(self, context: Context) -> MonitorDay:
        zone = zone_of(self._home)
        today = datetime.now(zone).date()
        start, end = (datetime.combine(today + timedelta(days), time(), zone).timestamp() for days in (0, 1))
        ledger = read_ledger(self._home, today, not context.actor.read_only)
        charges, notes = [charge for charge in ledger.charges if charge.day == today.isoformat()], ledger.notes
        jobs = _JobsDay()
        failed: list[RunHeader] = []
        with self._lock:
            with _noting(notes):
                jobs = self._read_jobs(context, start)
            with _noting(notes):
                failed = self._read_flow_runs(start)
            flow_runs = list(self._flow_runs.values())
        of_jobs = [failure for job, failure in jobs.troubles if not repeats_a_run(job, failed)]
        dismissals = read_dismissals(self._home.data_dir)
        failures, dismissed = open_failures(failed, of_jobs, dismissals)
        recovered = dismissals.jobs.keys() - {job.id for job, _ in jobs.troubles}
        if recovered and jobs.checkup and not context.actor.read_only:
            with _noting(notes):
                forget_jobs(self._home.data_dir, recovered)
        with_a_flow = {each.job_id for each in flow_runs if each.run.ended is None}
        return MonitorDay(
            start=start,
            end=end,
            lanes=lanes_of(jobs.runs, flow_runs, jobs.names),
            running_jobs=[job for job in jobs.running if job.id not in with_a_flow],
            failures=failures,
            dismissed=dismissed,
            spent=total_of(charges),
            spenders=_spenders(charges, jobs.names),
            notes=list(dict.fromkeys(notes + jobs.notes)),
        )

    def _read_flow_runs(self, start: float) -> list[RunHeader]:
        """Gives those that failed, on any day."""
        with closing(RunWatch(self._home.data_dir)) as store:
            headers = store.since(start)
            # A converted job's agent did the work of these.
            failed = [run for run in store.failed() if not (run.job and store.is_taken_over(run.id))]
        self._flow_runs = {
            key: each
            for key, each in self._flow_runs.items()
            if each.run.status not in ACTIVE and (each.run.ended or 0) >= start
        }
        self._flow_runs |= {header.id: flow_run(header) for header in headers}
        return failed

    def _read_jobs(self, context: Context, start: float) -> _JobsDay:
        if not (self._home.path / "cron" / "jobs.json").exists():
            return _JobsDay()
        checkup = SharedCheckup.of(context).current()
        if self._jobs.checkup is checkup and self._jobs.start == start:
            return self._jobs
        day = _JobsDay(checkup, start, {job.id: job.name for job in checkup.jobs.jobs})
        executions = {}
        with _noting(day.notes):
            executions = runs_by_job(self._home)
        # The checkup judged each job's runs only as far back as one that worked.
        judgement = judge_runs(
            self._home,
            checkup.jobs.jobs,
            checkup.zone,
            remember=not context.actor.read_only,
            go_on=lambda: not context.cancellation.cancelled,
            executions=executions,
        )
        for report in checkup.reports:
            job, own = report.job, executions.get(report.job.id, [])
            if report.trouble:
                troubled = TroubledJob(job.id, job.name, report.trouble, job.last_run_at)
                day.troubles.append((troubled, job_failure(troubled, judgement.standing(job))))
            if is_watch(job):
                continue
            day.runs[job.id] = job_runs(judgement.runs(job, start), own)
            if own and own[0].status == "running":
                times = [each.seconds for each in own if each.status == "ok" and each.seconds][:_RUNS_TIMED]
                usual_s = statistics.median(times) if times else None
                day.running.append(RunningJob(job.id, job.name, own[0].started_at, usual_s))
        context.cancellation.raise_if_cancelled()
        self._jobs = day
        return day


@contextmanager
def _noting(notes: list[str]) -> Iterator[None]:
    try:
        yield
    except (ClewError, OSError) as error:
        notes.append(explain(error))


def _spenders(charges: list[Charge], job_names: dict[str, str]) -> list[DaySpender]:
    def spender_of(charge: Charge) -> tuple[bool, str, str]:
        if charge.flow_id and charge.job_id not in job_names:
            return False, charge.flow_id, charge.flow_name
        return True, charge.job_id, job_names.get(charge.job_id) or f"Deleted job {charge.job_id}"

    spenders = [
        DaySpender("job" if is_job else "flow", key, name, amount)
        for (is_job, key, name), amount in totals_by(charges, spender_of).items()
    ]
    return sorted(spenders, key=lambda spender: dearness(spender.amount), reverse=True)
