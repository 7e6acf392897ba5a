"""Cron jobs in words, for the window and the command line alike."""

import itertools
from collections.abc import Sequence
from datetime import tzinfo

from app.text.words import count, duration, relative
from engine.home.crons.checkup import Checkup, JobReport
from engine.home.crons.details import Incident, NotepadEntry
from engine.home.crons.history import History, PastRun
from engine.home.crons.jobs import SUCCESSES, Job
from engine.home.crons.models import ModelChoice
from engine.home.crons.runs import COST_DAYS, Costs
from engine.home.crons.schedule import date_in_words
from engine.home.lenient_reading import names_of, text_of
from engine.home.problems import gist
from engine.storage.files import size_in_words

RUN_HEADINGS = ("Outcome", "Started", "Took", "Delivery", "Output", "Tokens", "Cost")
_CAUSES = {
    "failure_streak": "failing",
    "fire_error": "can't start",
    "delivery_error": "undelivered",
    "unreachable_target": "reaches nobody",
    "unreachable_failure_target": "failures unsent",
    "unconfirmed_delivery": "unconfirmed",
    "schedule": "bad schedule",
    "script_error": "script failed",
    "lost_run": "error",
    "missing_workdir": "folder gone",
    "unready_skill": "skill not set up",
    "paused": "stopped",
    "late": "ran late",
}
_DELIVERIES = {
    "delivered": "sent",
    "failed": "failed",
    "queued": "being sent",
    "suppressed": "nothing sent",
    "suppressed_acked": "alert held back",
    "not_configured": "no recipient",
}
_INCIDENT_STATES = {
    "detected": "Open, and nobody was told",
    "alerted": "Open, and reported",
    "resolved": "Over",
    "closed": "Acknowledged, so not reported again",
}


def cause(report: JobReport) -> str:
    """Why a job is in trouble, in a word or two. Otherwise any status but ok."""
    trouble, written = report.trouble, report.job.last_status[:30]
    if trouble and trouble.blocks:
        return "will be refused"
    if trouble and trouble.kind not in ("last_error", "status") and written != "delivery_failed":
        return _CAUSES.get(trouble.kind, trouble.kind.replace("_", " "))
    if written == "blocked_config":
        return "blocked"
    return written if written not in ("", *SUCCESSES) else "error" if trouble else ""


def when(moment: float, zone: tzinfo | None) -> str:
    return f"{relative(moment)}\n{date_in_words(moment, zone)}"


def job_facts(job: Job, checkup: Checkup) -> list[tuple[str, str]]:
    reports, config, zone = {report.job.id: report for report in checkup.reports}, job.config, job.zone(checkup.zone)
    upcoming = when(job.next_run_at, zone) if job.next_run_at else "Not scheduled"
    model = reports[job.id].model
    sources = [
        reports[source].job.name if source in reports else source
        for source in job.context_from
        if not job.is_itself(source)
    ]
    failed_at, failure = job.last_failure
    return [
        ("Next run", upcoming if job.active else f"None: {job.health}"),
        ("Last run", when(job.last_run_at, zone) if job.last_run_at else ""),
        (
            "Last failure",
            f"{date_in_words(failed_at, zone)}\n{gist(failure)}" if failed_at and not job.last_error else "",
        ),
        ("Model", _model(model) if model else ""),
        ("Provider", model.provider if model else ""),
        ("Reasoning", job.setting("reasoning_effort")),
        ("Toolsets", "None" if config["enabled_toolsets"] == [] else ", ".join(names_of(config["enabled_toolsets"]))),
        ("Profile", text_of(config["profile"])),
        ("Workdir", job.workdir),
        ("Python", job.setting("interpreter")),
        ("Monitor", job.monitor),
        ("Last change", when(job.monitor_changed_at, zone) if job.monitor and job.monitor_changed_at else ""),
        ("Continuity", "Each run gets the last output" if job.continuity else ""),
        ("Context from", ", ".join(sources)),
        ("Repeat", _repeat(config["repeat"])),
        ("No agent", "Yes: the script alone runs" if job.no_agent else "No"),
        ("Id", job.id),
    ]


