"""Writes values into a shell command or Python code, for expressions and for the parameters of Tool steps alike."""

from itertools import accumulate

from engine.flow import quoting
from engine.flow.expressions.program import ValueText

_STAND_IN = "{{value}}"


def outline_of(pieces: list[str]) -> str:
    """The code as it was typed, with a placeholder for each value."""
    return "".join(_STAND_IN if isinstance(piece, ValueText) else piece for piece in pieces)


def fill_code(pieces: list[str], language: str) -> str:
    """Joins a text's pieces, each value quoted for `language`. Raises where no quoting keeps a value from running."""
    outline = outline_of(pieces)
    values = [str(piece) for piece in pieces if isinstance(piece, ValueText)]
    ends = accumulate(len(_STAND_IN if isinstance(piece, ValueText) else piece) for piece in pieces)
    spans = [
        (end - len(_STAND_IN), end) for end, piece in zip(ends, pieces, strict=True) if isinstance(piece, ValueText)
    ]
    if language == "shell":
        return quoting.fill_shell(outline, spans, values, home=True)
    if language == "python" and spans:
        quoting.check_python_strings(outline, spans)
        values = [quoting.python_text(value) for value in values]
    return quoting.splice(outline, spans, values)


def check_places(parts: tuple[str | None, ...], language: str) -> None:
    """Raises if no quoting would keep the values text. `parts` is typed code, with None for each value."""
    fill_code([ValueText() if part is None else part for part in parts], language)
