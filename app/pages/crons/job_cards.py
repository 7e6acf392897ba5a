"""A job as a row of the list, and as the cards of its pipeline."""

from collections.abc import Sequence

from msgspec.structs import replace

from app.pages.crons.field_groups import AGENT, FAILURES, LIMIT, MONITOR, SCRIPT, SKILLS, SOURCES, FieldGroup
from app.pipeline.cards import (
    card,
    concerning,
    delivery_stage,
    preview,
    prompt_stage,
    script_stage,
    skill_stage,
    whom_reached,
)
from app.pipeline.inspector import CardRemedy
from app.text.cron_words import cause, conversion_in_words
from app.text.inputs import inputs_in_words
from app.text.words import count, engine_time, relative
from engine.api.crons import JobRow, JobView
from engine.api.pipelines import Problem
from widgets.canvas import Card
from widgets.item_list import ListItem

FLOW_CARD = "flow"
REMEDY = "remedy"
"""Stands before a remedy's number, in place of a card's id."""
_LONGEST_REMEDY = 32
_ON_AGENT_CARD = ("_model", "unusable_provider", "refused_address", "missing_toolset", "missing_workdir")
_IN_TROUBLE, _SCHEDULED, _AT_REST = "In trouble", "Scheduled", "Paused or completed"
_ON_SCHEDULE_CARD = (
    *("schedule", "overdue", "no_next_run", "never_repeats", "late", "held", "retrying"),
    *("missed", "stray_next_run"),
)


def list_items(jobs: Sequence[JobRow]) -> list[ListItem]:
    """The jobs as rows of the list, the worst first."""
    return [_item(job) for job in sorted(jobs, key=JobRow.worst_first)]


def status_of(job: JobRow) -> str:
    """The status whose icon it gets. A tick must not stand beside a job in trouble."""
    if job.running:
        return "running"
    return "warning" if job.trouble and job.health in ("ok", "never", "completed") else job.health


def own_problems(job: JobRow) -> list[Problem]:
    """Its problems, without what the banner about the scheduler says already."""
    return [
        problem
        for problem in job.problems
        if problem.kind != "scheduler" and (problem.kind, problem.tone) != ("overdue", "muted")
    ]


def remedies(view: JobView) -> dict[Problem, list[CardRemedy]]:
    """The buttons under each problem. One that fits several stands under the last of them."""
    problems, found = view.job.problems, dict[Problem, list[CardRemedy]]()
    if (error := view.last_error) and (error.lines > 1 or not error.is_whole):
        found = {each: [CardRemedy("Show the whole error", "error")] for each in problems if each.kind == "last_error"}
    last = {(each.action, each.target, repr(each.fields)): each for each in view.remedies}
    for number, remedy in enumerate(view.remedies):
        if remedy in last.values():
            words = remedy.words if len(remedy.words) <= _LONGEST_REMEDY else f"{remedy.words[: _LONGEST_REMEDY - 1]}…"
            found.setdefault(problems[remedy.problem], []).append(CardRemedy(words, f"{REMEDY}:{number}"))
    return found


def stages(view: JobView, editing: FieldGroup | None = None, can_edit: bool = False) -> list[list[Card]]:
    """The card of the group that is being edited takes the place of those that show its fields."""
    job, problems = view.job, view.job.problems
    if view.no_agent:
        script_role = "What it prints is delivered. No agent turn follows."
    else:
        script_role = f"What it prints goes {'to the flow' if view.conversion else 'before the prompt'}."
    without_prompt = "The skills alone say what to do." if job.skills else "It has no prompt."
    prompt = prompt_stage(job.prompt, without_prompt, problems=concerning(problems, "_prompt"))
    skills = skill_stage(view.skills, problems, "unused, as only the script runs" if view.no_agent else "")

    def cards_of(group: FieldGroup, cards: list[Card]) -> list[Card]:
        if group == editing:
            return [card(group.card_id, group.title, job.name, group.icon, group.tone)]
        if cards and can_edit and cards[-1].id != group.card_id and (view.conversion or not view.flow):
            return [*cards[:-1], replace(cards[-1], buttons=((group.card_id, f"Change {group.title.lower()}"),))]
        return cards

    starts = [_schedule_card(job), *cards_of(LIMIT, []), *_route_cards(view), *_notepad_cards(view)]
    return [
        starts + cards_of(SOURCES, _source_cards(view)),
        cards_of(MONITOR, _monitor_stage(view)),
        cards_of(SCRIPT, script_stage(job.script, script_role, problems)),
        _flow_stage(view) if view.conversion else [],
        [] if view.no_agent and job.script else prompt,
        cards_of(SKILLS, skills),
        cards_of(AGENT, _agent_stage(view)),
        [] if view.conversion else _flow_stage(view),
        delivery_stage(view.targets, problems) + cards_of(FAILURES, _failure_cards(view)),
        _error_stage(view),
    ]


