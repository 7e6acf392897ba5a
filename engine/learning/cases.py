"""Tells apart the groups of runs that ended differently, by what their results were like."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from engine.flow.expressions.program import ValueText
from engine.flow.values import is_empty, to_text
from engine.learning.arguments import LearnedArguments
from engine.learning.examples import Example, as_data, field_of
from engine.learning.likeness import Care, Likeness
from engine.learning.prompt_cues import PromptCues
from engine.learning.templates import GAP, LearnedText
from engine.learning.terms import is_number, labels_in, stands_in, terms_in, words_in

_DEEPEST = 3
_NOT_A_CHOICE = re.compile(
    r"(?:^|[;&|\n])\s*[\w./-]+(?= )|\s--?[\w-]+(?:[= ][+-]?\d+\b)?|\d?>&\d"
    r"|\w+://[^/\s]+|Content-Type: \S+|\.[a-z]{1,4}\b"
)
"""A command's program and options, a host and a file's ending, which an agent knows by itself."""


def likeness_of(
    examples: Sequence[Example], cares: Mapping[str, Care], cues: PromptCues, texts: Sequence[LearnedText] = ()
) -> Likeness:
    """`cares` is by the name of each result. What the `texts` copy may change, unless it never has."""
    likeness, copied = Likeness(cues), set[str]()
    varying = set[str]()
    for value in (value for text in texts for value in text.values):
        seen = {piece.strip() for example in examples for piece in _pieces(example, value)} - {""}
        copied |= seen
        varying |= seen if len(seen) > 1 else set()
    for name, care in cares.items():
        likeness.add(name, [example.values[name] for example in examples], care, varying if care == "all" else copied)
    return likeness


def unchanged_sources(
    examples: Sequence[Example], names: Sequence[str], learned: LearnedArguments, known: str
) -> list[str]:
    """Conditions that the results are as they were, from which the agent may have worked out a fixed argument.

    Where a result never changed, the history can't show that a value followed from it.
    """
    typed = " ".join(_NOT_A_CHOICE.sub(" ", text.typed) for text in learned.texts)
    chosen = terms_in(typed) - terms_in(known) - labels_in(typed)
    numbers = {
        term for term in chosen if is_number(term) and stands_in(term, typed.replace(GAP, " ")) and len(term) > 1
    }
    words = words_in(" ".join(chosen))
    cares: dict[str, Care] = {}
    for name in names:
        texts = [to_text(example.values[name]) for example in examples]
        figures = {frozenset(filter(is_number, terms_in(text))) for text in texts}
        if numbers and len(figures) == 1 and figures.pop():
            cares[name] = "all"
        elif words and any(all(word in terms_in(text) for text in texts) for word in words - labels_in(texts[0])):
            cares[name] = "words"
    conditions = likeness_of(examples, cares, PromptCues(""), learned.all_texts).conditions()
    return conditions_that_hold(conditions, examples) or []


def separates(conditions: Sequence[str], inside: Sequence[Example], outside: Sequence[Example]) -> bool:
    expression = " and ".join(conditions) or "true"
    return all(each.value_of(expression) is True for each in inside) and all(
        each.value_of(expression) is False for each in outside
    )


def conditions_that_hold(conditions: Sequence[str], examples: Sequence[Example]) -> list[str] | None:
    """None if one of them can't be told of an example, so that nothing would be known of a new run either."""
    return list(conditions) if separates(conditions, examples, ()) else None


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
