"""Reads one profile's part of the Overview."""

import heapq
import math
from collections import Counter
from contextlib import closing
from datetime import date, datetime, time, timedelta

from msgspec import Struct
from msgspec.structs import replace

from engine.alerts.budget_states import budget_states
from engine.alerts.watch_job import is_watch
from engine.api.core.context import Context
from engine.api.cron_health import SharedCheckup
from engine.api.overview.concerns import CausedConcern, find_concerns, judgement_of, noting_faults, of_file
from engine.api.overview.flow_outlooks import FEWEST_RUNS, NO_FLOW, FlowOutlooks
from engine.api.overview.forecast import spending_ahead
from engine.api.overview.model import BudgetUse, JobSaving, PlannedRuns, ProfileSummary, Subject, Waste
from engine.api.overview.spending import ProfileSpending, dearness, first_day_needed, profile_spending
from engine.api.overview.waste import as_a_flow, has_turns, waste_of
from engine.home.crons.checkup import Checkup, check_jobs
from engine.home.crons.converted_runs import conversion_reports
from engine.home.crons.jobs import Job
from engine.home.crons.judging.expectations import Expectations
from engine.home.crons.judging.standing import judge_runs
from engine.home.crons.schedule import zone_of
from engine.home.crons.scheduler import LATE_S
from engine.home.crons.week import runs_ahead
from engine.records.spending import Amount, Ledger, read_ledger
from engine.records.spending.amounts import amount_of
from engine.records.watch import RunWatch, Waiting
from engine.storage.redact import redact

_DAYS_AHEAD = 7
_MOST_TRIED = 20


class ProfileSurvey(Struct):
    summary: ProfileSummary
    today: date
    findings: list[CausedConcern] = []
    waiting: tuple[Waiting, ...] = ()
    spending: ProfileSpending = ProfileSpending()
    week: list[PlannedRuns] = []
    """Masked already, unlike the rest: it is long, and has few texts."""
    waste: list[Waste] = []
    savings: list[JobSaving] = []
    budgets: list[BudgetUse] = []
    unjudged: tuple[Job, ...] = ()
    """Its jobs, if some have older runs that are yet to be judged."""
    untried: list[tuple[Job, int]] = []
    """The jobs that may or may not work as flows, with how many runs each has had."""
    job_files: list[str] = []
    """Its jobs' scripts, skills and folders of outputs."""
    holds_until: float = math.inf
    """From then on it may be wrong, though no file has changed."""


def survey_profile(context: Context) -> ProfileSurvey:
    """What can't be read becomes a concern, and the rest is still there."""
    return _Surveyor(context).survey()


