"""Cron jobs in words, for the window and the command line alike."""

import itertools
from collections.abc import Sequence

from app.text.fault_names import fault_name
from app.text.inputs import inputs_in_words
from app.text.words import count, duration, relative
from engine.api.crons import (
    COST_DAYS,
    SUCCESSES,
    CronRun,
    CronRuns,
    IncidentView,
    JobNote,
    JobRow,
    JobTrial,
    JobView,
    ModelChoice,
    Moment,
)
from engine.api.own_files import size_in_words

RUN_HEADINGS = ("Outcome", "Started", "Took", "Delivery", "Output", "Tokens", "Cost")
_OUTCOMES = {"ok": "OK", "error": "Failed", "silent": "Nothing to send"}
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


def cause(job: JobRow) -> str:
    """Why a job is in trouble, in a word or two. Otherwise any status but ok."""
    trouble, written = job.trouble, job.last_status[:30]
    if trouble and trouble.blocks:
        return "Will be refused"
    if trouble and trouble.kind not in ("last_error", "status") and written != "delivery_failed":
        return fault_name(trouble.kind)
    if written == "blocked_config":
        return "Blocked"
    return outcome_in_words(written) if written not in ("", *SUCCESSES) else "Failed" if trouble else ""


def outcome_in_words(status: str) -> str:
    """How a run ended, from the code that Hermes keeps."""
    return _OUTCOMES.get(status) or status.replace("_", " ").capitalize()


def when(moment: Moment | None) -> str:
    return f"{relative(moment.at)}\n{moment.words}" if moment else ""


def job_facts(view: JobView) -> list[tuple[str, str]]:
    """Names and values. A value is empty where the job has none."""
    job, settings, model, monitor = view.job, view.settings, view.model, view.monitor
    # While the last run's error is shown, this would only repeat it.
    failure = None if view.last_error else view.last_failure
    return [
        ("Next run", (when(view.next_run) or "Not scheduled") if job.active else f"None: {job.health}"),
        ("Last run", when(view.last_run)),
        ("Last failure", f"{failure.when.words}\n{failure.gist}" if failure and failure.when else ""),
        ("Model", _model(model) if model else ""),
        ("Provider", model.provider if model else ""),
        ("Reasoning", settings.reasoning),
        ("Toolsets", "" if settings.toolsets is None else ", ".join(settings.toolsets) or "None"),
        ("Profile", settings.profile),
        ("Folder", settings.workdir),
        ("Python", settings.interpreter),
        ("Monitor", monitor.source if monitor else ""),
        ("Last change", when(monitor.changed) if monitor else ""),
        ("Continuity", "Each run gets the last output" if view.continuity else ""),
        ("Context from", ", ".join(source.name for source in view.sources)),
        ("Inputs", inputs_in_words(view.flow.inputs) if view.flow else ""),
        ("Repeat", _repeat(settings.stored["repeat"])),
        ("Runs", "The script alone, with no agent" if view.no_agent else ""),
        *_conversion_facts(view),
    ]


def conversion_in_words(view: JobView) -> str:
    if not (report := view.conversion) or not (report.flow_runs or report.fallbacks):
        return f"The flow has not run in the last {COST_DAYS} days."
    saved = report.saved
    amounts = [count(round(saved.model_calls), "model call"), count(round(saved.tokens), "token")]
    amounts += [money(saved.cost_usd, estimated=True)] if saved.cost_usd and saved.cost_usd > 0 else []
    runs = f"Last {COST_DAYS} days: {count(report.flow_runs, 'run')} by the flow, {report.fallbacks:,} by the agent."
    return f"{runs} Saved {', '.join(amounts)}." if saved.tokens > 0 or saved.model_calls > 0 else runs


def _conversion_facts(view: JobView) -> list[tuple[str, str]]:
    if not (view.conversion and view.flow):
        return []
    latest = view.conversion.latest_fallbacks[:3]
    return [
        ("Flow", f"{view.flow.name or 'Missing'}. The agent takes over a run that it can't do."),
        ("Saving", conversion_in_words(view)),
        ("Took over", "\n".join(f"{relative(fallback.at)}: {fallback.cause}" for fallback in latest)),
        ("Learn again", view.conversion.learn_again),
    ]


def incident_in_words(view: IncidentView) -> str:
    state = _INCIDENT_STATES.get(view.incident.state, view.incident.state)
    error = "The same as the last error." if view.is_last_error else view.gist
    return f"{state}. Seen {' to '.join(view.seen) or 'at an unknown time'}.\n{error}"


def notepad_text(notes: Sequence[JobNote]) -> str:
    def one(note: JobNote) -> str:
        written = f"({note.written})\n" if note.written else ""
        # On one line with its key, a value such as that of api_key is covered as a secret.
        return f"{note.entry.key}: {note.entry.value}\n{written}"

    return "\n".join(map(one, notes))


def _model(model: ModelChoice) -> str:
    whose = {"cron": "set for all jobs", "default": "Hermes' default"}.get(model.source)
    return f"{model.name}, {whose}" if model.name and whose else model.name or "Hermes' default"


