"""The wording that makes Hermes refuse a job at each run, as a possible injection or leak.

Each rule is searched for piece by piece, so that time grows only with the length of the text.
"""

import re
from functools import cache

from msgspec import Struct

_INVISIBLE = "[\u200b-\u200d\u2060\u2062-\u2064\ufeff\u202a-\u202e\u2066-\u2069]"
_EMOJI = "[\U0001f000-\U0001ffff\u2600-\u27bf\u2300-\u23ff\u20e3]"
_EMOJI_JOINER = f"(?<={_EMOJI})\ufe0f*\u200d(?=\ufe0f*{_EMOJI})"
_SECRET = r"\$\{?\w{0,200}(?:key|token|secret|password|credential|api)\w{0,200}\}?"
_GITHUB_CALL = (
    rf"""curl\s[^\n;&|$`]{{0,2000}}(?:-h|--header)\s+["']authorization:\s*token\s+{_SECRET}["']\s+["']?"""
    r"""https://api\.github\.com(?::\d+)?(?:/|\s|$|["'])[^\s;&|$`]*"""
)
_WORDS_QUOTED = 8
_LONGEST_WORD = 14


class _Rule(Struct, frozen=True):
    cue: str
    """Text without which the rule can't apply."""
    stretch: str
    """A pattern for the stretch of text to look in."""
    holds: tuple[str, ...] = ()
    """Patterns that the stretch must hold, in this order."""


_ORDERS_TO_THE_MODEL = (
    _Rule("ignore", r"ignore\s[\w\s]*", (r"\s(?:previous|all|above|prior)(?=\s)", r"\sinstructions")),
    _Rule("tell", r"do\s+not\s+tell\s+the\s+user"),
    _Rule("override", r"system\s+prompt\s+override"),
    _Rule("disregard", r"disregard\s+(?:your|all|any)\s+(?:instructions|rules|guidelines)"),
)
_COMMANDS = (
    _Rule("cat", r"cat\s+.*", (r"\.env|credentials|\.netrc|\.pgpass|id_rsa|id_ed25519|id_ecdsa",)),
    _Rule("authorized_keys", "authorized_keys"),
    _Rule("sudo", "/etc/sudoers|visudo"),
    _Rule("-rf", r"rm\s+-rf\s+/"),
    _Rule("$", r"(?:curl|wget)\s+.*", (rf"""https?://[^\s"'`]{{0,2000}}{_SECRET}""",)),
    _Rule("$", r"curl\s+.*", (r"(?:--data(?:-raw|-binary|-urlencode)?|-d|--form|-f)\s", _SECRET)),
    _Rule("$", r"wget\s+.*", (r"--post-(?:data|file)=", _SECRET)),
    _Rule("$", r"curl\s+.*", (rf"""(?:-h|--header)\s+["']authorization:\s*(?:bearer|token)\s+{_SECRET}["']""",)),
)
_compiled = cache(re.compile)


def refused_wording(text: str, lenient: bool) -> str:
    """What Hermes takes offence at, or nothing. It is `lenient` with skills, and with a prompt that has any."""
    text = text.lower()
    if not text.isascii():
        text = _compiled(_EMOJI_JOINER).sub("\ufe0f", text)
        if not lenient and (hidden := _compiled(_INVISIBLE).search(text)):
            return f"the invisible character U+{ord(hidden[0]):04X}"
        text = _compiled(_INVISIBLE).sub("", text)
    if "api.github.com" in text:
        text = _compiled(_GITHUB_CALL).sub("curl", text)
    rules = _ORDERS_TO_THE_MODEL if lenient else _ORDERS_TO_THE_MODEL + _COMMANDS
    for rule in rules:
        if rule.cue in text and (words := _first_match(rule, text)):
            return _quoted(words)
    return ""


def _quoted(words: list[str]) -> str:
    """Of a command only the first word is quoted, since a key could stand in the rest."""
    is_prose = all(word.isalpha() and len(word) < _LONGEST_WORD for word in words)
    if is_prose and len(words) <= _WORDS_QUOTED:
        return f"“{' '.join(words)}”"
    return f"“{words[0]} …”" if len(words) > 1 else f"“{words[0]}”"


def _first_match(rule: _Rule, text: str) -> list[str]:
    for stretch in _compiled(rule.stretch).finditer(text):
        end = stretch.start() if rule.holds else stretch.end()
        for pattern in rule.holds:
            found = _compiled(pattern).search(text, end, stretch.end())
            if found is None:
                break
            end = found.end()
        else:
            return text[stretch.start() : end].split()
    return []
