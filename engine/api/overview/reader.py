"""Keeps a home's profiles open, and their surveys for as long as their files stay the same."""

import itertools
import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile
from engine.api.core.events import Event
from engine.api.overview.flow_outlooks import FlowOutlooks
from engine.api.overview.survey import ProfileSurvey, survey_profile
from engine.bridge.cancellation import Cancellation
from engine.home.crons.judging.standing import judge_runs
from engine.home.crons.schedule import zone_of
from engine.home.gateway_control import GatewayStatus, gateway_status
from engine.home.gateway_state import FRESH_S
from engine.home.profiles import Home

# The week ahead and the forecast move on with the time.
_KEPT_S = 300
_OF_HERMES = ("config.yaml", ".env", "webhook_subscriptions.json", "scripts", "skills", "gateway.parked")
# These change too often to be followed. They count whenever the Overview is read, which is at least once a minute.
_BUSY = ("state.db", "state.db-wal", "auth.json", "channel_directory.json", "channel_aliases.json")
_OF_CRON = ("jobs.json", "executions.db", "executions.db-wal", "ticker_last_error")
# Reading touches these.
_NOISE = ("-shm", ".lock", ".tmp", ".log", "locks")
_PROGRESS_S = 1


class OverviewChanged(Event, frozen=True):
    """Something that the Overview shows may have changed, in any profile. It also comes once a minute."""


class _Kept(Struct, frozen=True):
    survey: ProfileSurvey
    basis: object
    job_files_mark: object
    until: float


