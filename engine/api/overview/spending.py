"""Adds the profiles' charges up."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import date, timedelta
from typing import TypeVar

from msgspec import Struct, field

from engine.api.overview.model import SpendDay, Spending, SpendLine, Subject
from engine.flow.targets import is_routine_id
from engine.home.crons.runs import COST_DAYS
from engine.records.spending import Amount, Charge, total_of, totals_by

Key = TypeVar("Key")


class ProfileSpending(Struct, frozen=True):
    """One profile's part of `Spending`."""

    agents_by_day: dict[int, Amount] = {}
    """By how many days ago it was on this profile's clock. Another's may show another date."""
    flows_by_day: dict[int, Amount] = {}
    by_job: list[SpendLine] = []
    by_flow: list[SpendLine] = []
    without_job: list[SpendLine] = []
    """What flows spent that no job started."""
    by_model: dict[str, Amount] = {}
    month: Amount = field(default_factory=Amount)
    to_come: Amount = field(default_factory=Amount)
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
            SpendLine(Subject(profile, "routine" if is_routine_id(key) else "flow", key, flow_names[key]), amount)
            for key, amount in totals_by(some, lambda charge: charge.flow_id).items()
        ]

    ago_by_day = {(today - timedelta(days=ago)).isoformat(): ago for ago in range(COST_DAYS)}

    def days_ago(charge: Charge) -> int:
        return ago_by_day.get(charge.day, 0)

    first_of_month = today.replace(day=1).isoformat()
    # What a flow spent stays under the flow once its job is gone, as a one-off soon is.
    of_jobs = (charge for charge in shown if charge.job_id in names or not charge.flow_id)
    return ProfileSpending(
        agents_by_day=totals_by((charge for charge in shown if not charge.flow_id), days_ago),
        flows_by_day=totals_by(of_flows, days_ago),
        by_job=[
            SpendLine(Subject(profile, "job", key, names.get(key) or f"Deleted job {key}"), amount, key not in names)
            for key, amount in totals_by(of_jobs, lambda charge: charge.job_id).items()
        ],
        by_flow=flow_lines(of_flows),
        without_job=flow_lines(charge for charge in of_flows if charge.job_id not in names),
        by_model=totals_by(shown, lambda charge: charge.model),
        month=total_of(charge for charge in charges if charge.day >= first_of_month),
        to_come=to_come,
    )


def spending_of(parts: Sequence[ProfileSpending], today: date) -> Spending:
    agents, flows = _merged(part.agents_by_day for part in parts), _merged(part.flows_by_day for part in parts)
    days = [
        SpendDay((today - timedelta(days=ago)).isoformat(), agents.get(ago, Amount()), flows.get(ago, Amount()))
        for ago in reversed(range(COST_DAYS))
    ]
    month = _sum(part.month for part in parts)
    by_job = [line for part in parts for line in part.by_job]
    spenders = _dearest_first([*by_job, *(line for part in parts for line in part.without_job)])
    models = _merged(part.by_model for part in parts)
    return Spending(
        days=days,
        total=_sum(line.amount for line in spenders),
        today=_sum([days[-1].jobs, days[-1].flows]),
        month=month,
        forecast=_sum([month, *(part.to_come for part in parts)]),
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


def _merged(parts: Iterable[dict[Key, Amount]]) -> dict[Key, Amount]:
    totals: dict[Key, Amount] = {}
    for part in parts:
        for key, amount in part.items():
            totals.setdefault(key, Amount()).add(amount)
    return totals


def _sum(amounts: Iterable[Amount]) -> Amount:
    total = Amount()
    for amount in amounts:
        total.add(amount)
    return total
