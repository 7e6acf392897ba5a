"""Finds what needs attention in one profile."""

import time
from collections.abc import Iterator
from contextlib import closing

from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.overview.causes import Cause, cause_of
from engine.api.overview.model import Concern, Subject
from engine.errors import ClewError, explain
from engine.home.crons.checkup import Checkup, JobReport
from engine.home.crons.fields import revision_of
from engine.home.crons.judging.standing import Judgement
from engine.home.crons.remedies import remedies_of
from engine.home.gateway_control import GatewayStatus
from engine.home.problems import gist
from engine.records.header import RunHeader
from engine.records.steps import FAILED
from engine.records.store import RunStore

Finding = tuple[Concern, Cause]
_FAILURE_MATTERS_S = 7 * 86400
_LOST_EVENT_MATTERS_S = 86400
_START = "Start it here, or with `clew gateway start`."


def of_jobs(profile: str, checkup: Checkup, judgement: Judgement) -> Iterator[Finding]:
    for report in checkup.in_trouble:
        job, trouble = report.job, report.trouble
        assert trouble
        remedies = sorted(remedies_of(report), key=lambda remedy: report.problems[remedy.problem] != trouble)
        concern = Concern(
            Subject(profile, "job", job.id, job.name),
            trouble.kind,
            trouble.message,
            trouble.tone,
            job.last_run_at,
            judgement.standing(job).streak,
            remedies=tuple(remedies),
            revision=revision_of(job),
        )
        yield concern, cause_of(concern, _provider_of(report))


def of_file(profile: str, fault: str) -> Finding:
    concern = Concern(Subject(profile, "profile", "", profile), "file", fault)
    return concern, cause_of(concern)


def of_scheduler(profile: str, checkup: Checkup, gateway: GatewayStatus) -> Iterator[Finding]:
    """It is only a warning until a run has been missed."""
    if not checkup.scheduler:
        return
    missed = sum(any(each.kind == "overdue" for each in report.problems) for report in checkup.reports)
    overdue = f" {missed:,} {'job is' if missed == 1 else 'jobs are'} overdue." if missed else ""
    subject = Subject(profile, "profile", "", profile)
    yield Concern(subject, "scheduler", checkup.scheduler + overdue, "bad" if missed else "warn"), _of_gateway(gateway)


def of_routes(context: Context, gateway: GatewayStatus) -> Iterator[Finding]:
    from engine.home.webhooks import read_routes

    home = context.home
    routes = read_routes(home)
    yield from (of_file(home.profile, fault) for fault in routes.problems)
    if not routes.routes:
        return
    from engine.triggers.route_reports import route_reports

    for report in route_reports(home, routes, lambda: context.workspace, not context.actor.read_only):
        route = report.route
        if route.profile != home.profile:
            continue
        subject = Subject(home.profile, "route", route.id, route.name)
        if report.trouble and report.trouble.message != route.offline:
            concern = Concern(subject, "route", report.trouble.message, report.trouble.tone)
            yield concern, cause_of(concern)
        elif route.status == "offline":
            concern = Concern(subject, "route", route.offline, "warn")
            yield concern, _of_gateway(gateway) if "gateway is not running" in route.offline else cause_of(concern)


def of_triggers(context: Context, checkup: Checkup, told: set[str]) -> Iterator[Finding]:
    """`told` has the jobs and routes that are concerns already."""
    if not any((context.home.data_dir / "active").glob("*.json")):
        return
    from engine.triggers.active_flows import active_ids, read_active
    from engine.triggers.scripts import Link, linked_flow
    from engine.triggers.trigger_status import triggers_of

    workspace = context.workspace
    for flow_id in sorted(active_ids(workspace.data_dir)):
        name = flow_id
        try:
            if not (active := read_active(workspace.data_dir, flow_id)):
                continue
            flow = linked_flow(workspace.library, Link(active.reference))
            name, status = flow.name, triggers_of(workspace, flow, active.reference, lambda: checkup)
            untold = [each for each in status.triggers if told.isdisjoint([*each.jobs, each.route or "\0"])]
            faults = [f"{each.title}: {each.trouble}" for each in untold if each.state in ("error", "blocked")]
            faults += status.problems if len(untold) == len(status.triggers) else []
        except (ClewError, OSError) as error:
            faults = [explain(error)]
        if faults:
            concern = Concern(Subject(context.home.profile, "flow", flow_id, name), "trigger", gist(faults[0]))
            yield concern, cause_of(concern)


def with_failed_runs(context: Context, findings: list[Finding]) -> list[Finding]:
    """Adds the flows' runs that failed with nobody there. One that is why its job failed joins the job's concern."""
    places = {concern.subject.id: place for place, (concern, _) in enumerate(findings) if concern.subject.kind == "job"}
    findings = list(findings)
    for run, count in _failed_runs(context):
        if run.origin == "cron" and run.job in places:
            concern, cause = findings[places[run.job]]
            findings[places[run.job]] = replace(concern, run_id=run.id), cause
        else:
            findings.append(_of_failed_run(context.home.profile, run, count))
    return findings


def _failed_runs(context: Context) -> list[tuple[RunHeader, int]]:
    """For each job or route that starts a flow: its newest run that still matters, and how many such there are.

    A schedule's failure is mended by a later success. An event's is not, since that event is still not dealt with.
    """
    with closing(RunStore(context.home.data_dir)) as store:
        listed = store.listed()
        flow_ids = {run.flow_id for run in listed if _went_wrong(run)}
        runs = [run for flow_id in sorted(flow_ids) for run in store.listed(flow_id) if _is_unattended(run)]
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


def _of_failed_run(profile: str, run: RunHeader, count: int) -> Finding:
    subject = Subject(profile, "routine" if run.is_of_routine else "flow", run.flow_id, run.flow_name)
    message, tone = gist(run.error) or "Its run was cut off.", "warn" if run.undelivered else "bad"
    concern = Concern(subject, "flow_run", message, tone, run.ended_at, count, run.id)
    return concern, cause_of(concern)


def _is_unattended(run: RunHeader) -> bool:
    return run.origin in ("cron", "webhook") and not run.dry_run


def _went_wrong(run: RunHeader) -> bool:
    return _is_unattended(run) and (run.status in FAILED or run.undelivered)


def _of_gateway(gateway: GatewayStatus) -> Cause:
    whose = "Hermes' gateway" if gateway.profile == "default" else f"The gateway of {gateway.profile}"
    key = f"gateway {gateway.profile}"
    if gateway.state == "stopped":
        return Cause(key, f"{whose} is not running", _START, "start_gateway")
    advice = "Read the gateway's log for the cause. A restart often mends it."
    return Cause(key, f"{whose} runs no jobs", advice, "restart_gateway")


def _provider_of(report: JobReport) -> str:
    return "" if report.model is None else report.model.provider or "the provider"
