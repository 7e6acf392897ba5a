"""Filters for lists. They take Jinja's arguments, give lists and not generators, and fail on a missing field."""

from collections.abc import Callable
from typing import Any

from engine.errors import InvalidInput
from engine.flow.expressions.keys import grouped, sort_keys
from engine.flow.expressions.operators import (
    NUMBERS,
    check_length,
    child,
    contains,
    described,
    finite,
    list_of,
    number_of,
    text_of,
)
from engine.flow.expressions.registry import BuiltinKind, builtin, find_builtin
from engine.flow.expressions.scope import ALLOWANCE, MissingValue, NameScope, counted
from engine.flow.values import RESERVED_KEYS

MAX_RANGE = 1_000_000
_MISSING = object()


def _fields(items: list[Any], attribute: Any, default: Any = _MISSING) -> list[Any]:
    """A field of each item. `attribute` may be a path with dots."""
    if attribute is None:
        return items
    if default is _MISSING and type(attribute) is str and attribute not in RESERVED_KEYS:
        try:
            return [item[attribute] for item in items]
        except (KeyError, TypeError):
            pass
    steps = [int(step) if step.isdigit() else step for step in str(attribute).split(".")]
    found = []
    for number, item in enumerate(items, 1):
        try:
            for step in [attribute] if type(item) is dict and attribute in item else steps:
                item = child(item, step, f"Item {number:,} of the list")
        except MissingValue as error:
            if default is _MISSING:
                # Not a MissingValue: a `default` further on would replace the whole result for one item's sake.
                raise InvalidInput(str(error)) from None
            item = None
        found.append(default if item is None and default is not _MISSING else item)
    return found


def _each(scope: NameScope, kind: BuiltinKind, name: Any, *arguments: Any, **named: Any) -> Callable[[Any], Any]:
    """A filter or a test that is given by its name."""
    found, allowance = find_builtin(kind, name), scope[ALLOWANCE]
    first = (scope,) if found.takes_scope else ()

    def apply(item: Any) -> Any:
        allowance.step()
        return counted(found.work(*first, item, *arguments, **named), scope)

    return apply


def _numbers(value: Any, attribute: Any) -> list[Any]:
    numbers = _fields(list_of(value), attribute)
    if not set(map(type, numbers)) <= {int, float}:
        place, other = next((place, one) for place, one in enumerate(numbers, 1) if type(one) not in NUMBERS)
        remedy = '`| reject("none")`' if other is None else '`| map("number")`'
        raise InvalidInput(f"It needs numbers, but item {place:,} is {described(other)}. Use {remedy} first.")
    return numbers


def _filled(items: Any, what: str) -> Any:
    if not items:
        raise MissingValue(f"It is empty, so it has no {what}. Allow that with `| default(…)`.")
    return items


def _sequence(value: Any) -> Any:
    """Text counts as its characters here."""
    return value if type(value) is str else list_of(value)


@builtin("filter", "length", "count")
@builtin("function", "len")
def _length(value: Any) -> int:
    """The number of items, fields or characters."""
    return len(_sequence(value))


@builtin("filter", "list")
def _list(value: Any) -> list[Any]:
    """As a list: an object's keys, or a text's characters."""
    check_length(list, len(_sequence(value)))
    return value if type(value) is list else list(value)


@builtin("filter", "first")
def _first(value: Any) -> Any:
    """The first item."""
    return _filled(_sequence(value), "first item")[0]


@builtin("filter", "last")
def _last(value: Any) -> Any:
    """The last item."""
    return _filled(_sequence(value), "last item")[-1]


@builtin("filter", "reverse")
def _reverse(value: Any) -> Any:
    """Back to front."""
    return _sequence(value)[::-1]


@builtin("filter", "join")
def _join(scope: NameScope, value: Any, d: str = "", attribute: Any = None) -> str:
    """As one text, with `d` between the items."""
    texts, length = [], 0
    for item in _fields(list_of(value), attribute):
        scope[ALLOWANCE].step()
        texts.append(text_of(item))
        check_length(str, length := length + len(texts[-1]) + len(d))
    return d.join(texts)


@builtin("filter", "map")
def _map(scope: NameScope, value: Any, *filter_and_arguments: Any, **named: Any) -> list[Any]:
    """A field of each item, `map(attribute="title")`, or each through a filter, `map("upper")`."""
    if filter_and_arguments:
        return list(map(_each(scope, "filter", *filter_and_arguments, **named), list_of(value)))
    if "attribute" not in named or named.keys() - {"attribute", "default"}:
        raise InvalidInput("map takes the name of a filter, or attribute= and perhaps default=.")
    return _fields(list_of(value), **named)


def _chosen(scope: NameScope, value: Any, attribute: Any, test: tuple[Any, ...], wanted: bool) -> list[Any]:
    items = list_of(value)
    if test[:1] in (("defined",), ("undefined",)):
        verdicts = [(one is None) == (test[0] == "undefined") for one in _fields(items, attribute, None)]
    else:
        verdicts = list(map(_each(scope, "test", *test) if test else bool, _fields(items, attribute)))
    return [item for item, verdict in zip(items, verdicts, strict=True) if verdict == wanted]


@builtin("filter", "select")
def _select(scope: NameScope, value: Any, *test: Any) -> list[Any]:
    """The items that pass a test, `select(">", 10)`, or that are not empty."""
    return _chosen(scope, value, None, test, True)


