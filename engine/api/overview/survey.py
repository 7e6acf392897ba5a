"""Reads one profile's part of the Overview."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import date, datetime, timedelta

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.cron_health import SharedCheckup
from engine.api.overview import concerns
from engine.api.overview.concerns import Finding
from engine.api.overview.model import BudgetUse, JobSaving, PlannedRuns, ProfileSummary, Subject, Waste
from engine.api.overview.spending import ProfileSpending, first_day_needed, profile_spending, spending_ahead
from engine.api.overview.waste import waste_of
from engine.api.runs.events import overview as runs_overview
from engine.errors import Cancelled, ClewError, explain
from engine.home.crons.checkup import Checkup, check_jobs
from engine.home.crons.jobs import Job
from engine.home.crons.judging.standing import judge_runs
from engine.home.crons.schedule import zone_of
from engine.home.crons.week import runs_ahead
from engine.home.gateway_control import GatewayStatus
from engine.records.spending import Amount, Charge, read_ledger
from engine.records.watch import Waiting
from engine.storage.redact import redact

_DAYS_AHEAD = 7


class ProfileSurvey(Struct):
    summary: ProfileSummary
    today: date
    findings: list[Finding] = []
    waiting: tuple[Waiting, ...] = ()
    spending: ProfileSpending = ProfileSpending()
    week: list[PlannedRuns] = []
    """Masked already, unlike the rest: it is long, and has few texts."""
    waste: list[Waste] = []
    savings: list[JobSaving] = []
    budgets: list[BudgetUse] = []
    unjudged: tuple[Job, ...] = ()
    """Its jobs, if some have older runs that are yet to be judged."""


def survey_profile(context: Context, gateway: GatewayStatus) -> ProfileSurvey:
    """What can't be read becomes a concern, and the rest is still there."""
    return _Surveyor(context, gateway).survey()


class _Surveyor:
    def __init__(self, context: Context, gateway: GatewayStatus) -> None:
        self._context, self._gateway = context, gateway
        self._home, self._profile = context.home, context.home.profile
        self._remember = not context.actor.read_only
        self._faults: list[str] = []
        self._checkup = Checkup()
        self._charges: list[Charge] = []
        self._now = datetime.fromtimestamp(time.time(), zone_of(self._home))
        self._found = ProfileSurvey(ProfileSummary(self._profile, 0, 0, 0, False), self._now.date())

    def survey(self) -> ProfileSurvey:
        found = self._found
        steps: tuple[Callable[[], None], ...] = (
            self._check_jobs,
            self._add_up_spending,
            self._look_at_jobs,
            self._look_at_routes,
            self._look_at_triggers,
            self._look_at_runs,
        )
        for step in steps:
            self._context.cancellation.raise_if_cancelled()
            with self._noting_faults():
                step()
        found.findings += [concerns.of_file(self._profile, fault) for fault in dict.fromkeys(self._faults)]
        jobs = self._checkup.jobs.jobs
        active = sum(job.active for job in jobs)
        found.summary = ProfileSummary(self._profile, len(jobs), active, len(found.findings), False)
        return found

    @contextmanager
    def _noting_faults(self) -> Iterator[None]:
        try:
            yield
        except Cancelled:
            raise
        except (ClewError, OSError) as error:
            self._faults.append(explain(error))
        except Exception as error:
            import logging

            # Whatever is odd about one profile must not hide the others.
            logging.getLogger(__name__).exception("Reading the profile %s failed", self._profile)
            self._faults.append(f"A part of the profile {self._profile} could not be read: {explain(error)}")

    def _check_jobs(self) -> None:
        if (self._home.path / "cron" / "jobs.json").exists():
            shared = SharedCheckup.of(self._context)
            self._checkup = shared.current() if shared.last else check_jobs(self._home, remember=self._remember)
            self._faults += self._checkup.notes

    def _add_up_spending(self) -> None:
        now, today, jobs = self._now, self._found.today, self._checkup.jobs.jobs
        ledger = read_ledger(self._home, first_day_needed(today), self._remember)
        self._charges = ledger.charges
        self._faults += ledger.notes
        ahead = spending_ahead(ledger.charges, today, (now.hour + now.minute / 60) / 24, jobs)
        names = {job.id: job.name for job in jobs}
        self._found.spending = profile_spending(self._profile, ledger.charges, today, names, ahead)

    def _look_at_jobs(self) -> None:
        found, checkup, now = self._found, self._checkup, self._now.timestamp()
        jobs = checkup.jobs.jobs
        judgement = judge_runs(self._home, jobs, checkup.zone, whole=False, remember=self._remember)
        found.unjudged = () if judgement.whole else jobs
        found.findings += concerns.of_scheduler(self._profile, checkup, self._gateway)
        found.findings += concerns.of_jobs(self._profile, checkup, judgement)
        spent = {line.subject.id: line.amount for line in found.spending.by_job}
        mask = str if self._context.actor.masking_in_force == "none" else redact
        last_day = found.today + timedelta(days=_DAYS_AHEAD - 1)
        for report in checkup.reports:
            job = report.job
            spans = runs_ahead(job, now, last_day)
            if spans:
                shown, words = Subject(self._profile, "job", mask(job.id), mask(job.name)), mask(job.schedule.words)
                has_agent, in_trouble = not job.no_agent, bool(report.trouble)
                found.week += [
                    PlannedRuns(shown, span.first, span.last, span.count, words, has_agent, in_trouble)
                    for span in spans
                ]
            subject, runs_a_day = Subject(self._profile, "job", job.id, job.name), max((0, *(s.count for s in spans)))
            found.waste += waste_of(report, subject, runs_a_day, spent.get(job.id, Amount()), judgement)

    def _look_at_routes(self) -> None:
        self._found.findings += concerns.of_routes(self._context, self._gateway)

    def _look_at_triggers(self) -> None:
        told = {concern.subject.id for concern, _ in self._found.findings}
        told.update(concern.subject.name for concern, _ in self._found.findings if concern.kind == "route")
        self._found.findings += concerns.of_triggers(self._context, self._checkup, told)

    def _look_at_runs(self) -> None:
        if not (self._home.data_dir / "runs.db").exists():
            return
        self._found.waiting = runs_overview.within(self._context).waiting
        self._found.findings = concerns.with_failed_runs(self._context, self._found.findings)
