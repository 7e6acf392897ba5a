"""Paths, comparisons and arithmetic. Where Python would give a misleading answer, these raise InvalidInput."""

import math
import operator
from collections.abc import Callable, Iterable
from datetime import date, datetime
from typing import Any

from engine.errors import InvalidInput
from engine.flow.expressions.scope import CLOCK, TOO_LONG, MissingValue, NameScope
from engine.flow.expressions.text_order import may_mislead, refuse_misleading_order
from engine.flow.last_results import reusing_last_results
from engine.flow.values import (
    MAX_CHARACTERS,
    RESERVED_KEYS,
    check_size,
    media_of,
    read_as_json,
    sample,
    to_text,
)

NUMBERS = (int, float)
"""For `type(value) in NUMBERS`, which true and false are not."""
MAX_DIGITS = 1000
MAX_ITEMS = 5_000_000
_SHORT_LIST = 16
_is_text = str.__instancecheck__
_USUAL = 1e300
_LARGEST = 10**MAX_DIGITS
_DATE_FIELDS = ("year", "month", "day", "hour", "minute", "second")
_TO_NUMBER = "Use `| number` on the text, or `| string` on the number."
_FOR_NULL = "Give it a value with `| default(…)`, or test it with `is none`."

json_in_text = reusing_last_results(lambda text: read_as_json(text, expected=True))


def described(value: Any) -> str:
    if value is None:
        return "nothing (null)"
    if isinstance(value, bool):
        return to_text(value)
    if isinstance(value, str):
        return f"the text {sample(value)}"
    if isinstance(value, list):
        return f"a list of {len(value):,}"
    if isinstance(value, dict):
        return f"an object with the fields {listed(value)}"
    return f"the date {value.isoformat()}" if isinstance(value, date) else f"the number {to_text(value)[:40]}"


def listed(names: Iterable[str]) -> str:
    shown = [name if name.isidentifier() else sample(name) for name in names]
    return ", ".join(shown[:30]) + (" …" if len(shown) > 30 else "") or "(none)"


def as_json(value: Any) -> Any:
    """The value with its dates as ISO text, which is how they travel on wires."""
    if type(value) is list:
        return [as_json(item) for item in value]
    if type(value) is dict:
        return {key: as_json(item) for key, item in value.items()}
    return value.isoformat() if isinstance(value, date) else value


def text_of(value: Any) -> str:
    if type(value) is str:
        return value
    if type(value) in NUMBERS:
        return to_text(value)
    return to_text(as_json(check_size(value, MAX_ITEMS, MAX_CHARACTERS)))


def key_of(value: Any) -> str:
    """A key for an object that an expression makes."""
    if type(value) in (list, dict) or (key := text_of(value)) in RESERVED_KEYS:
        raise InvalidInput(f"An object can't have {described(value)} as a key.")
    return key


def missing_name(name: str, scope: Iterable[str]) -> MissingValue:
    return MissingValue(f"There is no {name}. The names are: {listed(key for key in scope if key.isidentifier())}.")


def child(value: Any, key: Any, path: str) -> Any:
    """A field of an object or an item of a list. `path` is how the expression spells `value`."""
    if type(key) not in (str, int):
        raise InvalidInput(f"A field is named by text and an item by a whole number, not by {described(key)}.")
    if type(value) is str and (type(key) is str or value.lstrip().startswith(("[", "{", "```"))):
        value = json_in_text(value)
    if isinstance(value, dict):
        fields = media_of(value) or value
        if str(key) in fields:
            return fields[str(key)]
        raise MissingValue(f"{path} has no field {key!r}. Its fields are: {listed(fields)}.")
    if type(key) is int and type(value) in (list, str):
        if -len(value) <= key < len(value):
            return value[key]
        raise MissingValue(f"{path} has no item [{key}]: it is {described(value)}, counted from 0.")
    if isinstance(value, date) and key in _DATE_FIELDS:
        return getattr(value, key, 0)
    hint = " Use `| length`." if key == "length" else ""
    if type(value) is list and not hint:
        hint = f" Take one item with [0], or the field of each with `| map(attribute={key!r})`."
    raise MissingValue(f"{path} has no field {key!r}: it is {described(value)}.{hint}")


