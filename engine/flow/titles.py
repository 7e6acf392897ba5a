"""Titles that tell copies of a node apart."""

import itertools
import re
from collections.abc import Iterable

from engine.storage.redact import names_secret

_NUMBERED = re.compile(r"(.*\S) (\d{1,3})", re.DOTALL)


class Titles:
    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {title.casefold() for title in taken}
        self._numbers: dict[str, itertools.count[int]] = {}

    def claim(self, title: str) -> str:
        """The title itself if it is free, and else with the next free number."""
        numbered = _NUMBERED.fullmatch(title)
        stem, free = numbered[1] if numbered else title, title
        while free.casefold() in self._taken:
            number = next(self._numbers.setdefault(stem, itertools.count(int(numbered[2]) + 1 if numbered else 2)))
            free = f"{stem} {number}"
            # A value is masked by its title, which the copy's must still do.
            if names_secret(title.strip()):
                free = f"Copy {number} of {title.strip()}"
        self._taken.add(free.casefold())
        return free
