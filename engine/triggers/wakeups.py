"""The cron jobs that resume a run when its wait is over, so that a long wait holds no process."""

import math
import time
from contextlib import suppress
from datetime import datetime
from functools import partial

from engine.errors import ClewError, NotFound, explain
from engine.home.config import config_in_effect
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import Job, read_jobs
from engine.home.crons.journaling import WAKING_JOB
from engine.home.crons.schedule import zone_of
from engine.home.crons.scheduler import scheduler_state
from engine.records.header import RunHeader
from engine.run.delivery import defused, outcome_text
from engine.run.outbox import deliver
from engine.run.runner import Run
from engine.storage.files import new_id
from engine.triggers.linked_jobs import ONCE, clear_spent_scripts, create_job, linked_jobs
from engine.triggers.scripts import TRIGGER_LINK, Link, own_scripts, remove_script
from engine.workspace import Workspace


def after_attempt(workspace: Workspace, header: RunHeader, waking: str = "") -> None:
    """Give a run that waits for a time its job, and take away those that it no longer needs.

    `waking` is the key of the job that is running this, which ends by itself. Raises if no job will wake the run.
    """
    wakes_at = header.wakes_at if header.status == "waiting" else 0
    if not wakes_at and not own_scripts(workspace.home, f"{header.id}-*"):
        return
    try:
        jobs = [job for job, link in linked_jobs(workspace.home) if link.run == header.id and link.key != waking]
        pending = [job for job in jobs if job.active and not job.last_run_at]
        fitting = next((job for job in pending if wakes_at <= (job.next_run_at or 0) < wakes_at + 120), None)
        if wakes_at and not fitting:
            _wake_later(workspace, header)
        for job in pending:
            if job is not fitting:
                _cancel(workspace, job)
    except (ClewError, OSError) as error:
        # A job that is left over finds nothing to wake, and ends.
        if wakes_at:
            raise ClewError(
                f"{header.flow_name} will not go on by itself after its wait: {explain(error)} "
                f"Go on with `clew flow resume {header.id}`."
            ) from error
    if wakes_at and not waking and header.origin not in ("cron", "webhook"):
        home = workspace.home
        if fault := scheduler_state(home, config_in_effect(home.config_file), zone_of(home)).fault:
            raise ClewError(f"A cron job is to end the wait. {fault}")


def execute_unattended(workspace: Workspace, run: Run, waking: str = "") -> RunHeader:
    """Execute a job's or a route's run. It has its job before it reads as waiting, so no kill leaves it without.

    If that fails, the run only gets a warning. Call `after_attempt` afterwards to try again, and to hear of it.
    """
    return run.execute(on_ending=partial(after_attempt, workspace, waking=waking))


def wake(workspace: Workspace, link: Link) -> tuple[bool, str]:
    """What the job does. Gives whether it succeeded, and why not. Clew delivers to the run's own targets."""
    try:
        run = workspace.wake(link.run)
    except NotFound:
        return True, ""
    if run is None:
        return True, ""
    header = execute_unattended(workspace, run, link.key)
    after_attempt(workspace, header, link.key)
    if header.status == "done":
        return not header.error, header.error
    message = outcome_text(workspace.runs.view(header.id))
    undelivered = deliver(workspace, workspace.runs, header.id, message)
    return header.status == "waiting" and not undelivered, undelivered or message


def _wake_later(workspace: Workspace, header: RunHeader) -> None:
    """Hermes drops a one-off job that it is two minutes late for, but makes up for a missed interval."""
    clear_spent_scripts(workspace.home)
    key, minutes = new_id(ONCE, 8), max(1, math.ceil((header.wakes_at - time.time()) / 60))
    link = Link(header.flow_id, key=key, run=header.id, version=TRIGGER_LINK)
    name = defused(" ".join(f"{header.flow_name}{WAKING_JOB}".split()))
    job_id = create_job(workspace, f"{header.id}-{key}", link, f"every {minutes}m", name, repeat=1)
    due = datetime.fromtimestamp(math.ceil(header.wakes_at)).astimezone(zone_of(workspace.home))
    job = read_jobs(workspace.home).find(job_id)
    CronEditor(workspace.home, workspace.bridge).update(job, {"next_run_at": due.isoformat()})


def _cancel(workspace: Workspace, job: Job) -> None:
    CronEditor(workspace.home, workspace.bridge).remove(job.id)
    with suppress(OSError):
        remove_script(workspace.home, job.script)
