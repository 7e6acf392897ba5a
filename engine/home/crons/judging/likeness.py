"""Tells whether a run is like one that its owner marked."""

import itertools
import re
import zlib
from functools import lru_cache

from engine.home.crons.judging.expectations import RunMark, RunOpinion

_READ = 1500
_ALIKE = 0.6
# A number or an id, a Chinese or Japanese character, or a word.
_TOKEN = re.compile(r"[a-z_]*\d[\w.:-]*|[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+|[❌✗✅✓]")


def mark_of(output: str, opinion: RunOpinion, text: str) -> RunMark:
    return RunMark(output, opinion, *_checksums(text))


def is_like(mark: RunMark, text: str) -> bool:
    """Dates, ids and counts may differ, but a count of zero must stay zero."""
    words, zeros = _checksums(text)
    shared, either = len(words & mark.words), len(words | mark.words)
    return shared >= _ALIKE * either and (mark.opinion == "fine" or mark.zeros <= zeros)


@lru_cache(maxsize=16)
def _checksums(text: str) -> tuple[frozenset[int], frozenset[int]]:
    tokens = [_plain(token) for token in _TOKEN.findall(text[:_READ].casefold())]
    pairs = list(itertools.pairwise(["", *tokens, ""]))
    words = {token.replace("0", "#") for token in tokens} | {" ".join(pair).replace("0", "#") for pair in pairs}
    zeros = {" ".join(pair) for pair in pairs if "0" in pair}
    return frozenset(map(_checksum, words)), frozenset(map(_checksum, zeros))


def _plain(token: str) -> str:
    return "0" if token.rstrip(".:") == "0" else "#" if any(map(str.isdigit, token)) else token


def _checksum(text: str) -> int:
    return zlib.crc32(text.encode())
