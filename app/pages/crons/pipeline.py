"""A job as a row of the list, and as the stages of its thread."""

import time
from collections.abc import Mapping

from app.pipeline.cards import (
    card,
    concerning,
    delivery_stage,
    masked,
    prompt_stage,
    script_stage,
    skill_stage,
    whom_reached,
)
from app.pipeline.inspector import CardRemedy
from app.text.cron_words import cause
from app.text.words import count, relative
from engine.api.pipelines import attached_skills
from engine.home.crons.checkup import JobReport
from engine.home.problems import Problem, gist
from widgets.canvas import Card
from widgets.item_list import ListItem

_GROUPS = ("In trouble", "Scheduled", "Paused or completed")


def list_items(reports: tuple[JobReport, ...]) -> list[ListItem]:
    """The worst first."""

    def place(report: JobReport) -> tuple[int, bool, str]:
        trouble = report.trouble
        group = 0 if trouble else 1 if report.job.active else 2
        return group, not trouble or trouble.tone != "bad", report.job.name.casefold()

    placed = sorted(((place(report), report) for report in reports), key=lambda pair: pair[0])
    return [_item(report, _GROUPS[group]) for (group, *_), report in placed]


def status_of(report: JobReport) -> str:
    """A tick must not stand beside a job in trouble."""
    if report.running:
        return "running"
    return "warning" if report.trouble and report.job.health in ("ok", "never", "completed") else report.job.health


def own_problems(report: JobReport) -> list[Problem]:
    """Without what the banner about the scheduler says already."""
    return [
        problem
        for problem in report.problems
        if problem.kind != "scheduler" and (problem.kind, problem.tone) != ("overdue", "muted")
    ]


def remedies(report: JobReport) -> dict[Problem, CardRemedy]:
    """A button for each card that can help, under the last problem that it can help with."""
    job = report.job
    by_kind = dict.fromkeys(("delivery_error", "unreachable_target"), ("Change delivery", "deliver"))
    by_kind |= dict.fromkeys(
        ("schedule", "odd_schedule", "no_next_run", "never_repeats"), ("Change schedule", "trigger")
    )
    by_kind |= dict.fromkeys(("refused_prompt", "empty_prompt"), ("Open the prompt", "prompt"))
    by_kind["script_error"] = ("Open the script", f"script:{job.script}")
    if "\n" in job.last_error.strip() or gist(job.last_error) != job.last_error.strip():
        by_kind["last_error"] = ("Show the whole error", "error")
    last = {by_kind[problem.kind]: problem for problem in report.problems if problem.kind in by_kind}
    return {problem: CardRemedy(*remedy) for remedy, problem in last.items()}


def stages(
    report: JobReport, reports: Mapping[str, JobReport], more_sources: list[Card], added: list[list[Card]]
) -> list[list[Card]]:
    job, problems = report.job, report.problems
    upcoming = f"Next run {relative(job.next_run_at)}" if job.next_run_at else "No next run"
    if job.next_run_at and job.next_run_at < time.time():
        upcoming = upcoming.replace("Next run", "Was due")
    trigger = card(
        "trigger",
        "Schedule",
        upcoming if job.active else job.health.title(),
        "clock",
        "blue",
        job.schedule.words,
        *concerning(problems, "schedule", "overdue", "no_next_run", "never_repeats", "late", "held", "retrying"),
    )
    sources = [_source(source, reports.get(source), report) for source in job.context_from if not job.is_itself(source)]
    if job.continuity:
        ignored = [problem for problem in concerning(problems, "missing_context") if job.is_itself(problem.about)]
        body = "What it last said goes before the prompt."
        sources.append(card("continuity", "Continuity", "Its own last output", "repeat", "blue", body, *ignored))
    refused = concerning(problems, "_prompt")
    role = (
        "What it prints is delivered. No agent turn follows."
        if job.no_agent
        else "What it prints goes before the prompt."
    )
    return [
        [trigger, *more_sources, *sources],
        _monitor_stage(report),
        script_stage(job.script, role, problems),
        []
        if job.no_agent and job.script
        else prompt_stage(job.prompt, "The skills alone say what to do.", problems=refused),
        skill_stage(attached_skills(report.skills), problems, "unused with no agent" if job.no_agent else ""),
        *added,
        delivery_stage(report.targets, problems) + _failure_cards(report),
        _error_stage(report),
    ]


def _item(report: JobReport, group: str) -> ListItem:
    job = report.job
    searched = (job.id, job.prompt, job.script, *job.skills, *job.deliver, *(p.message for p in report.problems))
    return ListItem(
        job.id,
        masked(job.name),
        masked(job.schedule.words),
        status=status_of(report),
        badge=masked(cause(report)),
        group=group,
        keywords=" ".join((job.health, *searched)).casefold(),
    )


def _source(job_id: str, source: JobReport | None, report: JobReport) -> Card:
    body = f"Its latest output goes before the prompt. {source.status_words}." if source else ""
    gone = concerning(report.problems, "missing_context", about=job_id)
    return card(f"job:{job_id}", source.job.name if source else job_id, "Feeds this job", "link", "blue", body, *gone)


def _monitor_stage(report: JobReport) -> list[Card]:
    job = report.job
    if not job.monitor:
        return []
    subtitle = f"Monitor, changed {relative(job.monitor_changed_at)}" if job.monitor_changed_at else "Monitor"
    ignored = [problem for problem in concerning(report.problems, "ignored_setting") if "monitor" in problem.about]
    faults = (*concerning(report.problems, "bad_monitor"), *ignored)
    body = "The agent runs only when this gives something new."
    return [card(f"monitor:{job.setting('monitor_script')}", job.monitor, subtitle, "eye", "orange", body, *faults)]


def _failure_cards(report: JobReport) -> list[Card]:
    if not report.failure_targets:
        return []
    names = ", ".join(target.text for target in report.failure_targets)
    faults = concerning(report.problems, "unreachable_failure_target")
    return [card("failures", "If it fails", names, "bell", "green", whom_reached(report.failure_targets), *faults)]


def _error_stage(report: JobReport) -> list[Card]:
    job = report.job
    if not job.last_error:
        return []
    subtitle = f"{relative(job.last_run_at)} · " if job.last_run_at else ""
    subtitle += count(job.last_error.strip().count("\n") + 1, "line")
    last_line = Problem("last_error", gist(job.last_error).rpartition("\n")[2])
    return [card("error", "Last error", subtitle, "x-circle", "bad", "", last_line)]
