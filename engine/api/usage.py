"""The tokens and cost of the paid calls that flows and routines have made."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.records.usage import PaidCall, UsageGrouping, UsageTotal, usage_totals

__all__ = ["PaidCall", "UsageGrouping", "UsageSummary", "UsageTotal", "calls", "summary"]


class UsageSummary(Struct, frozen=True):
    total: UsageTotal
    by: UsageGrouping
    groups: list[UsageTotal]
    """Days in their order, others the dearest first."""


@query()
def calls(context: Context, since: float = 0) -> list[PaidCall]:
    """Each paid call after that time, oldest first."""
    return list(context.workspace.runs.usage.calls(since))


@query()
def summary(context: Context, by: UsageGrouping, since: float = 0) -> UsageSummary:
    """The sums of the paid calls after that time."""
    total, groups = usage_totals(context.workspace.runs.usage.calls(since), by)
    return UsageSummary(total, by, groups)