def equal(left: Any, right: Any, scope: NameScope) -> bool:
    if left is None or right is None:
        return left is right
    if type(left) is not type(right):
        left, right = _alike(left, right, scope)
    if type(left) in (list, dict):
        check_size(left)
    return bool(left == right)


def ordered(test: Callable[[Any, Any], bool]) -> Callable[[Any, Any, NameScope], bool]:
    def compare(left: Any, right: Any, scope: NameScope) -> bool:
        if type(left) is not type(right) or type(left) in (dict, list) or left is None:
            left, right = _alike(left, right, scope)
            if type(left) is list:
                differing = (pair for pair in zip(left, right, strict=False) if not equal(pair[0], pair[1], scope))
                first, second = next(differing, (len(left), len(right)))
                return compare(first, second, scope)
            if type(left) is dict:
                raise InvalidInput("Objects have no order. Compare one of their fields.")
        elif type(left) is str and may_mislead(left) and may_mislead(right):
            refuse_misleading_order((left, right))
        return test(left, right)

    return compare


def _alike(left: Any, right: Any, scope: NameScope) -> tuple[Any, Any]:
    """Two values in a form in which they can be compared."""
    kinds = {type(left), type(right)}
    if kinds <= {int, float} or kinds in ({list}, {dict}):
        return left, right
    if kinds & {date, datetime} and kinds <= {date, datetime, str}:
        from engine.flow.expressions.dates import comparable

        return comparable(left, right, scope[CLOCK].zone)
    raise mismatch("compare", left, right)


def mismatch(verb: str, left: Any, right: Any) -> InvalidInput:
    kinds = {type(left), type(right)}
    remedy = ""
    if left is None or right is None:
        remedy = _FOR_NULL
    elif kinds & {date, datetime}:
        remedy = "Use `| shift(days=…)` or `| days_between(…)`."
    elif verb == "divide" and type(left) is str and "%" in left:
        remedy = "To fill a pattern, use `| format(…)`."
    elif str in kinds and kinds & {int, float}:
        remedy = "Use `| number` on the text, or join texts with ~." if verb == "add" else _TO_NUMBER
    return InvalidInput(f"It can't {verb} {described(left)} and {described(right)}. {remedy}".strip())


@reusing_last_results
def _members(items: list[Any]) -> tuple[set[Any], set[str]]:
    """A list's texts and numbers, and its numbers as text. These make a test for each item of another list quick."""
    members = {item for item in items if type(item) in (str, int, float)}
    return members, {to_text(member) for member in members if type(member) is not str}


def contains(item: Any, whole: Any, scope: NameScope) -> bool:
    if isinstance(whole, dict):
        return key_of(item) in whole
    if type(whole) is str:
        if type(item) is not str:
            raise mismatch("compare", item, whole)
        return item in whole
    if type(whole) is not list:
        raise InvalidInput(f"`in` looks in a list, a text or an object, not in {described(whole)}. {_FOR_NULL}")
    if type(item) not in (str, int, float):
        if isinstance(item, date):
            return any(equal(item, other, scope) for other in whole)
        return any(type(other) is type(item) and equal(item, other, scope) for other in whole)
    if type(item) is str and len(whole) < _SHORT_LIST and all(map(_is_text, whole)):
        return item in whole
    members, numbers = _members(whole)
    if item in members:
        return True
    if type(item) is str:
        is_mixed_up = item in numbers or 0 < len(numbers) == len(members)
    else:
        is_mixed_up = to_text(item) in members or (bool(members) and not numbers)
    if is_mixed_up:
        raise mismatch("compare", item, next(one for one in members if (type(one) is str) != (type(item) is str)))
    return False


