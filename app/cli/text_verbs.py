"""The verbs that print, replace and revert one text of a job or a route."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from app.cli.commands import AddVerb, Console, Options
from engine.errors import InvalidInput, NotFound
from engine.home.guarded import ChangedOnDisk, TextVersion, refuse_masks
from engine.storage.files import MIB, read_text
from engine.storage.redact import redact

_BOM = "\ufeff"


class Text(Protocol):
    def read(self) -> str: ...
    def write(self, expected: str, text: str) -> None: ...
    def history(self) -> list[TextVersion]: ...


def add_text_verbs(add: AddVerb, noun: str, parts: tuple[str, ...], find: Callable[[Options, Console], Text]) -> None:
    def text(options: Options, console: Console) -> None:
        """Print one of its texts."""
        content = find(options, console).read()

        def for_people() -> None:
            if sys.stdout.isatty():
                console.say(content.removesuffix("\n"))
            else:
                # Byte for byte, so that it can be changed and handed to `edit`.
                sys.stdout.buffer.write((content if "reveal" in options else redact(content)).encode())

        console.result({"text": content}, for_people)

    def edit(options: Options, console: Console) -> None:
        """Replace one of its texts. The old one is kept in the history."""
        found = find(options, console)
        old, new = found.read(), _given(options)
        if options.base and read_text(Path(options.base), MIB) not in (bare := old.removeprefix(_BOM), redact(bare)):
            raise ChangedOnDisk(f"The {options.part}", old)
        new = _BOM * old.startswith(_BOM) + new
        refuse_masks(old, new)
        found.write(old, new)
        console.result({"changed": new != old}, "Saved." if new != old else "It is the same already.")

    def history(options: Options, console: Console) -> None:
        """List the earlier versions of a text, newest first."""
        found = find(options, console).history()
        rows = ((n, v.saved_at, v.source, v.problem or console.safe(v.content)) for n, v in enumerate(found, 1))
        console.result(found, lambda: console.table(("Version", "Replaced", "By", "Text"), rows, "It has no history."))

    def revert(options: Options, console: Console) -> None:
        """Go back to an earlier version of a text, by its number in the history or its id."""
        found = find(options, console)
        versions = enumerate(found.history(), 1)
        version = next((v for number, v in versions if options.version in (str(number), v.id)), None)
        if version is None or version.problem:
            raise NotFound(version.problem if version else f"There is no version {options.version}. See `history`.")
        found.write(found.read(), version.content)
        console.result({"id": version.id}, "Reverted. The text that it replaced is in the history.")

    verbs = {handler: add(handler, noun) for handler in (text, edit, history, revert)}
    for verb in verbs.values():
        verb.add_argument("part", choices=parts, type=str.lower)
    verbs[revert].add_argument("version", metavar="VERSION")
    verbs[edit].add_argument("--base", metavar="FILE", help="the text that you started from; refuse if it has changed")
    source = verbs[edit].add_mutually_exclusive_group(required=True)
    source.add_argument("--text", help="the new text")
    source.add_argument("--file", help="a file that holds it; - is standard input")


def _given(options: Options) -> str:
    if options.file not in (None, "-"):
        return read_text(Path(options.file), MIB)
    try:
        return (sys.stdin.buffer.read() if options.file else os.fsencode(options.text)).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("The new text is not UTF-8.") from None
