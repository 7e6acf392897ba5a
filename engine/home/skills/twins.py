"""Finds skills that say nearly the same, by the words that they share and other skills lack."""

import math
import re
import sys
from collections import Counter, defaultdict
from collections.abc import Mapping
from heapq import nlargest

from engine.home.skills.frontmatter import body_offset

Words = dict[str, int]
"""A skill's most frequent words, and how often each occurs."""

ALIKE = 0.5
"""The least cosine between the weighted words of two near twins."""
_WORD = re.compile(r"[\u2e80-\u9fff\uac00-\ud7af]{2}|[^\W\d_]{3,30}")
_WORDS_KEPT, _READ_CHARACTERS, _HEADLINE_WEIGHT = 150, 20_000, 3
_TELLING_WORDS, _COMPARED_PER_WORD, _COMPARED, _TWINS_KEPT = 12, 20, 8, 3


def words_of(headline: str, text: str) -> Words:
    """`headline` is the name and the description, by which the agent chooses a skill."""
    body = text[body_offset(text) :][:_READ_CHARACTERS]
    counted = Counter(_WORD.findall(body.casefold()))
    counted.update(dict.fromkeys(_WORD.findall(headline.casefold()), _HEADLINE_WEIGHT))
    return {sys.intern(word): times for word, times in counted.most_common(_WORDS_KEPT)}


def find_twins(skills: Mapping[str, Words]) -> dict[str, list[str]]:
    """For each skill that has near twins, their ids, the most alike first.

    Only skills that share their most telling words are compared, so the time grows as their number does.
    """
    spread = Counter(word for words in skills.values() for word in words)
    rarity = {word: math.log(1 + len(skills) / holders) for word, holders in spread.items()}
    weights = {key: _weighted(words, rarity) for key, words in skills.items()}
    holders: dict[str, list[str]] = defaultdict(list)
    alike: dict[str, dict[str, float]] = defaultdict(dict)
    for key, own in weights.items():
        met: Counter[str] = Counter()
        for word in nlargest(_TELLING_WORDS, (word for word in own if spread[word] > 1), key=own.__getitem__):
            met.update(holders[word][-_COMPARED_PER_WORD:])
            holders[word].append(key)
        for other, _ in met.most_common(_COMPARED):
            theirs = weights[other]
            if (cosine := sum(own[word] * theirs[word] for word in own.keys() & theirs.keys())) >= ALIKE:
                alike[key][other] = alike[other][key] = cosine
    return {key: nlargest(_TWINS_KEPT, others, key=others.__getitem__) for key, others in alike.items()}


def _weighted(words: Words, rarity: Mapping[str, float]) -> dict[str, float]:
    weights = {word: math.sqrt(times) * rarity[word] for word, times in words.items()}
    length = math.hypot(*weights.values())
    return {word: weight / length for word, weight in weights.items()}
