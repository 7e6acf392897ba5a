"""What a profile will spend in the rest of the month."""

import calendar
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta

from engine.home.crons.jobs import Job
from engine.home.crons.timing import runs_left
from engine.home.crons.week import runs_ahead
from engine.records.spending import Amount, Charge, total_of

_RECENT_DAYS = 7
_MINUTES_A_DAY = 1440


def spending_ahead(charges: Iterable[Charge], now: datetime, jobs: Iterable[Job]) -> Amount:
    """`now` is on Hermes' clock. A job that will not run again adds nothing."""
    by_job: defaultdict[str, list[Charge]] = defaultdict(list)
    for charge in charges:
        by_job[charge.job_id].append(charge)
    # One run by hand is no habit, so a new flow is spread over all seven days.
    ahead = _at_their_rate(by_job[""], _first_recent_day(now), now)
    for job in jobs:
        if job.id in by_job and job.schedule.kind != "once":
            ahead.add(_of_job(job, by_job[job.id], now))
    return ahead


def _of_job(job: Job, charges: list[Charge], now: datetime) -> Amount:
    runs_planned, days_planned = _planned(job, now)
    first = _first_recent_day(now)
    since = max(first, min(charge.day for charge in charges))
    if job.conversion:
        converted_on = datetime.fromtimestamp(job.conversion.adopted_at, now.tzinfo).date().isoformat()
        charges = [charge for charge in charges if charge.flow_id or charge.day > converted_on]
        since = max(since, converted_on)
    latest = [charge for charge in charges if charge.day >= first] or charges
    runs = sum(charge.runs for charge in latest)
    if runs and not (job.script or job.monitor):
        return total_of(latest).times(runs_planned / runs)
    # A script or a flow decides whether a run costs anything. A rare job still spends only on the days that it runs.
    most = total_of(latest).times(days_planned / max(1, len({charge.day for charge in latest})))
    return min(_at_their_rate(charges, since, now), most, key=lambda amount: (amount.tokens, amount.cost_usd or 0))


def _planned(job: Job, now: datetime) -> tuple[int, int]:
    """How many runs it has left in the month, and on how many days."""
    schedule, today, last_day = job.schedule, now.date(), _last_day(now)
    is_daily = schedule.kind == "cron" and schedule.text.split()[2:] == ["*", "*", "*"]
    is_daily |= schedule.kind == "interval" and schedule.minutes > 0 and _MINUTES_A_DAY % schedule.minutes == 0
    # Where all days are alike, one stands for the rest. Hermes may have stored another time for the next run.
    is_soon = job.next_run_at is not None and job.next_run_at < now.timestamp() + 86400
    until = (
        min(last_day, today + timedelta(days=2)) if is_daily and is_soon and runs_left(job) == math.inf else last_day
    )
    runs: Counter[date] = Counter()
    for span in runs_ahead(job, now.timestamp(), until):
        runs[datetime.fromtimestamp(span.first, schedule.zone).date()] += span.count
    days_after = (last_day - until).days if runs[until] else 0
    return runs.total() + runs[until] * days_after, len(runs) + days_after


def _at_their_rate(charges: Sequence[Charge], since: str, now: datetime) -> Amount:
    day_gone = (now.hour + now.minute / 60) / 24
    days = (now.date() - date.fromisoformat(since)).days + day_gone
    days_left = _last_day(now).day - now.day + 1 - day_gone
    return total_of(charge for charge in charges if charge.day >= since).times(days_left / max(1, days))


def _first_recent_day(now: datetime) -> str:
    return (now.date() - timedelta(days=_RECENT_DAYS)).isoformat()


def _last_day(now: datetime) -> date:
    return now.date().replace(day=calendar.monthrange(now.year, now.month)[1])
