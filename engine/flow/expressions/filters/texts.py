"""Filters and methods for text and regular expressions."""

import base64
import hashlib
import html
import re
import string
from collections.abc import Callable
from typing import Any
from urllib.parse import quote, unquote_plus, urlencode

from jinja2 import Environment, filters

from engine.errors import InvalidInput
from engine.flow.expressions.operators import check_length, described, text_of
from engine.flow.expressions.registry import builtin
from engine.flow.expressions.scope import ALLOWANCE, NameScope
from engine.flow.patterns import compile_pattern

REGEX_SECONDS = 1
_JINJA = Environment()
_HIDDEN_HTML = re.compile(r"<(script|style)\b[^>]*+>.*?(?:</\1\s*>|\Z)|<!--.*?(?:-->|\Z)", re.DOTALL | re.IGNORECASE)
_BREAKING_TAG = re.compile(r"</?(?:p|br|div|li|tr|td|th|h[1-6])\b[^<>]*+>", re.IGNORECASE)
_TAG = re.compile(r"<[a-zA-Z/!?][^<>]*+>")


def _text(value: Any) -> str:
    """Nothing is empty text, and a number is its digits. A list or an object is a mistake."""
    if type(value) is str:
        return value
    if type(value) in (list, dict):
        raise InvalidInput(f"It needs text, but got {described(value)}. Use `| join`, `| map(…)` or `| tojson`.")
    return text_of(value)


@builtin("filter", "string", "text", "safe")
def _string(value: Any) -> str:
    """The value as text."""
    return text_of(value)


@builtin("filter", "upper")
@builtin("method", "upper")
def _upper(value: Any) -> str:
    """In capitals."""
    return _text(value).upper()


@builtin("filter", "lower")
@builtin("method", "lower")
def _lower(value: Any) -> str:
    """In small letters."""
    return _text(value).lower()


@builtin("filter", "title")
@builtin("method", "title")
def _title(value: Any) -> str:
    """Each word with a capital."""
    return filters.do_title(_text(value))


@builtin("filter", "capitalize")
@builtin("method", "capitalize")
def _capitalize(value: Any) -> str:
    """The first letter a capital, the others small."""
    return _text(value).capitalize()


@builtin("filter", "trim", "strip")
@builtin("method", "strip")
def _trim(value: Any, chars: str | None = None) -> str:
    """Without white space, or these characters, at its ends."""
    return _text(value).strip(chars)


@builtin("filter", "replace")
@builtin("method", "replace")
def _replace(value: Any, old: Any, new: Any, count: int = -1) -> str:
    """With one text in place of another."""
    text, old, new = _text(value), _text(old), _text(new)
    check_length(str, len(text) + text.count(old) * (len(new) - len(old)))
    return text.replace(old, new, count)


@builtin("filter", "split")
@builtin("method", "split")
def _split(value: Any, separator: str | None = None, limit: int = -1) -> list[str]:
    """Cut into a list, at white space or at a separator."""
    text = _text(value)
    check_length(list, text.count(separator or " "))
    return text.split(separator, limit)


@builtin("filter", "lines")
@builtin("method", "splitlines")
def _lines(value: Any) -> list[str]:
    """A list of its lines."""
    check_length(list, _text(value).count("\n"))
    return _text(value).splitlines()


@builtin("filter", "startswith")
@builtin("test", "startswith", "startingwith")
@builtin("method", "startswith")
def _starts_with(value: Any, start: Any) -> bool:
    """Whether it starts with a text, or with one of a list."""
    return _text(value).startswith(tuple(start) if type(start) is list else start)


@builtin("filter", "endswith")
@builtin("test", "endswith", "endingwith")
@builtin("method", "endswith")
def _ends_with(value: Any, end: Any) -> bool:
    """Whether it ends with a text, or with one of a list."""
    return _text(value).endswith(tuple(end) if type(end) is list else end)


