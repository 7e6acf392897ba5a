"""Holds a flow's runs to its daily or monthly budget."""

import threading
from datetime import date, datetime, time

from engine.errors import Refused
from engine.home.crons.schedule import zone_of
from engine.home.profiles import Home
from engine.nodes.budget import BUDGET_USED
from engine.records.budgets import StoredBudget, read_budgets
from engine.records.spending.amounts import Amount, amount_of
from engine.records.steps import StepFacts
from engine.records.usage import UsageTable


class FlowBudget:
    """One flow's. Each check sees the budget as it is then, and what other runs have spent meanwhile."""

    def __init__(self, home: Home, usage: UsageTable, flow_id: str, name: str) -> None:
        self._home, self._usage, self._flow_id, self._name = home, usage, flow_id, name
        self._lock = threading.Lock()
        self._spent, self._last_row = Amount(), 0
        self.first_day = date.min
        """Of the period that was last checked."""

    def why_paused(self, call: StepFacts | None = None) -> str:
        """Empty if it is not. `call` has what a call under way has spent, which is not on record yet."""
        budget = read_budgets(self._home.data_dir).get(("flow", self._flow_id))
        if budget is None:
            return ""
        allowance, spent = budget.allowance, _amount_of(call or {})
        with self._lock:
            self._catch_up(budget)
            spent.add(self._spent)
        if allowance.used_by(spent) < allowance.amount or budget.resumed_in == self.first_day.isoformat():
            return ""
        assumed = f" {allowance.unpriced_warning}" if allowance.unit == "usd" and spent.unpriced_calls else ""
        return (
            f"{BUDGET_USED} {allowance.words}, so {self._name} is paused until {allowance.next_period}. "
            f"To go on sooner, raise it or run `clew budget resume --flow {self._flow_id}`.{assumed}"
        )

    def refuse_if_paused(self) -> None:
        if why := self.why_paused():
            raise Refused(why)

    def blind_spot(self) -> str:
        """Says that a budget in dollars assumes a price, if calls of unknown cost were made in this period."""
        budget = read_budgets(self._home.data_dir).get(("flow", self._flow_id))
        if budget is None or budget.allowance.unit != "usd":
            return ""
        with self._lock:
            self._catch_up(budget)
        return budget.allowance.unpriced_warning if self._spent.unpriced_calls else ""

    def _catch_up(self, budget: StoredBudget) -> None:
        zone = zone_of(self._home)
        first_day = budget.allowance.first_day(datetime.now(zone).date())
        if first_day != self.first_day:
            self._spent, self._last_row, self.first_day = Amount(), 0, first_day
        since = datetime.combine(first_day, time(), zone).timestamp()
        sums, self._last_row = self._usage.spent_by_flow(self._flow_id, since, self._last_row)
        for tokens, cost_usd, calls in sums:
            self._spent.add(amount_of(tokens, cost_usd, calls))


def _amount_of(call: StepFacts) -> Amount:
    figures = (call.get("input_tokens"), call.get("output_tokens"), call.get("cost_usd"))
    tokens_in, tokens_out, cost_usd = (one if isinstance(one, int | float) and one > 0 else 0 for one in figures)
    return amount_of(int(tokens_in + tokens_out), None if call.get("cost_usd") is None else cost_usd, calls=0)
