"""What one run may still spend on models. Calls on many threads draw on it."""

import threading
from collections.abc import Callable

from engine.errors import Refused
from engine.flow.wording import count
from engine.records.steps import StepFacts

LIMIT_REACHED = "The run reached its limit of"
"""How the error of such a run starts."""
BUDGET_USED = "The flow has used its budget of"
"""How the error starts of a run that its flow's daily or monthly budget stopped."""


class LimitReached(Refused):
    """The run may start no further call. No setting of a node or a loop catches this."""

    code = "limit_reached"


class Budget:
    """A node's call is known by its `info`, which has its cost so far."""

    def __init__(
        self, max_calls: int = 2**62, max_cost_usd: float = float("inf"), calls: int = 0, cost_usd: float = 0
    ) -> None:
        """`calls` and `cost_usd` are what the run's earlier attempts spent."""
        self._max_calls = max_calls
        self._max_cost_usd = max_cost_usd
        self._calls = calls
        self._cost_usd = cost_usd
        self._under_way: dict[int, tuple[StepFacts, int]] = {}
        """The `info` of each, and how many calls it has drawn."""
        self._lock = threading.Lock()
        self.reached = ""
        """Which limit a call has run into, in words."""
        self.why_paused: Callable[[StepFacts], str] = lambda info: ""
        """Asks the flow's daily or monthly budget. What it says becomes `reached`."""

    @property
    def calls_left(self) -> int:
        return max(0, self._max_calls - self._calls)

    def spend(self, info: StepFacts) -> None:
        paused = self.why_paused(info)
        with self._lock:
            self.reached = self.reached or paused
            if self.reached.startswith(BUDGET_USED):
                raise LimitReached(self.reached)
            cost_usd = self._cost_usd + sum(_cost(facts) for facts, _ in self._under_way.values())
            if not self.calls_left:
                self.reached = count(self._max_calls, "model call")
            elif round(cost_usd, 9) >= self._max_cost_usd:
                self.reached = f"${self._max_cost_usd:,g}"
            if self.reached:
                raise LimitReached(f"{LIMIT_REACHED} {self.reached}.")
            _, drawn = self._under_way.get(id(info), (info, 0))
            self._under_way[id(info)] = info, drawn + 1
            self._calls += 1

    def settle(self, info: StepFacts) -> None:
        """A node's call has ended. A tool may have asked a model more often than it drew."""
        with self._lock:
            _, drawn = self._under_way.pop(id(info), (info, 0))
            self._calls += max(0, info.get("model_calls", 0) - drawn)
            self._cost_usd += _cost(info)


def _cost(facts: StepFacts) -> float:
    cost = facts.get("cost_usd")
    return cost if isinstance(cost, int | float) and cost > 0 else 0