@builtin("filter", "truncate")
def _truncate(value: Any, length: int = 255, killwords: bool = False, end: str = "...", leeway: int = 0) -> str:
    """Cut to a length, at the end of a word."""
    return filters.do_truncate(_JINJA, _text(value), length, killwords, end, leeway)


@builtin("filter", "wordcount")
def _word_count(value: Any) -> int:
    """The number of words."""
    return filters.do_wordcount(_text(value))


@builtin("filter", "wordwrap")
def _word_wrap(value: Any, width: int = 79, break_long_words: bool = True) -> str:
    """Broken into lines of this width."""
    if len(text := _text(value)) > 100_000:
        raise InvalidInput("wordwrap takes at most 100,000 characters.")
    return filters.do_wordwrap(_JINJA, text, width, break_long_words)


@builtin("filter", "indent")
def _indent(value: Any, width: int | str = 4, first: bool = False, blank: bool = False) -> str:
    """With each line but the first indented."""
    text = _text(value)
    check_length(str, len(text) + (len(text.splitlines()) + 1) * (len(width) if isinstance(width, str) else width))
    return filters.do_indent(text, width, first, blank)


@builtin("filter", "center")
def _center(value: Any, width: int = 80) -> str:
    """In the middle of this many characters."""
    check_length(str, width)
    return _text(value).center(width)


@builtin("filter", "pad")
def _pad(value: Any, width: int, fill: str = " ") -> str:
    """Filled up on the left to a width; with a negative width, on the right."""
    check_length(str, abs(width))
    return _text(value).rjust(width, fill) if width > 0 else _text(value).ljust(-width, fill)


def _fields_for(places: int, values: tuple[Any, ...], named: dict[str, Any]) -> dict[Any, Any]:
    """A pattern's values by position and by name. Raises if that many places could make too long a text."""
    given = {
        key: one if type(one) in (int, float) else text_of(one) for key, one in (*enumerate(values), *named.items())
    }
    check_length(str, places * max((len(str(one)) + 10_000 for one in given.values()), default=0))
    return given


@builtin("filter", "format")
def _format(value: Any, *values: Any, **named: Any) -> str:
    """Fills a pattern: `"%.2f" | format(price)`."""
    pattern = _text(value)
    if re.search(r"%(?:\([^)]*+\))?[-+ #0]*+(?:\d{5}|\d*+\.?\*|\d*+\.\d{5})", pattern):
        raise InvalidInput("A width in format is a number of up to four digits.")
    given = _fields_for(pattern.count("%"), values, named)
    return pattern % (given if named else tuple(given.values()))


@builtin("method", "format")
def _format_fields(value: Any, *values: Any, **named: Any) -> str:
    """Fills a pattern: `"{:,.2f}".format(price)`."""
    pattern = _text(value)
    for _, field, form, _ in string.Formatter().parse(pattern):
        # A path in a field would reach Python's insides.
        if not re.fullmatch(r"\w*", field or "") or re.search(r"\d{5}|\{", form or ""):
            raise InvalidInput("A field in format is a name or a number, and a width has up to four digits.")
    given = _fields_for(pattern.count("{"), values, named)
    try:
        return pattern.format(*list(given.values())[: len(values)], **{name: given[name] for name in named})
    except LookupError:
        raise InvalidInput("The pattern has a field for which format was given no value.") from None


@builtin("filter", "striptags")
def _strip_tags(value: Any) -> str:
    """HTML as plain text on one line."""
    text = _TAG.sub("", _BREAKING_TAG.sub(" ", _HIDDEN_HTML.sub("", _text(value))))
    return " ".join(html.unescape(text).split())


@builtin("filter", "escape", "e")
def _escape(value: Any) -> str:
    """Safe to put into HTML."""
    return html.escape(_text(value))


@builtin("filter", "slug", "slugify")
def _slug(value: Any) -> str:
    """Small letters and digits joined by hyphens, for a file's name."""
    return "-".join(re.findall(r"[^\W_]+", _text(value).lower()))


