"""The daily and monthly budgets of a profile's jobs and flows, in `budgets.json`."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from engine.errors import InvalidInput
from engine.records.spending.amounts import Amount
from engine.storage.files import read_json, write_json
from engine.storage.locks import locked

BudgetKind = Literal["job", "flow"]
BudgetPeriod = Literal["day", "month"]
BudgetUnit = Literal["usd", "tokens"]
BudgetKey = tuple[BudgetKind, str]
# What a budget in dollars takes calls of unknown cost for: about what a dear model charges.
_ASSUMED_USD_A_MILLION_TOKENS = 10
_ASSUMED_USD_A_CALL = 0.01


class Allowance(Struct, frozen=True):
    """How much may be spent in each day or month."""

    amount: Annotated[float, Meta(gt=0)]
    unit: BudgetUnit = "usd"
    period: BudgetPeriod = "day"

    @property
    def words(self) -> str:
        """Such as "$5.00 a day"."""
        return f"{self.in_unit(self.amount)} a {self.period}"

    @property
    def next_period(self) -> str:
        return "tomorrow" if self.period == "day" else "next month"

    @property
    def unpriced_warning(self) -> str:
        return (
            f"The cost of its model calls is unknown, so its budget of {self.words} assumes "
            f"${_ASSUMED_USD_A_MILLION_TOKENS} for a million tokens. Give it a budget in tokens."
        )

    def in_unit(self, number: float) -> str:
        if self.unit == "tokens":
            return f"{number:,.0f} tokens"
        return f"${number:.6f}".rstrip("0") if 0.000001 <= number < 0.01 else f"${number:,.2f}"

    def first_day(self, today: date) -> date:
        return today if self.period == "day" else today.replace(day=1)

    def used_by(self, spent: Amount) -> float:
        """What has no price is assumed to be dear, so that it can't run on without end."""
        if self.unit == "tokens":
            return spent.tokens
        by_tokens = spent.unpriced_tokens * _ASSUMED_USD_A_MILLION_TOKENS / 1e6
        return round((spent.cost_usd or 0) + max(by_tokens, spent.unpriced_calls * _ASSUMED_USD_A_CALL), 9)

    def is_within(self, other: "Allowance") -> bool:
        """Whether it surely allows no more than the other."""
        return (self.unit, self.period) == (other.unit, other.period) and self.amount <= other.amount


class StoredBudget(Struct, frozen=True):
    """A job's or a flow's. A period is named by its first day, such as 2030-01-01."""

    kind: BudgetKind
    id: str
    allowance: Allowance
    paused_in: str = ""
    """The period in which the watch paused the job, or in which a schedule said that the flow is paused."""
    resumed_in: str = ""
    """The period in which it was resumed by hand. The budget does not hold for the rest of that."""

    @property
    def key(self) -> BudgetKey:
        return self.kind, self.id


class _BudgetFile(Struct, frozen=True):
    version: Literal[1]
    budgets: list[StoredBudget]


def read_budgets(data_dir: Path) -> dict[BudgetKey, StoredBudget]:
    """Raises for a damaged file, since it must not pass for one with no budgets."""
    path = data_dir / "budgets.json"
    try:
        return {budget.key: budget for budget in msgspec.convert(read_json(path), _BudgetFile).budgets}
    except FileNotFoundError:
        return {}
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{path} can't be read: {error}. Mend it, or delete it and set the budgets again.") from None


@contextmanager
def editing_budgets(data_dir: Path) -> Iterator[dict[BudgetKey, StoredBudget]]:
    with locked(data_dir / "locks" / "budgets.lock", 60):
        before = read_budgets(data_dir)
        budgets = dict(before)
        yield budgets
        if budgets != before:
            write_json(data_dir / "budgets.json", _BudgetFile(1, list(budgets.values())))
