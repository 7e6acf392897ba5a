"""Masks what leaves the API, as its actor's kind and wish decide."""

from typing import TypeVar

from engine.api.core.actor import Actor
from engine.errors import ClewError, DiskError
from engine.storage.redact import redact_value

Value = TypeVar("Value")


def masked(value: Value, actor: Actor) -> Value:
    """Any Struct or JSON value."""
    return value if actor.masking_in_force == "none" else redact_value(value)


def masked_error(error: ClewError | OSError, actor: Actor) -> ClewError:
    """Its message is masked even for one who reveals, since it goes to banners and logs. Its details are as results."""
    fault = DiskError.of(error) if isinstance(error, OSError) else error
    fault.args = redact_value(fault.args)
    vars(fault).update({name: masked(detail, actor) for name, detail in vars(fault).items()})
    return fault
