"""A cron job's past runs, with their saved outputs and costs."""

from datetime import tzinfo

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.crons.costs import Costs, job_costs
from engine.api.crons.finding import listed_job
from engine.api.crons.moments import Moment, moment
from engine.errors import NotFound
from engine.home.crons.history import job_history
from engine.home.crons.jobs import Job
from engine.home.crons.judging.expectations import Expectations
from engine.home.crons.runs import Output, Spend, read_output, saved_outputs
from engine.home.crons.schedule import zone_of
from engine.home.problems import gist

RUN_FILTERS = {
    "failed": ("error", "interrupted"),
    "suspect": ("suspect",),
    "undelivered": ("undelivered",),
    "ok": ("ok",),
    "silent": ("silent",),
}
"""The statuses that each filter lets through."""


class CronRun(Struct, frozen=True):
    started: Moment
    status: str
    """ok, silent (it worked, and had nothing to send), suspect, undelivered, error, running, interrupted or unknown."""
    seconds: float | None
    error: str
    """Its gist. `run_error` gives the whole."""
    output: Output | None
    spend: Spend | None
    delivery: str
    due_at: float | None
    evidence: str = ""
    """Why it is suspect."""
    marked: str = ""
    """fine or failed, if the owner said so of this run or a like one."""

    @property
    def can_be_marked(self) -> bool:
        """What Hermes recorded as a failure stays one."""
        has_answer = self.output is not None and not self.output.agent_skipped
        return has_answer and self.status in ("ok", "silent", "suspect", "undelivered")


class CronRuns(Struct, frozen=True):
    runs: list[CronRun]
    """Newest first."""
    costs: Costs
    notes: list[str]
    """The sources that could not be read."""
    no_agent: bool
    monitored: bool
    expectations: Expectations = Expectations()

    def only(self, name: str) -> list[CronRun]:
        """Those that one of RUN_FILTERS lets through. With no name, all."""
        return [run for run in self.runs if not name or run.status in RUN_FILTERS[name]]

    @property
    def ended(self) -> int:
        """How many have a known outcome."""
        return sum(run.status not in ("running", "unknown") for run in self.runs)

    @property
    def failure_rate(self) -> float | None:
        return len(self.only("failed")) / self.ended if self.ended else None


class SavedOutput(Struct, frozen=True):
    name: str
    text: str
    cut: bool
    """Whether it is longer than OUTPUT_SHOWN_BYTES, so that `text` is only its start."""


@query()
def runs(context: Context, job: str) -> CronRuns:
    """A job's runs, and what those of the last 30 days cost."""
    return runs_of(context, listed_job(context, job), zone_of(context.home))


@query()
def output(context: Context, job: str, name: str = "") -> SavedOutput:
    """One of a job's saved outputs; without a name, the newest."""
    found = listed_job(context, job)
    outputs = {saved.name: saved for saved in saved_outputs(context.home, found.id)}
    if not outputs:
        raise NotFound(f"{found.name} has no saved output.")
    name = name or next(iter(outputs))
    return SavedOutput(name, read_output(context.home, found.id, name), name in outputs and outputs[name].cut)


@query()
def run_error(context: Context, job: str, started_at: float) -> str:
    """The whole error of the run that started then."""
    history = job_history(context.home, listed_job(context, job), zone_of(context.home))
    return next((run.error for run in history.runs if run.started_at == started_at), "")


def runs_of(context: Context, job: Job, zone: tzinfo | None) -> CronRuns:
    history = job_history(context.home, job, zone)
    spends = [run.spend for run in history.runs if run.spend]
    costs = job_costs(context.home, job.id, spends, zone, remember=not context.actor.read_only)
    rows = [
        CronRun(
            started=moment(run.started_at, run.zone),
            status=run.status,
            seconds=run.seconds,
            error=gist(run.error),
            output=run.output,
            spend=run.spend,
            delivery=run.delivery,
            due_at=run.due_at,
            evidence=run.evidence,
            marked=run.marked,
        )
        for run in history.runs
    ]
    return CronRuns(rows, costs, history.notes, job.no_agent, bool(job.monitor), history.expectations)