class _Surveyor:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._home, self._profile = context.home, context.home.profile
        self._remember = not context.actor.read_only
        self._faults: list[str] = []
        self._checkup = Checkup()
        self._ledger: Ledger | None = None
        self._now = datetime.now(zone_of(self._home))
        self._found = ProfileSurvey(ProfileSummary(self._profile, 0, 0, 0), self._now.date())

    def survey(self) -> ProfileSurvey:
        found, home = self._found, self._home
        for step in (
            self._check_jobs,
            self._add_up_spending,
            self._look_at_jobs,
            self._look_for_flows,
            self._look_at_budgets,
            self._look_at_savings,
            self._find_questions,
            self._note_what_it_rests_on,
        ):
            self._context.cancellation.raise_if_cancelled()
            with noting_faults(home, self._faults):
                step()
        checkup = self._checkup
        found.findings = find_concerns(home, checkup, lambda: self._context.workspace, self._remember, self._ledger)
        told = {concern.message for concern, _ in found.findings}
        found.findings += [of_file(home, fault) for fault in dict.fromkeys(self._faults) if fault not in told]
        active = sum(report.job.active for report in checkup.reports)
        found.summary = ProfileSummary(self._profile, len(checkup.reports), active, len(found.findings))
        return found

    def _check_jobs(self) -> None:
        if (self._home.path / "cron" / "jobs.json").exists():
            shared = SharedCheckup.of(self._context)
            self._checkup = (
                shared.current() if shared.last else check_jobs(self._home, None, self._remember, self._remember)
            )

    def _add_up_spending(self) -> None:
        now, today, jobs = self._now, self._found.today, self._checkup.jobs.jobs
        ledger = read_ledger(self._home, first_day_needed(today), self._remember)
        self._ledger = ledger
        self._faults += ledger.notes
        ahead = spending_ahead(ledger.charges, now, map(self._as_planned, jobs))
        names = {job.id: job.name for job in jobs}
        self._found.spending = profile_spending(self._profile, ledger.charges, today, names, ahead)

    def _look_at_jobs(self) -> None:
        found, checkup, now = self._found, self._checkup, self._now.timestamp()
        jobs = checkup.jobs.jobs
        judgement = judgement_of(self._home, checkup, self._remember)
        if not judgement.whole:
            # The checkup may be from before the pass in the background.
            judgement = judge_runs(self._home, jobs, checkup.zone, whole=False, remember=self._remember)
        found.unjudged = () if judgement.whole else jobs
        spent = {line.subject.id: line.amount for line in found.spending.by_job}
        mask = str if self._context.actor.masking_in_force == "none" else redact
        last_day = found.today + timedelta(days=_DAYS_AHEAD - 1)
        for report in checkup.reports:
            if is_watch(job := report.job):
                continue
            spans = runs_ahead(self._as_planned(job), now, last_day)
            if spans:
                shown, words = Subject(self._profile, "job", mask(job.id), mask(job.name)), mask(job.schedule.words)
                has_agent, in_trouble = not (job.no_agent or job.conversion), bool(report.trouble)
                found.week += [
                    PlannedRuns(shown, span.first, span.last, span.count, words, has_agent, in_trouble)
                    for span in spans
                ]
            subject, runs_a_day = Subject(self._profile, "job", job.id, job.name), max((0, *(s.count for s in spans)))
            found.waste += waste_of(report, subject, runs_a_day, spent.get(job.id, Amount()), judgement)

    def _as_planned(self, job: Job) -> Job:
        """Nothing runs the demo's jobs, and so nothing else plans their next runs."""
        now = self._now.timestamp()
        if self._home.demo and job.next_run_at and job.next_run_at < now:
            return replace(job, next_run_at=next(iter(job.schedule.upcoming(1, now)), None))
        return job

    def _look_for_flows(self) -> None:
        runs: Counter[str] = Counter()
        for charge in self._ledger.charges if self._ledger else ():
            runs[charge.job_id] += charge.runs
        # One that is in trouble is to be mended first.
        working = (report.job for report in self._checkup.reports if not report.trouble)
        jobs = {job.id: job for job in working if has_turns(job) and runs[job.id] >= FEWEST_RUNS}
        lines = [line for line in self._found.spending.by_job if line.subject.id in jobs]
        outlooks = self._context.profile.part(FlowOutlooks)
        for line in heapq.nlargest(_MOST_TRIED, lines, key=lambda line: dearness(line.amount)):
            job = jobs[line.subject.id]
            if (calls := outlooks.known(job, runs[job.id])) is None:
                self._found.untried.append((job, runs[job.id]))
            elif calls != NO_FLOW:
                self._found.waste.append(as_a_flow(line, calls))

    def _look_at_budgets(self) -> None:
        self._found.budgets = [
            BudgetUse(
                Subject(self._profile, state.kind, state.id, state.name), state.words, state.share, state.is_passed
            )
            for state in budget_states(self._home, self._checkup.jobs.jobs, self._ledger, self._remember)
        ]

    def _look_at_savings(self) -> None:
        jobs = {job.id: job for job in self._checkup.jobs.jobs}
        for job_id, report in conversion_reports(self._home, jobs.values()).items():
            saved = amount_of(round(report.saved.tokens), report.saved.cost_usd, round(report.saved.model_calls))
            subject, runs = (
                Subject(self._profile, "job", job_id, jobs[job_id].name),
                report.flow_runs + report.fallbacks,
            )
            self._found.savings.append(JobSaving(subject, report.flow, runs, report.fallbacks, saved))

    def _note_what_it_rests_on(self) -> None:
        found, folder, now = self._found, self._home.path, self._now.timestamp()
        judgement = judgement_of(self._home, self._checkup, self._remember)
        moments = [datetime.combine(found.today + timedelta(days=1), time(), self._now.tzinfo).timestamp()]
        files: set[str] = set()
        for report in self._checkup.reports:
            job, skills = report.job, report.skills.values()
            files.add(f"{folder}/cron/output/{job.id}")
            files.update(f"{folder}/scripts/{name}" for name in (job.script, job.setting("monitor_script")) if name)
            files.update(skill.file for each in skills for skill in each.skills)
            if job.active and job.next_run_at and job.next_run_at + LATE_S > now:
                moments.append(job.next_run_at + LATE_S)
            # A missing skill may come in any folder, and an expectation goes by the clock.
            if any(each.status != "found" for each in skills) or judgement.expectations(job) != Expectations():
                moments.append(now)
        found.job_files, found.holds_until = sorted(files), min(moments)

    def _find_questions(self) -> None:
        with closing(RunWatch(self._home.data_dir)) as watch:
            self._found.waiting = watch.overview().waiting