def money(usd: float | None, estimated: bool = False) -> str:
    if usd is None:
        return "unknown"
    if 0 < usd < 0.0001:
        return "< $0.0001"
    amount = f"${usd:,.4f}" if 0 < usd < 0.1 else f"${usd:,.2f}"
    return f"{amount} (est.)" if estimated else amount


def costs_in_words(history: CronRuns) -> str:
    costs = history.costs
    if not (costs.runs or costs.tokens or costs.cost_usd):
        return (
            "It takes no agent turn."
            if history.no_agent
            else f"Last {COST_DAYS} days: no usage recorded, cost unknown."
        )
    cost = "cost unknown" if costs.cost_usd is None else money(costs.cost_usd, costs.estimated)
    if costs.cost_usd is not None and costs.unknown_runs:
        cost += f", and unknown for {count(costs.unknown_runs, 'run')}"
    elif costs.cost_usd is not None and costs.unpriced_tokens:
        cost += f", and unknown for {count(costs.unpriced_tokens, 'token')}"
    # Only an agent's runs are counted, and not those of a flow.
    runs = f" in {count(costs.runs, 'run')}" if costs.runs and not history.no_agent else ""
    return f"Last {COST_DAYS} days: {count(costs.tokens, 'token')}{runs}, {cost}."


def silence_in_words(history: CronRuns) -> str:
    """Why the last runs sent nothing. A job that works and yet sends nothing looks as if it were broken."""
    finished = (run for run in history.runs if run.status != "running")
    silent = sum(1 for _ in itertools.takewhile(lambda run: run.status == "silent", finished))
    runs = "run" if silent == 1 else count(silent, "run")
    why = "the monitor saw no change" if history.monitored else "the script had no output"
    return f"The last {runs} sent nothing: {why}, or the agent answered [SILENT]." if silent else ""


def failures_in_words(history: CronRuns) -> str:
    if history.failure_rate is None:
        return ""
    failed, undelivered = len(history.only("failed")), len(history.only("undelivered"))
    share = "under 1%" if 0 < history.failure_rate < 0.01 else f"{history.failure_rate:.0%}"
    words = f"{failed:,} of {count(history.ended, 'run')} failed ({share})"
    words = f"{words}, and {undelivered:,} went undelivered." if undelivered else f"{words}."
    suspect = len(history.only("suspect"))
    return f"{count(suspect, 'suspect run')}. {words}" if suspect else words


def prompt_size(trial: JobTrial) -> str:
    if trial.prompt is None:
        return ""
    return f"The prompt has {count(trial.characters, 'character')}, about {count(trial.tokens, 'token')}."


def what_trying_does(view: JobView) -> str:
    work = (
        f"runs the script {view.job.script}" if view.no_agent else "runs the agent with its tools, which may cost money"
    )
    return (
        f"Hermes {work}. What that does to files and services is real.\n\n"
        "The answer is not delivered, and the job's schedule, counts and history stay as they are."
    )


def run_cells(run: CronRun, no_agent: bool) -> tuple[str, ...]:
    """A run as a row of the table: one cell for each of RUN_HEADINGS."""
    absent = "no model" if no_agent or (run.output and run.output.agent_skipped) else "unknown"
    # After a failed script, what is sent is the agent's own answer.
    alerted = (run.status, run.delivery) == ("error", "delivered") and (not run.output or run.output.failed)
    return (
        outcome_in_words(run.status),
        run.started.words,
        "" if run.seconds is None else duration(run.seconds),
        "Alert sent" if alerted else _DELIVERIES.get(run.delivery, run.delivery.replace("_", " ")).capitalize(),
        size_in_words(run.output.size) if run.output else "",
        f"{run.spend.tokens:,}" if run.spend else "",
        money(run.spend.cost_usd, run.spend.estimated) if run.spend else absent,
    )


def _repeat(repeat: object) -> str:
    if not isinstance(repeat, dict):
        return "Forever" if repeat in (None, "") else str(repeat)
    done = repeat.get("completed") or 0
    return f"{done} of {repeat['times']} times" if repeat.get("times") else f"Forever, {done} so far"


def what_running_does(view: JobView) -> str:
    job, repeat = view.job, view.settings.stored["repeat"]
    work = f"runs the script {job.script}" if view.no_agent else "runs the agent with its tools, which may cost money"
    work = "runs its flow, and the agent if that fails" if view.conversion else work
    reached = "; ".join(target.words for target in view.targets if target.chats or not target.warning) or "Nobody"
    limited = view.schedule_kind == "once" or (isinstance(repeat, dict) and repeat.get("times"))
    counted = "\n\nThis uses up one of its runs. After the last, Hermes may remove the job." if limited else ""
    refusal = next((f"{problem.message}\n\n" for problem in job.problems if problem.blocks), "")
    return f"{refusal}Hermes {work}.\n\nDelivery: {reached}.{counted}"
