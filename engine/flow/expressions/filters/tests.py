"""The tests that follow `is`, and that `select` and `selectattr` name."""

from collections.abc import Callable
from typing import Any

from engine.flow.expressions.operators import ARITHMETIC, COMPARISONS, NUMBERS
from engine.flow.expressions.registry import builtin
from engine.flow.expressions.scope import NameScope
from engine.flow.values import is_empty

_remainder = ARITHMETIC["%"]
_OF_ONE_VALUE: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "defined": ("The name or field is there.", lambda value: True),
    "undefined": ("The name or field is not there.", lambda value: False),
    "none null": ("It is null.", lambda value: value is None),
    "empty": ("It is null, blank text, or a list or an object with nothing in it.", lambda value: is_empty(value)),
    "string text": ("It is text.", lambda value: type(value) is str),
    "number": ("It is a number.", lambda value: type(value) in NUMBERS),
    "integer": ("It is a whole number.", lambda value: type(value) is int),
    "float": ("It is a number with decimals.", lambda value: type(value) is float),
    "boolean": ("It is true or false.", lambda value: type(value) is bool),
    "true": ("It is true.", lambda value: value is True),
    "false": ("It is false.", lambda value: value is False),
    "mapping object": ("It is an object.", lambda value: type(value) is dict),
    "list": ("It is a list.", lambda value: type(value) is list),
    "sequence iterable": ("It is a list, an object or text.", lambda value: type(value) in (list, dict, str)),
    "even": ("It is an even number.", lambda value: _remainder(value, 2) == 0),
    "odd": ("It is an odd number.", lambda value: _remainder(value, 2) == 1),
}
_OF_TWO_VALUES = {
    "eq == equalto": ("It equals the other.", "eq"),
    "ne !=": ("It differs from the other.", "ne"),
    "gt > greaterthan": ("It is more than the other.", "gt"),
    "ge >=": ("It is at least the other.", "gteq"),
    "lt < lessthan": ("It is less than the other.", "lt"),
    "le <=": ("It is at most the other.", "lteq"),
    "in": ("It is in the other.", "in"),
}


@builtin("test", "divisibleby")
def _divisible(value: Any, number: Any) -> bool:
    """It can be divided by this number."""
    return bool(_remainder(value, number) == 0)


def _offer(names: str, help: str, test: Callable[..., bool]) -> None:
    test.__doc__ = help
    builtin("test", *names.split())(test)


def _comparing(compare: Callable[[Any, Any, NameScope], bool]) -> Callable[..., bool]:
    return lambda scope, value, other: compare(value, other, scope)


for _names, (_help, _test) in _OF_ONE_VALUE.items():
    _offer(_names, _help, _test)
for _names, (_help, _operator) in _OF_TWO_VALUES.items():
    _offer(_names, _help, _comparing(COMPARISONS[_operator]))
