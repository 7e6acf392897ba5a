"""Adds the profiles' charges up, and forecasts the month."""

import calendar
from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta

from msgspec import Struct

from engine.api.overview.model import SpendDay, Spending, SpendLine, Subject
from engine.home.crons.jobs import Job
from engine.home.crons.runs import COST_DAYS
from engine.records.spending import Amount, Charge, total_of, totals_by

_RECENT_DAYS = 7


class ProfileSpending(Struct, frozen=True):
    """One profile's part of `Spending`."""

    agents_by_day: dict[str, Amount] = {}
    flows_by_day: dict[str, Amount] = {}
    by_job: list[SpendLine] = []
    by_flow: list[SpendLine] = []
    without_job: list[SpendLine] = []
    """What flows spent that no job started."""
    by_model: dict[str, Amount] = {}
    to_come: Amount | None = None
    """In the rest of this month."""


def first_day_needed(today: date) -> date:
    return min(today.replace(day=1), today - timedelta(days=COST_DAYS - 1))


def profile_spending(
    profile: str, charges: Sequence[Charge], today: date, names: Mapping[str, str], to_come: Amount
) -> ProfileSpending:
    """`names` are those of jobs, by id."""
    first = (today - timedelta(days=COST_DAYS - 1)).isoformat()
    shown = [charge for charge in charges if charge.day >= first]
    of_flows = [charge for charge in shown if charge.flow_id]
    flow_names = {charge.flow_id: charge.flow_name for charge in of_flows}

    def flow_lines(some: Iterable[Charge]) -> list[SpendLine]:
        return [
            SpendLine(Subject(profile, "routine" if key.startswith("rt_") else "flow", key, flow_names[key]), amount)
            for key, amount in totals_by(some, lambda charge: charge.flow_id).items()
        ]

    # What a flow spent stays under the flow once its job is gone, as a one-off soon is.
    of_jobs = (charge for charge in shown if charge.job_id in names or not charge.flow_id)
    return ProfileSpending(
        agents_by_day=totals_by((charge for charge in charges if not charge.flow_id), lambda charge: charge.day),
        flows_by_day=totals_by((charge for charge in charges if charge.flow_id), lambda charge: charge.day),
        by_job=[
            SpendLine(Subject(profile, "job", key, names.get(key) or f"Deleted job {key}"), amount)
            for key, amount in totals_by(of_jobs, lambda charge: charge.job_id).items()
        ],
        by_flow=flow_lines(of_flows),
        without_job=flow_lines(charge for charge in of_flows if charge.job_id not in names),
        by_model=totals_by(shown, lambda charge: charge.model),
        to_come=to_come,
    )


def days_left_in_month(today: date, day_gone: float) -> float:
    """`day_gone` is the share of today that has passed."""
    return calendar.monthrange(today.year, today.month)[1] - today.day + 1 - day_gone


def spending_ahead(charges: Sequence[Charge], today: date, day_gone: float, jobs: Iterable[Job]) -> Amount:
    """In the rest of the month, at the rate of the last seven days. A job that will not run again adds nothing.

    A job that began within those days, or became a flow, is taken at its rate since then.
    """
    going_on = {job.id: job.conversion for job in jobs if job.active and job.schedule.kind != "once"} | {"": None}
    converted_on = {key: date.fromtimestamp(each.adopted_at).isoformat() for key, each in going_on.items() if each}
    first = (today - timedelta(days=_RECENT_DAYS)).isoformat()
    older = {charge.job_id for charge in charges if charge.day < first}
    recent: dict[str, list[Charge]] = {}
    for charge in charges:
        is_outdated = not charge.flow_id and charge.day <= converted_on.get(charge.job_id, "")
        if charge.day >= first and charge.job_id in going_on and not is_outdated:
            recent.setdefault(charge.job_id or charge.flow_id, []).append(charge)
    ahead = Amount()
    for key, own in recent.items():
        # A new flow that no job starts is not taken so: one run by hand is no habit.
        since = min(each.day for each in own) if own[0].job_id and key not in older else first
        days = (today - date.fromisoformat(max(since, converted_on.get(key, "")))).days + day_gone
        ahead.add(total_of(own).times(days_left_in_month(today, day_gone) / max(1, days)))
    return ahead


def spending_of(parts: Sequence[ProfileSpending], today: date) -> Spending:
    agents, flows = _merged(part.agents_by_day for part in parts), _merged(part.flows_by_day for part in parts)
    both = _merged((agents, flows))
    days = [(today - timedelta(days=back)).isoformat() for back in reversed(range(COST_DAYS))]
    month = _sum(amount for day, amount in both.items() if day >= today.replace(day=1).isoformat())
    by_job = [line for part in parts for line in part.by_job]
    spenders = _dearest_first([*by_job, *(line for part in parts for line in part.without_job)])
    models = _merged(part.by_model for part in parts)
    return Spending(
        days=[SpendDay(day, agents.get(day, Amount()), flows.get(day, Amount())) for day in days],
        total=_sum(line.amount for line in spenders),
        today=both.get(days[-1], Amount()),
        month=month,
        forecast=_sum([month, *(part.to_come for part in parts if part.to_come)]),
        spenders=spenders,
        by_job=_dearest_first(by_job),
        by_flow=_dearest_first(line for part in parts for line in part.by_flow),
        by_model=_dearest_first(
            SpendLine(Subject("", "model", name, name or "Not recorded"), amount) for name, amount in models.items()
        ),
    )


def dearness(amount: Amount) -> tuple[float, int, int]:
    return amount.cost_usd or 0, amount.unpriced_tokens, amount.tokens


def _dearest_first(lines: Iterable[SpendLine]) -> list[SpendLine]:
    return sorted(lines, key=lambda line: dearness(line.amount), reverse=True)


def _merged(parts: Iterable[dict[str, Amount]]) -> dict[str, Amount]:
    totals: dict[str, Amount] = {}
    for part in parts:
        for key, amount in part.items():
            totals.setdefault(key, Amount()).add(amount)
    return totals


def _sum(amounts: Iterable[Amount]) -> Amount:
    total = Amount()
    for amount in amounts:
        total.add(amount)
    return total
