"""Finds what needs attention in one profile."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.alerts.budget_states import budget_states
from engine.api.overview.causes import Cause, cause_of
from engine.api.overview.model import Concern, Subject
from engine.errors import Cancelled, ClewError, explain
from engine.home.crons.checkup import Checkup, JobReport
from engine.home.crons.converted_runs import conversion_reports
from engine.home.crons.fields import revision_of
from engine.home.crons.judging.standing import Judgement, judge_runs
from engine.home.crons.remedies import remedies_of
from engine.home.crons.scheduler import HOW_TO_START
from engine.home.gateway_control import gateway_status
from engine.home.problems import gist
from engine.home.profiles import Home
from engine.records.header import RunHeader
from engine.records.spending import Ledger
from engine.records.steps import FAILED
from engine.records.store import RunStore

if TYPE_CHECKING:
    from engine.workspace import Workspace

CausedConcern = tuple[Concern, Cause]
_FAILURE_MATTERS_S = 7 * 86400
_LOST_EVENT_MATTERS_S = 86400


def find_concerns(
    home: Home,
    checkup: Checkup,
    workspace: Callable[[], "Workspace"],
    remember: bool = True,
    ledger: Ledger | None = None,
) -> list[CausedConcern]:
    """What can't be read is a concern too. `workspace` is loaded only for a flow's route or trigger."""
    finder, faults = _Finder(home, checkup, workspace, remember, ledger), list(checkup.notes)
    for find in (
        finder.of_scheduler,
        finder.of_jobs,
        finder.of_budgets,
        finder.of_conversions,
        finder.of_routes,
        finder.of_triggers,
        finder.of_runs,
    ):
        with noting_faults(home, faults):
            find()
    return finder.found + [of_file(home, fault) for fault in dict.fromkeys(faults)]


@contextmanager
def noting_faults(home: Home, faults: list[str]) -> Iterator[None]:
    """Whatever is odd about one file or profile must not hide the others."""
    try:
        yield
    except Cancelled:
        raise
    except (ClewError, OSError) as error:
        faults.append(explain(error))
    except Exception as error:
        import logging

        logging.getLogger(__name__).exception("Reading the profile %s failed", home.profile)
        faults.append(f"A part of the profile {home.profile} could not be read: {explain(error)}")


def of_file(home: Home, fault: str) -> CausedConcern:
    concern = Concern(Subject(home.profile, "profile", "", home.profile), "file", fault)
    # The home's own path would fill the title.
    return concern, cause_of(replace(concern, message=fault.replace(f"{home.root}{os.sep}", "")))


def judgement_of(home: Home, checkup: Checkup, remember: bool) -> Judgement:
    return checkup.judgement or judge_runs(home, checkup.jobs.jobs, checkup.zone, whole=False, remember=remember)


class _Finder:
    def __init__(
        self, home: Home, checkup: Checkup, workspace: Callable[[], "Workspace"], remember: bool, ledger: Ledger | None
    ) -> None:
        self._home, self._checkup, self._workspace = home, checkup, workspace
        self._remember, self._ledger = remember, ledger
        self.found: list[CausedConcern] = []

    def of_scheduler(self) -> None:
        """It is only a warning until a run has been missed."""
        if (fault := self._checkup.scheduler) and not gateway_status(self._home).is_new:
            missed = sum(any(each.kind == "overdue" for each in report.problems) for report in self._checkup.reports)
            overdue = f" {missed:,} {'job is' if missed == 1 else 'jobs are'} overdue." if missed else ""
            subject = Subject(self._home.profile, "profile", "", self._home.profile)
            # Its cause has the advice.
            message = fault.removesuffix(HOW_TO_START).rstrip() + overdue
            self._add(Concern(subject, "scheduler", message, "bad" if missed else "warn"), _of_gateway(self._home))

    def of_jobs(self) -> None:
        if not self._checkup.in_trouble:
            return
        judgement = judgement_of(self._home, self._checkup, self._remember)
        for report in self._checkup.in_trouble:
            job, trouble = report.job, report.trouble
            if trouble is None or trouble.kind == "budget":
                continue
            remedies = sorted(remedies_of(report), key=lambda remedy: report.problems[remedy.problem] != trouble)
            concern = Concern(
                Subject(self._home.profile, "job", job.id, job.name),
                trouble.kind,
                trouble.message,
                trouble.tone,
                job.last_run_at,
                judgement.standing(job).streak,
                remedies=tuple(remedies),
                revision=revision_of(job),
            )
            self._add(concern, cause_of(concern, _provider_of(report)))

    def of_budgets(self) -> None:
        for state in budget_states(self._home, self._checkup.jobs.jobs, self._ledger, self._remember):
            subject = Subject(self._home.profile, state.kind, state.id, state.name)
            if state.problem:
                self._add(Concern(subject, "budget", state.problem.message, state.problem.tone))

    def of_conversions(self) -> None:
        active = {job.id: job for job in self._checkup.jobs.jobs if job.active and job.conversion}
        for job_id, report in conversion_reports(self._home, active.values()).items():
            if report.learn_again:
                subject = Subject(self._home.profile, "job", job_id, active[job_id].name)
                at = report.latest_fallbacks[0].at if report.latest_fallbacks else None
                self._add(Concern(subject, "fallbacks", report.learn_again, "warn", at))

    def of_routes(self) -> None:
        from engine.home.webhooks import read_routes

        home = self._home
        routes = read_routes(home)
        self.found += [of_file(home, fault) for fault in routes.problems]
        if not routes.routes:
            return
        from engine.triggers.route_reports import route_reports

        of_jobs = {concern.subject.id: cause for concern, cause in self.found if concern.revision}
        for report in route_reports(home, replace(routes, others=()), self._workspace, self._remember):
            route = report.route
            subject = Subject(home.profile, "route", route.id, route.name)
            if (trouble := report.trouble) and trouble.message != route.offline:
                cause = of_jobs.get(trouble.about) if trouble.kind == "broken_job" else None
                self._add(Concern(subject, "route", trouble.message, trouble.tone), cause)
            elif route.status == "offline":
                cause = _of_gateway(home) if "gateway is not running" in route.offline else None
                self._add(Concern(subject, "route", route.offline, "warn"), cause)

    def of_triggers(self) -> None:
        """Only those whose job or route is no concern already."""
        from engine.triggers.active_flows import active_ids

        for flow_id in sorted(active_ids(self._home.data_dir)):
            try:
                name, faults = self._trigger_faults(flow_id)
            except (ClewError, OSError) as error:
                name, faults = flow_id, [explain(error)]
            if faults:
                self._add(Concern(Subject(self._home.profile, "flow", flow_id, name), "trigger", gist(faults[0])))

    def of_runs(self) -> None:
        """Of flows that failed with nobody there. One that is why its job failed joins the job's concern."""
        places = {each.subject.id: place for place, (each, _) in enumerate(self.found) if each.revision}
        for run, count in _failed_runs(self._home):
            if run.origin == "cron" and run.job in places:
                concern, cause = self.found[places[run.job]]
                self.found[places[run.job]] = replace(concern, run_id=run.id), cause
            else:
                self.found.append(_of_failed_run(self._home.profile, run, count))

    def _trigger_faults(self, flow_id: str) -> tuple[str, list[str]]:
        """With the flow's name."""
        from engine.triggers.active_flows import read_active
        from engine.triggers.scripts import Link, linked_flow
        from engine.triggers.trigger_status import triggers_of

        workspace = self._workspace()
        if not (active := read_active(workspace.data_dir, flow_id)):
            return flow_id, []
        flow = linked_flow(workspace.library, Link(active.reference))
        status = triggers_of(workspace, flow, active.reference, lambda: self._checkup)
        told = {each.subject.name if each.kind == "route" else each.subject.id for each, _ in self.found} - {""}
        untold = [each for each in status.triggers if told.isdisjoint([*each.jobs, each.route])]
        faults = [f"{each.title}: {each.trouble}" for each in untold if each.state in ("error", "blocked")]
        return flow.name, faults + (status.problems if untold == status.triggers else [])

    def _add(self, concern: Concern, cause: Cause | None = None) -> None:
        self.found.append((concern, cause or cause_of(concern)))


