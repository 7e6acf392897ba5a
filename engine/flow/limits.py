"""What one run of a flow may spend on models. The flow keeps this under its key `limits`."""

import math
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from engine.errors import InvalidInput
from engine.flow.model import Flow
from engine.flow.setting import Setting

LIMITS_KEY = "limits"


class Limits(Struct, frozen=True):
    """For one run, with all of its attempts and sub-flows."""

    max_calls: int = 10_000
    max_cost_usd: float = 50

    def allows_more_than(self, other: "Limits") -> bool:
        return self.max_calls > other.max_calls or self.max_cost_usd > other.max_cost_usd


DEFAULT_LIMITS = Limits()
LIMIT_SETTINGS = (
    Setting("max_calls", "integer", DEFAULT_LIMITS.max_calls, "Most model calls in one run", minimum=0),
    Setting("max_cost_usd", "number", DEFAULT_LIMITS.max_cost_usd, "Most dollars in one run", minimum=0),
)


def limits_of(flow: Flow) -> Limits:
    """Raises InvalidInput for limits that can't be read: a slip of the pen must not lift one."""
    stored = flow.extra.get(LIMITS_KEY) or {}
    if not isinstance(stored, dict) or stored.keys() - {setting.name for setting in LIMIT_SETTINGS}:
        raise InvalidInput(f"The limits of {flow.name} must be an object with max_calls, max_cost_usd or both.")
    return changed_limits(DEFAULT_LIMITS, **stored)


def changed_limits(limits: Limits, max_calls: Any = None, max_cost_usd: Any = None) -> Limits:
    """None leaves a limit as it is."""
    given = zip(LIMIT_SETTINGS, (max_calls, max_cost_usd), strict=True)
    changes = {setting.name: setting.read(value) for setting, value in given if value is not None}
    if not all(map(math.isfinite, changes.values())):
        raise InvalidInput("A limit must be a number.")
    return replace(limits, **changes)


def with_limits(flow: Flow, limits: Limits) -> Flow:
    """A limit at its default is not stored."""
    defaults = asdict(DEFAULT_LIMITS)
    own = {name: value for name, value in asdict(limits).items() if value != defaults[name]}
    others = {key: value for key, value in flow.extra.items() if key != LIMITS_KEY}
    return replace(flow, extra=others | {LIMITS_KEY: own} if own else others)
