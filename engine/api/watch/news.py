"""What is new in one profile since the watch last looked. The trouble itself is the Overview's."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime

from msgspec.structs import replace

from engine.alerts.budget_states import budget_state
from engine.alerts.watch_job import is_watch
from engine.alerts.watch_memory import ToldTrouble, WatchMemory
from engine.api.overview.concerns import CausedConcern, judgement_of
from engine.api.overview.model import Concern, Subject
from engine.errors import ClewError
from engine.flow.wording import one_line
from engine.home.crons.checkup import Checkup
from engine.home.crons.jobs import Job
from engine.home.crons.judging.standing import BAD_STATUSES, judge_runs
from engine.home.crons.runs import OUTPUT_NAME
from engine.home.profiles import Home
from engine.records.budgets import BudgetKey
from engine.records.store import RunStore
from engine.storage.files import digest

_MESSAGE_CHARACTERS = 400
_NAME_CHARACTERS = 80


class ProfileNews:
    """Compares a profile's trouble with what has been told, and brings `memory` up to date."""

    def __init__(
        self, home: Home, checkup: Checkup | None, concerns: list[CausedConcern], memory: WatchMemory, remember: bool
    ) -> None:
        """There is no `checkup` if the jobs can't be read. Without `remember`, no cache is written."""
        self._home, self._concerns, self._memory, self._remember = home, concerns, memory, remember
        self._has_jobs, self._checkup = checkup is not None, checkup or Checkup()
        self._jobs = {job.id: job for job in self._checkup.jobs.jobs}
        self.troubles: list[CausedConcern] = []
        self.endings: list[str] = []
        """A sentence for each trouble that is over, or that came and went."""
        found = self._by_key()
        self._note_passing_trouble(found)
        self._note_endings(found)
        self._note_troubles(found)

    def _by_key(self) -> dict[str, CausedConcern]:
        """A thing is in trouble or it is not: another message, or another kind of fault, is no news."""
        found: dict[str, CausedConcern] = {}
        for concern, cause in sorted(self._concerns, key=lambda finding: finding[0].tone != "bad"):
            concern = self._as_jobs(concern)
            job = self._jobs.get(concern.subject.id) if concern.subject.kind == "job" else None
            if not (job and is_watch(job)):
                found.setdefault(_key(concern.subject, concern.kind, concern.message), (concern, cause))
        return found

    def _as_jobs(self, concern: Concern) -> Concern:
        """A scheduled run fails a moment before its job does, and stays failed when the job is paused."""
        if concern.kind == "flow_run":
            with suppress(ClewError, OSError), closing(RunStore(self._home.data_dir)) as runs:
                if job := self._jobs.get(runs.header(concern.run_id).job):
                    return replace(concern, subject=self._subject(job))
        return concern

    def _note_troubles(self, found: dict[str, CausedConcern]) -> None:
        for key, (concern, cause) in found.items():
            subject, before = concern.subject, self._memory.told.get(key)
            if before and before.tone == "bad" and concern.tone != "bad":
                if concern.kind == "flow_run" or self._is_undecided(before):
                    continue
                self.endings.append(f"{name_of(subject)} is doing better, but: {message_of(concern.message)}")
            elif before is None or before.tone != concern.tone:
                self.troubles.append((concern, cause))
            fault = message_of(concern.message) if concern.kind == "file" else ""
            self._memory.told[key] = ToldTrouble(
                subject.profile, subject.kind, subject.id, subject.name, concern.kind, concern.tone, fault
            )

    def _note_endings(self, found: dict[str, CausedConcern]) -> None:
        for key, told in list(self._memory.told.items()):
            if told.profile != self._home.profile or key in found:
                continue
            if told.subject_kind == "job" and self._has_jobs and told.subject_id not in self._jobs:
                del self._memory.told[key]
            elif not self._is_undecided(told):
                del self._memory.told[key]
                self.endings.append(self._ending(told))

    def _is_undecided(self, told: ToldTrouble) -> bool:
        """What can't be read, or has been paused, has not recovered."""
        job = self._jobs.get(told.subject_id) if told.subject_kind == "job" else None
        if job and told.kind != "budget":
            return not job.active or self._runs_paused_flow(job)
        if told.kind != "file" and any(concern.kind == "file" for concern, _ in self._concerns):
            return True
        if job:
            return not job.active
        if told.kind != "flow_run":
            return False
        # The Overview lets go of an old failure, though no run has worked since.
        with suppress(ClewError, OSError), closing(RunStore(self._home.data_dir)) as runs:
            return runs.latest_statuses().get(told.subject_id) not in ("done", "waiting")
        return True

    def _ending(self, told: ToldTrouble) -> str:
        name = name_of(told)
        if told.kind == "file":
            return f"{name} no longer has this fault: {told.fault}"
        if told.kind != "budget":
            return f"{name} has recovered."
        key: BudgetKey = ("job" if told.subject_kind == "job" else "flow", told.subject_id)
        state = budget_state(self._home, key, list(self._jobs.values()), self._remember)
        standing = state.summary if state else "It has no budget now."
        return f"{name} is no longer paused. {standing}" if told.tone == "bad" else f"{name}: {standing}"

    def _runs_paused_flow(self, job: Job) -> bool:
        """Such a job does nothing, which Hermes records as a success."""
        concerns = (concern for concern, _ in self._concerns if concern.subject.kind == "flow")
        if not (paused := {one.subject.id for one in concerns if (one.kind, one.tone) == ("budget", "bad")}):
            return False
        from engine.alerts.paused_flows import flow_of

        return flow_of(self._home, job) in paused

    def _note_passing_trouble(self, found: dict[str, CausedConcern]) -> None:
        """Two bad runs are worth a word, even if a good one has followed before this pass."""
        if not self._jobs:
            return
        judgement = judgement_of(self._home, self._checkup, self._remember)
        seen = self._memory.newest_outputs.setdefault(self._home.profile, {})
        for gone in seen.keys() - self._jobs.keys():
            del seen[gone]
        for job in self._jobs.values():
            if is_watch(job) or (newest := judgement.newest(job)) is None or newest.name == seen.get(job.id):
                continue
            last_seen, seen[job.id] = seen.get(job.id) or self._name_at_last_look(job), newest.name
            key = _key(subject := self._subject(job))
            told, finding = self._memory.told.get(key), found.get(key)
            if newest.name <= last_seen or (told and told.tone == "bad") or (finding and finding[0].tone == "bad"):
                continue
            if len(causes := list(self._faults_since(job, last_seen))) > 1:
                self.endings.append(
                    f"{name_of(subject)} had {len(causes):,} bad runs, and has recovered: {message_of(causes[0])}"
                )

    def _faults_since(self, job: Job, last_seen: str) -> Iterator[str]:
        """Newest first. The Overview's quick look stops at a good run, so those before it are judged here."""
        with suppress(OSError):
            names = os.listdir(self._home.path / "cron" / "output" / job.id)  # noqa: PTH208
            if sum(name > last_seen for name in names) > 2:
                runs = judge_runs(self._home, [job], self._checkup.zone, remember=self._remember).runs(job)
                for run in runs:
                    if run.output > last_seen and run.status in BAD_STATUSES:
                        yield run.evidence or run.status

    def _name_at_last_look(self, job: Job) -> str:
        zone = job.zone(self._checkup.zone)
        return datetime.fromtimestamp(self._memory.looked_at, zone).strftime(OUTPUT_NAME)

    def _subject(self, job: Job) -> Subject:
        return Subject(self._home.profile, "job", job.id, job.name)


def name_of(subject: Subject | ToldTrouble) -> str:
    """Such as "Job Backup (work)"."""
    kind = subject.kind if isinstance(subject, Subject) else subject.subject_kind
    where = "" if subject.profile == "default" or kind == "profile" else f" ({subject.profile})"
    return f"{kind.capitalize()} {one_line(subject.name, _NAME_CHARACTERS)}{where}"


def message_of(message: str) -> str:
    from engine.storage.redact import redact

    # Masked before it is cut, so that no half of a secret is left.
    return one_line(redact(message), _MESSAGE_CHARACTERS)


def _key(subject: Subject, kind: str = "", message: str = "") -> str:
    apart = digest(message)[:12] if kind == "file" else kind if kind in ("budget", "scheduler") else ""
    return "/".join((subject.profile, subject.kind, subject.id, apart))
