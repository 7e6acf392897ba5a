"""Keeps an English template from saying "1 files"."""

import re
from collections.abc import Sequence

from msgspec.structs import replace

from engine.learning.examples import Example, literal, slot
from engine.learning.templates import LearnedText

_COUNTED = (
    r"(?P<between> (?:(?:new|old|open|more|stale|unread|\w+ed) )?)"
    r"(?P<words>(?P<noun>[a-z]{2,}[^\Wisu]s)(?<!series)(?<!\bnews)(?<!\bdoes)(?: (?P<verb>are|were|have))?)\b(?![(/])"
)
_SINGULAR_VERBS = {"are": "is", "were": "was", "have": "has"}


def with_singulars(text: LearnedText, examples: Sequence[Example]) -> LearnedText:
    """The noun after each count follows that count, unless the agent wrote the plural after 1."""
    template = text.template
    for value in dict.fromkeys(text.values):
        counts = [example.text_of(value) or "" for example in examples]
        if not value.startswith("{{") or not all(count.isdecimal() for count in counts) or "date(" in value:
            continue
        for found in reversed(list(re.finditer(re.escape(value) + _COUNTED, template))):
            after_one = re.compile(rf"(?<![\d.,])1{found['between']}{found['noun']}\b")
            if not any(after_one.search(example.run.answer) for example in examples):
                verb = f" {_SINGULAR_VERBS[found['verb']]}" if found["verb"] else ""
                forms = f"{{'1': {literal(_singular(found['noun']) + verb)}}}"
                choice = slot(f"{forms} | get(({value[2:-2].strip()}) | string, {literal(found['words'])})")
                template = template[: found.start("words")] + choice + template[found.end("words") :]
    return replace(text, template=template)


def _singular(noun: str) -> str:
    if noun.endswith("ies") and noun not in ("cookies", "movies", "zombies", "calories"):
        return noun[:-3] + "y"
    return noun[:-2] if re.search(r"(?:(?<!\bca)ch|sh|x|ss)es$", noun) else noun[:-1]
