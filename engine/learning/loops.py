"""Finds the list that an agent went through when it made one call again and again."""

from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import Any

from msgspec import Struct

from engine.flow.values import to_text
from engine.learning.agent_runs import AgentRun
from engine.learning.alignment import MadeCall
from engine.learning.arguments import LearnedArguments, learn_arguments
from engine.learning.examples import Example, names_in
from engine.learning.lists import ListExpression, lists_in
from engine.learning.prompt_cues import PromptCues
from engine.learning.terms import terms_in

_MOST_LISTS = 150
_Calls = dict[AgentRun, list[MadeCall]]


class LearnedLoop(Struct, frozen=True):
    listed: ListExpression
    arguments: LearnedArguments
    items: dict[AgentRun, list[Any]]
    calls: _Calls
    """By run, one for each item, in the order of the items."""


def learn_loop(
    seed: MadeCall,
    pending: _Calls,
    tries: set[MadeCall],
    examples: dict[AgentRun, Example],
    cues: PromptCues,
    known: str,
) -> LearnedLoop | None:
    """The loop that the call is a part of. `tries` are failed calls, which count only where an item has no other."""
    family = {run: [each for each in calls if each.kind == seed.kind] for run, calls in pending.items()}
    most = max(sum(each not in tries for each in calls) for calls in family.values())
    if most < 2 and not (seed.is_needed and cues.says("each|for every|all|any")):
        return None
    longest = sorted(examples, key=lambda run: -len(family[run]))
    for listed in islice(lists_in([examples[run] for run in longest[:4]], cues), _MOST_LISTS):
        items: dict[AgentRun, list[Any]] = {}
        calls: _Calls = {}
        for run in longest:
            values = examples[run].value_of(listed.expression)
            if not isinstance(values, list) or (paired := _paired(values, family[run], tries)) is None:
                break
            items[run], calls[run] = values, paired
        else:
            if seed not in calls[seed.run] or _leaves_some_out(calls, family, tries) or _is_interleaved(calls, pending):
                continue
            pairs = [
                (examples[run].with_values(item=item), made.call)
                for run in longest
                for item, made in zip(items[run], calls[run], strict=True)
            ]
            learned = learn_arguments([example for example, _ in pairs], [call for _, call in pairs], cues, known)
            if learned and "item" in names_in(text.template for text in learned.all_texts):
                return LearnedLoop(listed, learned, items, calls)
    return None


def _paired(items: list[Any], calls: list[MadeCall], tries: set[MadeCall]) -> list[MadeCall] | None:
    """For each item, the call that holds most of what is its own. None if some item has no call."""
    if len(items) > len(calls):
        return None
    holders: dict[str, list[MadeCall]] = {}
    for made in calls:
        for term in made.terms:
            holders.setdefault(term, []).append(made)
    terms = [terms_in(to_text(item)) for item in items]
    counts = Counter(term for own in terms for term in own)
    paired: dict[MadeCall, None] = {}
    for own in terms:
        scores: Counter[MadeCall] = Counter()
        telling = [term for term in own if counts[term] < max(len(items), 2)] or own
        for term in telling:
            for made in holders.get(term, ()):
                scores[made] += 1000 // len(holders[term]) + 1
        free = [made for made in scores if made not in paired]
        if not free:
            return None
        paired[max(free, key=lambda made: (scores[made], made not in tries, -made.position))] = None
    return list(paired)


def _leaves_some_out(calls: _Calls, family: _Calls, tries: set[MadeCall]) -> bool:
    """Whether a call that the list does not explain is as like the loop's as those are among themselves."""
    shared = frozenset.intersection(*(made.words for made in _all_of(calls)))
    paired = set(_all_of(calls))
    left = Counter(
        made.key for made in _all_of(family) if made not in paired and made not in tries and shared <= made.words
    )
    # One that every run makes is a step of its own.
    return any(count < len(family) for count in left.values())


def _is_interleaved(calls: _Calls, pending: _Calls) -> bool:
    """Whether one and the same effect came between its calls, so that each item may have relied on it."""
    for run, made in calls.items():
        if made:
            first, last = min(each.position for each in made), max(each.position for each in made)
            later = [each for each in pending[run] if each.position > first and each not in made and not each.failed]
            repeated = Counter(each.key for each in later)
            if any(each.position < last and repeated[each.key] > 1 for each in later):
                return True
    return False


def _all_of(calls: _Calls) -> Iterator[MadeCall]:
    return (made for each in calls.values() for made in each)
