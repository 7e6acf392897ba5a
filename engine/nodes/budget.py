"""What one run may still spend on models. Calls on many threads draw on it."""

import threading

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.errors import Refused
from engine.records.steps import StepFacts

LIMIT_REACHED = "The run reached its limit of"
"""How the error of such a run starts."""


class LimitReached(Refused):
    """The run may start no further call. No setting of a node or a loop catches this."""

    code = "limit_reached"


class _Share(Struct):
    """What one call under way has drawn."""

    facts: StepFacts
    calls: int = 0
    reserved: int = 0


class Budget:
    """A call is known by its `info`, which has its cost so far."""

    def __init__(
        self, max_calls: int = 2**62, max_cost_usd: float = float("inf"), calls: int = 0, cost_usd: float = 0
    ) -> None:
        """`calls` and `cost_usd` are what the run's earlier attempts spent."""
        self._max_calls = max_calls
        self._max_cost_usd = max_cost_usd
        self._calls = calls
        self._cost_usd = cost_usd
        self._shares: dict[int, _Share] = {}
        self._changed = threading.Condition()
        self.reached = ""
        """Which limit a call has run into, in words."""

    @property
    def calls_left(self) -> int:
        with self._changed:
            return max(0, self._max_calls - self._calls - sum(share.reserved for share in self._shares.values()))

    def spend(self, facts: StepFacts, cancellation: Cancellation) -> None:
        with self._changed:
            share = self._await_room(facts, cancellation, 1)
            share.calls += 1
            self._calls += 1

    def reserve(self, facts: StepFacts, cancellation: Cancellation, most: int) -> int:
        with self._changed:
            share = self._await_room(facts, cancellation, most)
            granted = min(most, self.calls_left)
            share.reserved += granted
            return granted

    def settle(self, facts: StepFacts) -> None:
        """A call has ended. One that reserved, and does not say what it used, is taken to have used it all."""
        with self._changed:
            share = self._shares.pop(id(facts), None) or _Share(facts)
            self._calls += max(0, facts.get("model_calls", share.calls + share.reserved) - share.calls)
            self._cost_usd += _cost(facts)
            self._changed.notify_all()

    def _await_room(self, facts: StepFacts, cancellation: Cancellation, wanted: int) -> _Share:
        own = self._shares.setdefault(id(facts), _Share(facts))
        # What others have reserved may come back. One that holds a reserve never waits, so no two wait for each other.
        while self.calls_left < wanted and not own.reserved and any(one.reserved for one in self._shares.values()):
            cancellation.raise_if_cancelled()
            self._changed.wait(0.1)
        cost_usd = self._cost_usd + sum(_cost(share.facts) for share in self._shares.values())
        if not self.calls_left:
            self.reached = f"{self._max_calls:,} model call{'' if self._max_calls == 1 else 's'}"
        elif round(cost_usd, 9) >= self._max_cost_usd:
            self.reached = f"${self._max_cost_usd:,g}"
        if self.reached:
            raise LimitReached(f"{LIMIT_REACHED} {self.reached}.")
        return own


def _cost(facts: StepFacts) -> float:
    cost = facts.get("cost_usd")
    return cost if isinstance(cost, int | float) and cost > 0 else 0
