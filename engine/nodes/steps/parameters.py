"""`{{name}}` in a step stands for a parameter, if the step lists that name. All other braces are text."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from engine.errors import InvalidInput
from engine.nodes.steps import quoting
from engine.nodes.steps.evaluated_text import may_run_a_value
from engine.nodes.steps.quoting import CodeSpan
from engine.nodes.tools.code_arguments import CODE_ARGUMENTS

RESERVED = ("cwd", "after", "timeout_s")
"""The step node's own ports and the runner's."""
_NAME = re.compile(r"[A-Za-z]\w{0,39}", re.ASCII)
_PLACEHOLDER = re.compile(r"\{\{(\w+)\}\}")

Arguments = dict[str, Any]


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name) or name in RESERVED:
        raise InvalidInput(
            f"{name!r} can't name a parameter. Use up to 40 letters, digits and _, starting with a letter, "
            f"and none of {', '.join(RESERVED)}."
        )
    return name


def placeholders_in(text: str) -> set[str]:
    return set(_PLACEHOLDER.findall(text))


def fill_arguments(tool: str, arguments: Arguments, values: Mapping[str, str]) -> Arguments:
    return _rewrite(tool, arguments, lambda text, language: fill(text, values, language)) if values else arguments


def unquotable_arguments(tool: str, stored: Arguments, filled: Arguments) -> list[str]:
    """The code arguments that have been given a value where quoting can't keep it from being run."""
    given = [key for key in stored if (tool, key) in CODE_ARGUMENTS and filled[key] != stored[key]]
    return [key for key in given if may_run_a_value(str(stored[key]), str(filled[key]), CODE_ARGUMENTS[tool, key])]


def fill(text: str, values: Mapping[str, str], language: str = "") -> str:
    """One pass: braces inside a value stay text."""
    found = [match for match in _PLACEHOLDER.finditer(text) if match[1] in values]
    spans, pieces = [match.span() for match in found], [values[match[1]] for match in found]
    if language == "shell":
        places = zip(pieces, quoting.shell_quotes(text, spans), spans, strict=True)
        pieces = [quoting.shell_word(value, quote, _starts_word(text, span)) for value, quote, span in places]
    elif language == "python" and spans:
        quoting.check_python_strings(text, spans)
        pieces = [quoting.python_text(value) for value in pieces]
    return _splice(text, spans, pieces)


def extract_from_arguments(tool: str, arguments: Arguments, value: str, name: str) -> Arguments:
    # Hermes turns text back into the number that a tool asks for.
    numbers = {key: str(item) for key, item in arguments.items() if type(item) in (int, float) and str(item) == value}
    return _rewrite(tool, arguments | numbers, lambda text, language: extract(text, value, name, language))


def extract(text: str, value: str, name: str, language: str = "") -> str:
    """Put the placeholder wherever the value stands whole. Raises if that would change what the text does."""
    taken = r"\{\{\w+\}\}"
    matches = re.finditer(rf"{taken}|(?<!\w)({re.escape(value)})(?!\w)" if value else taken, text)
    spans = [match.span() for match in matches if match.lastindex]
    if language == "shell":
        for quote, span in zip(quoting.shell_quotes(text, spans), spans, strict=True):
            if not quoting.is_shell_literal(value, quote, _starts_word(text, span)):
                raise InvalidInput(
                    "The shell splits or expands that value, so as one quoted word it would do something else. "
                    "Pick one plain word, or the text inside quotes."
                )
    elif language == "python" and spans:
        quoting.check_python_strings(text, spans)
        if "\\" in value:
            raise InvalidInput("In Python code, pick a value without backslashes.")
    return _splice(text, spans, [f"{{{{{name}}}}}"] * len(spans))


def used_among(names: Collection[str], texts: Sequence[str]) -> tuple[str, ...]:
    present = set().union(*map(placeholders_in, texts))
    return tuple(name for name in names if name in present)


def _rewrite(tool: str, arguments: Arguments, change: Callable[[str, str], str]) -> Arguments:
    def rewritten(value: Any, language: str = "") -> Any:
        if isinstance(value, dict):
            return {key: rewritten(item) for key, item in value.items()}
        if isinstance(value, list):
            return [rewritten(item) for item in value]
        return change(value, language) if isinstance(value, str) else value

    return {key: rewritten(value, CODE_ARGUMENTS.get((tool, key), "")) for key, value in arguments.items()}


def _starts_word(text: str, span: CodeSpan) -> bool:
    return text[max(span[0] - 1, 0) : span[0]] in " \t\n;|&(<>"


def _splice(text: str, spans: Sequence[CodeSpan], pieces: Sequence[str]) -> str:
    parts, position = [], 0
    for (start, end), piece in zip(spans, pieces, strict=True):
        parts += [text[position:start], piece]
        position = end
    return "".join([*parts, text[position:]])
