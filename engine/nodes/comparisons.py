"""The tests that If and Switch apply."""

import math
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from engine.errors import InvalidInput
from engine.flow.values import is_empty, to_number, to_text

MAX_PATTERN = 512
MAX_SEARCHED = 1024 * 1024
REGEX_TIMEOUT_S = 0.25
_MAX_REPEATS = 20_000

_ON_TEXT: dict[str, Callable[[str, str], bool]] = {
    "contains": lambda text, other: other in text,
    "not contains": lambda text, other: other not in text,
    "equals": lambda text, other: text.strip() == other.strip(),
    "not equals": lambda text, other: text.strip() != other.strip(),
    "starts with": lambda text, other: text.lstrip().startswith(other),
}
_ON_NUMBERS = {">": operator.gt, ">=": operator.ge, "<": operator.lt, "<=": operator.le}
IF_OPERATORS = (*_ON_TEXT, "regex", *_ON_NUMBERS, "empty", "not empty")
SWITCH_OPERATORS = ("equals", "contains", "regex", "starts with")


def holds(op: str, value: Any, other: Any, case_sensitive: bool) -> bool:
    if op in ("empty", "not empty"):
        return is_empty(value) == (op == "empty")
    if op in _ON_NUMBERS:
        if isinstance(value, bool) or isinstance(other, bool):
            raise InvalidInput(f"{op} compares numbers, not true or false.")
        return _ON_NUMBERS[op](to_number(value), to_number(other))
    text, wanted = to_text(value), to_text(other)
    if op == "regex":
        return _search(wanted, text, case_sensitive)
    return _ON_TEXT[op](text, wanted) if case_sensitive else _ON_TEXT[op](text.casefold(), wanted.casefold())


@lru_cache(maxsize=256)
def compile_pattern(pattern: str, case_sensitive: bool) -> Any:
    import regex

    if len(pattern) > MAX_PATTERN:
        raise InvalidInput(f"The pattern has {len(pattern)} characters; the limit is {MAX_PATTERN}.")
    # Compiling unrolls counted repeats and has no timeout.
    counts = re.findall(r"(\)?)\s*\{\s*(\d+)", pattern)
    on_groups = math.prod(max(1, int(count)) for group, count in counts if group)
    if on_groups * max((int(count) or 1 for group, count in counts if not group), default=1) > _MAX_REPEATS:
        raise InvalidInput(f"The pattern's counted repeats multiply to more than {_MAX_REPEATS:,}.")
    try:
        return regex.compile(pattern, 0 if case_sensitive else regex.IGNORECASE)
    except (regex.error, RecursionError) as error:
        raise InvalidInput(f"The pattern is not a valid regular expression: {error}.") from None


def _search(pattern: str, text: str, case_sensitive: bool) -> bool:
    if len(text) > MAX_SEARCHED:
        raise InvalidInput(f"A regular expression searches at most {MAX_SEARCHED:,} characters.")
    try:
        return (
            compile_pattern(pattern, case_sensitive).search(text, timeout=REGEX_TIMEOUT_S, concurrent=True) is not None
        )
    except (TimeoutError, MemoryError):
        raise InvalidInput(f"The regular expression was stopped after {REGEX_TIMEOUT_S} s. Simplify it.") from None
