"""Learns how a job's runs end: with a fixed text, a template, silence under a condition, or a model's words."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from engine.learning.cases import conditions_that_hold, empty_parts_of, likeness_of, presence_that_separates, separates
from engine.learning.examples import Example, names_in
from engine.learning.likeness import Care
from engine.learning.plan import AnswerCase
from engine.learning.prompt_cues import PromptCues
from engine.learning.prose import learn_prose, spans_days
from engine.learning.templates import LearnedText
from engine.learning.terms import gives_verdict, sounds_alarm

SILENT = "[SILENT]"
_SILENCE = LearnedText(SILENT, SILENT)


def learn_answers(
    examples: Sequence[Example], cares: Mapping[str, Care], cues: PromptCues, known: str, is_settled: bool
) -> tuple[list[AnswerCase], bool]:
    """The cases that need no model, and whether the message is a verdict on the results.

    `cares` says, by name, how closely each result must be watched for a verdict. `is_settled` says that a branch has
    already decided the prompt's condition.
    """
    groups = _by_outcome(examples, cues, known)
    cases: list[AnswerCase] = []
    is_verdict = len(groups) > 1 or (cues.has_condition and not is_settled)
    for name, inside, text in groups:
        outside = [example for example in examples if example not in inside]
        if text is None or (len(inside) < 2 and text is not _SILENCE):
            continue
        is_own_verdict = not is_settled and (text is _SILENCE or gives_verdict(text.typed))
        is_verdict |= is_own_verdict
        conditions = _conditions(inside, outside, text, cares, cues, is_verdict)
        if conditions is not None and separates(conditions, inside, outside):
            cases.append(AnswerCase(name, conditions, text.template))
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
    is_verdict: bool,
) -> list[str] | None:
    """Under which the text is what the agent would have said. None if that can't be known."""
    if not cares:
        # With no result to go by, a condition can only be about the calendar or something that the agent knows.
        has_other_branch = text is _SILENCE or (cues.minds_age and cues.has_condition and not spans_days(inside, 7))
        return None if has_other_branch and not inside[0].run.calls else list(text.needs)
    used = names_in([text.template])
    if text is not _SILENCE and used and (presence := presence_that_separates(inside, outside)) and not cues.limits:
        return [presence, *text.needs]
    if not is_verdict:
        cares = {name: "words" if care == "all" and name not in used else "trouble" for name, care in cares.items()}
        cares = {name: care for name, care in cares.items() if name not in used or not _is_copied_whole(name, text)}
    likeness = likeness_of(inside, cares, cues, [text])
    conditions = [*likeness.conditions(), *text.needs]
    if outside and not separates(conditions, inside, outside):
        likeness = likeness_of(inside, dict.fromkeys(cares, "all"), cues, [text])
        conditions = [*likeness.conditions(), *text.needs]
    return conditions_that_hold(list(dict.fromkeys(conditions)), inside) if likeness.is_whole else None


def _is_copied_whole(name: str, text: LearnedText) -> bool:
    return any(value == f"{{{{ {name} | trim }}}}" or value.startswith("{% for") for value in text.values)
