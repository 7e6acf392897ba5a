"""Masks secrets in everything that is shown, logged, drafted or handed to an agent.

A pattern is tried only where one of its words stands, and either matches or gives up within a bounded stretch.
That keeps the time in proportion to the text.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import Any

MASK = "[REDACTED]"
_SHORTEST = 7
_known: list[str] = []

_NAME = (
    r"(?i:(?:(?:(?<=api)|(?<=api[ _-])|(?<=access)|(?<=(?:access|secret)[ _-])|(?<=secret)"
    r"|(?<=private|account|signing)|(?<=(?:private|account|signing)[_-]))key"
    r"|secret|token|pass(?:word|wd|phrase)|credentials?|authorization)"
    r"(?:[_-](?:v?\d{1,3}|base|value|prod|live|dev|test|old|new))?)"
)
_VARIABLE = r"(?<=_)(?:(?<=API_)KEYS|KEY|SK|PASS|PWD|PAT|AUTH)"
# Not inside a word. An escape such as \n, %20 or a terminal's colour ends in a letter and is no word.
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\[\dm)|(?<=[\[;]\d\dm))"
_QUOTE = r"(?:\\{0,7}[\"'])"
_STANDS_IN = r"(?:\$(?:[A-Z_{(]|[a-z_]{1,40}\b)|[<{\[])"
# Atomic groups: Debian 12's Python mishandles a possessive one.
_QUOTED = r"""\$?(?!\\*.[\s,)])(?:"((?>(?:[^"\\\n]++|\\.)+))|'([^'\n]++)|\\+"((?>(?:[^"\\\n]++|\\++[^"\n])+)))"""
_WORD = r"""((?>(?:[^\s"'`;&\\,)\]}]++|\\[ $!&;]|[,)\]}]++(?=[^\s"'`;&\\]))+))"""
_ARGUMENT = rf"""(?!["']?{_STANDS_IN})["']?([^\s"']{{4,}})"""
_CODE = r"(?:(?i:null|none|true|false)\b|[A-Za-z_][A-Za-z_.]{0,80}[(\[]|\()"
_PROSE = r"(?<=[ \t])[a-z]{1,20} [a-z]"
_SCHEME = r"(?i:bearer|basic|token) "
_NAME_WORDS = ("key", "secret", "token", "pass", "credential", "auth")

# Each rule is (words, pattern). The pattern starts at the word, and its last matched group is the secret.
_RULES = (
    (("sk-", "sk_", "rk_"), rf"{_START}((?:sk-|[sr]k_(?:live|test)_)[\w-]{{12,}})"),
    (
        ("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_"),
        rf"{_START}(gh[opsur]_[A-Za-z0-9]{{12,}}|github_pat_\w{{20,}})",
    ),
    (("xox", "xapp-"), rf"{_START}((?:xox[abeprs]|xapp)-[\w-]{{10,}})"),
    (("akia", "asia", "aiza"), rf"{_START}(A[KS]IA[A-Z0-9]{{16}}|AIza[\w-]{{30,}})"),
    (("hf_", "gsk_", "npm_"), rf"{_START}([a-z]+_[A-Za-z0-9]{{20,}})"),
    (("xai-", "tvly-", "glpat-", "pplx-"), rf"{_START}([a-z]+-[\w-]{{20,}})"),
    (("eyj",), rf"{_START}(eyJ[\w-]{{8,}}+\.eyJ[\w-]{{8,}}+(?:\.[\w-]*)?)"),
    ((":aa",), r"(?<=\d{8}):(AA[\w-]{30,})"),
    (("-----begin",), r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?>(?:[^-]++|-(?!----))+))"),
    (("://",), rf"://[^\s/:@\[]{{0,256}}+:(?!{_STANDS_IN})([^\s/\"]{{1,256}})@"),
    (("://",), r"://([\w-]{20,256}+)@"),
    (("hooks",), r"hooks(?:\.slack\.com/services|(?<=\.com/api/webhooks))/([\w/-]{16,})"),
    (
        ("bearer",),
        r"(?!bearer [a-z]{1,15}[ .,])(?i:bearer(?:[ \t]+|%20)(?!auth[a-z]*\b|credentials?\b))([\w.~+/=-]{8,})",
    ),
    (("auth",), rf"(?i:authorization){_QUOTE}?[ \t]*[:=][ \t]*{_QUOTE}?{_SCHEME}([\w.~+/=-]{{4,}})"),
    (("cookie",), rf"(?i:cookie){_QUOTE}?:[ \t]*{_QUOTE}?[\w.-]{{1,80}}=(?!{_STANDS_IN})([^\"'\\\n]{{6,}})"),
    (("?", "&"), rf".(?=\w)(?i:[\w-]{{0,40}}?(?:key|sig|signature))=(?!{_STANDS_IN})([^\s&#\"'\\]{{6,}})"),
    (("curl ",), rf"curl [^\n|;]{{0,200}}?(?<= )(?:-u|--user)[ =]?[\"']?[^\s:]{{1,80}}+:(?!{_STANDS_IN})([^\s\"']+)"),
    (("sshpass ", "mysql"), rf"(?:sshpass -p ?|mysql[^\n|;]{{0,200}}? -p)[\"']?(?!{_STANDS_IN})([^\s\"']+)"),
    (("login ",), rf"login (?:[^\n|;&]{{0,200}}?(?<= )-p|\S{{1,80}}+ password(?! [a-z]+\b)) {_ARGUMENT}"),
    ((" set ",), rf" set [\w.-]{{1,40}}?[_.-]{_NAME} (?=\S{{12}}){_ARGUMENT}"),
    (("pwd=",), rf"(?<=;)(?i:pwd)=(?!/|{_STANDS_IN})([^\s;\"']+)"),
    (("--",), rf"--(?=\w)[\w-]{{0,30}}?{_NAME}[ \t]+(?!-|[\"']?{_STANDS_IN})(?:{_QUOTED}|([^\s\"']{{6,}}))"),
    (
        (*_NAME_WORDS, "pwd", "pat=", 'pat"', "sk=", 'sk"'),
        rf"(?:{_NAME}(?<![a-z])|{_VARIABLE})(?:=(?!=)|{_QUOTE}:[ \t]*(?={_QUOTE}))"
        rf"(?!{_QUOTE}?(?:{_STANDS_IN}|{_SCHEME})|{_CODE})(?:{_QUOTED}|{_WORD})",
    ),
    (
        _NAME_WORDS,
        rf"{_NAME}{_QUOTE}?\]?[ \t]*+(?:=>|:=|=(?!=)|:(?!:))[ \t]*+(?!{_QUOTE}?(?:{_STANDS_IN}|{_SCHEME}))"
        rf"(?:{_QUOTED}|(?!{_CODE}|{_PROSE})(?=[^\s\"'`;&\\,)\]}}]{{4}}){_WORD})",
    ),
    (_NAME_WORDS, rf"{_NAME}{_QUOTE}:\s*+\[\s*+{_QUOTE}(?!{_STANDS_IN})((?>(?:[^\[\]\"'\\]++|\",\s*+\")+))"),
    (_NAME_WORDS, rf"{_NAME}:[ ]?[>|]?-?\r?\n[ ]{{1,40}}+(?!{_STANDS_IN}|{_CODE})([^\s:]{{8,}}+)(?=\r?\n|$)"),
    (_NAME_WORDS, rf"{_NAME}>(?!{_STANDS_IN})([^\s<>]{{4,200}}+)</"),
)
_RULES_AT: dict[str, list[str]] = {}
for _words, _pattern in _RULES:
    for _word in _words:
        _RULES_AT.setdefault(_word, []).append(_pattern)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


