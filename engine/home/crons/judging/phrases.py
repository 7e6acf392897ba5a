"""Finds the telling phrases of an answer, in any of the languages of `words.toml`."""

import itertools
import re
import tomllib
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal

Meaning = Literal[
    "cannot",  # The agent itself could not do its task.
    "failed",  # Something did not work.
    "fault",  # A technical cause, which by itself may be harmless.
    "obstacle",  # A fault of the job's own means: its sign-in, its tools or its quota.
    "unsent",  # The work did not reach where it was to go.
    "done",  # Something worked.
    "recovered",  # A failure was overcome, or does not matter.
    "aside",  # The same, but only of a failure in the same sentence.
    "none",  # Before a failure: there was none.
    "supposed",  # Before a failure: it is only supposed.
    "means",  # After `none` or `negation`, an `obstacle`: "no browser tool".
    "able",  # Before a `negation` further on, `failed`: "konnte den Bericht nicht".
    "undone",  # Made of `none` and `done`: "nothing was saved".
    "nil",  # After a failure: there was none.
    "negation",  # Turns `done` into `failed`.
    "outcome",  # Names the result of the whole run, or its last step.
    "runner",  # Names the run itself, or its script.
    "work",  # Names a step of a job.
    "watching",  # In a job's name: it reports on other things' faults.
    "checking",  # The same, unless the name has `work` too.
    "telling",  # In a job's name: its answer is prose, which may be about anything.
    "offers",  # Offers to do something, if someone says so.
    "asks",  # Needs an answer to go on.
    "sorry",  # Regrets something.
    "remedy",  # Tells the owner what to mend.
    "next",  # Announces the agent's next step.
    "later",  # That step is for another day.
    "neutral",  # Means nothing, and hides a shorter phrase.
]
Phrase = tuple[int, int, Meaning]
"""Its start, its end and its meaning."""

_LETTERS = "a-z0-9à-öø-ɏḀ-ỿ"
_CHOICE = re.compile(r"\(([^()]*)\)")
_IS_LATIN = re.compile(f"[{_LETTERS}]").match
# These scripts put spaces between words, and no particles onto them.
_IS_SPACED = re.compile(f"[{_LETTERS}\u0400-\u04ff]").match
_HAS_OTHER_SCRIPT = re.compile("[\u0400-\u0e7f\u3040-\ud7ff]").search
_AFTER_LATIN = re.compile("[\u3040-\ud7ff](?<=[a-z0-9].)")
_SIGNS = re.compile("[❌✗✘⛔🚫🛑✅✓✔]")
_GOOD_SIGNS = "✅✓✔"


class PhraseFinder:
    """All phrases of one kind of script, as one expression in the shape of a tree, which is quick to search with."""

    def __init__(self, meanings: dict[str, Meaning], before: str) -> None:
        # Of a word and a stem that are spelled alike, the first counts.
        self._meanings = {phrase.removesuffix("*"): meaning for phrase, meaning in reversed(meanings.items())}
        self._pattern = re.compile(f"{before}({_as_tree(meanings)})")

    def find(self, text: str) -> list[Phrase]:
        meanings = self._meanings
        return [(found.start(1), found.end(), meanings[found[1]]) for found in self._pattern.finditer(text)]


def folded(text: str) -> str:
    """As phrases are written, and as long as before, so that a place in one is a place in the other."""
    return (text if text.isascii() else text.replace("İ", "i").replace("\u2019", "'")).lower()


def phrases_in(text: str) -> list[Phrase]:
    """In order. `text` is `folded`, and begins with a space or a line break."""
    if text.isascii():
        return _finder(latin=True).find(text)
    has_others = _HAS_OTHER_SCRIPT(text)
    # Chinese puts no space after a Latin word, which would then seem to go on.
    found = _finder(latin=True).find(_AFTER_LATIN.sub(" ", text) if has_others else text)
    found += [(*sign.span(), "done" if sign[0] in _GOOD_SIGNS else "failed") for sign in _SIGNS.finditer(text)]
    if has_others:
        others = _finder(latin=False).find(text)
        found += [each for each in others if not (_IS_SPACED(text, each[0]) and text[each[0] - 1].isalpha())]
    return sorted(found)


@cache
def _languages() -> dict[str, dict[Meaning, str]]:
    languages: dict[str, Any] = tomllib.loads(Path(__file__).with_name("words.toml").read_text(encoding="utf-8"))
    return languages


@cache
def _finder(latin: bool) -> PhraseFinder:
    meanings: dict[str, Meaning] = {}
    for language in _languages().values():
        for meaning, written in language.items():
            for phrase in _spelled_out(written):
                if bool(_IS_LATIN(phrase)) == latin:
                    meanings.setdefault(phrase, meaning)
    # A word after a dot or a slash is part of a name, such as that of a file.
    return PhraseFinder(meanings, f"[^{_LETTERS}./]" if latin else "")


def _spelled_out(written: str) -> Iterator[str]:
    for phrase in filter(str.strip, written.split(",")):
        parts = [part.split("|") for part in _CHOICE.split(phrase)]
        yield from (" ".join("".join(chosen).split()) for chosen in itertools.product(*parts))


def _as_tree(phrases: Iterable[str], last: str = "") -> str:
    branches, ends = [], []
    for first, group in itertools.groupby(sorted(phrases), key=lambda phrase: phrase[:1]):
        if first == "*":
            ends.append("")
        elif not first:
            ends.append(r"\b" if _IS_SPACED(last) else "")
        else:
            branches.append(re.escape(first) + _as_tree([phrase[1:] for phrase in group], first))
    choices = branches + ends
    return choices[0] if len(choices) == 1 else f"(?:{'|'.join(choices)})"
