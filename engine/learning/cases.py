"""Tells apart the groups of runs that ended differently, by what their results were like."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from engine.flow.expressions.program import ValueText
from engine.flow.values import is_empty, to_text
from engine.learning.examples import Example, as_data, field_of, literal
from engine.learning.likeness import Care, Likeness
from engine.learning.prompt_cues import PromptCues
from engine.learning.templates import LearnedText

_DEEPEST, _LONGEST_RECEIPT = 3, 20_000
_NOTHING = r"(?i)(?<![\w.:-])0(?:\.0+)?(?![.:,-]?\d)|\b(?:no|none|nothing|empty)\b"


def likeness_of(
    examples: Sequence[Example], cares: Mapping[str, Care], cues: PromptCues, texts: Sequence[LearnedText] = ()
) -> Likeness:
    """`cares` is by the name of each result. What the `texts` copy may change, unless it never has."""
    likeness, copied = Likeness(cues), set[str]()
    varying = set[str]()
    for value in (value for text in texts for value in text.values):
        seen = {piece.strip() for example in examples for piece in _pieces(example, value)} - {""}
        copied |= seen
        is_whole = value.endswith("| trim }}") and value.count("|") == 1 and "." not in value
        varying |= seen if len(seen) > 1 and not (is_whole and cues.acts_on_condition) else set()
    for name, care in cares.items():
        likeness.add(name, [example.values[name] for example in examples], care, varying if care == "all" else copied)
    return likeness


def separates(conditions: Sequence[str], inside: Sequence[Example], outside: Sequence[Example]) -> bool:
    expression = " and ".join(conditions) or "true"
    return all(each.value_of(expression) is True for each in inside) and all(
        each.value_of(expression) is False for each in outside
    )


def conditions_that_hold(conditions: Sequence[str], examples: Sequence[Example]) -> list[str] | None:
    """None if one of them can't be told of an example, so that nothing would be known of a new run either."""
    return list(conditions) if separates(conditions, examples, ()) else None


def signs_of_work(examples: Sequence[Example], names: Iterable[str]) -> Iterator[str]:
    """Conditions that no result has more zeros, or words such as "nothing", than it always had.

    A program may end well and only mention that it dumped 0 tables.
    """
    for name in names:
        count = f"{name} | string | regex_findall({literal(_NOTHING)}) | length"
        is_short = all(len(to_text(each.values[name])) <= _LONGEST_RECEIPT for each in examples)
        if is_short and len(seen := {each.value_of(count) for each in examples}) == 1 and None not in seen:
            yield f"{count} <= {seen.pop()}"


def presence_that_separates(inside: Sequence[Example], outside: Sequence[Example]) -> str:
    """A condition such as `changes is not empty` that holds of just these examples. Empty if there is none."""
    for expression in empty_parts_of(outside[0]) if outside else ():
        if separates([condition := f"{expression} is not empty"], inside, outside):
            return condition
    for name, value in reversed(outside[0].values.items()) if outside else ():
        for expression in _zero_parts(name, value, 0):
            is_always_zero = all(each.value_of(expression) == 0 for each in outside)
            if is_always_zero and separates([condition := f"{expression} > 0"], inside, outside):
                return condition
    return ""


def empty_parts_of(example: Example) -> Iterator[str]:
    """The expression of each of its results, and each field of one, that is empty."""
    for name, value in reversed(example.values.items()):
        yield from _empty_parts(name, value, 0)


def _empty_parts(expression: str, value: Any, depth: int) -> Iterator[str]:
    expression, value = as_data(expression, value)
    if is_empty(value):
        yield expression
    elif isinstance(value, dict) and depth < _DEEPEST:
        for key, part in value.items():
            yield from _empty_parts(field_of(expression, key), part, depth + 1)


def _zero_parts(expression: str, value: Any, depth: int) -> Iterator[str]:
    expression, value = as_data(expression, value)
    if to_text(value).strip() == "0":
        yield f"{expression} | trim | number" if isinstance(value, str) else expression
    elif isinstance(value, dict) and depth < _DEEPEST:
        for key, part in value.items():
            yield from _zero_parts(field_of(expression, key), part, depth + 1)


def _pieces(example: Example, value: str) -> list[str]:
    """The values in a template's piece, which for a block are many."""
    return [str(piece) for piece in example.pieces_of(value) or () if isinstance(piece, ValueText)]
