"""The failures that the monitor lists: one for each flow or job, however often it failed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from engine.api.cron_health import TroubledJob
from engine.api.monitor.lanes import JOB_SLACK_S, job_of
from engine.api.monitor.model import OpenFailure
from engine.flow.wording import one_line
from engine.records.dismissals import Dismissals
from engine.records.header import RunHeader
from engine.storage.files import digest

if TYPE_CHECKING:
    from engine.home.crons.judging.standing import JobStanding

# These troubles of a job only repeat that its last run failed.
_OF_LAST_RUN = ("last_error", "failure_streak", "script_error", "lost_run", "cut_off")
_LONGEST_CAUSE = 2000


def job_failure(job: TroubledJob, standing: "JobStanding") -> OpenFailure:
    kind = job.trouble.kind
    status = "suspect" if kind == "suspect" else "error" if job.trouble.tone == "bad" else "warning"
    is_of_runs = kind in (*_OF_LAST_RUN, "suspect", "delivery_error")
    # A streak of failures is one spell, though Hermes' words for it change as it grows.
    spell = [status, standing.last_success_at] if is_of_runs else [kind, job.trouble.about]
    cause, times = one_line(job.cause, _LONGEST_CAUSE), max(1, standing.streak) if is_of_runs else 1
    if kind == "suspect" and standing.latest:
        cause = standing.latest[0].evidence or cause
    return OpenFailure("job", job.id, job.name, status, cause, job.last_run_at, times, spell=digest(spell)[:16])


def repeats_a_run(job: TroubledJob, failed: Iterable[RunHeader]) -> bool:
    """Whether the job's trouble is that its flow's run failed, which is told of by itself."""
    return job.trouble.kind in _OF_LAST_RUN and any(
        job_of(run) == job.id and run.ended_at > (job.last_run_at or 0) - JOB_SLACK_S for run in failed
    )


def open_failures(
    failed: Sequence[RunHeader], of_jobs: Sequence[OpenFailure], dismissals: Dismissals
) -> tuple[list[OpenFailure], int]:
    """Those that are not dismissed, newest first, and how many are."""
    by_flow: defaultdict[str, list[RunHeader]] = defaultdict(list)
    for run in sorted(failed, key=lambda run: -run.ended_at):
        by_flow[run.flow_id].append(run)
    failures = [failure for failure in of_jobs if dismissals.jobs.get(failure.id) != failure.spell]
    for flow_id, runs in by_flow.items():
        until = dismissals.flows.get(flow_id, 0)
        if times := sum(run.ended_at > until for run in runs):
            run = runs[0]
            status, cause = run.outcome, one_line(run.error, _LONGEST_CAUSE)
            failures.append(OpenFailure("flow", flow_id, run.flow_name, status, cause, run.ended_at, times, run.id))
    failures.sort(key=lambda failure: -(failure.at or 0))
    return failures, len(of_jobs) + len(by_flow) - len(failures)