@builtin("filter", "urlencode")
def _url_encode(value: Any) -> str:
    """Safe to put into an address. An object gives a query."""
    if type(value) not in (dict, list):
        return quote(_text(value), safe="")
    pairs = value.items() if type(value) is dict else value
    return urlencode([(key, _text(one)) for key, item in pairs for one in (item if type(item) is list else [item])])


@builtin("filter", "urldecode")
def _url_decode(value: Any) -> str:
    """The text that a part of an address stands for."""
    return unquote_plus(_text(value))


@builtin("filter", "base64", "b64encode")
def _base64(value: Any) -> str:
    """In Base64."""
    return base64.b64encode(_text(value).encode()).decode()


@builtin("filter", "from_base64", "b64decode")
def _from_base64(value: Any) -> str:
    """The text that Base64 stands for."""
    return base64.b64decode("".join(_text(value).split()).rstrip("=") + "==", b"-_").decode()


@builtin("filter", "sha256", "hash")
def _sha256(value: Any) -> str:
    """Its SHA-256 digest, in hexadecimal."""
    return hashlib.sha256(text_of(value).encode()).hexdigest()


def _matching(pattern: str, ignore_case: bool, work: Callable[[Any], Any]) -> Any:
    try:
        # In quotes, Jinja reads \b as a backspace, which nobody searches for.
        return work(compile_pattern(pattern.replace("\b", r"\b"), not ignore_case))
    except (TimeoutError, MemoryError):
        raise InvalidInput(f"The regular expression was stopped after {REGEX_SECONDS} s. Simplify it.") from None


def _found(match: Any) -> Any:
    groups = match.groups()
    return list(groups) if len(groups) > 1 else match[len(groups)]


def _search(value: Any, pattern: str, ignore_case: bool) -> Any:
    text = _text(value)
    return _matching(pattern, ignore_case, lambda regex: regex.search(text, timeout=REGEX_SECONDS))


@builtin("filter", "regex_find", "regex_search")
def _regex_find(value: Any, pattern: str, ignore_case: bool = False) -> Any:
    """The first match, or its group (a list, if there are several). Nothing if there is no match."""
    match = _search(value, pattern, ignore_case)
    return _found(match) if match else None


@builtin("filter", "regex_test", "regex_match")
@builtin("test", "matching", "search")
def _regex_test(value: Any, pattern: str, ignore_case: bool = False) -> bool:
    """Whether a regular expression matches anywhere in it."""
    return _search(value, pattern, ignore_case) is not None


@builtin("test", "match")
def _regex_starts(value: Any, pattern: str, ignore_case: bool = False) -> bool:
    """Whether a regular expression matches at its start."""
    return (found := _search(value, pattern, ignore_case)) is not None and found.start() == 0


@builtin("filter", "regex_findall", "regex_find_all")
def _regex_find_all(scope: NameScope, value: Any, pattern: str, ignore_case: bool = False) -> Any:
    """A list of all matches."""

    def find_all(regex: Any) -> list[Any]:
        found, length = [], 0
        for match in regex.finditer(_text(value), timeout=REGEX_SECONDS):
            scope[ALLOWANCE].step()
            found.append(_found(match))
            check_length(str, length := length + sum(len(group or "") for group in match.groups()))
        return found

    return _matching(pattern, ignore_case, find_all)


@builtin("filter", "regex_replace")
def _regex_replace(value: Any, pattern: str, replacement: str = "", ignore_case: bool = False) -> Any:
    r"""With each match replaced. `\1` in the replacement is the first group."""
    # In quotes, Jinja reads \1 as the character of that number.
    template = re.sub("[\x01-\x07]", lambda found: rf"\g<{ord(found[0])}>", replacement)
    length = 0

    def replaced(match: Any) -> str:
        nonlocal length
        text: str = match.expand(template)
        check_length(str, length := length + len(text))
        return text

    text = _text(value)
    return _matching(pattern, ignore_case, lambda regex: regex.sub(replaced, text, timeout=REGEX_SECONDS))
