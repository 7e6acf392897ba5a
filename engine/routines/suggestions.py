"""Suggests parameters: the values in a routine's steps that came from the user's own words."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import count

from engine.errors import InvalidInput
from engine.flow.step_parameters import RESERVED, check_name, fill_arguments
from engine.home.crons.cron_expression import MONTHS
from engine.learning.argument_texts import argument_texts
from engine.learning.terms import DATE, words_in
from engine.nodes.steps.routine import Routine
from engine.routines.edits import add_parameter
from engine.storage.redact import names_secret, redact

_MOST, _MOST_TRIED, _WORDS_READ, _LONGEST, _LONGEST_ARGUMENT = 6, 30, 5000, 200, 5000
_QUOTED = re.compile(r"""(?<!\w)["'“‘`]([^"'“”‘’`\n]{2,80})["'”’`](?!\w)""")
_NAMES = re.compile(r"(?<=[a-z,] )[A-Z][^\W\d]+(?: [A-Z][^\W\d]+)*")
_WORD = re.compile(r"[\w~/][^\s\"'`,;()<>]*(?<![.:!?])")
_OPTION_BEFORE = re.compile(r"""(?:--([a-z][\w-]+)[= ]|\b(\w+) ?= ?)["']?$""", re.IGNORECASE)
_SCRIPT_BEFORE = re.compile(r"""(?:\./\S+|\.(?:py|sh|js)) ["']?$""")
_STARTS_A_COMMAND = re.compile(r"(?:^|[;&|(\n]|(?<![\w.])(?:python3?|bash|sh|node) )\s*(?:\./)?$")
_KINDS = {
    "url": r"https?://.*",
    "email": r"\S+@\S+",
    "date": DATE.pattern,
    "month": r"(?i)20\d\d-\d\d|" + "|".join(MONTHS),
    "number": r"[\d.]+",
    "file": r".*\.[A-Za-z]\w{0,4}",
    "folder": r"\S*/\S*",
}


def suggested_parameters(routine: Routine, said: str) -> dict[str, str]:
    """By name, values that can all become parameters, in this order."""
    said, found = said[:_WORDS_READ], dict[str, str]()
    places = dict(_places(routine, said))
    for value in sorted(places, key=len, reverse=True)[:_MOST_TRIED]:
        stem = places[value]
        names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
        name = next(name for name in names if name not in (*routine.parameters, *RESERVED))
        with suppress(InvalidInput):
            if len(found) < _MOST and redact(value) == value and not names_secret(name):
                changed = add_parameter(routine, check_name(name), value)
                if not _needs_a_person(changed, name):
                    routine, found[name] = changed, value
    return found


def _places(routine: Routine, said: str) -> Iterator[tuple[str, str]]:
    """Each value as the steps spell it, with a name for it."""
    marked = [*_QUOTED.findall(said), *_NAMES.findall(said)]
    phrases = [phrase for phrase in dict.fromkeys([*marked, *_WORD.findall(said)]) if 1 < len(phrase) <= _LONGEST]
    for step in routine.steps:
        for key, argument in step.args.items():
            for text in argument_texts({key: argument}):
                is_said = len(text.text) <= _LONGEST and re.search(rf"(?i)(?<!\w){re.escape(text.text)}(?!\w)", said)
                if is_said and not text.is_code and len(text.text) > 1:
                    yield text.text, re.sub(r"\W", "_", key.lower())
                elif not text.is_setting:
                    yield from _places_in(text.text[:_LONGEST_ARGUMENT], text.is_code, phrases, marked, said)


def _places_in(text: str, is_code: bool, phrases: list[str], marked: list[str], said: str) -> Iterator[tuple[str, str]]:
    lower = text.lower()
    for phrase in (phrase for phrase in phrases if phrase.lower() in lower):
        for place in re.finditer(rf"(?i)(?<![\w$]){re.escape(phrase)}(?!\w)", text):
            before = text[: place.start()]
            option = _OPTION_BEFORE.search(before[-60:])
            kind = next((kind for kind, form in _KINDS.items() if re.fullmatch(form, phrase)), "")
            is_given = is_code and (option or _SCRIPT_BEFORE.search(before[-60:])) and words_in(phrase)
            if (kind or phrase in marked or is_given) and not (is_code and _STARTS_A_COMMAND.search(before[-60:])):
                name = (option and (option[1] or option[2])) or kind or _label_of(phrase, said)
                yield place[0], name.lower().replace("-", "_")
                break


def _label_of(phrase: str, said: str) -> str:
    """As in "for the customer Acme"."""
    label = re.search(rf"\b(?:the|for|of|in|my|our) ([a-z]{{3,20}}) \W?{re.escape(phrase)}", said)
    return label[1] if label and words_in(label[1]) else "name"


def _needs_a_person(routine: Routine, name: str) -> bool:
    """Where a value might be run as code, each replay would wait for an approval."""
    from engine.nodes.steps.nodes import unquotable_arguments

    for step in (step for step in routine.steps if name in step.parameters):
        filled = fill_arguments(step.tool, step.args, {each: routine.parameters[each] for each in step.parameters})
        if unquotable_arguments(step.tool, step.args, filled):
            return True
    return False
