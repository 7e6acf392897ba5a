"""Patterns of file names, such as `*.csv, **/*.{jpg,png}`, as List files and the Folder trigger read them."""

import math
import re
import unicodedata
from fnmatch import fnmatchcase
from itertools import product
from pathlib import PurePosixPath

from engine.errors import InvalidInput

PathParts = tuple[str, ...]
"""A path or a pattern, cut at its slashes."""
MAX_PATTERNS = 1000
_ONE_PATTERN = re.compile(r"(?:\{[^{}]*\}|[^,;\n])+")
_BRACES = re.compile(r"\{([^{}]*)\}")


def parse_patterns(text: str, subfolders: bool) -> list[PathParts]:
    """Each pattern of a setting, with its braces spelled out. A blank setting stands for `*`."""
    patterns: list[str] = []
    for typed in filter(None, map(str.strip, _ONE_PATTERN.findall(text))):
        # The odd pieces are what stood in braces.
        pieces = enumerate(_BRACES.split(typed))
        choices = [[word.strip() for word in piece.split(",")] if place % 2 else [piece] for place, piece in pieces]
        if len(patterns) + math.prod(map(len, choices)) > MAX_PATTERNS:
            raise InvalidInput(f"The Pattern stands for more than {MAX_PATTERNS:,} patterns, the limit.")
        patterns += map("".join, product(*choices))
    return [_parts(pattern, subfolders) for pattern in patterns or ["*"]]


def matches(names: PathParts, pattern: PathParts, is_folder: bool) -> bool:
    """Whether a path fits, in any letter case. For a folder: whether a file in it could.

    A hidden name fits only a pattern that spells its dot.
    """
    if not names or not pattern:
        return not names and bool(pattern) == is_folder
    name, part = _folded(names[0]), pattern[0]
    is_shown = not name.startswith((".", "~$")) or part[0] == name[0]
    if part == "**":
        return matches(names, pattern[1:], is_folder) or (is_shown and matches(names[1:], pattern, is_folder))
    return is_shown and fnmatchcase(name, part) and matches(names[1:], pattern[1:], is_folder)


def _folded(name: str) -> str:
    """A Mac often stores é as e and an accent, while a keyboard gives one character."""
    return unicodedata.normalize("NFC", name.casefold())


def _parts(pattern: str, subfolders: bool) -> PathParts:
    parts = PurePosixPath(_folded(pattern.replace("\\", "/"))).parts
    if not parts or ".." in parts or parts[0] == "/":
        raise InvalidInput(f"The Pattern {pattern} leads out of the folder. Give a pattern such as *.csv or **/*.pdf.")
    parts = (*parts, "*") if parts[-1] == "**" else parts
    return ("**", *parts) if subfolders else parts