def _failed_runs(home: Home) -> list[tuple[RunHeader, int]]:
    """For each job or route that starts a flow: its newest run that still matters, and how many such there are.

    A schedule's failure is mended by a later success. An event's is not, since that event is still not dealt with.
    """
    with closing(RunStore(home.data_dir)) as store:
        listed = store.listed()
        flow_ids = {run.flow_id for run in listed if _went_wrong(run)}
        runs = [run for flow_id in sorted(flow_ids) for run in store.listed(flow_id) if _is_unattended(run)]
        runs = [run for run in runs if not (_went_wrong(run) and store.is_taken_over(run.id))]
    now, mended = time.time(), set()
    failures: dict[tuple[str, str], list[RunHeader]] = {}
    for run in runs:
        starter = (run.flow_id, run.job)
        if _went_wrong(run):
            matters_s = _FAILURE_MATTERS_S
            if starter in mended:
                matters_s = _LOST_EVENT_MATTERS_S if run.origin == "webhook" else 0
            if now - run.ended_at < matters_s:
                failures.setdefault(starter, []).append(run)
        elif run.status == "done":
            mended.add(starter)
    return [(found[0], len(found)) for found in failures.values()]


def _of_failed_run(profile: str, run: RunHeader, count: int) -> CausedConcern:
    subject = Subject(profile, "routine" if run.is_of_routine else "flow", run.flow_id, run.flow_name)
    message, tone = gist(run.error) or "Its run was cut off.", "warn" if run.undelivered else "bad"
    concern = Concern(subject, "flow_run", message, tone, run.ended_at, count, run.id)
    return concern, cause_of(concern)


def _is_unattended(run: RunHeader) -> bool:
    return run.origin in ("cron", "webhook") and not run.dry_run


def _went_wrong(run: RunHeader) -> bool:
    return _is_unattended(run) and (run.status in FAILED or run.undelivered)


def _of_gateway(home: Home) -> Cause:
    gateway = gateway_status(home)
    whose = "Hermes' gateway" if gateway.profile == "default" else f"The gateway of {gateway.profile}"
    key = f"gateway {gateway.profile}"
    if gateway.state == "stopped":
        return Cause(
            key, f"{whose} is not running", "Start it. At a terminal, that is `clew gateway start`.", "start_gateway"
        )
    if gateway.state == "running" and home.profile != gateway.profile:
        title = f"{whose} runs no jobs of {home.profile}"
        return Cause(f"{key} {home.profile}", title, "Start it for that profile, or read its log.", "start_gateway")
    advice = "Read the gateway's log for the cause. A restart often mends it."
    return Cause(key, f"{whose} runs no jobs", advice, "restart_gateway")


def _provider_of(report: JobReport) -> str:
    return "" if report.model is None else report.model.provider or "auto"