def mask_from_now_on(secret: str) -> None:
    """For a value that is known to be secret, though nothing in its look says so."""
    if len(secret) >= _SHORTEST and secret not in _known:
        _known.append(secret)


def secret_spans(text: str) -> list[tuple[int, int]]:
    """Where the secrets are, in order and without overlap."""
    # By way of ASCII, so that every character keeps its place.
    folded = text.encode("ascii", "replace").lower().decode()
    found = [span for word in _RULES_AT if word in folded for span in _secrets_at(word, text, folded)]
    found += [match.span() for secret in _known if secret in text for match in re.finditer(re.escape(secret), text)]
    spans: list[tuple[int, int]] = []
    for start, end in sorted(found):
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans


def _secrets_at(word: str, text: str, folded: str) -> Iterator[tuple[int, int]]:
    matches = _compiled("|".join(f"(?:{pattern})" for pattern in _RULES_AT[word])).match
    position = folded.find(word)
    while position >= 0:
        if match := matches(text, position):
            yield match.span(match.lastindex or 0)
        position = folded.find(word, match.end() if match else position + len(word))


def redact(text: str) -> str:
    if len(text) < _SHORTEST:
        return text
    pieces, position = [], 0
    for start, end in secret_spans(text):
        pieces += [text[position:start], MASK]
        position = end
    return "".join([*pieces, text[position:]])


@lru_cache(4096)
def names_secret(key: str) -> bool:
    return _compiled(rf"(?:{_NAME}|{_VARIABLE}|(?i:cookie))$").search(key[-40:]) is not None


def redact_value(value: Any) -> Any:
    """A copy of a JSON value with its secrets masked."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, dict):
        masked: dict[Any, Any] = {}
        # Headers and variables are often listed as {"name": ..., "value": ...}.
        pairs_secret = "value" in value and isinstance(name := value.get("name"), str) and names_secret(name)
        for key, item in value.items():
            shown = _shown_key(key) if isinstance(key, str) else key
            shown = f"{shown} {len(masked)}" if shown in masked else shown
            secret = names_secret(str(key)) or (pairs_secret and key == "value")
            masked[shown] = _hidden(item) if secret else redact_value(item)
        return masked
    if isinstance(value, list | tuple):
        return [redact_value(item) for item in value]
    return value


_shown_key = lru_cache(4096)(redact)


def _hidden(value: Any) -> Any:
    """What stands under the name of a secret. A small number there is a count, and a long one a PIN."""
    if isinstance(value, list | tuple):
        return [_hidden(item) for item in value]
    return MASK if (isinstance(value, str) and value) or (type(value) is int and value > 999) else redact_value(value)
