"""Writes a value into a shell command or into Python code so that it stays one piece of data."""

import io
import re
import shlex
import sys
import tokenize
from collections.abc import Sequence
from contextlib import suppress

from msgspec import Struct

from engine.errors import InvalidInput

CodeSpan = tuple[int, int]

_SHELL_TOKEN = re.compile(r"\\.|\$\(\(|\$\(|\$\{[^}]*+\}?|\$['\[]|<<<|<<|\(\(|\[\[|\bcase\b|['\"`()#;|&\n]", re.DOTALL)
_LITERAL = {"": re.compile(r"(~/)?[\w@%+=:,./-]+"), "'": re.compile(r"[^']+"), '"': re.compile(r'[^"$`\\]+')}
_UNFOLLOWED = {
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
# Those of `_UNFOLLOWED` that are so simple that their end is certain.
_CLOSED = re.compile(
    r"""\$?\(\((?>(?:[^()'"`\\#]|\([^()'"`\\#]*\))*)\)\) | `[^`\\]*` | \$'(?>(?:[^'\\]|\\.)*)'
    | \[\[(?>(?:[^'"`\]\\(\#]|\](?!\])|'[^']*'|"[^"`\\(]*")*)\]\]""",
    re.VERBOSE,
)
_RUNS_A_SHELL = re.compile(r"(?<![\w.-])(?:ba|z|da|k)?sh\s+(?:-\w*o\s+\w+\s+|-[\w-]+\s+){0,3}-\w*c\s+")
_WORD_PART = re.compile(r"""'[^']*'|"(?:[^"\\$`]|\\[\s\S])*"|\\.|[\w./-]""")
_FIXED_WORD = re.compile(f"(?>(?:{_WORD_PART.pattern})*)")
"""A word in which the shell expands nothing."""
_TOO_INTRICATE = "a command whose quoting Clew can't follow"
_DOCUMENT_START = re.compile(r"""(-?)[ \t]*(?:(\w+)|\\(\w+)|'([\w -]+)'|"([\w -]+)")(?=[\s;|&<>])""")
_CLOSED_IN_DOCUMENT = re.compile(r"""\\.|\$\{\w+\}|\$\([^()'"`\\#]*\)|`[^`\\]*`""", re.DOTALL)
_OPEN_IN_DOCUMENT = re.compile(r"\$[({\[]|`|(?:\$\w*|\\)\Z")


class HereDocument(Struct, frozen=True):
    end_mark: str
    expands: bool
    """Its mark is not quoted, so `$`, backticks and backslashes count in it."""
    strips_tabs: bool


class ShellPlace(Struct, frozen=True):
    """Where in a command a value stands."""

    quote: str
    """None, ' or "."""
    document: HereDocument | None = None
    outer_quotes: tuple[str, ...] = ()
    """In the script of `sh -c`: the quotes round that script, innermost first."""


class ShellVariable(Struct, frozen=True):
    """A value that the command gets from its environment, and so is not written in it."""

    name: str


ShellValue = str | list[str] | ShellVariable
"""A list is a word for each item, and is only for a place that `stands_alone`."""


def fill_shell(command: str, spans: Sequence[CodeSpan], values: Sequence[ShellValue], home: bool = False) -> str:
    """Put each value in the place of its span. With `home`, a word that starts with ~/ is a path in the home folder."""
    places = shell_places(command, spans)
    words = [
        _written(value, place, home and starts_word(command, span))
        for value, place, span in zip(values, places, spans, strict=True)
    ]
    filled = splice(command, spans, words)
    for mark in {place.document.end_mark for place in places if place.document}:
        ending = re.compile(rf"^\t*{mark}$", re.MULTILINE)
        if len(ending.findall(filled)) > len(ending.findall(command)):
            raise InvalidInput(f"A value has the line {mark}, which would end its here-document. Choose another mark.")
    return filled


def shell_places(command: str, spans: Sequence[CodeSpan]) -> list[ShellPlace]:
    """Where each span stands. Raises where no quoting keeps a value one word."""
    reader = _ShellReader(command)
    return [reader.place_at(start) for start, _ in spans]


def starts_word(command: str, span: CodeSpan) -> bool:
    return command[max(span[0] - 1, 0) : span[0]] in " \t\n;|&(<>"


def stands_alone(command: str, span: CodeSpan, place: ShellPlace) -> bool:
    """Whether the span is a whole word outside quotes."""
    ends_word = command[span[1] : span[1] + 1] in " \t\n;|&)<>" + "".join(place.outer_quotes[:1])
    return not place.quote and not place.document and starts_word(command, span) and ends_word


def splice(text: str, spans: Sequence[CodeSpan], pieces: Sequence[str]) -> str:
    parts, position = [], 0
    for (start, end), piece in zip(spans, pieces, strict=True):
        parts += [text[position:start], piece]
        position = end
    return "".join([*parts, text[position:]])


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
            raise InvalidInput("In Python code, a value must stand inside a plain string, such as '…'.")


def python_text(value: str) -> str:
    """Escape a value for the inside of a Python string literal, whichever its quotes."""
    return "".join(f"\\{mark}" if mark in "'\"" else repr(mark)[1:-1] for mark in value)


def _written(value: ShellValue, place: ShellPlace, may_be_home: bool) -> str:
    if isinstance(value, ShellVariable):
        text = _reference(value, place)
    elif any("\0" in part for part in (value if isinstance(value, list) else [value])):
        raise InvalidInput("A value in a shell command can't hold a NUL character.")
    elif isinstance(value, list):
        text = " ".join(_quoted(item, "") for item in value)
    elif place.document:
        text = _in_document(value, place.document)
    else:
        home = "~/" if may_be_home and not place.quote and value.startswith("~/") else ""
        text = home + _quoted(value.removeprefix(home), place.quote)
    for quote in place.outer_quotes:
        text = _quoted(text, quote)
    return text


def _quoted(value: str, quote: str) -> str:
    escaped = value.replace("'", "'\\''")
    if sys.platform == "win32":
        # Git Bash drops a carriage return that stands in a command.
        escaped = escaped.replace("\r", "'$'\\r''")
    # Always quoted: bare, even a plain word could be a keyword, an assignment or the number of a redirection.
    return escaped if quote == "'" else f"{quote}'{escaped}'{quote}"


def _reference(variable: ShellVariable, place: ShellPlace) -> str:
    # With `?`, it fails where sudo or a container has dropped the variable.
    expansion = f"${{{variable.name}?}}"
    if place.document and not place.document.expands:
        raise InvalidInput(
            "A secret can't stand in a here-document whose mark is quoted. Take the quotes off the mark."
        )
    return expansion if place.document or place.quote == '"' else f'{place.quote}"{expansion}"{place.quote}'


def _in_document(value: str, document: HereDocument) -> str:
    # Bash uses these two characters as marks of its own.
    if re.search(r"[\x01\x7f]", value) or (document.strips_tabs and re.search(r"^\t", value, re.MULTILINE)):
        raise InvalidInput("A value has characters that this here-document would drop. Pass it as the command's input.")
    return re.sub(r"[\\$`]", r"\\\g<0>", value) if document.expands else value


class _ShellReader:
    """Follows a command's quoting from its start, as far as it is asked to."""

    def __init__(self, command: str) -> None:
        self._command = command
        self._position = 0
        # "" is a command or a subshell; each level remembers where its current simple command began.
        self._levels: list[tuple[str, int]] = [("", 0)]
        self._announced: list[HereDocument] = []
        """Those whose text begins on the next line."""
        self._documents: list[tuple[HereDocument, int, int]] = []

    def place_at(self, start: int) -> ShellPlace:
        command = self._command
        while self._position < start:
            self._position = self._advance(start)
        for document, first, last in self._documents:
            if first <= start < last:
                if document.expands and _OPEN_IN_DOCUMENT.search(_CLOSED_IN_DOCUMENT.sub(" ", command[first:start])):
                    raise _unsafe("an expansion inside a here-document")
                return ShellPlace("", document)
        quote = self._levels[-1][0]
        if self._position > start or (quote != "'" and command[start - 1 : start] == "$"):
            raise _unsafe("a comment, an escape or a variable")
        before = command[next(began for quote, began in reversed(self._levels) if not quote) : start]
        return _place_in_script(before, quote) if _is_code(before) else ShellPlace(quote)

    def _advance(self, limit: int) -> int:
        """Read one token that begins before `limit`."""
        command, levels = self._command, self._levels
        quote = levels[-1][0]
        if quote == "'":
            end = command.find("'", self._position, limit)
            if end >= 0:
                levels.pop()
            return limit if end < 0 else end + 1
        found = _SHELL_TOKEN.search(command, self._position)
        if found is None or found.start() >= limit:
            return limit
        token, end = found[0], found.end()
        if quote and token[0] not in '\\$"`':
            return end
        if token in _UNFOLLOWED and not (quote and token == "$'"):
            if closed := _CLOSED.match(command, found.start(), limit):
                return closed.end()
            raise _unsafe(f"a command with {_UNFOLLOWED[token]} around or before it")
        if (token == "case" and len(levels) > 1) or (token.startswith("${") and re.search(r"['\"`\\({]", token[2:])):
            raise _unsafe(_TOO_INTRICATE)
        if token == "<<":
            return self._announce_document(end)
        if token == quote or (token == ")" and len(levels) > 1):
            levels.pop()
        elif token in ("'", '"', "(", "$("):
            levels.append((token if token in "'\"" else "", end))
        elif token in (";", "|", "&", "\n"):
            end = self._after_documents(end) if token == "\n" else end
            levels[-1] = ("", end)
        elif token == "#" and command[end - 2 : end - 1] in " \t\n;|&()":
            if command.endswith("\\", 0, max(end - 2, 0)) or command.endswith(")", 0, end - 1):
                raise _unsafe(_TOO_INTRICATE)
            return len(command) + 1 if (line_end := command.find("\n", end)) < 0 else line_end
        return end

    def _announce_document(self, position: int) -> int:
        found = _DOCUMENT_START.match(self._command, position)
        # Inside $(…), versions of bash differ on where one ends.
        if not found or len(self._levels) > 1:
            raise _unsafe("a command with such a here-document")
        dash, plain, *quoted = found.groups()
        self._announced.append(HereDocument(plain or next(filter(None, quoted)), bool(plain), bool(dash)))
        return found.end()

    def _after_documents(self, position: int) -> int:
        """Pass over the text of those that were announced on the line which ends here."""
        while self._announced:
            document = self._announced.pop(0)
            indent = r"\t*" if document.strips_tabs else ""
            ending = re.compile(rf"^{indent}{document.end_mark}$\n?", re.MULTILINE).search(self._command, position)
            if not ending or len(self._levels) > 1 or self._command.endswith("\\\n", 0, ending.start()):
                raise _unsafe("a here-document with no clear end")
            self._documents.append((document, position, ending.start()))
            position = ending.end()
        return position


def _place_in_script(before: str, quote: str) -> ShellPlace:
    """The place of a value in the script of `sh -c`, which two shells read. Raises for any other program's code."""
    runner = _RUNS_A_SHELL.search(before)
    written = before[runner.end() :] + quote if runner else ""
    if runner and not _is_code(before[: runner.start()]) and _FIXED_WORD.fullmatch(written):
        with suppress(ValueError):
            # It raises if `sh -c` is itself inside quotes.
            shlex.split(before[: runner.start()])
            script = "".join(map(_unquoted, _WORD_PART.findall(written)))
            (inner,) = shell_places(script, [(len(script), len(script))])
            if not inner.document:
                return ShellPlace(inner.quote, None, (*inner.outer_quotes, quote))
    raise _unsafe("text that another program runs as code")


def _unquoted(part: str) -> str:
    if part[0] == '"':
        return re.sub(r'\\\n|\\([\\$`"])', lambda escape: escape[1] or "", part[1:-1])
    return part[1:-1] if part[0] == "'" else part.removeprefix("\\")


def _is_code(before: str) -> bool:
    """`before` is the simple command up to a span."""
    if _RUNS_ITS_ARGUMENTS.search(before):
        return True
    return any(not _WHOLE_SCRIPT.match(before, runner.end()) for runner in _RUNS_A_SCRIPT.finditer(before))


def _unsafe(place: str) -> InvalidInput:
    return InvalidInput(
        f"A value can't be kept as one quoted word in {place}. Rewrite the command so that the value is an argument."
    )
