"""Writes a value into a shell command or into Python code so that it stays one piece of data."""

import io
import re
import tokenize
from collections.abc import Sequence
from contextlib import suppress

from engine.errors import InvalidInput

CodeSpan = tuple[int, int]

_SHELL_TOKEN = re.compile(r"\\.|\$\(\(|\$\(|\$\{[^}]*+\}?|\$['\[]|<<<|<<|\(\(|\[\[|\bcase\b|['\"`()#;|&\n]", re.DOTALL)
_LITERAL = {"": re.compile(r"(~/)?[\w@%+=:,./-]+"), "'": re.compile(r"[^']+"), '"': re.compile(r'[^"$`\\]+')}
_UNFOLLOWED = {
    "<<": "a here-document",
    "`": "backticks",
    "$'": "$'…' quoting",
    "$[": "arithmetic",
    "$((": "arithmetic",
    "((": "arithmetic",
    "[[": "a [[ test",
}
# All arguments of the first kind are run as code, and the first argument of the second kind.
_RUNS_ITS_ARGUMENTS = re.compile(r"(?<![\w.-])(?:eval|ssh|watch|trap|let)\s")
_RUNS_A_SCRIPT = re.compile(
    r"(?<![\w.-])(?:awk|(?:(?:ba|z|da|k|fi)?sh|su|python[\d.]*|perl|ruby|node|osascript)\s+(?:[\w-]+\s+){0,3}-\w*[ce])\s"
)
_WHOLE_SCRIPT = re.compile(r"""[^'"]*+(?:'[^']*+'|"(?>(?:[^"\\]|\\.)*)")\s""", re.DOTALL)


def shell_quotes(command: str, spans: Sequence[CodeSpan]) -> list[str]:
    """The quote that each span stands inside: none, ' or ". Raises where no quoting keeps a value one word."""
    quotes: list[str] = []
    # "" is a command or a subshell; each level remembers where its current simple command began.
    levels: list[tuple[str, int]] = [("", 0)]
    position = 0
    for start, _ in spans:
        while position < start:
            position = _advance(command, position, start, levels)
        if position > start or (levels[-1][0] != "'" and command[start - 1 : start] == "$"):
            raise _unsafe("a comment, an escape or a variable")
        began = next(began for quote, began in reversed(levels) if not quote)
        if _is_code(command[began:start]):
            raise _unsafe("text that another program runs as code")
        quotes.append(levels[-1][0])
    return quotes


def shell_word(value: str, quote: str, starts_word: bool) -> str:
    if "\0" in value:
        raise InvalidInput("A value in a shell command can't hold a NUL character.")
    home = "~/" if not quote and starts_word and value.startswith("~/") else ""
    escaped = value.removeprefix(home).replace("'", "'\\''")
    # Always quoted: bare, even a plain word could be a keyword, an assignment or the number of a redirection.
    return escaped if quote == "'" else f"{home}{quote}'{escaped}'{quote}"


def is_shell_literal(text: str, quote: str, starts_word: bool) -> bool:
    """Whether the shell reads this text as it stands, so that quoting it changes nothing."""
    return bool(_LITERAL[quote].fullmatch(text)) and (bool(quote) or starts_word or not text.startswith("~/"))


def check_python_strings(code: str, spans: Sequence[CodeSpan]) -> None:
    """Raises unless every span lies inside a plain string literal."""
    starts = [0, *(line.end() for line in re.finditer("\n", code))]
    strings = []
    with suppress(tokenize.TokenError, SyntaxError):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.type == tokenize.STRING and token.string[0] in "'\"":
                strings.append(tuple(starts[line - 1] + column for line, column in (token.start, token.end)))
    for start, end in spans:
        if code[start - 1 : start] == "\\" or not any(first < start and end < last for first, last in strings):
            raise InvalidInput("In Python code, a parameter must stand inside a plain string, such as '…'.")


def python_text(value: str) -> str:
    """Escape a value for the inside of a Python string literal, whichever its quotes."""
    return "".join(f"\\{mark}" if mark in "'\"" else repr(mark)[1:-1] for mark in value)


def _advance(command: str, position: int, limit: int, levels: list[tuple[str, int]]) -> int:
    """Read one token that begins before `limit`."""
    quote = levels[-1][0]
    if quote == "'":
        end = command.find("'", position, limit)
        if end >= 0:
            levels.pop()
        return limit if end < 0 else end + 1
    found = _SHELL_TOKEN.search(command, position)
    if found is None or found.start() >= limit:
        return limit
    token, end = found[0], found.end()
    if quote and token[0] not in '\\$"`':
        return end
    if token in _UNFOLLOWED and not (quote and token == "$'"):
        raise _unsafe(f"a command with {_UNFOLLOWED[token]} before it")
    if (token == "case" and len(levels) > 1) or (token.startswith("${") and re.search(r"['\"`\\({]", token[2:])):
        raise _unsafe("a command whose quoting Clew can't follow")
    if token == quote or (token == ")" and len(levels) > 1):
        levels.pop()
    elif token in ("'", '"', "(", "$("):
        levels.append((token if token in "'\"" else "", end))
    elif token in (";", "|", "&", "\n"):
        levels[-1] = ("", end)
    elif token == "#" and command[end - 2 : end - 1] in " \t\n;|&()":
        if command.endswith("\\", 0, max(end - 2, 0)) or command.endswith(")", 0, end - 1):
            raise _unsafe("a command whose quoting Clew can't follow")
        return len(command) + 1 if (line_end := command.find("\n", end)) < 0 else line_end
    return end


def _is_code(before: str) -> bool:
    """`before` is the simple command up to a span."""
    if _RUNS_ITS_ARGUMENTS.search(before):
        return True
    return any(not _WHOLE_SCRIPT.match(before, runner.end()) for runner in _RUNS_A_SCRIPT.finditer(before))


def _unsafe(place: str) -> InvalidInput:
    return InvalidInput(f"A parameter can't be kept as one quoted word in {place}. Rewrite the command.")
