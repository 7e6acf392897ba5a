"""The journal of changes to jobs, routes and their scripts, whoever made them, and Undo."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Literal

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import command, query
from engine.api.undoing import put_back, why_not_undoable
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, InvalidInput, NotFound, Refused, explain
from engine.home.crons.jobs import read_jobs
from engine.home.crons.journaling import job_as_text
from engine.home.journal.authors import ChangeAuthor
from engine.home.journal.looking import look, scripts_of
from engine.home.journal.store import KEPT_DAYS, ChangeJournal, JournalEntry, ThingKind
from engine.home.profiles import Home
from engine.home.rechecking import changes_and_minutes
from engine.home.scripts import Script
from engine.home.webhooks.journaling import SHARED, STATIC, route_records, route_sources, route_texts
from engine.layers.changes import FileChange
from engine.layers.trees import File
from engine.storage.redact import redact
from engine.storage.watching import Watched

__all__ = ["KEPT_DAYS", "ChangeAuthor", "JournalEntry"]

OwnerKind = Literal["job", "route"]
_GIVE_WAY_S = 0.5


class JournalChanged(Event, frozen=True):
    """There is a new entry."""

    masks_itself = True


class JournalEntries(Struct, frozen=True):
    entries: list[JournalEntry]
    """The newest first."""
    has_more: bool
    notes: list[str]
    """The files in which changes can't be followed just now."""


class EntryDiff(Struct, frozen=True):
    entry: JournalEntry
    filename: str
    old: str
    new: str
    obstacle: str
    """Why it can't be undone now. Empty if it can."""


class _Following:
    """Whether an actor who may write has asked that changes be entered as they happen."""

    def __init__(self, profile: OpenProfile) -> None:
        self.is_on = False


@command()
def follow(context: Context) -> None:
    """Enter others' changes as they happen, for as long as anybody listens to JournalChanged."""
    context.profile.part(_Following).is_on = True
    _look(context.home)


@query()
def entries(context: Context, kind: OwnerKind, of: str = "", limit: int = 500) -> JournalEntries:
    """The changes to all jobs or routes and to scripts, or to the one with this id or name and to its scripts."""
    if limit < 1:
        raise InvalidInput("The limit is at least 1.")
    notes = [] if context.actor.read_only else _look(context.home)
    everything: list[tuple[ThingKind, str | None]] = [(kind, None), ("script", None)]
    things = _things_of(context.home, kind, of) if of else everything
    found = ChangeJournal(context.home).entries(things, min(limit, 10**6) + 1)
    return JournalEntries(found[:limit], len(found) > limit, notes)


@query()
def diff(context: Context, entry_id: int) -> EntryDiff:
    """A thing before and after a change. A route's secret is in neither, even for an actor that reveals."""
    home = context.home
    entry, change = ChangeJournal(home).find(entry_id)
    if entry.kind == "script":
        filename, old, new = entry.thing, change.before or "", change.after or ""
    elif entry.kind == "job":
        reveals = context.actor.masking_in_force == "none"
        filename, (old, new) = "job.txt", (job_as_text(home, each, reveals) for each in (change.before, change.after))
    else:
        filename, (old, new) = "route.txt", route_texts(change)
    return EntryDiff(entry, filename, old, new, why_not_undoable(context, entry, change))


@query()
def patch(context: Context, entry_id: int) -> str:
    """A change as a unified diff."""
    found = diff.within(context, entry_id)
    # A secret of several lines is no longer known for one once a diff has marked each.
    texts = (text if context.actor.masking_in_force == "none" else redact(text) for text in (found.old, found.new))
    return FileChange(found.filename, *(File(text.encode(), 0) for text in texts)).as_patch().diff


@command(by="no_agent")
def undo(context: Context, entry_id: int) -> JournalEntry:
    """Take a change back, unless the thing has changed since. Gives the entry of that, which can be undone too."""
    journal = ChangeJournal(context.home)
    _look(context.home)
    entry, change = journal.find(entry_id)
    put_back(context, entry, change)
    with journal.writing() as writer:
        writer.mark_undoing(entry)
    newest = journal.entries([(entry.kind, entry.thing)], 1)[0]
    if newest.id == entry.id:
        raise Refused(f"{entry.name} is the same as before. Hermes does not take its earlier settings.")
    return newest


@watches(JournalChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[JournalChanged]:
    home, following, newest = profile.home, profile.part(_Following), -1
    journal = ChangeJournal(home)
    files = Watched([home.path / "cron" / "jobs.json", *route_sources(home)], [home.path / "scripts"])
    for _ in changes_and_minutes(lambda: files, stop):
        # The page that shows the same change comes first.
        if stop.wait(_GIVE_WAY_S):
            return
        if following.is_on:
            _look(home)
        with suppress(ClewError, OSError):
            if newest != (newest := journal.newest()):
                yield JournalChanged()


def _look(home: Home) -> list[str]:
    try:
        return look(home)
    except (ClewError, OSError) as error:
        return [explain(error)]


def _things_of(home: Home, kind: OwnerKind, reference: str) -> list[tuple[ThingKind, str | None]]:
    """One that has been deleted is found in the journal itself."""
    records: dict[str, str] = {}
    with suppress(NotFound):
        if kind == "job":
            job = read_jobs(home).find(reference)
            records = {job.id: json.dumps(job.raw)}
        else:
            name = reference.removeprefix("dynamic:")
            records = {
                key: each for key, each in route_records(home).items() if key in (name, SHARED + name, STATIC + name)
            }
    things = list(records) or ChangeJournal(home).things_named(kind, reference)
    if not things:
        raise NotFound(f"There is no {kind} {reference!r}, and the journal knows of none.")
    scripts = {_in_folder(home, script) for record in records.values() for script in scripts_of(record)}
    return [*((kind, thing) for thing in things[:200]), *(("script", script) for script in scripts)]


def _in_folder(home: Home, script: str) -> str:
    with suppress(ClewError):
        return Script(home, script).name_in_folder()
    return script