class OverviewReader:
    def __init__(self, profile: OpenProfile) -> None:
        self._own = profile
        self._others: dict[str, OpenProfile] = {}
        self._kept: dict[str, _Kept] = {}
        self._lock = threading.Lock()
        self._judging: threading.Thread | None = None
        self._stop = Cancellation()
        self._judged_whole: set[str] = set()
        self.watchers = 0
        """Surveys are kept only while somebody watches."""
        self.judged = self.unjudged = 0

    def homes(self) -> list[Home]:
        home = self._own.home
        return [Home(home.root, name, home.demo) for name in dict.fromkeys([*home.profiles(), home.profile])]

    def read(self, context: Context, homes: list[Home], wait: bool) -> list[tuple[GatewayStatus, ProfileSurvey]]:
        """With `wait`, all older runs are judged first. Otherwise that goes on in the background."""
        with self._lock:
            found = {home: self._survey(home, context) for home in homes}
            if wait and (backlog := self._backlog(found, again=True)):
                self._catch_up(backlog, context, context.cancellation)
                found.update({home: self._survey(home, context) for home in backlog})
            if not (self._judging and self._judging.is_alive()) and (backlog := self._backlog(found)):
                self.judged, self.unjudged = 0, sum(map(_jobs_in, backlog.values()))
                work = (backlog, context, self._stop)
                self._judging = threading.Thread(target=self._catch_up, args=work, name="judging", daemon=True)
                self._judging.start()
            return list(found.values())

    def job_files_mark(self, home: Home) -> object:
        """Differs once a script, a skill or an output has changed that the profile's last survey read."""
        kept = self._kept.get(home.profile)
        return _marks_of(kept.survey.job_files) if kept else None

    def close(self) -> None:
        self._stop.cancel()
        if self._judging:
            self._judging.join(2)
        for profile in self._others.values():
            profile.close()

    def _survey(self, home: Home, context: Context) -> tuple[GatewayStatus, ProfileSurvey]:
        is_own, gateway = home.profile == self._own.home.profile, gateway_status(home)
        busy_files = _marks_of(f"{home.path}{os.sep}{name}" for name in _BUSY)
        basis = (files_mark(home), busy_files, gateway.state, gateway.is_new, context.actor.masking_in_force)
        kept = self._kept.get(home.profile)
        may_keep = self.watchers and not is_own and kept and time.time() < kept.until
        if kept and may_keep and (kept.basis, kept.job_files_mark) == (basis, self.job_files_mark(home)):
            return gateway, kept.survey
        survey = survey_profile(Context(self._profile(home), context.actor, "", context.cancellation))
        until = min(time.time() + _KEPT_S, survey.holds_until)
        self._kept[home.profile] = _Kept(survey, basis, _marks_of(survey.job_files), until)
        if not survey.unjudged:
            self._judged_whole.discard(home.profile)
        return gateway, survey

    def _profile(self, home: Home) -> OpenProfile:
        if home.profile == self._own.home.profile:
            return self._own
        if home.profile not in self._others:
            self._others[home.profile] = OpenProfile(home, None, self._own.client_machine)
        return self._others[home.profile]

    def _backlog(
        self, found: dict[Home, tuple[GatewayStatus, ProfileSurvey]], again: bool = False
    ) -> dict[Home, ProfileSurvey]:
        """An output that can't be read stays unjudged, and must not start one pass after another."""
        return {
            home: survey
            for home, (_, survey) in found.items()
            if survey.untried or (survey.unjudged and (again or home.profile not in self._judged_whole))
        }

    def _catch_up(self, backlog: dict[Home, ProfileSurvey], context: Context, stop: Cancellation) -> None:
        total, done, told_at = sum(map(_jobs_in, backlog.values())), 0, time.monotonic()
        remember = not context.actor.read_only

        def go_on() -> bool:
            nonlocal told_at
            self.judged = min(self.judged + 1, total - 1)
            self.unjudged = total - self.judged
            if time.monotonic() > told_at + _PROGRESS_S:
                told_at = time.monotonic()
                context.report("Judging past runs", self.judged, total)
                self._own.events.publish(OverviewChanged())
            return not stop.cancelled

        try:
            for home, survey in backlog.items():
                if stop.cancelled:
                    break
                self.judged = done
                self._judged_whole.add(home.profile)
                if survey.unjudged:
                    judge_runs(home, survey.unjudged, zone_of(home), remember=remember, go_on=go_on)
                outlooks = self._profile(home).part(FlowOutlooks)
                for job, runs in itertools.takewhile(lambda _: go_on(), survey.untried):
                    outlooks.work_out(job, runs)
                if remember:
                    outlooks.save()
                self._kept.pop(home.profile, None)
                done += _jobs_in(survey)
        finally:
            self.judged = self.unjudged = 0
            self._own.events.publish(OverviewChanged())


def _jobs_in(backlog: ProfileSurvey) -> int:
    return len(backlog.unjudged) + len(backlog.untried)


def files_mark(home: Home) -> list[tuple[str, int, int]]:
    """Differs once a file that a survey reads has changed. It is asked often, and so does without pathlib."""
    folder = f"{home.path}{os.sep}"
    paths = [*(folder + name for name in _OF_HERMES), *(f"{folder}cron{os.sep}{name}" for name in _OF_CRON)]
    with suppress(OSError), os.scandir(home.data_dir) as entries:
        paths += [entry.path for entry in entries if not entry.name.endswith(_NOISE)]
    marks: list[tuple[str, int, int]] = []
    with suppress(OSError):
        # It is written at each tick, and only its stopping or starting is news.
        ticked_at = os.stat(f"{folder}cron{os.sep}ticker_heartbeat").st_mtime  # noqa: PTH116
        marks += [("ticking", 0, 0)] if time.time() - ticked_at < FRESH_S else []
    return marks + _marks_of(paths)


def _marks_of(paths: Iterable[str]) -> list[tuple[str, int, int]]:
    marks = []
    for path in paths:
        try:
            status = os.stat(path)  # noqa: PTH116
        except (OSError, ValueError):
            continue
        # Opening a database makes its log anew, empty.
        if status.st_size or not path.endswith("-wal"):
            marks.append((path, status.st_size, status.st_mtime_ns))
    return sorted(marks)
