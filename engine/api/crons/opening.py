"""What the Crons page opens with, in one call."""

from contextlib import suppress

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.masking import masked
from engine.api.core.use_case import query
from engine.api.crons.job_list import JobListing, JobRow, listing
from engine.api.crons.job_view import JobView, show
from engine.errors import ClewError


class JobsOpening(Struct, frozen=True):
    listing: JobListing
    first: JobView | None = None
    """The job at the top of the list, if it can be shown."""


@query(masks_itself=True)
def open_jobs(context: Context) -> JobsOpening:
    """The listing with its prompts, and the job that comes first in it."""
    found = listing.within(context, with_prompts=True)
    if found.jobs:
        # Choosing that job says what is wrong with it.
        with suppress(ClewError, OSError):
            first = show.within(context, min(found.jobs, key=JobRow.worst_first).id)
            return JobsOpening(found, masked(first, context.actor))
    return JobsOpening(found)
