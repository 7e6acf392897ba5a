"""The scripts of jobs and routes. Nothing outside the home's scripts folder is read or written."""

import os
from collections.abc import Iterator
from pathlib import Path

from engine.errors import ClewError, InvalidInput, NotFound, Refused, explain
from engine.home.guarded import GuardedWriter, TextVersion, exact_text, versions
from engine.home.problems import Problem
from engine.home.profiles import Home
from engine.storage.files import size_in_words

MAX_SCRIPT_BYTES = 256 * 1024


def script_problems(home: Home, reference: str) -> Iterator[Problem]:
    try:
        if reference:
            Script(home, reference).path()
    except (ClewError, OSError) as error:
        yield Problem("missing_script", explain(error), "bad", reference)


class Script:
    def __init__(self, home: Home, reference: str) -> None:
        self._home, self.reference = home, reference

    def path(self) -> Path:
        """Looked up at each use: a link may have moved meanwhile."""
        path = self._inside(self.reference)
        if path.is_file():
            return path
        first, *arguments = self.reference.split()
        hint = " Hermes passes no arguments: it takes all of that as the file's name."
        has_arguments = arguments and self._inside(first).is_file()
        raise NotFound(f"The script {self.reference} is not in scripts/.{hint if has_arguments else ''}")

    def read(self) -> str:
        path = self.path()
        self._check_size(path.stat().st_size)
        return exact_text(path)

    def write(self, expected: str, text: str) -> None:
        self._check_size(len(text.encode()))
        GuardedWriter(self._home.data_dir).write_file("script", self._ref(), self.path(), expected, text)

    def history(self) -> list[TextVersion]:
        return versions(self._home, "script", self._ref())

    def _folder(self) -> Path:
        return Path(os.path.realpath(self._home.path / "scripts"))

    def _inside(self, reference: str) -> Path:
        folder = self._folder()
        try:
            path = Path(os.path.realpath(folder / Path(reference).expanduser()))
        except (ValueError, RuntimeError):
            raise NotFound(f"The script {reference!r} is no valid path.") from None
        if not path.is_relative_to(folder):
            raise Refused(
                f"The script {reference} lies outside scripts/, so Hermes won't run it and Clew won't open it."
            )
        return path

    def _ref(self) -> str:
        return self.path().relative_to(self._folder()).as_posix()

    def _check_size(self, size: int) -> None:
        if size > MAX_SCRIPT_BYTES:
            raise InvalidInput(
                f"{self.reference} is {size:,} bytes; Clew edits scripts up to {size_in_words(MAX_SCRIPT_BYTES)}."
            )