@builtin("filter", "reject")
def _reject(scope: NameScope, value: Any, *test: Any) -> list[Any]:
    """The items that fail a test."""
    return _chosen(scope, value, None, test, False)


@builtin("filter", "selectattr")
def _select_by_field(scope: NameScope, value: Any, attribute: Any, *test: Any) -> list[Any]:
    """The items whose field passes a test: `selectattr("state", "==", "open")`."""
    return _chosen(scope, value, attribute, test, True)


@builtin("filter", "rejectattr")
def _reject_by_field(scope: NameScope, value: Any, attribute: Any, *test: Any) -> list[Any]:
    """The items whose field fails a test."""
    return _chosen(scope, value, attribute, test, False)


@builtin("filter", "sort")
def _sort(value: Any, reverse: bool = False, case_sensitive: bool = False, attribute: Any = None) -> list[Any]:
    """In order. Equal items keep theirs. `attribute` may name several fields, with commas."""
    items = list_of(value)
    for name in reversed(attribute.split(",")) if type(attribute) is str else [attribute]:
        keys = sort_keys(_fields(items, name.strip() if type(name) is str else name), case_sensitive)
        items = [items[place] for place in sorted(range(len(items)), key=keys.__getitem__, reverse=reverse)]
    return items


def _folded(keys: list[Any], case_sensitive: bool) -> list[Any]:
    return keys if case_sensitive else [key.casefold() if type(key) is str else key for key in keys]


@builtin("filter", "unique")
def _unique(value: Any, case_sensitive: bool = False, attribute: Any = None) -> list[Any]:
    """The first of each equal item."""
    items = list_of(value)
    return [members[0] for _, members in grouped(items, _folded(_fields(items, attribute), case_sensitive))]


@builtin("filter", "groupby")
def _group_by(value: Any, attribute: Any, default: Any = None, case_sensitive: bool = False) -> list[Any]:
    """Groups of `{grouper, list}`, sorted by a field."""
    items = list_of(value)
    keys = _fields(items, attribute, _MISSING if default is None else default)
    groups = [
        {"grouper": keys[places[0]], "list": [items[place] for place in places]}
        for _, places in grouped(list(range(len(items))), _folded(keys, case_sensitive))
    ]
    return _sort(groups, case_sensitive=case_sensitive, attribute="grouper")


@builtin("filter", "sum")
@builtin("function", "sum")
def _sum(value: Any, attribute: Any = None, start: Any = 0) -> Any:
    """The total of the numbers, or of a field."""
    return finite(sum(_numbers(value, attribute), number_of(start)))


@builtin("filter", "average", "mean", "avg")
def _average(value: Any, attribute: Any = None) -> Any:
    """The mean of the numbers, or of a field."""
    numbers = _filled(_numbers(value, attribute), "average")
    return finite(sum(numbers) / len(numbers))


def _extreme(pick: Callable[..., int], value: Any, case_sensitive: bool, attribute: Any) -> Any:
    items = _filled(list_of(value), "smallest or largest item")
    return items[pick(range(len(items)), key=sort_keys(_fields(items, attribute), case_sensitive).__getitem__)]


@builtin("filter", "min")
def _min(value: Any, case_sensitive: bool = False, attribute: Any = None) -> Any:
    """The smallest item."""
    return _extreme(min, value, case_sensitive, attribute)


@builtin("filter", "max")
def _max(value: Any, case_sensitive: bool = False, attribute: Any = None) -> Any:
    """The largest item."""
    return _extreme(max, value, case_sensitive, attribute)


@builtin("function", "min")
def _min_of(*values: Any) -> Any:
    """The smallest of these."""
    return _min(values[0] if len(values) == 1 else list(values))


@builtin("function", "max")
def _max_of(*values: Any) -> Any:
    """The largest of these."""
    return _max(values[0] if len(values) == 1 else list(values))


@builtin("filter", "any")
def _any(value: Any) -> bool:
    """Whether any item is true."""
    return any(list_of(value))


@builtin("filter", "all")
def _all(value: Any) -> bool:
    """Whether every item is true."""
    return all(list_of(value))


@builtin("filter", "contains")
@builtin("test", "contains", "containing")
def _contains(scope: NameScope, value: Any, part: Any) -> bool:
    """Whether a list, a text or an object has this in it."""
    return contains(part, value, scope)


@builtin("filter", "flatten")
def _flatten(value: Any) -> list[Any]:
    """A list of lists as one list."""
    parts = [item if type(item) is list else [item] for item in list_of(value)]
    check_length(list, sum(map(len, parts)))
    return [item for part in parts for item in part]


@builtin("filter", "batch")
def _batch(value: Any, size: int) -> list[Any]:
    """Cut into lists of this many items."""
    if number_of(size) < 1:
        raise InvalidInput("A batch has at least one item.")
    items = list_of(value)
    return [items[start : start + size] for start in range(0, len(items), size)]


@builtin("filter", "zip")
@builtin("function", "zip")
def _zip(value: Any, other: Any) -> list[Any]:
    """Pairs of the items of two lists of one length."""
    return [list(pair) for pair in zip(list_of(value), list_of(other), strict=True)]


@builtin("function", "range")
def _range(*bounds: int) -> list[int]:
    """Whole numbers: `range(3)` is 0, 1, 2, and `range(1, 4)` is 1, 2, 3."""
    if (numbers := range(*bounds))[MAX_RANGE:]:
        raise InvalidInput(f"A range has at most {MAX_RANGE:,} numbers.")
    return list(numbers)
