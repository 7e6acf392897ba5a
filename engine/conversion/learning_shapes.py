"""Learns the shape of a result from the values that it had."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import chain, pairwise
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.nodes.shapes import Bounds, ValueForm, ValueShape, error_words, line_patterns, with_form

_MAX_DEPTH, _MAX_FIELDS, _MAX_LINES = 6, 60, 50
_LONGEST_STATUS = 30
_Runs = Sequence[Sequence[Any]]
"""The values that stood in one place, for each run, oldest first."""


class Reliance(Struct, frozen=True):
    """How much a flow takes for granted about a value. With nothing set, only its form counts."""

    on_constants: bool = False
    """What never changed may be built into the flow's answer."""
    on_wording: bool = False
    """A condition or a fixed answer knows only the words that were seen."""
    on_size: bool = False
    """Nobody is shown its numbers, so they must stay near those that were seen."""
    thresholds: tuple[float, ...] = ()
    """The limits in the job's prompt. The flow knows nothing of one that no past run has crossed."""


def learn_shape(values: Sequence[Any], reliance: Reliance) -> ValueShape:
    """A shape that each of the values has. They are oldest first."""
    return _shape([[value] for value in values], reliance, 0, in_list=False)


def _shape(runs: _Runs, reliance: Reliance, depth: int, in_list: bool) -> ValueShape:
    formed = [[with_form(value) for value in run] for run in runs]

    def having(*forms: ValueForm) -> list[list[Any]]:
        return [values for run in formed if (values := [value for form, value in run if form in forms])]

    shape = ValueShape(_types({form for run in formed for form, _ in run}, reliance, in_list))
    if (objects := having("object")) and depth < _MAX_DEPTH:
        shape = _with_fields(shape, objects, reliance, depth, in_list)
    if (lists := having("list")) and depth < _MAX_DEPTH:
        of_items = replace(reliance, on_constants=reliance.on_wording)
        shape = replace(shape, items=_shape([[*chain(*run)] for run in lists], of_items, depth + 1, in_list=True))
    if (numbers := [*chain(*having("number"))]) and (bounds := _bounds(numbers, reliance)) != (None, None):
        shape = replace(shape, between=bounds)
    if reliance.on_constants and len(booleans := set(chain(*having("boolean")))) == 1:
        shape = replace(shape, equals=booleans.pop())
    if "text" in shape.types or "HTML" in shape.types:
        texts = chain(*having("text", "HTML", "XML")) if reliance.on_size or not in_list else None
        if texts is not None:
            usual = {word for text in set(texts) for word in error_words(text, reliance.on_size)}
            errors = "refused with warnings" if reliance.on_size else "refused"
            shape = replace(shape, errors=errors, usual_words=sorted(usual))
    if reliance.on_constants and not having("HTML", "XML") and (lines := having("text", "number as text")):
        shape = _with_lines(shape, lines, reliance, in_list)
    return shape


def _types(seen: set[ValueForm], reliance: Reliance, in_list: bool) -> list[ValueForm]:
    likes: list[tuple[ValueForm, ValueForm]] = []
    if not reliance.on_wording:
        likes += [("empty list", "list"), ("empty text", "text")] if len(seen) == 1 else []
        likes += [("list", "empty list"), ("text", "empty text"), ("text", "number as text")] if in_list else []
    return sorted(seen | {other for form, other in likes if form in seen})


def _with_fields(shape: ValueShape, runs: _Runs, reliance: Reliance, depth: int, in_list: bool) -> ValueShape:
    counts, total = Counter(key for entry in chain(*runs) for key in entry), sum(map(len, runs))
    fields: dict[str, ValueShape] = {}
    optional: dict[str, ValueShape] = {}
    for key, count in counts.most_common(_MAX_FIELDS):
        # A key that came once is data, such as a date, but an error that came is known.
        if count > 1 or count == total or key.startswith(("error", "exception")):
            values = [[entry[key] for entry in run if key in entry] for run in runs]
            (fields if count == total else optional)[key] = _shape(values, reliance, depth + 1, in_list)
    return replace(shape, fields=fields, optional_fields=optional)


def _with_lines(shape: ValueShape, runs: _Runs, reliance: Reliance, in_list: bool) -> ValueShape:
    numbers: dict[str, list[list[float]]] = defaultdict(list)
    counts: Counter[str] = Counter()
    surprises = total = 0
    for run in runs:
        known = len(numbers)
        for text in run:
            lines = list(line_patterns(text))
            counts.update({pattern for pattern, _ in lines})
            for pattern, found in lines:
                numbers[pattern].append(found)
        surprises += 0 < known < len(numbers)
        total += len(run)
        # A long text with no fixed line, such as a log, has no wording to learn.
        if len(numbers) > _MAX_LINES and total not in counts.values():
            return shape
    # A text whose wording kept changing will go on doing so.
    allowed = max(1, len(runs) // 5) if reliance.on_size else int(reliance.on_wording)
    is_settled = surprises <= allowed and surprises < len(runs) - 1 and len(numbers) <= _MAX_LINES
    if in_list and not reliance.on_size:
        is_settled = is_settled and len(numbers) <= 3 and max(map(len, numbers)) <= _LONGEST_STATUS
    always = [pattern for pattern in numbers if counts[pattern] == total and len(runs) > 1][:_MAX_LINES]
    if in_list and not is_settled:
        return shape
    bounds = {
        pattern: [_bounds(column, reliance) for column in zip(*numbers[pattern], strict=False)]
        for pattern in (numbers if is_settled else always)
    }
    return replace(shape, lines=bounds, required_lines=always, other_lines=not is_settled)


def _bounds(numbers: Sequence[float], reliance: Reliance) -> Bounds:
    least, most = min(numbers), max(numbers)
    if least == most and reliance.on_constants and (len(numbers) > 1 or reliance.on_size):
        return _plain(least), _plain(most)
    floor, ceiling = -math.inf, math.inf
    if reliance.on_size:
        margin = max(most - least, abs(most) / 10)
        is_counter = most > 100 and len(numbers) > 2 and all(one < other for one, other in pairwise(numbers))
        # What was always there must not dwindle to nothing.
        floor = max(least - margin, least / 4) if least >= 0 else least - margin
        ceiling = math.inf if is_counter else most + margin
    # A bound stops short of a threshold, since to reach it may be what the prompt warns of.
    floor = max([floor, *(at + (least - at) / 100 for at in reliance.thresholds if at < least)])
    ceiling = min([ceiling, *(at - (at - most) / 100 for at in reliance.thresholds if at > most)])
    low, high = min(least, round(floor, 4)), max(most, round(ceiling, 4))
    return None if low == -math.inf else _plain(low), None if high == math.inf else _plain(high)


def _plain(number: float) -> int | float:
    return int(number) if abs(number) < 2**53 and number == int(number) else number
