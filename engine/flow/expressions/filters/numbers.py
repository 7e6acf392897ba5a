"""Filters for numbers, and the reading of numbers as people write them."""

import math
import re
from typing import Any

from jinja2 import filters

from engine.errors import InvalidInput
from engine.flow.expressions.operators import NUMBERS, described, finite, number_of
from engine.flow.expressions.registry import builtin
from engine.flow.values import to_boolean

_MAX_PLACES = 100
_PLAIN = re.compile(r"-?(?:\d{1,18}|(?P<fraction>\d{1,18}\.(?:\d\d?|\d{4,18})|0\.\d{3}))", re.ASCII)
_SCIENTIFIC = re.compile(r"[+-]?\d+(?:\.\d+)?[eE][+-]?\d{1,3}", re.ASCII)
_UNIT = r"(?:[A-Z]{0,2}[$€£¥₹₽₩₺₪₫฿₴₦¢]|[A-Z]{3}|kr\.?|zł|Kč|Fr\.|%)"
_WRITTEN = re.compile(
    rf"(?P<sign>[-+]?) ?{_UNIT}? ?(?P<inner>[-+]?)(?P<digits>[\d.,][\d.,' ]*?)(?:[.,]-)? ?{_UNIT}?(?P<after>-?)",
    re.ASCII,
)
_SPELLINGS = str.maketrans("\u2212\u2013\u00a0\u202f\u2009\u2019", "--   '")
# In threes, or as in India: 12,34,567.
_GROUPED = re.compile(r"\d*|[1-9]\d{0,2}([.,' ])\d{3}(?:\1\d{3})*|[1-9]\d?(?:,\d\d)+,\d{3}", re.ASCII)


@builtin("filter", "number")
def read_number(value: Any, decimal: str | None = None) -> Any:
    """The number in a text such as `1.234,56 €`. `decimal` says whether "." or "," is the decimal mark."""
    if type(value) in NUMBERS:
        return value
    if decimal not in (None, ".", ","):
        raise InvalidInput('The decimal mark is "." or ",". For a value that may be blank, use `| default(0, true)`.')
    if type(value) is not str or len(value) > 400:
        raise _no_number(value)
    if decimal != "," and (plain := _PLAIN.fullmatch(value)):
        return float(value) if plain["fraction"] else int(value)
    text = value.translate(_SPELLINGS).strip()
    if _SCIENTIFIC.fullmatch(text):
        return finite(float(text))
    # As accountants write a loss.
    written = _WRITTEN.fullmatch(f"-{text[1:-1]}" if text.startswith("(") and text.endswith(")") else text)
    if not written or len(sign := written["sign"] + written["inner"] + written["after"]) > 1:
        raise _no_number(value)
    digits = written["digits"]
    whole, mark, fraction = digits.partition(decimal or _decimal_mark(digits, is_bare=digits == text.lstrip("+-")))
    if not _GROUPED.fullmatch(whole) or not (fraction.isdigit() if mark else whole):
        raise _no_number(value)
    whole = sign + re.sub(r"\D", "", whole)
    return finite(float(f"{whole}.{fraction}")) if mark else int(whole)


def _decimal_mark(digits: str, is_bare: bool) -> str:
    marks = re.findall("[.,]", digits)
    if not marks:
        return "."
    if marks.count(marks[-1]) > 1:
        return "," if marks[-1] == "." else "."
    # A bare 1.234 is how every program writes a fraction.
    if re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", digits) and not (is_bare and marks == ["."]):
        raise InvalidInput(
            f"In {digits}, the {marks[0]!r} may mark thousands or decimals. "
            'Say which is the decimal mark: `| number(".")` or `| number(",")`.'
        )
    return str(marks[-1])


def _no_number(value: Any) -> InvalidInput:
    remedy = " Give it a value with `| default(0, true)` first." if value is None or value == "" else ""
    return InvalidInput(f"It can't read a number from {described(value)}.{remedy}")


@builtin("filter", "float")
@builtin("function", "float")
def _float(value: Any, default: Any = None) -> Any:
    """As `number`, but gives `default`, if there is one, for what is no number."""
    try:
        return float(value if type(value) is bool else read_number(value))
    except InvalidInput:
        if default is None:
            raise
        return default


@builtin("filter", "int")
@builtin("function", "int")
def _int(value: Any, default: Any = None) -> Any:
    """As `float`, without what follows the decimal mark."""
    try:
        return int(value if type(value) is bool else read_number(value))
    except InvalidInput:
        if default is None:
            raise
        return default


@builtin("filter", "bool", "boolean")
def _bool(value: Any) -> bool:
    """True or false, from yes, no, on, off, 1, 0, true or false."""
    return to_boolean(value)


@builtin("filter", "round")
@builtin("function", "round")
def _round(value: Any, precision: int = 0, method: str = "common") -> Any:
    """Rounded to this many decimals. `method` may be "ceil" or "floor"."""
    if abs(precision) > _MAX_PLACES or method not in ("common", "ceil", "floor"):
        raise InvalidInput(f'round takes up to {_MAX_PLACES} decimals, and the method "common", "ceil" or "floor".')
    if method == "common":
        return round(number_of(value), precision)
    # 1.1 * 100 is a hair over 110.
    return getattr(math, method)(round(number_of(value) * 10**precision, 9)) / 10**precision


@builtin("filter", "ceil")
def _ceil(value: Any) -> Any:
    """Rounded up to a whole number."""
    return math.ceil(number_of(value))


@builtin("filter", "floor")
def _floor(value: Any) -> Any:
    """Rounded down to a whole number."""
    return math.floor(number_of(value))


@builtin("filter", "abs")
@builtin("function", "abs")
def _abs(value: Any) -> Any:
    """Without its sign."""
    return abs(number_of(value))


@builtin("filter", "format_number")
def _format_number(value: Any, decimals: int = 2, decimal: str = ".", thousands: str | None = None) -> str:
    """As text for people, such as 1,234.50."""
    if thousands is None:
        thousands = "." if decimal == "," else ","
    text = f"{number_of(value):,.{min(decimals, _MAX_PLACES)}f}"
    return text.translate({ord("."): decimal[:1], ord(","): thousands[:1]})


@builtin("filter", "filesizeformat")
def _file_size(value: Any, binary: bool = False) -> str:
    """A number of bytes in words, such as 4.1 MB."""
    return filters.do_filesizeformat(number_of(value), binary)