COMPARISONS: dict[str, Callable[[Any, Any, NameScope], bool]] = {
    "eq": equal,
    "ne": lambda left, right, scope: not equal(left, right, scope),
    "gt": ordered(operator.gt),
    "gteq": ordered(operator.ge),
    "lt": ordered(operator.lt),
    "lteq": ordered(operator.le),
    "in": contains,
    "notin": lambda item, whole, scope: not contains(item, whole, scope),
}


def finite(number: Any) -> Any:
    if type(number) is float and math.isfinite(number):
        return number
    if type(number) is int and -_LARGEST < number < _LARGEST:
        return number
    raise InvalidInput("The result is too large, or is no real number.")


def check_length(kind: type, length: float) -> None:
    """Before a text or a list is made."""
    if kind is str and length > MAX_CHARACTERS:
        raise InvalidInput(TOO_LONG)
    if kind is list and length > MAX_ITEMS:
        raise InvalidInput(f"The list would have more than {MAX_ITEMS:,} items.")


def _arithmetic(verb: str, work: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    def calculate(left: Any, right: Any) -> Any:
        if type(left) not in NUMBERS or type(right) not in NUMBERS:
            return _of_other_kinds(verb, left, right)
        try:
            result = work(left, right)
            return result if type(result) in NUMBERS and -_USUAL < result < _USUAL else finite(result)
        except ZeroDivisionError:
            raise InvalidInput(f"It can't divide {described(left)} by zero.") from None
        except OverflowError:
            return finite(math.inf)

    return calculate


def _of_other_kinds(verb: str, left: Any, right: Any) -> Any:
    if verb == "add" and type(left) is type(right) and type(left) in (str, list):
        check_length(type(left), len(left) + len(right))
        return left + right
    if verb == "subtract" and isinstance(left, date) and isinstance(right, date):
        if type(left) is not type(right):
            left, right = (date(one.year, one.month, one.day) for one in (left, right))
        # As Python has it, since people write `(due - today()).days`.
        return {"days": (left - right).days, "seconds": (left - right).seconds}
    repeated, times = (right, left) if type(left) is int else (left, right)
    # "5" * 2 is a price that was read as text, and 55 is not what was meant.
    is_number = type(repeated) is str and any(map(str.isdigit, repeated[:40]))
    if verb == "multiply" and type(repeated) in (str, list) and type(times) is int and repeated and not is_number:
        check_length(type(repeated), len(repeated) * times)
        return repeated * max(times, 0)
    raise mismatch(verb, left, right)


def _power(base: float, exponent: float) -> Any:
    return math.inf if abs(base) > 1 and exponent * math.log10(abs(base)) > MAX_DIGITS else base**exponent


ARITHMETIC = {
    "+": _arithmetic("add", operator.add),
    "-": _arithmetic("subtract", operator.sub),
    "*": _arithmetic("multiply", operator.mul),
    "/": _arithmetic("divide", operator.truediv),
    "//": _arithmetic("divide", operator.floordiv),
    "%": _arithmetic("divide", operator.mod),
    "**": _arithmetic("calculate with", _power),
}


def truth_of(value: Any) -> bool:
    """Whether a node's condition holds."""
    if type(value) is str and value.strip().lower() == "false":
        raise InvalidInput(f"The text {sample(value)} would count as true. Use `| bool`.")
    return bool(value)


def list_of(value: Any) -> list[Any]:
    """What a loop or a list filter goes through: a list, an object's keys, or the JSON in a text."""
    found = json_in_text(value) if type(value) is str else value
    if type(found) is list:
        return found
    if type(found) is dict:
        return list(found)
    raise InvalidInput(f"It needs a list, but got {described(value)}.")


def object_of(value: Any) -> dict[str, Any]:
    found = json_in_text(value) if type(value) is str else value
    if not isinstance(found, dict):
        raise InvalidInput(f"It needs an object, but got {described(value)}.")
    return found


def number_of(value: Any) -> Any:
    if type(value) not in NUMBERS:
        remedy = _FOR_NULL if value is None else "Use `| number` first."
        raise InvalidInput(f"It needs a number, but got {described(value)}. {remedy}")
    return value
