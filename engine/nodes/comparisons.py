"""The tests that If and Switch apply."""

import operator
import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from engine.errors import InvalidInput
from engine.flow.last_results import reusing_last_results
from engine.flow.patterns import compile_pattern
from engine.flow.values import canonical, is_empty, media_of, to_json, to_number, to_text

MAX_SEARCHED = 1024 * 1024
REGEX_TIMEOUT_S = 0.25
_NUMBER = re.compile(r"[+-]?(?:\d++\.?\d*+|\.\d++)(?:[eE][+-]?\d{1,4})?", re.ASCII)
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*+))\.0++", re.ASCII)

_ON_TEXT: dict[str, Callable[[str, str], bool]] = {
    "contains": lambda text, other: other in text,
    "not contains": lambda text, other: other not in text,
    "starts with": lambda text, other: text.lstrip().startswith(other),
}
_ON_NUMBERS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
IF_OPERATORS = (
    "contains",
    "not contains",
    "equals",
    "not equals",
    "starts with",
    "regex",
    *_ON_NUMBERS,
    "empty",
    "not empty",
)
SWITCH_OPERATORS = ("equals", "contains", "regex", "starts with")


_text = reusing_last_results(to_text)
_folded_text = reusing_last_results(lambda value: to_text(value).casefold())


def holds(op: str, value: Any, other: Any, case_sensitive: bool) -> bool:
    if op in ("empty", "not empty"):
        return is_empty(value) == (op == "empty")
    if op in _ON_NUMBERS:
        if isinstance(value, bool) or isinstance(other, bool):
            raise InvalidInput(f"{op} compares numbers, not true or false.")
        return _ON_NUMBERS[op](_exact(value), _exact(other))
    if op in ("equals", "not equals"):
        return _equal(value, other, case_sensitive) == (op == "equals")
    if op == "regex":
        return _search(_text(other), _text(value), case_sensitive)
    read = _text if case_sensitive else _folded_text
    return _ON_TEXT[op](read(value), read(other))


def _exact(value: Any) -> Decimal:
    """A number as it is written, so that no digit of a long one is rounded away."""
    if isinstance(value, str) and _NUMBER.fullmatch(value.strip()):
        return Decimal(value)
    return Decimal(repr(to_number(value)))


def _equal(value: Any, other: Any, case_sensitive: bool) -> bool:
    sides = (value, other)
    if any(type(side) in (int, float) for side in sides):
        return all(_NUMBER.fullmatch(to_text(side).strip()) for side in sides) and _exact(value) == _exact(other)
    if any(isinstance(side, list | dict) and not media_of(side) for side in sides):
        first, second = (canonical(to_json(side)).decode() for side in sides)
    else:
        first, second = map(_comparable_text, sides)
    return first == second if case_sensitive else first.casefold() == second.casefold()


def _comparable_text(value: Any) -> str:
    """20.0 reads as 20, as on a wire. Other text that looks like a number may be an id or a version: 007, 3.10."""
    text = to_text(value).strip()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def _search(pattern: str, text: str, case_sensitive: bool) -> bool:
    if len(text) > MAX_SEARCHED:
        raise InvalidInput(f"A regular expression searches at most {MAX_SEARCHED:,} characters.")
    try:
        return (
            compile_pattern(pattern, case_sensitive).search(text, timeout=REGEX_TIMEOUT_S, concurrent=True) is not None
        )
    except (TimeoutError, MemoryError):
        raise InvalidInput(f"The regular expression was stopped after {REGEX_TIMEOUT_S} s. Simplify it.") from None
