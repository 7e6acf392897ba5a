"""Decides whether a text that the agent wrote for people needs a model, or is one text in several wordings."""

import re
from collections import Counter
from collections.abc import Sequence

from engine.flow.values import to_text
from engine.learning.examples import Example, slot
from engine.learning.prompt_cues import PromptCues
from engine.learning.templates import GAP, LearnedText, TemplateLearner, WritingKind
from engine.learning.terms import (
    CALENDAR_WORDS,
    days_named_in,
    grades_in,
    is_number,
    labels_in,
    places_of,
    sounds_alarm,
    stems_in,
    terms_in,
    words_in,
)

_DAY_S = 86400
_MOST_WORDS_REWORDED = 45
_MOST_NEW_WORDS = 5
_MOST_WORDS_RETOLD = 3
_LIST_NUMBER = re.compile(r"(?m)^\W*\d\d?[.)] ")


def learn_prose(
    examples: Sequence[Example], texts: Sequence[str], cues: PromptCues, known: str, kind: WritingKind = "prose"
) -> LearnedText | None:
    """None if only a model can write it."""
    learner, judge = TemplateLearner(examples, texts, kind, cues, known), _ProseJudge(examples, texts, cues, known)
    if exact := learner.exact():
        return exact if judge.is_safe_to_fix(exact) else None
    if cues.wants_fresh_words and not judge.is_only_a_receipt:
        return None
    drafts = sorted(learner.drafts(least_share=0.4), key=lambda draft: -len(draft.values))
    return next((draft for draft in drafts if judge.is_safe_to_fix(draft) and judge.is_rewording(draft)), None)


def spans_days(examples: Sequence[Example], days: int) -> bool:
    times = [example.run.started_at for example in examples]
    return max(times) - min(times) >= (days - 0.5) * _DAY_S


def _fill_one_frame(texts: Sequence[str]) -> bool:
    """Whether they are one sentence with other words put in each time, which is new content and no rewording."""
    counts = Counter(word for text in texts for word in words_in(text))
    frames = {re.sub(r"\w+", lambda word: "_" if counts[word[0].casefold()] == 1 else word[0], text) for text in texts}
    return len(frames) == 1 and "_" in frames.pop()


class _ProseJudge:
    def __init__(self, examples: Sequence[Example], texts: Sequence[str], cues: PromptCues, known: str) -> None:
        self._examples, self._texts, self._cues = examples, texts, cues
        self._known, self._known_stems = terms_in(known), stems_in(known)
        # A word that the agent also writes when its results lack it is the agent's own.
        self._own = set[str]().union(*(words_in(text) - each.terms for each, text in zip(examples, texts, strict=True)))

    @property
    def is_only_a_receipt(self) -> bool:
        """The fresh words that the prompt asks for went elsewhere, as into a file."""
        return "text" in self._examples[0].values

    def is_safe_to_fix(self, draft: LearnedText) -> bool:
        """Whether its fixed part holds nothing that merely happened to stay the same."""
        first, fixed = self._examples[0], _LIST_NUMBER.sub(" ", draft.typed)
        is_steady = not first.values and (
            spans_days(self._examples, 2) or not self._cues.says(r"\d{4}|days|week|date|day of")
        )
        for term in terms_in(fixed) - self._known:
            now = first.clock.now()
            is_today = term in CALENDAR_WORDS or term == str(now.year)
            if term.lstrip("0") == str(now.day) and not spans_days(self._examples, 2):
                return False
            if (is_today and not spans_days(self._examples, 400)) or (is_number(term) and not is_steady):
                return False
        if self._cues.minds_the_date or (self._cues.seeks_extreme and self._guesses_the_extreme(draft)):
            return False
        # From a calendar, the agent picks what is for today.
        calendars = [name for name, value in first.values.items() if len(days_named_in(to_text(value))) > 1]
        is_a_rota = any(len(terms_in(to_text(first.values[name])) & CALENDAR_WORDS) > 2 for name in calendars)
        if (self._cues.minds_today or is_a_rota) and any(
            slot(f"{name} | trim") not in draft.values for name in calendars
        ):
            return False
        if self._cues.minds_the_day and len({each.clock.now().weekday() for each in self._examples}) < 7:
            return False
        labels = labels_in(to_text(first.values))
        retold = (words_in(fixed) & first.terms) - self._known - self._own - labels
        has_varied = len(set(self._texts)) > 1 and bool(draft.values)
        if self._cues.wants_fresh_words and not has_varied and not self.is_only_a_receipt:
            return len(stems_in(fixed) - self._known_stems) <= (0 if first.values else 1)
        return has_varied or len(retold) <= _MOST_WORDS_RETOLD

    def _guesses_the_extreme(self, draft: LearnedText) -> bool:
        """Whether it names the cheapest or the largest by a place that it may have had by chance."""
        picks = [value for value in draft.values if re.search(r"regex_findall|\[-?\d\]", value)]
        return bool(picks) and not any(re.search(r"\| (?:sort|min|max)\b", value) for value in draft.values)

    def is_rewording(self, draft: LearnedText) -> bool:
        """Whether each text says what the draft says: its values, no other fact, and the same verdict."""
        # With the wording free too, a few runs can't show that positions are the rule.
        if draft.words_by_position > 1:
            return False
        rests = [self._rest_of(text, each, draft) for each, text in zip(self._examples, self._texts, strict=True)]
        constant = set.intersection(*(each.terms for each in self._examples))
        stems = [stems_in(rest) for rest in rests]
        counts = Counter(stem for found in stems for stem in found)
        core = self._known_stems | {stem for stem, count in counts.items() if count > len(rests) * 0.6}
        verdict = (sounds_alarm(draft.typed), grades_in(draft.typed))
        if not self._examples[0].values and _fill_one_frame(rests):
            return False
        new_words = 0
        for example, rest, found in zip(self._examples, rests, stems, strict=True):
            others = terms_in(_LIST_NUMBER.sub(" ", rest)) - self._known - terms_in(draft.typed)
            facts = {term for term in others if is_number(term) or term in example.terms - constant - self._own}
            is_on_topic = GAP in rest or bool(found & core) or (len(found) < 4 and bool(example.values))
            if facts or not is_on_topic or len(found) > _MOST_WORDS_REWORDED:
                return False
            if example.values and (sounds_alarm(rest), grades_in(rest)) != verdict:
                return False
            new_words += len(found - core)
        return new_words <= _MOST_NEW_WORDS * len(rests)

    def _rest_of(self, text: str, example: Example, draft: LearnedText) -> str:
        values = {example.text_of(value) or "" for value in draft.values}
        for value in sorted(values, key=len, reverse=True):
            for start in reversed(list(places_of(value, text))):
                text = text[:start] + GAP + text[start + len(value) :]
        return text
