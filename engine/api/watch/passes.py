"""One pass of the watch over all of a home's profiles."""

import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from functools import partial
from typing import TYPE_CHECKING

from engine.alerts.enforcing import enforce_budgets
from engine.alerts.reports import chats_of, forget_old_passes, latest_entries, recover_undelivered, report_text
from engine.alerts.watch_job import watch_jobs, watch_status
from engine.alerts.watch_memory import WatchMemory, editing_memory, read_memory
from engine.api.core.context import Context, OpenProfile
from engine.api.core.use_case import command, query
from engine.api.overview.causes import grouped
from engine.api.overview.concerns import CausedConcern, find_concerns, noting_faults, of_file
from engine.api.watch.news import ProfileNews, message_of, name_of
from engine.home.crons.checkup import Checkup, check_jobs
from engine.home.crons.jobs import Job
from engine.home.gateway_control import gateway_status
from engine.home.profiles import Home

if TYPE_CHECKING:
    from engine.home.crons.editing import CronEditor

_ALIKE_LISTED_APART = 3
_MOST_DETAILED = 20


@query(masks_itself=True)
def preview(context: Context) -> str:
    """What the next pass would report. Nothing is paused, and nothing counts as told."""
    return report_text(_news(context, read_memory(context.home), enforces=False))


@command(masks_itself=True)
def report(context: Context) -> str:
    """What the watch's job does: enforce the jobs' budgets, and give what is new, for Hermes to deliver."""
    home = context.home
    watch = next((job for profile, job in watch_jobs(home) if profile.profile == home.profile), None)
    with editing_memory(home) as memory:
        again = recover_undelivered(memory, home, watch, partial(_send, context)) if watch else []
        memory.printed = latest_entries([*again, *_news(context, memory, enforces=True)])
        memory.printed_at = time.time()
    if watch:
        forget_old_passes(home, watch)
    return report_text(memory.printed)


def _news(context: Context, memory: WatchMemory, enforces: bool) -> list[str]:
    began, names = time.time(), context.home.profiles()
    troubles: list[CausedConcern] = []
    endings: list[str] = []
    for name in names:
        home = Home(context.home.root, name, context.home.demo)
        with closing(OpenProfile(home, None, context.profile.client_machine)) as profile:
            within = Context(profile, context.actor, "", context.cancellation)
            news = _news_of_profile(within, context.home, memory, enforces)
        troubles += news.troubles
        endings += news.endings
    memory.told = {key: told for key, told in memory.told.items() if told.profile in names}
    memory.looked_at = began
    return [*_entries(troubles), *_together(endings)]


def _news_of_profile(context: Context, watching: Home, memory: WatchMemory, enforces: bool) -> ProfileNews:
    home, remember, checkup = context.home, not context.actor.read_only, None
    faults: list[str] = []
    if enforces:
        with noting_faults(home, faults):
            enforce_budgets(home, partial(_editor, context), partial(_tell_jobs_chats, context))
    with noting_faults(home, faults):
        checkup = check_jobs(home, remember=remember, remember_runs=remember)
    concerns = find_concerns(home, checkup or Checkup(), lambda: context.workspace, remember)
    if any(cause.action != "open" for _, cause in concerns) and not _has_gateway_apart(home, watching):
        concerns = [(concern, cause) for concern, cause in concerns if cause.action == "open"]
    return ProfileNews(home, checkup, [*(of_file(home, fault) for fault in faults), *concerns], memory, remember)


def _has_gateway_apart(home: Home, watching: Home) -> bool:
    """Only then can the watch outlast this profile's gateway. Of its own it would tell too late."""
    return home.profile != watching.profile and gateway_status(watching).state == "running"


def _editor(context: Context) -> "CronEditor":
    from engine.home.crons.editing import CronEditor

    return CronEditor(context.home, context.workspace.bridge)


def _tell_jobs_chats(context: Context, job: Job, why: str) -> None:
    """A watch that delivers to nobody must not pause a job in silence."""
    if not watch_status(context.home).tells_somebody:
        for chat in chats_of(context.home, job):
            _send(context, chat, report_text([f"Job {job.name} is paused. {why}"]))


def _send(context: Context, target: str, text: str) -> str:
    from engine.run.delivery import send

    return send(context.workspace, [target], text)


def _entries(troubles: list[CausedConcern]) -> Iterator[str]:
    """Many with one cause are one entry. In a long report, the last are only named."""
    entries: list[tuple[str, str]] = []
    for group in grouped(troubles):
        if len(group.concerns) > _ALIKE_LISTED_APART:
            names = ", ".join(name_of(concern.subject) for concern in group.concerns)
            entries.append((names, f"{message_of(group.title)}: {names}. The newest: {message_of(group.detail)}"))
            continue
        for concern in group.concerns:
            name = name_of(concern.subject)
            # The message of a suspect run counts them itself.
            has_streak = concern.bad_runs > 1 and concern.kind != "suspect"
            streak = f" ({concern.bad_runs:,} bad runs in a row)" if has_streak else ""
            entries.append((name, f"{name} needs attention{streak}: {message_of(concern.message)}"))
    yield from (text for _, text in entries[:_MOST_DETAILED])
    if rest := entries[_MOST_DETAILED:]:
        yield f"These need attention too, as `clew overview` explains: {', '.join(names for names, _ in rest)}."


def _together(endings: Sequence[str]) -> Sequence[str]:
    return endings if len(endings) <= _MOST_DETAILED else [" ".join(endings)]
