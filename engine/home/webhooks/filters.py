"""What can be told of a route's filters with no payload: the conditions that Hermes can't apply."""

import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from engine.home.problems import Problem

# The first of these that a condition has is the one that counts.
_OPERATORS = ("exists", "equals", "not_equals", "contains", "in", "in_file", "regex")
# Past this many, the rest are taken to depend on the payload.
_MAX_CONDITIONS = 300


def filter_problems(filters: Any, folder: Path) -> Iterator[Problem]:
    """The problems in a route's filters. `folder` is the home of the route's profile."""
    if not filters:
        return
    reading = _FilterReading(folder)
    outcome = reading.outcome({"all": filters} if isinstance(filters, list) else filters)
    cause = reading.faults[0] if reading.faults else "no payload can meet them"
    if outcome is False:
        yield Problem("bad_filter", f"Its filters drop every event: {cause}.")
    elif reading.faults:
        yield Problem("bad_filter", f"One of its filters does not work: {cause}.", "warn")


def operator_of(condition: dict[str, Any]) -> str:
    """The one that counts in a condition on a field, or empty."""
    if "exists" not in condition and condition.get("missing") is True:
        return "missing"
    return next((key for key in _OPERATORS if key in condition), "")


def profile_path(text: str, folder: Path, start: Path) -> Path:
    """A path in a route, where ~/.hermes stands for the profile's `folder`. A relative one begins at `start`."""
    text = os.path.expandvars(text.strip())
    if text == "~/.hermes" or text.startswith("~/.hermes/"):
        return folder / text.removeprefix("~/.hermes").lstrip("/")
    return start / os.path.expanduser(text)  # noqa: PTH111 - an unknown user is not an error here


class _FilterReading:
    def __init__(self, folder: Path) -> None:
        self._folder, self._left = folder, _MAX_CONDITIONS
        self.faults: list[str] = []

    def outcome(self, condition: Any) -> bool | None:
        """None if it depends on the payload."""
        self._left -= 1
        if self._left < 0:
            return None
        if not isinstance(condition, dict):
            return self._never("a condition is no object with a field and an operator")
        for key, deciding in (("all", False), ("any", True)):
            if key in condition:
                if not isinstance(condition[key], list):
                    return self._never(f"{key} takes a list of conditions")
                outcomes = set(map(self.outcome, condition[key]))
                return deciding if deciding in outcomes else None if None in outcomes else not deciding
        if "not" in condition:
            inner = self.outcome(condition["not"])
            return None if inner is None else not inner
        return self._of_field(condition)

    def _of_field(self, condition: dict[str, Any]) -> bool | None:
        if not (operator := operator_of(condition)):
            return self._never(f"a condition has none of the operators {', '.join(_OPERATORS)} and missing")
        field, operand = condition.get("field"), condition[operator]
        if not isinstance(field, str) or not field.strip().strip("."):
            self.faults.append("a condition names no field")
            return operator in ("missing", "not_equals") or (operator == "exists" and not operand)
        if operator == "in" and not (isinstance(operand, list) and operand):
            return self._never(f"the condition on {field} needs a list of values after in")
        if operator == "in_file" and not (
            isinstance(operand, str) and os.path.isfile(profile_path(operand, self._folder, self._folder))  # noqa: PTH113
        ):
            return self._never(f"the file {operand} is missing")
        if operator == "regex":
            try:
                with warnings.catch_warnings(action="ignore"):
                    re.compile(str(operand))
            except (re.error, RecursionError, OverflowError) as error:
                return self._never(f"the regular expression for {field} is not valid ({error})")
        return None

    def _never(self, fault: str) -> bool:
        self.faults.append(fault)
        return False
