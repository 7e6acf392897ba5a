"""Which language a text is in, and the tone of each piece of it."""

import importlib
import re
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

TokenSpan = tuple[int, int, str]
"""Start, end and tone, within one line."""


class _Language(NamedTuple):
    module: str
    """Its module in pygments.lexers."""
    lexer_class: str
    extensions: str
    interpreters: str


_LANGUAGES = {
    "python": _Language("python", "PythonLexer", "py pyi pyw", "python pypy uv"),
    "shell": _Language("shell", "BashLexer", "sh bash zsh ksh", "sh bash zsh ksh dash"),
    "javascript": _Language("javascript", "JavascriptLexer", "js mjs cjs ts", "node nodejs deno bun"),
    "markdown": _Language("markup", "MarkdownLexer", "md markdown", ""),
    "yaml": _Language("data", "YamlLexer", "yaml yml", ""),
    "diff": _Language("diff", "DiffLexer", "diff patch", ""),
    "json": _Language("data", "JsonLexer", "json jsonl", ""),
}
PROSE = ("markdown", "")

_TONES = {
    "Comment": "muted",
    "Keyword": "purple",
    "Keyword.Constant": "orange",
    "Operator.Word": "purple",
    "Literal.Number": "orange",
    "Literal.String": "green",
    "Literal.String.Backtick": "teal",
    "Literal.String.Escape": "teal",
    "Literal.String.Interpol": "teal",
    "Name.Attribute": "teal",
    "Name.Builtin": "teal",
    "Name.Class": "blue",
    "Name.Decorator": "pink",
    "Name.Exception": "teal",
    "Name.Function": "blue",
    "Name.Tag": "blue",
    "Name.Variable": "pink",
    "Generic.Inserted": "good",
    "Generic.Deleted": "bad",
    "Generic.Heading": "accent",
    "Generic.Subheading": "accent",
    "Generic.Strong": "orange",
    "Generic.Emph": "pink",
}
_FRONTMATTER = re.compile(r"---[ \t]*\n.*?\n---[ \t]*\n", re.DOTALL)


def language_of(filename: str, text: str) -> str:
    """A text's language, by extension, else by shebang. Empty for plain text."""
    extension = filename.rpartition(".")[2].lower() if "." in filename else None
    shebang = re.match(r"\ufeff?#!(.*)", text[:200])
    programs = {word.rpartition("/")[2].rstrip("0123456789.") for word in shebang[1].split()} if shebang else set()
    by_extension = (name for name, entry in _LANGUAGES.items() if extension in entry.extensions.split())
    by_shebang = (name for name, entry in _LANGUAGES.items() if programs & set(entry.interpreters.split()))
    return next(by_extension, "") or next(by_shebang, "")


def prepare_colouring(filename: str, text: str) -> None:
    """Compile the rules for a file's language. Call it off the GUI thread, or the file's first paint does it."""
    language = language_of(filename, text)
    lexer(language)
    if language == "markdown":
        lexer("yaml")


@cache
def lexer(language: str) -> Any:
    """A language's Pygments lexer."""
    if not language:
        return None
    entry = _LANGUAGES[language]
    module = importlib.import_module(f"pygments.lexers.{entry.module}")
    # A fence's own language would be looked up among all installed plugins, while the user types its name.
    return getattr(module, entry.lexer_class)(handlecodeblocks=False)


def coloured_lines(language: str, text: str) -> Iterator[tuple[TokenSpan, ...]]:
    """The spans of each line in turn. Only as much is lexed as is asked for."""
    text += "\n"
    if language == "markdown" and (head := _FRONTMATTER.match(text)):
        yield from _lines_of(lexer("yaml"), head[0])
        text = text[head.end() :]
    yield from _lines_of(lexer(language), text)


def _lines_of(rules: Any, text: str) -> Iterator[tuple[TokenSpan, ...]]:
    spans: list[TokenSpan] = []
    column = 0
    for _, token, value in rules.get_tokens_unprocessed(text):
        tone = _tone(token)
        for index, piece in enumerate(value.split("\n")):
            if index:
                yield tuple(spans)
                spans, column = [], 0
            if tone and piece:
                spans.append((column, column + len(piece), tone))
            column += len(piece)


@cache
def _tone(token: tuple[str, ...]) -> str:
    names = (".".join(token[:depth]) for depth in range(len(token), 0, -1))
    return next((_TONES[name] for name in names if name in _TONES), "")
