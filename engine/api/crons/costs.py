"""What one job has cost lately. The sums are the Overview's."""

from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo

from msgspec import Struct

from engine.home.crons.runs import COST_DAYS, Spend
from engine.home.profiles import Home
from engine.records.spending import read_ledger, total_of


class Costs(Struct, frozen=True):
    """What a job has used in the last 30 days, with its trials and the flow that it starts."""

    runs: int
    """Of its agent."""
    tokens: int
    cost_usd: float | None
    """Of the calls that have a price; None if there is none."""
    unknown_runs: int
    estimated: bool
    unpriced_tokens: int
    """Those that `cost_usd` leaves out."""


def job_costs(home: Home, job_id: str, spends: Sequence[Spend], zone: tzinfo | None, remember: bool) -> Costs:
    first_day = datetime.now(zone).date() - timedelta(days=COST_DAYS - 1)
    charges = [charge for charge in read_ledger(home, first_day, remember).charges if charge.job_id == job_id]
    total, since = total_of(charges), datetime.combine(first_day, time(), zone).timestamp()
    recent = [spend for spend in spends if spend.started_at >= since]
    return Costs(
        runs=max(len(recent), sum(charge.runs for charge in charges)),
        tokens=total.tokens,
        cost_usd=total.cost_usd,
        unknown_runs=sum(spend.cost_usd is None for spend in recent),
        estimated=any(spend.estimated for spend in spends[: len(recent) or 1]),
        unpriced_tokens=total.unpriced_tokens,
    )
