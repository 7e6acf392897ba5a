"""What is shown of a cron job that runs a flow or a routine."""

from typing import TYPE_CHECKING

from msgspec import Struct

if TYPE_CHECKING:
    from engine.home.crons.jobs import Job
    from engine.triggers.scripts import Link


class FlowJob(Struct, frozen=True):
    """A cron job that runs a flow."""

    id: str
    schedule_words: str
    health: str
    next_run_at: float | None
    """None also for a job that is paused or completed."""
    deliver: tuple[str, ...]
    inputs: dict[str, str] = {}


def flow_job(job: "Job", link: "Link") -> FlowJob:
    next_run_at = job.next_run_at if job.active else None
    return FlowJob(job.id, job.schedule.words, job.health, next_run_at, job.deliver, link.inputs)