def incident_in_words(incident: Incident, job: Job, zone: tzinfo | None) -> str:
    seen = dict.fromkeys(job.time_in_words(at, zone) for at in (incident.first_seen_at, incident.last_seen_at) if at)
    state = _INCIDENT_STATES.get(incident.state, incident.state)
    error = "The same as the last error." if incident.error == job.last_error else gist(incident.error)
    return f"{state}. Seen {' to '.join(seen) or 'at an unknown time'}.\n{error}"


def notepad_text(entries: Sequence[NotepadEntry], zone: tzinfo | None) -> str:
    def one(entry: NotepadEntry) -> str:
        written = f" ({date_in_words(entry.updated_at, zone)})" if entry.updated_at else ""
        return f"## {entry.key}{written}\n\n{entry.value}\n"

    return "\n".join(map(one, entries))


def _model(model: ModelChoice) -> str:
    whose = {"cron": "set for all jobs", "default": "Hermes' default"}.get(model.source)
    return f"{model.name}, {whose}" if model.name and whose else model.name or "Hermes' default"


def money(usd: float | None, estimated: bool = False) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.0001:
        return "< $0.0001"
    return f"${usd:,.{4 if 0 < usd < 0.1 else 2}f}{' (est.)' * estimated}"


def costs_in_words(costs: Costs, job: Job) -> str:
    if not costs.runs:
        return "It takes no agent turn." if job.no_agent else f"Last {COST_DAYS} days: no usage recorded, cost unknown."
    cost = "cost unknown" if costs.cost_usd is None else money(costs.cost_usd, costs.estimated)
    if costs.cost_usd is not None and costs.unknown_runs:
        cost += f", and unknown for {count(costs.unknown_runs, 'run')}"
    return f"Last {COST_DAYS} days: {count(costs.tokens, 'token')} in {count(costs.runs, 'run')}, {cost}."


def silence_in_words(history: History, monitored: bool = False) -> str:
    """A job that works and yet sends nothing looks as if it were broken."""
    finished = (run for run in history.runs if run.status != "running")
    silent = sum(1 for _ in itertools.takewhile(lambda run: run.status == "silent", finished))
    runs = "run" if silent == 1 else count(silent, "run")
    why = "the monitor saw no change" if monitored else "the script had no output"
    return f"The last {runs} sent nothing: {why}, or the agent answered [SILENT]." if silent else ""


def run_cells(run: PastRun, job: Job) -> tuple[str, ...]:
    absent = "no model" if job.no_agent or (run.output and run.output.agent_skipped) else "unknown"
    # After a failed script, what is sent is the agent's own answer.
    alerted = (run.status, run.delivery) == ("error", "delivered") and (not run.output or run.output.failed)
    return (
        run.status,
        date_in_words(run.started_at, run.zone),
        "" if run.seconds is None else duration(run.seconds),
        "alert sent" if alerted else _DELIVERIES.get(run.delivery, run.delivery),
        size_in_words(run.output.size) if run.output else "",
        f"{run.spend.tokens:,}" if run.spend else "",
        money(run.spend.cost_usd, run.spend.estimated) if run.spend else absent,
    )


def _repeat(repeat: object) -> str:
    if not isinstance(repeat, dict):
        return text_of(repeat) or "Forever"
    done = repeat.get("completed") or 0
    return f"{done} of {repeat['times']} times" if repeat.get("times") else f"Forever, {done} so far"


def what_running_does(report: JobReport) -> str:
    job, repeat = report.job, report.job.config["repeat"]
    work = f"runs the script {job.script}" if job.no_agent else "runs the agent with its tools, which may cost money"
    reached = "; ".join(target.words for target in report.targets if target.chats or not target.warning) or "Nobody"
    limited = job.schedule.kind == "once" or (isinstance(repeat, dict) and repeat.get("times"))
    counted = "\n\nThis uses up one of its runs. After the last, Hermes may remove the job." if limited else ""
    refusal = next((f"{problem.message}\n\n" for problem in report.problems if problem.blocks), "")
    return f"{refusal}Hermes {work}.\n\nDelivery: {reached}.{counted}"