def _item(job: JobRow) -> ListItem:
    return ListItem(
        job.id,
        preview(job.name),
        preview(job.schedule_words),
        status=status_of(job),
        badge=cause(job),
        group=_IN_TROUBLE if job.trouble else _SCHEDULED if job.active else _AT_REST,
        keywords=job.searched_text,
    )


def _schedule_card(job: JobRow) -> Card:
    if not job.active:
        upcoming = job.health.title()
    elif job.next_run_at:
        upcoming = f"{'Was due' if job.next_run_at < engine_time() else 'Next run'} {relative(job.next_run_at)}"
    else:
        upcoming = "No next run"
    faults = concerning(job.problems, *_ON_SCHEDULE_CARD)
    return card("trigger", "Schedule", upcoming, "clock", "blue", job.schedule_words, *faults)


def _route_cards(view: JobView) -> list[Card]:
    cards = []
    for route in view.routes:
        faults = [] if route.served else [Problem("route", "Hermes does not serve this route.", "warn")]
        subtitle, events = "Webhook that runs this job", f"On {', '.join(route.events) or 'every event'}."
        cards.append(card(f"route:{route.id}", route.name, subtitle, "broadcast", "blue", events, *faults))
    return cards


def _notepad_cards(view: JobView) -> list[Card]:
    if not view.notepad:
        return []
    notes = "\n".join(f"{note.entry.key}: {note.entry.value}" for note in view.notepad)
    subtitle = f"{count(len(view.notepad), 'note')} for its next run"
    return [card("notepad", "Notepad", subtitle, "note-pencil", "blue", notes)]


def _source_cards(view: JobView) -> list[Card]:
    """The jobs whose output it is given, itself included."""
    cards, missing = [], concerning(view.job.problems, "missing_context")
    for source in view.sources:
        body = f"Its latest output goes before the prompt. {source.status_words}." if source.status_words else ""
        gone = [problem for problem in missing if problem.about == source.id]
        cards.append(card(f"job:{source.id}", source.name, "Feeds this job", "link", "blue", body, *gone))
    if view.continuity:
        others = {source.id for source in view.sources}
        ignored = [problem for problem in missing if problem.about not in others]
        body = "What it last said goes before the prompt."
        cards.append(card("continuity", "Continuity", "Its own last output", "repeat", "blue", body, *ignored))
    return cards


def _monitor_stage(view: JobView) -> list[Card]:
    monitor, problems = view.monitor, view.job.problems
    if monitor is None:
        return []
    subtitle = f"Monitor, changed {relative(monitor.changed.at)}" if monitor.changed else "Monitor"
    ignored = [problem for problem in concerning(problems, "ignored_setting") if "monitor" in problem.about]
    faults = (*concerning(problems, "bad_monitor"), *ignored)
    body = "The agent runs only when this gives something new."
    return [card(f"monitor:{monitor.script}", monitor.source, subtitle, "eye", "orange", body, *faults)]


def _agent_stage(view: JobView) -> list[Card]:
    model, settings = view.model, view.settings
    if model is None:
        return []
    whose = {"job": "Model", "cron": "Model for all jobs"}.get(model.source, "Hermes' default model")
    tools = "" if settings.toolsets is None else f"Toolsets: {', '.join(settings.toolsets) or 'none'}"
    whose = "Only if the flow fails" if view.conversion else whose
    body = "\n".join(filter(None, (tools, settings.workdir and f"In {settings.workdir}")))
    faults = concerning(view.job.problems, *_ON_AGENT_CARD)
    return [card(AGENT.card_id, model.name or "Model", whose, AGENT.icon, AGENT.tone, body, *faults)]


def _flow_stage(view: JobView) -> list[Card]:
    flow = view.flow
    if flow is None:
        return []
    title, subtitle = (flow.name, f"Flow · {count(flow.nodes, 'node')}") if flow.name else ("Missing flow", "Flow")
    faults = [Problem("flow", problem) for problem in flow.problems]
    buttons = (("open", "Open flow"),)
    body = "\n".join(filter(None, (f"With {inputs_in_words(flow.inputs)}" if flow.inputs else "", flow.description)))
    if report := view.conversion:
        subtitle, body = "Flow, in place of the agent", conversion_in_words(view)
        faults += [Problem("flow", f"{report.learn_again} Learn it again.", "warn")] if report.learn_again else []
    return [card(FLOW_CARD, title, subtitle, "flow-arrow", "purple", body, *faults, buttons=buttons)]


def _failure_cards(view: JobView) -> list[Card]:
    if not view.failure_targets:
        return []
    names = ", ".join(target.text for target in view.failure_targets)
    faults = concerning(view.job.problems, "unreachable_failure_target")
    return [card("failures", "If it fails", names, "bell", "green", whom_reached(view.failure_targets), *faults)]


def _error_stage(view: JobView) -> list[Card]:
    if view.last_error is None:
        return []
    lines = count(view.last_error.lines, "line")
    subtitle = f"{relative(view.last_run.at)} · {lines}" if view.last_run else lines
    last_line = Problem("last_error", view.last_error.gist.rpartition("\n")[2])
    return [card("error", "Last error", subtitle, "x-circle", "bad", "", last_line)]
