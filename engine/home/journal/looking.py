"""Finds what others have done to jobs, routes and scripts since the last look. An untouched file is not read."""

import json
import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from pathlib import Path

from engine.errors import ClewError, NotFound, explain
from engine.home.crons.journaling import compare_jobs, ended_by_itself, job_records
from engine.home.journal.agent_calls import AgentCalls
from engine.home.journal.store import ChangeJournal, Compare, JournalTransaction, ThingKind, Transition, compare_scripts
from engine.home.lenient_reading import text_of
from engine.home.profiles import Home
from engine.home.scripts import FLOW_SCRIPTS, Script
from engine.home.webhooks.journaling import compare_routes, route_records, route_sources

_SETTLED_NS = 2_000_000_000
_CALL_MAY_WAIT_S = 600
"""A tool call is on record before it is approved and made."""
_SCRIPT = "scripts/"


def look(home: Home) -> list[str]:
    """Enter what has changed. The first look only takes note of how things are. Gives what could not be read."""
    journal = ChangeJournal(home)
    if not any(path.exists() for path in (journal.path, home.path / "cron")):
        with suppress(ClewError, OSError):
            if not route_records(home):
                return []
    with journal.writing() as writer:
        return _Look(home, writer).run()


def start_following(home: Home) -> None:
    """Take the first look, unless that has been done: only then is a job that others add later known to be new."""
    with suppress(ClewError, OSError), ChangeJournal(home).writing() as writer:
        if "job" not in writer.files():
            _Look(home, writer).run()


def scripts_of(record: str) -> set[str]:
    """Those that a job or a route runs, but for the ones that Clew writes for flows."""
    fields = json.loads(record)
    names = (text_of(fields.get(key) or "").strip() for key in ("script", "monitor_script"))
    return {name for name in names if name and not name.startswith(FLOW_SCRIPTS)}


class _Look:
    def __init__(self, home: Home, writer: JournalTransaction) -> None:
        self._home, self._writer = home, writer
        self._files, self._calls = writer.files(), AgentCalls(home)
        self._notes: list[str] = []
        self._scripts: set[str] = set()
        """Those of the jobs and routes that are new or have changed."""

    def run(self) -> list[str]:
        home = self._home
        self._at_records("job", [home.path / "cron" / "jobs.json"], job_records, partial(compare_jobs, home))
        self._at_records("route", route_sources(home), route_records, compare_routes)
        followed = {name.removeprefix(_SCRIPT) for name in self._files if name.startswith(_SCRIPT)}
        for name in sorted(followed | self._scripts):
            # A script that can't be read now keeps its last text, and hides no other.
            with suppress(ClewError, OSError):
                self._at_script(name)
        return self._notes

    def _at_records(
        self, kind: ThingKind, paths: list[Path], read: Callable[[Home], dict[str, str]], compare: Compare
    ) -> None:
        mark, (old_mark, looked_at) = _mark_of(paths), self._files.get(kind, ("", 0))
        if mark and mark == old_mark:
            return
        try:
            now = read(self._home)
        except (ClewError, OSError) as error:
            self._notes.append(explain(error))
            return
        seen = self._writer.seen(kind)
        for thing in seen | now:
            change = Transition(kind, thing, seen.get(thing), now.get(thing))
            # Clew's own write may have given it a script, so unchanged ones count too.
            if change.after and 'script": "' in change.after:
                self._scripts |= scripts_of(change.after)
            if change.before != change.after:
                self._writer.see(kind, thing, change.after)
                is_first_sight = change.before is None and not looked_at
                if not is_first_sight and not (kind == "job" and ended_by_itself(self._home, change)):
                    self._enter(change, compare, looked_at)
        self._writer.mark_file(kind, mark)

    def _at_script(self, name: str) -> None:
        mark = _mark_of([f"{self._home.path}{os.sep}scripts{os.sep}{name}"])
        old_mark, looked_at = self._files.get(_SCRIPT + name, ("", 0))
        if mark and mark == old_mark:
            return
        script, text = Script(self._home, name), None
        with suppress(NotFound):
            text = script.read()
        thing = script.name_in_folder()
        change = Transition("script", thing, self._writer.seen_one("script", thing), text)
        if change.before != change.after:
            self._writer.see("script", thing, text)
            if looked_at or change.before is not None:
                self._enter(change, compare_scripts, looked_at)
        self._writer.mark_file(_SCRIPT + name, mark)

    def _enter(self, change: Transition, compare: Compare, looked_at: float) -> None:
        if difference := compare(change):
            since = max(looked_at - _CALL_MAY_WAIT_S, self._writer.last_change_at(change.kind, change.thing))
            self._writer.add(change, difference, difference.author or self._calls.author_of(change, difference, since))


def _mark_of(paths: Iterable[Path | str]) -> str:
    """Empty while a file is so new that its times could hide a second write."""
    marks = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            marks.append("none")
            continue
        if abs(time.time_ns() - status.st_mtime_ns) < _SETTLED_NS:
            return ""
        marks.append(f"{status.st_mtime_ns} {status.st_ctime_ns} {status.st_size} {status.st_ino}")
    return ",".join(marks)
