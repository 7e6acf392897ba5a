"""Fills the parameters of a Tool step into its arguments. A `{{name}}` that the step does not list is text."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from engine.errors import InvalidInput
from engine.flow import quoting
from engine.flow.expressions.parsing import plain_program
from engine.flow.tool_code import fill_code
from engine.flow.tools import CODE_ARGUMENTS

RESERVED = ("cwd", "after", "timeout_s")
"""The step node's own ports and the runner's."""
UNSPACED_PLACEHOLDER = re.compile(r"\{\{([^\W\d]\w*)\}\}")
"""The only form that a Tool step fills. Its arguments are recorded as they ran, and may hold another program's
template, whose `{{ name }}` must stay text."""
_NAME = re.compile(r"[A-Za-z]\w{0,39}", re.ASCII)

Arguments = dict[str, Any]


def check_name(name: str) -> str:
    if not _NAME.fullmatch(name) or name in RESERVED:
        raise InvalidInput(
            f"{name!r} can't name a parameter. Use up to 40 letters, digits and _, starting with a letter, "
            f"and none of {', '.join(RESERVED)}."
        )
    return name


def placeholder_for(name: str) -> str:
    return "{{" + name + "}}"


def placeholders_in(text: str) -> set[str]:
    return set(UNSPACED_PLACEHOLDER.findall(text))


def fill_arguments(tool: str, arguments: Arguments, values: Mapping[str, str]) -> Arguments:
    return _rewrite(tool, arguments, lambda text, language: fill(text, values, language)) if values else arguments


def fill(text: str, values: Mapping[str, str], language: str = "") -> str:
    """Replace each placeholder with its value, quoted for `language`. Braces inside a value stay text."""
    found = [match for match in UNSPACED_PLACEHOLDER.finditer(text) if match[1] in values]
    return fill_code(plain_program(text, found).pieces(dict(values)), language) if found else text


def extract_from_arguments(tool: str, arguments: Arguments, value: str, name: str) -> Arguments:
    # Hermes turns text back into the number that a tool asks for.
    numbers = {key: str(item) for key, item in arguments.items() if type(item) in (int, float) and str(item) == value}
    return _rewrite(tool, arguments | numbers, lambda text, language: extract(text, value, name, language))


def extract(text: str, value: str, name: str, language: str = "") -> str:
    """Put the placeholder wherever the value stands whole. Raises if that would change what the text does."""
    taken = UNSPACED_PLACEHOLDER.pattern
    matches = re.finditer(rf"{taken}|(?<!\w)(?P<value>{re.escape(value)})(?!\w)" if value else taken, text)
    spans = [match.span() for match in matches if match.lastgroup == "value"]
    if language == "shell":
        for place, span in zip(quoting.shell_places(text, spans), spans, strict=True):
            if place.document or place.outer_quotes:
                raise InvalidInput("Text in a here-document or a script may do something else as one quoted word.")
            if not quoting.is_shell_literal(value, place.quote, quoting.starts_word(text, span)):
                raise InvalidInput(
                    "The shell splits or expands that value, so as one quoted word it would do something else. "
                    "Pick one plain word, or the text inside quotes."
                )
    elif language == "python" and spans:
        quoting.check_python_strings(text, spans)
        if "\\" in value:
            raise InvalidInput("In Python code, pick a value without backslashes.")
    return quoting.splice(text, spans, [placeholder_for(name)] * len(spans))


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
