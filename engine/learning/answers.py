"""Learns how a job's runs end: with a fixed text, a template, silence under a condition, or a model's words."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import dropwhile

from engine.home.crons.output_text import SILENT
from engine.learning.cases import (
    conditions_that_hold,
    empty_parts_of,
    likeness_of,
    presence_that_separates,
    separates,
    signs_of_work,
)
from engine.learning.examples import Example, names_in
from engine.learning.likeness import Care
from engine.learning.plan import AnswerCase
from engine.learning.plurals import with_singulars
from engine.learning.prompt_cues import PromptCues
from engine.learning.prose import learn_prose, spans_days
from engine.learning.templates import GAP, LearnedText
from engine.learning.terms import gives_verdict, sounds_alarm, stems_in

_SILENCE = LearnedText(SILENT, SILENT)


def learn_answers(
    examples: Sequence[Example],
    cares: Mapping[str, Care],
    cues: PromptCues,
    known: str,
    is_settled: bool,
    used: Collection[str],
) -> tuple[list[AnswerCase], bool]:
    """The cases that need no model, and whether the message is a verdict on the results.

    `cares` says, by name, how closely each result must be watched for a verdict. `is_settled` says that a branch has
    already decided the prompt's condition.
    `used` names the results that steps have taken values from.
    """
    groups = _by_outcome(examples, cues, known)
    cases: list[AnswerCase] = []
    is_verdict = len(groups) > 1 or (cues.has_condition and not is_settled)
    for name, inside, text in groups:
        outside = [example for example in examples if example not in inside]
        if text is None or (len(inside) < 2 and text is not _SILENCE):
            continue
        is_own_verdict = not is_settled and (
            text is _SILENCE or gives_verdict(text.typed) or _adds_a_remark(text, cares, known)
        )
        is_verdict |= is_own_verdict
        watched = cares if is_verdict else _relaxed(cares, text, used)
        conditions = _conditions(inside, outside, text, watched, cues)
        if conditions is not None and separates(conditions, inside, outside):
            # A count that the message shows is there for its reader to judge.
            shown = names_in([text.template])
            unwatched = [each for each in cares if each not in shown and (watched.get(each) != "all" or cues.limits)]
            conditions += signs_of_work(inside, unwatched)
            cases.append(AnswerCase(name, conditions, with_singulars(text, inside).template))
    return cases, is_verdict


def _by_outcome(
    examples: Sequence[Example], cues: PromptCues, known: str
) -> list[tuple[str, list[Example], LearnedText | None]]:
    def learned(group: list[Example]) -> LearnedText | None:
        return learn_prose(group, [example.run.answer for example in group], cues, known)

    silent = [example for example in examples if example.run.is_silent]
    spoken = [example for example in examples if not example.run.is_silent]
    groups: list[tuple[str, list[Example], LearnedText | None]] = [("quiet", silent, _SILENCE)] if silent else []
    if not spoken:
        return groups
    text, kinds = learned(spoken), defaultdict(list)
    for example in spoken:
        kinds["alarm" if sounds_alarm(example.run.answer) else "usual"].append(example)
    if text is None and len(kinds) == 1:
        kinds = _by_presence(spoken) or kinds
    if text or len(kinds) == 1:
        return [*groups, (next(iter(kinds)), spoken, text)]
    return [*groups, *((name, group, learned(group)) for name, group in kinds.items())]


def _by_presence(examples: list[Example]) -> "defaultdict[str, list[Example]] | None":
    """The runs in which some result or list was empty, and the others."""
    for expression in dict.fromkeys(part for example in examples for part in empty_parts_of(example)):
        groups = defaultdict(list)
        for example in examples:
            groups["nothing_found" if example.value_of(f"{expression} is empty") else "found"].append(example)
        if len(groups) > 1:
            return groups
    return None


def _conditions(
    inside: list[Example],
    outside: list[Example],
    text: LearnedText,
    cares: Mapping[str, Care],
    cues: PromptCues,
) -> list[str] | None:
    """Under which the text is what the agent would have said. None if that can't be known."""
    if not inside[0].values:
        # With no result to go by, a condition can only be about the calendar or something that the agent knows.
        has_other_branch = text is _SILENCE or (cues.minds_age and cues.has_condition and not spans_days(inside, 7))
        return None if has_other_branch and not inside[0].run.calls else list(text.needs)
    used = names_in([text.template])
    if (
        text is not _SILENCE
        and used
        and (presence := presence_that_separates(inside, outside))
        and not (cues.limits or cues.minds_age)
    ):
        return [presence, *text.needs]
    likeness = likeness_of(inside, cares, cues, [text])
    conditions = [*likeness.conditions(), *text.needs]
    if outside and not separates(conditions, inside, outside):
        likeness = likeness_of(inside, dict.fromkeys(cares, "all"), cues, [text])
        conditions = [*likeness.conditions(), *text.needs]
    return conditions_that_hold(list(dict.fromkeys(conditions)), inside) if likeness.is_whole else None


def _adds_a_remark(text: LearnedText, cares: Mapping[str, Care], known: str) -> bool:
    """Whether a report has a sentence with no value, in the agent's own words. That may be its view of the values."""
    sentences = re.split(r"(?<=[.!?])\s+|\n|\s[-–—]\s", text.typed)
    after_a_value = dropwhile(lambda sentence: GAP not in sentence, sentences)
    remarks = (sentence for sentence in after_a_value if GAP not in sentence and not sentence.endswith(":"))
    return set(cares.values()) == {"all"} and any(stems_in(remark) - stems_in(known) for remark in remarks)


def _relaxed(cares: Mapping[str, Care], text: LearnedText, used: Collection[str]) -> dict[str, Care]:
    """For a message that gives no verdict. A result that nothing takes from may still have been read for one."""
    shown = names_in([text.template])
    whole = names_in(value for value in text.values if re.fullmatch(r"\{\{ \w+ \| trim \}\}", value))
    return {
        name: "words" if care == "all" and name not in (*shown, *used) else "trouble"
        for name, care in cares.items()
        if name not in whole and (name not in used or name in shown or care != "all")
    }
