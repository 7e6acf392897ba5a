"""Refuses to order texts letter by letter where they are numbers or dates, and that would give another order."""

import re
from collections.abc import Sequence
from itertools import pairwise

from engine.errors import InvalidInput

_AMOUNT = re.compile(r"[$€£]? ?(-?(?:0|[1-9]\d{0,14}+))((?:[.,]\d++)?)\s?[$€£%]?")
_GROUPED = re.compile(r"[$€£]? ?(-?[1-9]\d{0,2}(?>(?:([.,])\d{3})+))((?!\2)[.,]\d++|(?<=,\d{3}))\s?[$€£%]?")
_DATE = re.compile(r"(?:[a-z]{3}, )?\d\d? [a-z]{3} \d{4}\b|\d\d?([./])\d\d?\1\d{4}\b", re.IGNORECASE)
_SAMPLE = 50


def refuse_misleading_order(texts: Sequence[str]) -> None:
    """Most of the first texts decide what they are, so a few cells such as n/a don't hide a column of numbers."""
    first = texts[:_SAMPLE]
    if sum(bool(_DATE.match(text)) for text in first) * 2 > len(first) and len(set(texts)) > 1:
        example = next(filter(_DATE.match, first))[:40]
        raise InvalidInput(
            f"Dates such as {example!r} are text, and would be put in order letter by letter. "
            'Use `| date`, or say how they are written: `| to_date("%d/%m/%Y")`.'
        )
    if sum(_amount_in(text) is not None for text in first) * 2 > len(first):
        amounts = [(text, amount) for text in sorted(set(texts)) if (amount := _amount_in(text)) is not None]
        for (earlier, more), (later, less) in pairwise(amounts):
            if more > less:
                raise InvalidInput(f"As text, {earlier!r} would come before {later!r}. Use `| number` on them.")


def may_mislead(text: str) -> bool:
    return bool(_DATE.match(text)) or _amount_in(text) is not None


def _amount_in(text: str) -> float | None:
    if found := _GROUPED.fullmatch(text):
        return float(found[1].replace(found[2], "") + found[3].replace(",", "."))
    found = _AMOUNT.fullmatch(text)
    return float(found[1] + found[2].replace(",", ".")) if found else None
