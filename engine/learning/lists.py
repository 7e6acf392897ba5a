"""The lists in earlier results that an agent may have gone through, whole or in part."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec import Struct

from engine.flow.values import to_text
from engine.learning.examples import Example, as_data, field_of, grouped, literal
from engine.learning.prompt_cues import PromptCues
from engine.learning.terms import is_number, words_in

_MOST_KINDS, _MOST_KEYS, _DEEPEST = 6, 30, 4
_SORTS_ITEMS = re.compile(r"(?i)stat[eu]|result|type|kind|level|severity|priority|health|category")


class ListExpression(Struct, frozen=True):
    """An expression that gives a list."""

    expression: str
    whole: str
    """The list that it is a part of, or the same."""


def lists_in(examples: Sequence[Example], cues: PromptCues) -> Iterator[ListExpression]:
    """The likelier first, from the latest result to the earliest."""
    seen = set[str]()
    for example in examples:
        for name, value in reversed(example.values.items()):
            for whole, items in _lists_of(name, value, 0):
                for expression in _parts_of(whole, items, cues):
                    if expression not in seen:
                        seen.add(expression)
                        yield ListExpression(expression, whole)


def _lists_of(expression: str, value: Any, depth: int) -> Iterator[tuple[str, list[Any]]]:
    expression, value = as_data(expression, value)
    if isinstance(value, list):
        yield expression, value
    elif isinstance(value, dict) and depth < _DEEPEST:
        for key in list(value)[:_MOST_KEYS]:
            yield from _lists_of(field_of(expression, key), value[key], depth + 1)
        if len(value) > 1 and len(set(map(type, value.values()))) == 1:
            yield f"{expression} | items", [list(pair) for pair in value.items()]
    elif isinstance(value, str) and not depth:
        lines = [line.strip() for line in value.splitlines() if line.strip()]
        yield f"{expression} | lines | map('trim') | select", lines
        if len(lines) == 1 and "," in value:
            yield f"{expression} | split(',') | map('trim') | select", [part.strip() for part in value.split(",")]


def _parts_of(whole: str, items: list[Any], cues: PromptCues) -> Iterator[str]:
    # A test that the prompt names counts even if every item so far has passed it.
    endings = sorted({ending[0] for item in items if (ending := re.search(r"\.\w{1,5}$", to_text(item)))})
    is_text = all(isinstance(item, str) for item in items)
    if not items:
        yield whole
        return
    if is_text:
        named = [ending for ending in endings if re.search(rf"(?<!\w){re.escape(ending)}\b", cues.text)]
        yield from (f"{whole} | select('endswith', {literal(ending)})" for ending in named if len(named) == 1)
    elif all(isinstance(item, dict) for item in items):
        for key in [key for key in items[0] if re.fullmatch(r"(?i)status|state", key)]:
            kinds = {item.get(key) if isinstance(item.get(key), str) else "" for item in items}
            if len(kinds) == 1 and (kind := kinds.pop()).lower() in cues.terms and not cues.has_condition:
                yield f"{whole} | selectattr({literal(key)}, '==', {literal(kind)})"
    yield whole
    counts = sorted({int(term) for term in cues.terms if term.isdecimal() and 1 < int(term[:3]) <= 20})
    counts += [count for word, count in (("two", 2), ("three", 3), ("five", 5), ("ten", 10)) if word in cues.terms]
    yield from (f"{grouped(whole)}[:{count}]" for count in counts)
    if is_text:
        yield f"({whole})[1:]"
        yield f"{whole} | reject('startswith', '#')"
        yield from (f"{whole} | select('endswith', {literal(ending)})" for ending in endings[:_MOST_KINDS])
        named_words = {word for item in items[:200] for word in re.findall(r"\w+", item) if word.lower() in cues.terms}
        for word in sorted(word for word in named_words if words_in(word) and not is_number(word))[:_MOST_KINDS]:
            pattern = literal(rf"(?<!\w){word}(?!\w)")
            yield from (f"{whole} | {way}('matching', {pattern})" for way in ("select", "reject"))
    elif all(isinstance(item, dict) for item in items):
        for key in [key for key in list(items[0])[:_MOST_KEYS] if all(key in item for item in items)]:
            yield from _by_field(whole, key, [item[key] for item in items], counts, cues)


def _by_field(whole: str, key: str, values: list[Any], counts: list[int], cues: PromptCues) -> Iterator[str]:
    def where(test: str, value: Any) -> str:
        return f"{whole} | selectattr({literal(key)}, '{test}', {literal(value)})"

    if all(isinstance(value, dict) for value in values) and "." not in key:
        for inner in [inner for inner in list(values[0])[:_MOST_KEYS] if all(inner in value for value in values)]:
            yield from _by_field(whole, f"{key}.{inner}", [value[inner] for value in values], counts, cues)
    elif all(type(value) in (int, float) for value in values):
        tests = (
            (">=", "<=", ">", "<") if cues.says("at least|at most|or more|or less|or fewer") else (">", "<", ">=", "<=")
        )
        yield from (where(test, limit.value) for limit in cues.limits for test in tests)
        yield from (where("!=", usual) for usual in (0, 200) if usual in values)
        yield from (f"({whole} | sort(attribute={literal(key)}, reverse=true))[:{count}]" for count in counts)
    elif all(isinstance(value, str | bool) for value in values) and len(set(values)) <= _MOST_KINDS:
        # The kind that the prompt names is the rule. Otherwise it is all but the usual kind.
        is_a_name = len(set(values)) == len(values) and isinstance(values[0], str) and not _SORTS_ITEMS.search(key)
        kinds = [] if is_a_name else sorted(set(values), key=lambda kind: (-values.count(kind), str(kind)))
        yield from (
            where("==", kind)
            for kind in kinds
            if str(kind).lower() in cues.terms and not cues.says(f"not {re.escape(str(kind))}")
        )
        yield from (where(test, kind) for test in ("!=", "==") for kind in kinds)
