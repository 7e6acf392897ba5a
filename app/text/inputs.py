"""The values that a schedule gives to a flow's inputs, in words."""

from collections.abc import Mapping

from engine.flow.wording import one_line

_LONGEST_VALUE = 60


def inputs_in_words(inputs: Mapping[str, str]) -> str:
    """Such as `City = Oslo, Days = 3`."""
    return ", ".join(f"{name} = {one_line(value, _LONGEST_VALUE) or '(blank)'}" for name, value in inputs.items())
