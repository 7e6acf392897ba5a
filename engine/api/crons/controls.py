"""Pausing a cron job, resuming it, and running it now."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.crons.finding import editor_of, stored_job
from engine.home.crons.judging.standing import judge_runs
from engine.home.crons.schedule import zone_of
from engine.home.problems import gist


class JobPaused(Struct, frozen=True):
    id: str
    name: str


class JobResumed(Struct, frozen=True):
    id: str
    name: str
    note: str
    """What to tell whoever resumed it, if anything."""


class RunNowResult(Struct, frozen=True):
    ok: bool
    """Whether the work succeeded, delivered or not."""
    error: str | None
    delivery_error: str | None
    fault: str
    """The gist of either error."""
    evidence: str = ""
    """Why the run is suspect, though Hermes counts it as a success."""


@command()
def pause(context: Context, job: str, reason: str = "") -> JobPaused:
    """Keep Hermes from running a job until it is resumed."""
    found = stored_job(context, job)
    editor_of(context).update(found, {"enabled": False, "paused_reason": reason.strip() or None})
    return JobPaused(found.id, found.name)


@command()
def resume(context: Context, job: str) -> JobResumed:
    """Let a paused job run again, or start a finished one afresh."""
    found, editor = stored_job(context, job), editor_of(context)
    note = editor.resume_note(found)
    editor.update(found, {"enabled": True})
    return JobResumed(found.id, found.name, note)


@command()
def run_now(context: Context, job: str) -> RunNowResult:
    """Have Hermes run a job, and wait for its end. Stopping the task stops the run."""
    found = stored_job(context, job)
    result = editor_of(context).run_now(found.id, context.cancellation)
    newest = judge_runs(context.home, [found], zone_of(context.home), whole=False, executions={}).newest(found)
    evidence = newest.evidence if result["ok"] and newest and newest.status == "suspect" else ""
    error, delivery_error = result["error"], result["delivery_error"]
    return RunNowResult(result["ok"], error, delivery_error, gist(error or delivery_error or ""), evidence)
