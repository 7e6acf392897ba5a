"""The conditions without which a step might be wrong, though the history shows no run in which it was."""

import re
from collections.abc import Sequence
from datetime import timedelta

from engine.flow.values import to_text
from engine.learning.agent_runs import NotLearnable
from engine.learning.arguments import LearnedArguments
from engine.learning.cases import conditions_that_hold, likeness_of, separates
from engine.learning.examples import Example, literal
from engine.learning.likeness import Care, Likeness
from engine.learning.prompt_cues import PromptCues
from engine.learning.templates import GAP
from engine.learning.terms import days_named_in, is_number, labels_in, stands_in, terms_in, words_in

_WEEK, _LONGEST_MONTH = 7, 31
_NOT_A_CHOICE = re.compile(
    r"(?:^|[;&|\n])\s*[\w./-]+(?= )|\s--?[\w-]+(?:[= ][+-]?\d+\b)?|\d?>&\d"
    r"|\w+://[^/\s]+|Content-Type: \S+|\.[a-z]{1,4}\b"
)
"""A command's program and options, a host and a file's ending, which an agent knows by itself."""


def days_seen(examples: Sequence[Example], cues: PromptCues) -> list[str]:
    """Where the prompt asks for other steps on some days, the flow keeps to days like those that it has seen."""
    part = "%d" if cues.minds_the_date else "%A"
    days = sorted({each.clock.now().strftime(part) for each in examples})
    if cues.special_days and cues.special_days.isdisjoint(days):
        return [f"now() | date('{part}') not in {literal(sorted(cues.special_days))}"]
    return [f"now() | date('{part}') in {literal(days)}"]


def ordinary_days(examples: Sequence[Example], cues: PromptCues) -> list[str]:
    """For a prompt that Clew can't read: the agent keeps the days that it might single out, until a run has had them.

    Those are the days of the week, a month's first and last, and each that one of its numbers might mean.
    """
    times = [each.clock.now() for each in examples]
    weekdays = sorted({f"{time:%A}" for time in times})
    numbers = {int(term) for term in terms_in(cues.unreadable) if term.isdecimal() and len(term) <= 2}
    dates = sorted(f"{day:02}" for day in {1, *numbers} - {time.day for time in times} if 0 < day <= _LONGEST_MONTH)
    conditions = [f"now() | date('%A') in {literal(weekdays)}"] if len(weekdays) < _WEEK else []
    if dates:
        conditions.append(f"now() | date('%d') not in {literal(dates)}")
    if not any((time + timedelta(days=1)).day == 1 for time in times):
        conditions.append("now() | shift(days=1) | date('%d') != '01'")
    return conditions


def reasons_to_act(examples: Sequence[Example], names: Sequence[str], cues: PromptCues) -> list[str]:
    """For an effect that the prompt makes conditional, though every run so far has had it."""
    likeness = likeness_of(examples, dict.fromkeys(names, "all"), cues)
    presence = [test for name in names if separates([test := f"{name} is not empty"], examples, ())]
    conditions = conditions_that_hold([*presence, *likeness.conditions()], examples)
    if cues.unreadable:
        is_dated = any(days_named_in(to_text(examples[0].values[name])) for name in names)
        if is_dated or (not likeness.is_whole and any(map(is_number, terms_in(cues.unreadable)))):
            raise NotLearnable(
                "Clew reads a prompt's conditions only in English, so it can't tell which results this job may act on."
            )
    if conditions is None or (not likeness.is_whole and (cues.limits or cues.minds_age)):
        raise NotLearnable("Its prompt makes an action depend on a condition that its runs don't show how to test.")
    return conditions


def usual_items(examples: Sequence[Example], listed: str, cues: PromptCues) -> list[str]:
    """A list that was taken whole may only have had no item yet that the agent would leave out."""
    states = Likeness(cues)
    states.add(listed, [each.value_of(listed) for each in examples], "trouble")
    return conditions_that_hold(states.conditions(), examples) or []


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
