"""The scripts of jobs and routes. Nothing outside the home's scripts folder is read or written."""

import ast
import itertools
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from engine.errors import ClewError, Conflict, InvalidInput, NotFound, Refused, explain
from engine.home.guarded import GuardedWriter, TextVersion, exact_text, versions
from engine.home.journal.store import ChangeJournal, Transition, compare_scripts
from engine.home.lenient_reading import text_of
from engine.home.problems import Problem
from engine.home.profiles import Home
from engine.storage.files import size_in_words, write_atomic

MAX_SCRIPT_BYTES = 256 * 1024
FLOW_SCRIPTS = "clew/"
"""How the name of a script begins that Clew writes to run a flow."""
_LIBRARY_FOLDERS = ("__pycache__", "node_modules", "site-packages", "venv")
_OTHER_LANGUAGES = (".js", ".mjs", ".cjs", ".ts", ".rb", ".pl", ".php", ".ps1", ".bat", ".cmd", ".zsh", ".fish")


def script_problems(home: Home, reference: str) -> Iterator[Problem]:
    try:
        if reference and _is_mistaken_for_python(Script(home, reference).path()):
            why = f"The script {reference} is not Python, but Hermes runs it as that unless it ends in .sh or .bash."
            yield Problem("bad_script", f"{why} Rename it, or call it from a .sh script.", "bad", reference)
    except (ClewError, OSError) as error:
        yield Problem("missing_script", explain(error), "bad", reference)


def script_names(home: Home) -> list[str]:
    """The scripts that Hermes can run, as a job names them."""
    folder, names = home.path / "scripts", []
    for place, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _LIBRARY_FOLDERS]
        runnable = (name for name in files if name.lower().endswith((".py", ".sh", ".bash")))
        names += [text_of((Path(place) / name).relative_to(folder).as_posix()) for name in runnable]
    return sorted(names)


def add_script(home: Home, name: str, text: str, renames: bool = False) -> str:
    """Write a new script, and give its name. One that is taken is refused, or with `renames` gets a number."""
    if not re.fullmatch(r"\w[\w.-]{0,100}", name):
        raise InvalidInput("A new script's name has only letters, digits, dots, dashes and underscores.")
    first = path = home.path / "scripts" / name
    numbers = itertools.count(2)
    while os.path.lexists(path):
        if not renames:
            raise Conflict(f"There is a script named {name} already.")
        path = first.with_stem(f"{first.stem}_{next(numbers)}")
    write_atomic(path, text.encode())
    return path.name


def _is_mistaken_for_python(path: Path) -> bool:
    """Hermes goes by the ending alone, and heeds no `#!` line."""
    ending = path.suffix.lower()
    if ending in (".sh", ".bash", ".pyz", ".pyc"):
        return False
    with path.open("rb") as stream:
        source = stream.read(MAX_SCRIPT_BYTES)
    first_line = source.partition(b"\n")[0]
    names_program = first_line.startswith(b"#!")
    if re.search(rb"python|\buv\b", first_line) if names_program else ending == ".py":
        return False
    # A line such as console.log(1) parses as Python, and fails only when it runs.
    if ending in _OTHER_LANGUAGES or (names_program and ending != ".py"):
        return True
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return len(source) < MAX_SCRIPT_BYTES or b"\0" in source
    return False


class Script:
    def __init__(self, home: Home, reference: str) -> None:
        self._home, self.reference = home, reference

    @property
    def home(self) -> Home:
        return self._home

    def path(self) -> Path:
        """The script's file. It is looked up at each use: a link may have moved meanwhile."""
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
        self._record(expected, text)

    def put_back(self, expected: str | None, text: str | None) -> None:
        """As `write`, where None stands for no file."""
        if expected is not None and text is not None:
            self.write(expected, text)
            return
        path = self._inside(self.reference)
        if (exact_text(path) if os.path.lexists(path) else None) != expected:
            raise Conflict(f"{self.reference} changed meanwhile. Nothing was written.")
        if text is None:
            path.unlink()
        else:
            write_atomic(path, text.encode())
        self._record(expected, text)

    def name_in_folder(self) -> str:
        """The same for every way of naming it. It need not exist."""
        return text_of(self._inside(self.reference).relative_to(self._folder()).as_posix())

    def history(self) -> list[TextVersion]:
        return versions(self._home, "script", self._ref())

    def _record(self, before: str | None, after: str | None) -> None:
        if not (name := self.name_in_folder()).startswith(FLOW_SCRIPTS):
            ChangeJournal(self._home).record([Transition("script", name, before, after)], compare_scripts)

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
