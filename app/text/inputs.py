"""The values that a schedule gives to a flow's inputs, in words."""

from collections.abc import Mapping

_LONGEST_VALUE = 60


def inputs_in_words(inputs: Mapping[str, str]) -> str:
    """Such as `City = Oslo, Days = 3`."""
    return ", ".join(f"{name} = {_short(value)}" for name, value in inputs.items())


def _short(value: str) -> str:
    line = " ".join(value.split()) or "(blank)"
    return line if len(line) <= _LONGEST_VALUE else f"{line[:_LONGEST_VALUE]}…"
