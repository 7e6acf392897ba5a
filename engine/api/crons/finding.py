"""Finds the job that a call names."""

from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from engine.api.core.context import Context
from engine.api.cron_health import SharedCheckup
from engine.errors import NotFound
from engine.home.crons.jobs import Job, read_jobs
from engine.home.crons.schedule import zone_of

if TYPE_CHECKING:
    from engine.home.crons.editing import CronEditor


def stored_job(context: Context, reference: str) -> Job:
    """The job as jobs.json has it now, for a change."""
    return read_jobs(context.home, zone_of(context.home)).find(reference)


def listed_job(context: Context, reference: str) -> Job:
    """The job as the list has it, which saves reading thousands of them again."""
    if checkup := SharedCheckup.of(context).last:
        with suppress(NotFound):
            return checkup.jobs.find(reference)
    return stored_job(context, reference)


def editor_of(context: Context) -> "CronEditor":
    """An editor that makes only the changes which this actor may make."""
    from engine.api.crons.rules import check_change
    from engine.home.crons.editing import CronEditor

    return CronEditor(context.home, context.workspace.bridge, partial(check_change, context))
