"""Lists and shows routines."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import query
from engine.api.past_chats import routine_store
from engine.api.routines.service import find_routine, service_of
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError
from engine.importers.taskreel import taskreel_file
from engine.nodes.steps.store import is_routine_id
from engine.routines.details import RoutineDetails, RoutineSummary, details_of, summary_of
from engine.storage.redact import redact_value
from engine.storage.watching import Watched, changes
from engine.triggers.flow_jobs import FlowJob, flow_job


class RoutineList(Struct, frozen=True):
    """The routines, by name."""

    routines: list[RoutineSummary] = []
    problems: list[str] = []
    """Files that can't be read. They hide no other."""


class RoutinesOverview(RoutineList, frozen=True):
    """The routines, with what else their page shows."""

    last_statuses: dict[str, str] = {}
    """By routine id: how its latest replay ended."""
    jobs: dict[str, list[FlowJob]] = {}
    """By routine id: its schedules."""
    has_taskreel: bool = False
    imported_before: bool = False


class RoutinesChanged(Event, frozen=True):
    """A routine was saved, allowed, scheduled, deleted or restored."""


@query()
def list_all(context: Context) -> RoutineList:
    """Every routine, without its steps."""
    stored = service_of(context).store.listing()
    return RoutineList([summary_of(context.workspace, routine) for routine in stored.routines], stored.problems)


@query()
def overview(context: Context) -> RoutinesOverview:
    """Every routine, how each was last replayed, and whether Taskreel has some to import."""
    stored = service_of(context).store.listing()
    problems, statuses = stored.problems, {}
    try:
        statuses = last_statuses.within(context)
    except ClewError as error:
        problems = [*problems, f"{error} Routines can't be replayed until that is fixed."]
    return RoutinesOverview(
        routines=[summary_of(context.workspace, routine) for routine in stored.routines],
        problems=problems,
        last_statuses=statuses,
        jobs=_jobs_by_routine(context),
        has_taskreel=taskreel_file(context.home).is_file(),
        imported_before=any(routine.was_imported for routine in stored.routines),
    )


@query(masks_itself=True)
def last_statuses(context: Context) -> dict[str, str]:
    """By routine id: the status of its latest replay."""
    statuses = context.workspace.runs.latest_statuses()
    return {key: status for key, status in statuses.items() if is_routine_id(key)}


@query()
def show(context: Context, reference: str) -> RoutineDetails:
    """One routine, by id or by name."""
    return details_of(context.workspace, find_routine(context, reference))


@query()
def open_to_edit(context: Context, reference: str) -> RoutineDetails:
    """As `show`, for an actor who reveals: the routine comes as it is, and the words about its steps stay masked."""
    details = show.within(context, reference)
    return replace(details, steps=redact_value(details.steps))


@query()
def open_first(context: Context) -> RoutineDetails | None:
    """As `open_to_edit`, for the routine that `overview` lists first."""
    stored = service_of(context).store.listing().routines
    return open_to_edit.within(context, stored[0].id) if stored else None


def _jobs_by_routine(context: Context) -> dict[str, list[FlowJob]]:
    from engine.triggers.scripts import own_scripts

    if not own_scripts(context.home, "rt_*"):
        return {}
    from engine.triggers.linked_jobs import linked_jobs

    found: dict[str, list[FlowJob]] = {}
    # The Cron jobs page says why jobs can't be read.
    with suppress(ClewError, OSError):
        for job, link in linked_jobs(context.home):
            if link.is_of_routine and not link.run:
                found.setdefault(link.flow, []).append(flow_job(job, link))
    return found


@watches(RoutinesChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[RoutinesChanged]:
    folders = [
        profile.part(routine_store).folder,
        profile.home.data_dir / "grants",
        profile.home.path / "cron" / "jobs.json",
    ]
    for _ in changes(lambda: Watched(folders), stop.wait):
        yield RoutinesChanged()
