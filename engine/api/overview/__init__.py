"""All profiles of a home at a glance: what needs attention, what it costs, and what is ahead."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack

from msgspec.structs import replace

from engine.alerts.watch_job import watch_status
from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.masking import masked
from engine.api.core.use_case import query
from engine.api.cron_health import CronHealth
from engine.api.overview.causes import grouped
from engine.api.overview.model import (
    BudgetUse,
    Concern,
    ConcernGroup,
    HomeOverview,
    JobSaving,
    PlannedRuns,
    ProfileSummary,
    SpendDay,
    Spending,
    SpendLine,
    Subject,
    WaitingQuestion,
    Waste,
)
from engine.api.overview.reader import OverviewChanged, OverviewReader, files_mark
from engine.api.overview.spending import dearness, spending_of
from engine.bridge.cancellation import Cancellation
from engine.home.gateway_control import GatewayStatus
from engine.home.gateway_state import gateway_state
from engine.home.profiles import Home
from engine.records.spending import Amount
from engine.storage.files import digest

__all__ = [
    "Amount",
    "BudgetUse",
    "Concern",
    "ConcernGroup",
    "GatewayStatus",
    "HomeOverview",
    "JobSaving",
    "OverviewChanged",
    "PlannedRuns",
    "ProfileSummary",
    "SpendDay",
    "SpendLine",
    "Spending",
    "Subject",
    "WaitingQuestion",
    "Waste",
    "current",
]

_LOOK_S = 2
_RECHECK_S = 60


@query(masks_itself=True)
def current(context: Context, wait: bool = False, all_profiles: bool = True) -> HomeOverview:
    """Hermes is not started. Older runs that were never judged are judged in the background, or first with `wait`."""
    reader = context.profile.part(OverviewReader)
    read, now = reader.read(context, reader.homes() if all_profiles else [context.home], wait), time.time()
    surveys = [survey for _, survey in read]
    gateways: dict[str, GatewayStatus] = {}
    for gateway, survey in read:
        is_needed = gateway.profile == "default" or survey.summary.active_jobs or survey.findings
        if gateway.state == "stopped" and not is_needed:
            continue
        known = gateways.get(gateway.profile, gateway)
        gateways[gateway.profile] = replace(known, serves=tuple(dict.fromkeys(known.serves + gateway.serves)))
    questions = (WaitingQuestion(survey.summary.name, waiting) for survey in surveys for waiting in survey.waiting)
    watch = watch_status(context.home)
    overview = HomeOverview(
        now=now,
        home_key=_home_key(context.home),
        profiles=[replace(survey.summary, is_watched=watch.is_active) for survey in surveys],
        attention=grouped(finding for survey in surveys for finding in survey.findings),
        questions=sorted(questions, key=lambda question: question.waiting.run.attempt_started),
        gateways=list(gateways.values()),
        spending=spending_of([survey.spending for survey in surveys], surveys[0].today),
        week=[],
        waste=sorted((each for s in surveys for each in s.waste), key=lambda each: dearness(each.amount), reverse=True),
        savings=[saving for survey in surveys for saving in survey.savings],
        budgets=sorted((budget for survey in surveys for budget in survey.budgets), key=lambda budget: -budget.share),
        watch=watch,
        unjudged=reader.unjudged,
        judged=reader.judged,
    )
    week = sorted((runs for survey in surveys for runs in survey.week), key=lambda runs: runs.at)
    return replace(masked(overview, context.actor), week=week)


@watches(OverviewChanged)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[OverviewChanged]:
    """A look at a few files of each profile costs less than having the system watch their folders."""
    reader, news = profile.part(OverviewReader), threading.Event()
    troubles: object = None

    def hear(health: CronHealth) -> None:
        nonlocal troubles
        if troubles != (troubles := health.in_trouble):
            news.set()

    with ExitStack() as watching:
        watching.enter_context(stop.waking(news.set))
        # The open profile's scripts and skills are watched anyway.
        profile.events.add(CronHealth, hear, watched=True)
        watching.callback(profile.events.remove, CronHealth, hear)
        reader.watchers += 1
        try:
            seen, told_at, homes = None, 0.0, reader.homes()
            while not stop.cancelled:
                marks = [_gateway_mark(homes[0]), *map(files_mark, homes), *map(reader.job_files_mark, homes)]
                if marks != seen or news.is_set() or time.monotonic() > told_at + _RECHECK_S:
                    news.clear()
                    seen, told_at, homes = marks, time.monotonic(), reader.homes()
                    yield OverviewChanged()
                news.wait(_LOOK_S)
        finally:
            reader.watchers -= 1


def _home_key(home: Home) -> str:
    import platform

    import psutil

    # Machines that were made from one image share their name and their paths.
    return digest(f"{platform.node()} {psutil.boot_time():.0f} {home.root.resolve()}")[:20]


def _gateway_mark(root: Home) -> object:
    state = gateway_state(root)
    return state.running, state.pid, state.platforms
