"""What model calls used, and the sums of that."""

from collections.abc import Callable, Hashable, Iterable
from typing import TypeVar

from msgspec import Struct

from engine.flow.wording import count_in_words, dollars_in_words

Key = TypeVar("Key", bound=Hashable)


class Amount(Struct, gc=False):
    """Tokens and dollars. What nobody priced is never taken as free: it is counted apart."""

    tokens: int = 0
    """All of them, priced or not."""
    cost_usd: float | None = None
    """Of the part that has a price. None if no part has."""
    unpriced_tokens: int = 0
    """The tokens that `cost_usd` leaves out."""
    unpriced_calls: int = 0
    """The calls that `cost_usd` leaves out. One may have no tokens either, as a picture has none."""

    def add(self, other: "Amount") -> None:
        self.tokens += other.tokens
        self.unpriced_tokens += other.unpriced_tokens
        self.unpriced_calls += other.unpriced_calls
        if other.cost_usd is not None:
            self.cost_usd = (self.cost_usd or 0) + other.cost_usd

    def times(self, factor: float) -> "Amount":
        cost = None if self.cost_usd is None else self.cost_usd * factor
        counts = (self.tokens, self.unpriced_tokens, self.unpriced_calls)
        tokens, unpriced_tokens, unpriced_calls = (round(count * factor) for count in counts)
        return Amount(tokens, cost, unpriced_tokens, unpriced_calls)

    @property
    def words(self) -> str:
        """Such as "$1.20", "35k tokens" or "$1.20 + 35k tokens"."""
        parts = [] if self.cost_usd is None else [dollars_in_words(self.cost_usd)]
        if self.unpriced_tokens:
            parts.append(f"{count_in_words(self.unpriced_tokens)} tokens")
        elif self.unpriced_calls:
            parts.append(f"{self.unpriced_calls:,} unpriced {'call' if self.unpriced_calls == 1 else 'calls'}")
        return " + ".join(parts) or "Nothing"


class Charge(Struct, frozen=True, gc=False):
    """What one job or flow used of one model on one day. No call is in two charges."""

    day: str
    """Such as 2030-01-31, on Hermes' clock."""
    job_id: str
    """Of the cron job whose agent made the calls, or that started the flow. Empty for any other run of a flow."""
    flow_id: str
    """Of a flow or a routine. Empty for a job's agent."""
    flow_name: str
    model: str
    """Empty if it was not recorded."""
    amount: Amount
    runs: int
    """How many runs of the job's agent these are. 0 for a flow's calls."""


def amount_of(tokens: int, cost_usd: float | None, calls: int = 1) -> Amount:
    """Of calls that were all priced, or all not."""
    return Amount(tokens, None, tokens, calls) if cost_usd is None else Amount(tokens, cost_usd)


def total_of(charges: Iterable[Charge]) -> Amount:
    total = Amount()
    for charge in charges:
        total.add(charge.amount)
    return total


def totals_by(charges: Iterable[Charge], key: Callable[[Charge], Key]) -> dict[Key, Amount]:
    totals: dict[Key, Amount] = {}
    for charge in charges:
        if (total := totals.get(group := key(charge))) is None:
            total = totals[group] = Amount()
        total.add(charge.amount)
    return totals
