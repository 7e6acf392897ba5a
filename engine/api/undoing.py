"""Takes back one change of the journal, by the same checked writes that make changes."""

import json
from contextlib import suppress

from engine.api import route_changes
from engine.api.core.context import Context
from engine.api.crons.finding import editor_of
from engine.api.crons.writing import JobWriter
from engine.api.route_rules import refuse_unseen
from engine.errors import ClewError, Conflict, NotFound, Refused, explain
from engine.home.crons.deleted import keep_record, read_deleted
from engine.home.crons.fields import revision_of
from engine.home.crons.journaling import compare_jobs, job_in, job_records, journaled_values
from engine.home.journal.store import JournalEntry, Transition, compare_scripts
from engine.home.profiles import Home
from engine.home.scripts import FLOW_SCRIPTS, Script
from engine.home.webhooks.deleted import read_deleted_routes
from engine.home.webhooks.editing import put_back_route, refuse_taken_name
from engine.home.webhooks.journaling import STATIC, compare_routes, place_of, route_records
from engine.home.webhooks.reading import read_routes
from engine.home.webhooks.stored import read_whole
from engine.triggers.converted_jobs import set_conversion
from engine.triggers.scripts import link_of


def why_not_undoable(context: Context, entry: JournalEntry, change: Transition) -> str:
    try:
        _checked_record(context.home, entry, change)
    except (ClewError, OSError) as error:
        return explain(error)
    return ""


def put_back(context: Context, entry: JournalEntry, change: Transition) -> None:
    home = context.home
    now = _checked_record(home, entry, change)
    if entry.kind == "script":
        Script(home, entry.thing).put_back(change.after, change.before)
    elif entry.kind == "route":
        _put_route_back(context, Transition("route", entry.thing, change.before, now))
    else:
        _put_job_back(context, Transition("job", entry.thing, change.before, now))


def _checked_record(home: Home, entry: JournalEntry, change: Transition) -> str | None:
    """The thing as it is now. Raises unless the change can be undone."""
    now: str | None = None
    if entry.kind == "script":
        with suppress(NotFound):
            now = Script(home, entry.thing).read()
    else:
        now = (job_records if entry.kind == "job" else route_records)(home).get(entry.thing)
    if entry.kind == "route" and entry.thing.startswith(STATIC):
        raise Refused(f"{entry.name} is a static route. Change it back in {home.config_file}.")
    since = Transition(entry.kind, entry.thing, change.after, now)
    compare = {"job": lambda each: compare_jobs(home, each), "route": compare_routes, "script": compare_scripts}
    if compare[entry.kind](since):
        raise Conflict(f"{entry.name} has changed since. Undo the later changes first.")
    if entry.kind != "script" and not change.after:
        script = str(json.loads(change.before or "{}").get("script") or "")
        is_lost = script.startswith(FLOW_SCRIPTS) and not (home.path / "scripts" / script).is_file()
        if is_lost and not (_is_among_deleted(home, entry.thing) if entry.kind == "job" else _kept_route(home, change)):
            raise Refused(f"{entry.name} comes and goes with its flow. Change that on the Flows page.")
    return now


def _put_route_back(context: Context, change: Transition) -> None:
    home, (path, name) = context.home, place_of(context.home, change.thing)
    wanted, now = (json.loads(record or "null") for record in (change.before, change.after))
    if now is None:
        if kept := _kept_route(home, change):
            route_changes.restore.within(context, kept)
        else:
            refuse_taken_name(home, name)
            put_back_route(home, path, name, None, wanted)
        return
    found = (route for route in read_routes(home).listed if (route.name, route.file) == (name, str(path)))
    if (route := next(found, None)) is None:
        raise NotFound(f"There is no webhook route {name!r} any more.")
    if wanted is None:
        route_changes.delete.within(context, route.id)
        return
    whole = read_whole(home, route.id)
    if wanted.get("script") != now.get("script") and link_of(home, route.script):
        raise Refused(f"{name} runs a flow, so its script can't be changed.")
    refuse_unseen(whole, wanted)
    put_back_route(home, path, name, now, wanted)


def _kept_route(home: Home, change: Transition) -> str:
    """Its id among the routes that were deleted through Clew, if it is there."""
    wanted = (place_of(home, change.thing)[1], json.loads(change.before or "null"))
    return next((kept.path.stem for kept in read_deleted_routes(home).routes if (kept.name, kept.entry) == wanted), "")


def _put_job_back(context: Context, change: Transition) -> None:
    home, writer = context.home, JobWriter(context)
    old, now = job_in(home, change.before), job_in(home, change.after)
    if old and now and old.conversion != now.conversion and revision_of(old) == revision_of(now):
        set_conversion(editor_of(context), now, old.conversion)
        return
    if old and now:
        wanted, current = journaled_values(old), journaled_values(now)
        fields = {name: value for name, value in wanted.items() if value != current[name] and name != "flow"}
        if fields.get("enabled") is False:
            fields["paused_reason"] = old.setting("paused_reason") or None
        (written,) = writer.edit([(now.id, revision_of(now))], fields, (*old.deliver, *old.failure_deliver))
    elif now:
        (written,) = writer.delete([(now.id, revision_of(now))])
    else:
        assert old
        if not _is_among_deleted(home, old.id):
            keep_record(home, old.raw)
        (written,) = writer.restore([old.id])
    if written.error:
        raise written.error


def _is_among_deleted(home: Home, job_id: str) -> bool:
    return any(kept.job.id == job_id for kept in read_deleted(home).jobs)
