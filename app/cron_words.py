"""Cron jobs in words, for the window and the command line alike."""

import itertools
from datetime import tzinfo

from app.words import count, duration, relative
from engine.home.crons.checkup import Checkup, JobReport
from engine.home.crons.history import History, PastRun
from engine.home.crons.jobs import Job
from engine.home.crons.runs import COST_DAYS, Costs
from engine.home.crons.schedule import date_in_words
from engine.home.records import names_of, text_of
from engine.storage.files import size_in_words

RUN_HEADINGS = ("Outcome", "Started", "Took", "Output", "Tokens", "Cost")
_CAUSES = {
    "failure_streak": "failing",
    "fire_error": "can't start",
    "delivery_error": "undelivered",
    "unreachable_target": "reaches nobody",
    "schedule": "bad schedule",
}


def cause(report: JobReport) -> str:
    """Why a job is in trouble, in a word or two. Otherwise any status but ok."""
    trouble, written = report.trouble, report.job.last_status[:30]
    if trouble and trouble.kind not in ("last_error", "status") and written != "delivery_failed":
        return _CAUSES.get(trouble.kind, trouble.kind.replace("_", " "))
    return written if written not in ("", "ok") else "error" if trouble else ""


def when(moment: float, zone: tzinfo | None) -> str:
    return f"{relative(moment)}\n{date_in_words(moment, zone)}"


def job_facts(job: Job, checkup: Checkup) -> list[tuple[str, str]]:
    config, names = job.config, {report.job.id: report.job.name for report in checkup.reports}
    upcoming = when(job.next_run_at, checkup.zone) if job.next_run_at else "Not scheduled"
    return [
        ("Next run", upcoming if job.active else f"None: {job.health}"),
        ("Last run", when(job.last_run_at, checkup.zone) if job.last_run_at else ""),
        ("Model", text_of(config["model"]) or ("" if job.no_agent else "Hermes' default")),
        ("Provider", text_of(config["provider"])),
        ("Toolsets", ", ".join(names_of(config["enabled_toolsets"]))),
        ("Profile", text_of(config["profile"])),
        ("Workdir", text_of(config["workdir"])),
        ("Context from", ", ".join(names.get(source, source) for source in job.context_from)),
        ("Repeat", _repeat(config["repeat"])),
        ("No agent", "Yes: the script alone runs" if job.no_agent else "No"),
        ("Id", job.id),
    ]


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


def silence_in_words(history: History) -> str:
    """A job that works and yet sends nothing looks as if it were broken."""
    finished = (run for run in history.runs if run.status != "running")
    silent = sum(1 for _ in itertools.takewhile(lambda run: run.status == "silent", finished))
    runs = "run" if silent == 1 else count(silent, "run")
    return f"The last {runs} sent nothing: the script had no output, or the agent answered [SILENT]." * bool(silent)


def run_cells(run: PastRun, job: Job, zone: tzinfo | None) -> tuple[str, ...]:
    absent = "no model" if job.no_agent else "unknown"
    return (
        run.status,
        date_in_words(run.started_at, zone),
        "" if run.seconds is None else duration(run.seconds),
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
    reached = "; ".join(target.words for target in report.targets if not target.warning) or "Nobody"
    limited = job.schedule.kind == "once" or (isinstance(repeat, dict) and repeat.get("times"))
    counted = "\n\nThis uses up one of its runs. After the last, Hermes may remove the job." if limited else ""
    return f"Hermes {work}.\n\nDelivery: {reached}.{counted}"
