"""Says how far the numbers in a result may move before a past verdict no longer holds."""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations
from operator import gt

from msgspec import Struct

from engine.learning.examples import literal
from engine.learning.prompt_cues import PromptCues, PromptLimit
from engine.learning.terms import stems_in

_MOST_ORDERED = 40


class Figure(Struct, frozen=True):
    """A number in a result, or a list of like ones."""

    expression: str
    seen: list[float]
    label: str
    unit: str = ""
    is_list: bool = False
    row: str = ""
    """Equal for the numbers of one line."""


class FigureBounds:
    """A number may move as far as a limit that the prompt names. With none, it stays near what was seen."""

    def __init__(self, figures: Sequence[Figure], cues: PromptCues) -> None:
        self._figures, self._cues = figures, cues

    def conditions(self) -> list[str]:
        limits = [(figure, self._limits_for(figure)) for figure in self._figures]
        placed = {limit for _, found in limits for limit in found if limit.unit}
        # With each of the prompt's limits placed by its unit, the other numbers are not what it is about.
        is_settled = bool(placed) and placed == set(self._cues.limits)
        rows = {figure.row for figure, found in limits if found and figure.row}
        bounds = []
        for figure, found in limits:
            is_small_constant = len(set(figure.seen)) == 1 and figure.seen[0] < 10 and figure.row not in rows
            if found or not is_settled or is_small_constant:
                bounds += self._bounds(figure, found, is_beside_the_point=any(found for _, found in limits))
        return bounds if any(found for _, found in limits) else [*bounds, *self._orders()]

    def _orders(self) -> Iterator[str]:
        """Of two numbers in the same range, one may always have been the larger, as a price above the last close."""
        single = [figure for figure in self._figures if not figure.is_list][:_MOST_ORDERED]
        for one, other in permutations(single, 2):
            is_always_more = len(one.seen) == len(other.seen) and all(map(gt, one.seen, other.seen))
            if is_always_more and min(one.seen) / 2 <= max(other.seen) * 2 and len({*one.seen, *other.seen}) > 2:
                yield f"{one.expression} > {other.expression}"

    def _limits_for(self, figure: Figure) -> list[PromptLimit]:
        if self._cues.minds_change:
            return []
        is_named = self._is_named(figure)
        is_percent = figure.unit == "%" or bool(re.search(r"(?i)percent|pct|%", figure.label))
        units = {figure.unit, *re.findall(r"[a-z]+", figure.label.lower())}
        has_scale = bool(units & {"k", "kb", "m", "mb", "g", "gb", "bytes", "ms", "s", "sec", "seconds"})
        return [
            limit
            for limit in self._cues.limits
            if (
                limit.unit == "%"
                and (
                    is_percent
                    or (
                        is_named
                        and not has_scale
                        and not self._has_percents
                        and max(figure.seen) <= 100
                        and max(figure.seen) > 1
                    )
                )
            )
            or (
                limit.unit not in ("", "%")
                and not {limit.unit, limit.unit.rstrip("s"), limit.unit.rstrip("b")}.isdisjoint(units - {""})
            )
            or (not limit.unit and is_named)
        ]

    def _is_named(self, figure: Figure) -> bool:
        """Whether the prompt speaks of it, as `temperature` does of `temp`."""
        stems = stems_in(f"{figure.label} {figure.unit}")
        shortened = {stem[:length] for stem in self._cues.stems for length in (3, 4, 5)}
        return not figure.label or not stems.isdisjoint(shortened)

    @property
    def _has_percents(self) -> bool:
        return any(figure.unit == "%" for figure in self._figures)

    def _bounds(self, figure: Figure, limits: list[PromptLimit], is_beside_the_point: bool) -> list[str]:
        low, high = min(figure.seen), max(figure.seen)
        marks = {limit.value for limit in limits}
        if self._cues.says("free|left|available|remaining") or re.search(r"(?i)free|avail|left", figure.label):
            marks |= {100 - limit.value for limit in limits if limit.unit == "%"}
        above, below = [mark for mark in marks if mark > high], [mark for mark in marks if mark < low]
        if marks and len(above) + len(below) == len(marks):
            return [
                *(compared(figure, "<", min(above)) if above else ()),
                *(compared(figure, ">", max(below)) if below else ()),
            ]
        if low == high:
            return compared(figure, "==", low)
        if marks or self._cues.unreadable:
            return [*compared(figure, "<=", high), *compared(figure, ">=", low)]
        is_watched = figure.unit == "%" or self._is_named(figure) or (self._cues.limits and not is_beside_the_point)
        crosses_limit = any(low / 2 <= limit.value <= high * 2 for limit in self._cues.limits)
        if not is_watched and not crosses_limit and low > 0 and high >= 10:
            low, high = low / 2, high * 2
        return [*compared(figure, ">=", low), *compared(figure, "<=", high)]


def compared(figure: Figure, test: str, value: float) -> list[str]:
    if figure.is_list:
        return [f"{figure.expression} | reject('{test}', {literal(float(value))}) is empty"]
    return [f"{figure.expression} {test} {literal(float(value))}"]
