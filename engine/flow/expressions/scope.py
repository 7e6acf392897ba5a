"""What an expression is evaluated in: its names, the run's clock, and an allowance of time and size."""

from collections.abc import Callable, Mapping
from datetime import datetime, tzinfo
from functools import cached_property
from time import thread_time
from typing import Any, Final

from engine.errors import InvalidInput
from engine.flow.values import MAX_CHARACTERS
from engine.storage.files import MIB

MAX_SECONDS = 3
SECONDS_PER_ITEM = 0.0001
"""More time for each item of a list that the expression is given."""
MAX_MADE_BYTES = 128 * MIB
BYTES_PER_ITEM = 1024
LARGE = 256
"""The length from which a text or a list that an expression makes is counted."""
TOO_LONG = f"The text would be longer than {MAX_CHARACTERS:,} characters."
_STEPS_PER_LOOK = 64

NameScope = dict[str, Any]
"""Values by name. The keys below can't be names, so no expression reaches them."""
CLOCK: Final = " clock"
ALLOWANCE: Final = " allowance"
SECRET: Final = " secret"
Evaluator = Callable[[NameScope], Any]


class MissingValue(InvalidInput):
    """A name, a field or an item that is not there. `default` and `is defined` allow it."""


class RunClock:
    """The one moment that `now()` gives throughout a run. The zone is looked up only if it is needed."""

    def __init__(
        self, timestamp: float, find_zone: Callable[[], tzinfo | None] = lambda: None, most_seconds: float = 0
    ) -> None:
        """`most_seconds` takes the place of an expression's usual time, for a preview."""
        self.timestamp = timestamp
        self.most_seconds = most_seconds
        self._find_zone = find_zone

    @cached_property
    def zone(self) -> tzinfo | None:
        """None is this machine's."""
        return self._find_zone()

    def now(self) -> datetime:
        return datetime.fromtimestamp(int(self.timestamp)).astimezone(self.zone)


class WorkAllowance:
    """The processor time that an expression may still take, and the memory that it may still ask for."""

    def __init__(self, values: Mapping[str, Any], most_seconds: float = 0) -> None:
        lists = [value for value in values.values() if type(value) in (list, str)]
        # A text may hold a list as JSON.
        items = max((len(value) // (1 if type(value) is list else 64) for value in lists), default=0)
        self._seconds = most_seconds or MAX_SECONDS + SECONDS_PER_ITEM * items
        self._bytes = MAX_MADE_BYTES + BYTES_PER_ITEM * items
        self._deadline = 0.0
        self._steps = 0
        self._made = 0

    def step(self) -> None:
        self._steps += 1
        if not self._steps % _STEPS_PER_LOOK:
            self.check_time()

    def made(self, value: str | list[Any] | dict[str, Any]) -> None:
        self._made += len(value) if isinstance(value, str) else 8 * len(value)
        if self._made > self._bytes:
            raise InvalidInput("It was stopped, because the texts and lists that it makes are too large in all.")
        self.check_time()

    def check_time(self) -> None:
        now = thread_time()
        self._deadline = self._deadline or now + self._seconds
        if now > self._deadline:
            raise InvalidInput(f"It was stopped after {self._seconds:.0f} s. Look for a loop inside a loop.")

    def restart(self) -> None:
        self._deadline = self._made = 0


def new_scope(values: Mapping[str, Any], clock: RunClock, secret: Callable[[str], str] | None = None) -> NameScope:
    return {**values, CLOCK: clock, ALLOWANCE: WorkAllowance(values, clock.most_seconds), SECRET: secret}


def counted(value: Any, scope: NameScope) -> Any:
    """A value that an expression has just made."""
    if type(value) in (str, list, dict) and len(value) > LARGE:
        scope[ALLOWANCE].made(value)
    return value
