"""What secrets look like, and the names under which they stand.

A pattern is tried only where one of its words stands, and either matches or gives up within a bounded stretch.
That keeps the time in proportion to the text.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from msgspec import Struct

SecretSpan = tuple[int, int]


class SecretPattern(Struct, frozen=True):
    name: str
    words: tuple[str, ...]
    """In lower case. The pattern starts at one of them."""
    pattern: str
    """Its last matched group is the secret."""
    confirm: Callable[[str], bool] | None = None
    """Whether what it found can be nothing but a secret. Without this, it is always a guess."""
    holds: str = ""
    """A part of each match. It spares a look at each of a long list of addresses."""


def looks_random(text: str) -> bool:
    """Half of it or more is long runs of letters and digits that are no words."""
    runs = re.findall(r"[A-Za-z0-9]{10,}", text)
    random = (run for run in runs if len(run) >= 20 or re.search(r"\d|[a-z][A-Z]+[a-z]{1,2}[A-Z]", run))
    return 2 * sum(map(len, random)) >= len(text) > 0


def is_filled_in_later(text: str) -> bool:
    """Whether it is an expression such as `Bearer {{ secret("NAME") }}`, which names a secret and holds none."""
    return bool(re.match(r"(?:[A-Za-z-]{1,20}[ =])?\{\{(?:.{1,500}\}\}\s*$|[^}]{0,200}\bsecret\()", text))


def is_no_example(password: str) -> bool:
    """Whether it could be a real password.

    Not what a manual writes in a password's place, nor what follows a port, as in `host:80,ada@host`.
    """
    return not re.fullmatch(
        r"(?i)(?:my|your)?[_-]?(?:pass(?:word|wd)?|pwd?|secret|token)|[x*.]+|\d+[,;|?#].*", password
    )


def _is_cloud_key(text: str) -> bool:
    return not (text.startswith("ASIA") and text.isalpha())


_NAME = (
    r"(?i:(?:(?:(?<=api)|(?<=api[ _-])|(?<=access)|(?<=(?:access|secret)[ _-])|(?<=secret)"
    r"|(?<=private|account|signing)|(?<=(?:private|account|signing)[_-]))key"
    r"|secret|token|pass(?:word|wd|phrase)|credentials?|authorization)"
    r"(?:[_-](?:v?\d{1,3}|base|value|prod|live|dev|test|old|new))?)"
)
_VARIABLE = r"(?<=_)(?:(?<=API_)KEYS|KEY|SK|PASS|PWD|PAT|AUTH)"
# Not inside a word. An escape such as \n, %20 or a terminal's colour ends in a letter and is no word.
_START = r"(?:(?<![\w-])|(?<=\\[nrt])|(?<=%[0-9A-F]{2})|(?<=\[\dm)|(?<=[\[;]\d\dm))"
# A skill, script or route may be called sk-support-tickets, and its name has to stay whole to open it.
_NO_NAME = r"(?![a-z]++(?=-)(?:[-_](?!key|secret|token|pass)(?:[a-z]{1,15}|v?\d{1,4})(?![^\W_])){2,12}(?![\w-]))"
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

PATTERNS = (
    SecretPattern(
        "OpenAI, Anthropic or Stripe key",
        ("sk-", "sk_", "rk_"),
        rf"{_START}{_NO_NAME}((?:sk-|[sr]k_(?:live|test)_)[\w-]{{12,}})",
        confirm=looks_random,
    ),
    SecretPattern(
        "GitHub token",
        ("ghp_", "gho_", "ghs_", "ghu_", "ghr_", "github_pat_"),
        rf"{_START}(gh[opsur]_[A-Za-z0-9]{{12,}}|github_pat_\w{{20,}})",
        confirm=looks_random,
    ),
    SecretPattern(
        "Slack token", ("xox", "xapp-"), rf"{_START}((?:xox[abeprs]|xapp)-[\w-]{{10,}})", confirm=looks_random
    ),
    SecretPattern(
        "AWS or Google key",
        ("akia", "asia", "aiza"),
        rf"{_START}(A[KS]IA[A-Z0-9]{{16}}|AIza[\w-]{{30,}})",
        confirm=_is_cloud_key,
    ),
    SecretPattern(
        "Hugging Face, Groq or npm token",
        ("hf_", "gsk_", "npm_"),
        rf"{_START}([a-z]+_[A-Za-z0-9]{{20,}})",
        confirm=looks_random,
    ),
    SecretPattern(
        "xAI, Tavily, GitLab or Perplexity key",
        ("xai-", "tvly-", "glpat-", "pplx-"),
        rf"{_START}{_NO_NAME}([a-z]+-[\w-]{{20,}})",
        confirm=looks_random,
    ),
    SecretPattern(
        "JSON web token", ("eyj",), rf"{_START}(eyJ[\w-]{{8,}}+\.eyJ[\w-]{{8,}}+(?:\.[\w-]*)?)", confirm=looks_random
    ),
    SecretPattern("Telegram bot token", (":aa",), r"(?<=\d{8}):(AA[\w-]{30,})", confirm=looks_random),
    SecretPattern(
        "private key",
        ("-----begin",),
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----((?>(?:[^-]++|-(?!----))+))",
        confirm=looks_random,
    ),
    SecretPattern(
        "password in an address",
        ("://",),
        rf"://[^\s/:@\[]{{0,256}}+:(?!{_STANDS_IN})([^\s/\"]{{1,256}})@",
        confirm=is_no_example,
        holds="@",
    ),
    SecretPattern("token in an address", ("://",), r"://([\w-]{20,256}+)@", confirm=looks_random, holds="@"),
    SecretPattern(
        "Slack or Discord webhook",
        ("hooks",),
        r"hooks(?:\.slack\.com/services|(?<=\.com/api/webhooks))/([\w/-]{16,})",
        confirm=looks_random,
    ),
    SecretPattern(
        "bearer token",
        ("bearer",),
        r"(?!bearer [a-z]{1,15}[ .,])(?i:bearer(?:[ \t]+|%20)(?!auth[a-z]*\b|credentials?\b))([\w.~+/=-]{8,})",
        confirm=looks_random,
    ),
    SecretPattern(
        "Authorization header",
        ("auth",),
        rf"(?i:authorization){_QUOTE}?[ \t]*[:=][ \t]*{_QUOTE}?{_SCHEME}([\w.~+/=-]{{4,}})",
        confirm=looks_random,
    ),
    SecretPattern(
        "Cookie header",
        ("cookie",),
        rf"(?i:cookie){_QUOTE}?:[ \t]*{_QUOTE}?[\w.-]{{1,80}}=(?!{_STANDS_IN})([^\"'\\\n]{{6,}})",
    ),
    SecretPattern(
        "key in a query",
        ("?", "&"),
        rf".(?=\w)(?i:[\w-]{{0,40}}?(?:key|sig|signature))=(?!{_STANDS_IN})([^\s&#\"'\\]{{6,}})",
    ),
    SecretPattern(
        "curl --user",
        ("curl ",),
        rf"curl [^\n|;]{{0,200}}?(?<= )(?:-u|--user)[ =]?[\"']?[^\s:]{{1,80}}+:(?!{_STANDS_IN})([^\s\"']+)",
    ),
    SecretPattern(
        "sshpass or mysql -p",
        ("sshpass ", "mysql"),
        rf"(?:sshpass -p ?|mysql[^\n|;]{{0,200}}? -p)[\"']?(?!{_STANDS_IN})([^\s\"']+)",
    ),
    SecretPattern(
        "login command, or netrc",
        ("login ",),
        rf"login (?:[^\n|;&]{{0,200}}?(?<= )-p|\S{{1,80}}+ password(?! [a-z]+\b)) {_ARGUMENT}",
    ),
    SecretPattern("config set command", (" set ",), rf" set [\w.-]{{1,40}}?[_.-]{_NAME} (?=\S{{12}}){_ARGUMENT}"),
    SecretPattern("Pwd= in a connection string", ("pwd=",), rf"(?<=;)(?i:pwd)=(?!/|{_STANDS_IN})([^\s;\"']+)"),
    SecretPattern(
        "secret's option",
        ("--",),
        rf"--(?=\w)[\w-]{{0,30}}?{_NAME}[ \t]+(?!-|[\"']?{_STANDS_IN})(?:{_QUOTED}|([^\s\"']{{6,}}))",
    ),
    SecretPattern(
        "NAME=value",
        (*_NAME_WORDS, "pwd", "pat=", 'pat"', "sk=", 'sk"'),
        rf"(?:{_NAME}(?<![a-z])|{_VARIABLE})(?:=(?!=)|{_QUOTE}:[ \t]*(?={_QUOTE}))"
        rf"(?!{_QUOTE}?(?:{_STANDS_IN}|{_SCHEME})|{_CODE})(?:{_QUOTED}|{_WORD})",
    ),
    SecretPattern(
        "name: value",
        _NAME_WORDS,
        rf"{_NAME}{_QUOTE}?\]?[ \t]*+(?:=>|:=|=(?!=)|:(?!:))[ \t]*+(?!{_QUOTE}?(?:{_STANDS_IN}|{_SCHEME}))"
        rf"(?:{_QUOTED}|(?!{_CODE}|{_PROSE})(?=[^\s\"'`;&\\,)\]}}]{{4}}){_WORD})",
    ),
    SecretPattern(
        "list under a secret's name",
        _NAME_WORDS,
        rf"{_NAME}{_QUOTE}:\s*+\[\s*+{_QUOTE}(?!{_STANDS_IN})((?>(?:[^\[\]\"'\\]++|\",\s*+\")+))",
    ),
    SecretPattern(
        "YAML block under a secret's name",
        _NAME_WORDS,
        rf"{_NAME}:[ ]?[>|]?-?\r?\n[ ]{{1,40}}+(?!{_STANDS_IN}|{_CODE})([^\s:]{{8,}}+)(?=\r?\n|$)",
    ),
    SecretPattern("XML element with a secret's name", _NAME_WORDS, rf"{_NAME}>(?!{_STANDS_IN})([^\s<>]{{4,200}}+)</"),
)
_WORDS = tuple(dict.fromkeys(word for pattern in PATTERNS for word in pattern.words))


def guessed_spans(text: str) -> list[SecretSpan]:
    """Whatever may be a secret, by its look or by the name beside it."""
    folded = _folded(text)
    return [span for word in _WORDS if word in folded for span in _spans_at(word, _any_at(word), text, folded)]


def unmistakable_spans(text: str) -> list[SecretSpan]:
    """The places in a text that can be nothing but a secret."""
    folded = _folded(text)
    return [
        (start, end)
        for pattern in PATTERNS
        if pattern.confirm and pattern.holds in folded
        for word in pattern.words
        # One character is found many times quicker than a word.
        if word[-1] in folded and word in folded
        for start, end in _spans_at(word, _compiled(pattern.pattern), text, folded)
        if pattern.confirm(text[start:end])
    ]


@lru_cache(4096)
def names_secret(key: str) -> bool:
    return _compiled(rf"(?:{_NAME}|{_VARIABLE}|(?i:cookie))$").search(key[-40:]) is not None


def _folded(text: str) -> str:
    # By way of ASCII, so that every character keeps its place.
    return text.encode("ascii", "replace").lower().decode()


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.ASCII)


@cache
def _any_at(word: str) -> re.Pattern[str]:
    return _compiled("|".join(f"(?:{each.pattern})" for each in PATTERNS if word in each.words))


def _spans_at(word: str, pattern: re.Pattern[str], text: str, folded: str) -> Iterator[SecretSpan]:
    position = folded.find(word)
    while position >= 0:
        if match := pattern.match(text, position):
            yield match.span(match.lastindex or 0)
        position = folded.find(word, match.end() if match else position + len(word))
