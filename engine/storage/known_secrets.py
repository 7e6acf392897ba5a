"""Values that are known to be secret, and where they stand in a text, however it escapes them."""

import base64
import math
import re
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache

from engine.storage.secret_patterns import SecretSpan

SHORTEST_SECRET = 4
# A screen masks thousands of texts at a time, and can't look at the files for each.
_FRESH_S = 0.05
# With more secrets than this, it is quicker to go through a text once than to search it for each.
_SEARCHED_ONE_BY_ONE = 200
_INDEXED_LENGTH = 4
_SHORTEST_ENCODED = 8
_GROWTH_BY_ESCAPES = 3
_NAMED_ESCAPES = {"\n": "n", "\r": "r", "\t": "t"}
_ENTITIES = {"&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;", "'": "&apos;"}


class SecretValues:
    """A set of secrets that only grows: a key that was replaced may still be in a run's record, and still work."""

    def __init__(self, source: Callable[[], Iterable[str]] = tuple, shortest: int = SHORTEST_SECRET) -> None:
        """`source` is asked again and again, and gives at least the values that are new."""
        self._source = source
        self._shortest = shortest
        self._asked_at = -_FRESH_S
        self._lock = threading.RLock()
        self._longest = 0
        self._anchors: dict[str, str] = {}
        """For each secret, a part of it that no escaping changes."""
        self._by_start: dict[str, list[str]] = {}
        """The secrets, by the start of that part. Those with too short a part are under the empty text."""

    def add(self, secrets: Iterable[str]) -> None:
        with self._lock:
            new = {secret for secret in secrets if len(secret) >= self._shortest and secret not in self._anchors}
            new |= {form for secret in new for form in _in_base64(secret) if form not in self._anchors}
            for secret in new:
                start = _anchor(secret)[:_INDEXED_LENGTH]
                self._by_start.setdefault(start if len(start) == _INDEXED_LENGTH else "", []).append(secret)
            if new:
                self._longest = max(self._longest, *map(len, new))
                # A new dictionary, since other threads are going through the old one.
                self._anchors = self._anchors | {secret: _anchor(secret) for secret in new}

    @property
    def count(self) -> int:
        """How many there are. Since none is ever dropped, the same count means the same secrets."""
        return len(self._anchors)

    def current_count(self) -> int:
        """The count, after a look at the source if one is due."""
        self._refresh_if_stale()
        return len(self._anchors)

    def refresh(self) -> None:
        with self._lock:
            self.add(self._source())
            self._asked_at = time.monotonic()

    def spans(self, text: str) -> list[SecretSpan]:
        self._refresh_if_stale()
        if not (self._anchors and (secrets := self._maybe_in(text))):
            return []
        return [match.span() for secret in secrets for match in _spellings(secret).finditer(text)]

    def end_of_secret_at(self, text: str, place: int) -> int:
        """Where the secret ends that a cut at this place would split. With none, the place itself."""
        self._refresh_if_stale()
        reach = self._longest * _GROWTH_BY_ESCAPES
        first = max(0, place - reach)
        spans = self.spans(text[first : place + reach])
        return max([place, *(first + end for start, end in spans if first + start < place)])

    def _refresh_if_stale(self) -> None:
        if time.monotonic() - self._asked_at >= _FRESH_S:
            self.refresh()

    def _maybe_in(self, text: str) -> list[str]:
        anchors = self._anchors
        if len(anchors) <= _SEARCHED_ONE_BY_ONE:
            return [secret for secret, anchor in anchors.items() if anchor in text]
        pieces = (text[place : place + _INDEXED_LENGTH] for place in range(len(text) - _INDEXED_LENGTH + 1))
        starts = {"", *filter(self._by_start.__contains__, pieces)}
        candidates = (secret for start in starts for secret in self._by_start.get(start, ()))
        return [secret for secret in candidates if anchors.get(secret, "") in text]


def _in_base64(secret: str) -> Iterator[str]:
    """The characters that the secret alone decides, for each place where it can start in a longer encoded text."""
    octets = secret.encode("utf-8", "replace")
    for lead in range(3):
        encoded = base64.b64encode(bytes(lead) + octets).decode()
        if len(form := encoded[math.ceil(lead * 4 / 3) : (lead + len(octets)) * 4 // 3]) >= _SHORTEST_ENCODED:
            yield form
    yield base64.b64encode(octets).decode()


def _anchor(secret: str) -> str:
    return max(re.findall(r"[A-Za-z0-9]+", secret), key=len, default="")


@lru_cache(1024)
def _spellings(secret: str) -> re.Pattern[str]:
    pattern = "".join(map(_spellings_of_character, secret))
    if len(secret) < 8 or (len(secret) < 12 and (secret.isdigit() or secret.isalpha()) and not _is_mixed(secret)):
        # This could be part of a longer word or number by chance. An escape such as \n or %20 is no word.
        pattern = rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])|(?<=%[0-9A-F]{{2}})){pattern}(?![A-Za-z0-9])"
    return re.compile(pattern)


def _is_mixed(letters: str) -> bool:
    """In its letter case, as base64 is and no word."""
    return letters[1:] != letters[1:].lower() and letters != letters.upper()


def _spellings_of_character(character: str) -> str:
    """As itself, and as JSON, Python, a shell, an address and HTML write it, also one inside another."""
    if character.isascii() and character.isalnum():
        return character
    backslashes = r"\\{1,4}"
    units = character.encode("utf-16-be", "surrogatepass").hex(" ", 2).split()
    octets = character.encode("utf-8", "replace").hex(" ").split()
    escapes = [
        "".join(f"{backslashes}u{unit}" for unit in units),
        "".join(f"(?:%(?:25)?|{backslashes}x){octet}" for octet in octets),
        f"&#(?:0*{ord(character)}|x0*{ord(character):x});",
    ]
    if character in _NAMED_ESCAPES:
        escapes.append(backslashes + _NAMED_ESCAPES[character])
    if character in _ENTITIES:
        escapes.append(_ENTITIES[character])
    if character == " ":
        escapes.append(r"\+")
    return rf"(?:(?i:{'|'.join(escapes)})|\\{{0,3}}{re.escape(character)})"
