"""Writes values into a shell command or Python code, for expressions and for the parameters of Tool steps alike."""

from engine.flow import quoting
from engine.flow.expressions.program import ValueText

_STAND_IN = "{{value}}"


def outline_of(pieces: list[str]) -> str:
    """The code as it was typed, with a placeholder for each value."""
    return "".join(_STAND_IN if isinstance(piece, ValueText) else piece for piece in pieces)


def fill_code(pieces: list[str], language: str) -> str:
    """Joins a text's pieces, each value quoted for `language`. Raises where no quoting keeps a value from running."""
    places, spans, position = [], [], 0
    for place, piece in enumerate(pieces):
        length = len(_STAND_IN if isinstance(piece, ValueText) else piece)
        if isinstance(piece, ValueText):
            places.append(place)
            spans.append((position, position + length))
        position += length
    outline, filled = outline_of(pieces), list(pieces)
    if language == "shell":
        for place, quote, span in zip(places, quoting.shell_quotes(outline, spans), spans, strict=True):
            filled[place] = quoting.shell_word(pieces[place], quote, starts_word(outline, span))
    elif language == "python" and spans:
        quoting.check_python_strings(outline, spans)
        for place in places:
            filled[place] = quoting.python_text(pieces[place])
    return "".join([*filled, ""])


def check_places(parts: tuple[str | None, ...], language: str) -> None:
    """Raises if no quoting would keep the values text. `parts` is typed code, with None for each value."""
    fill_code([ValueText() if part is None else part for part in parts], language)


def starts_word(command: str, span: quoting.CodeSpan) -> bool:
    return command[max(span[0] - 1, 0) : span[0]] in " \t\n;|&(<>"
