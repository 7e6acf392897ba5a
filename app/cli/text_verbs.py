"""The verbs that print, replace and revert one text of a job or a route."""

import os
import sys
from pathlib import Path

from app.cli.commands import AddVerb, Console, Options
from engine.api import texts
from engine.api.own_files import MIB, read_text
from engine.api.texts import TextKind, TextRef
from engine.errors import InvalidInput


def add_text_verbs(add: AddVerb, noun: TextKind, parts: tuple[str, ...]) -> None:
    def named_by(options: Options) -> TextRef:
        return TextRef(noun, getattr(options, noun), options.part)

    def text(options: Options, console: Console) -> None:
        """Print one of its texts."""
        content = texts.read(console.api, named_by(options))

        def for_people() -> None:
            if sys.stdout.isatty():
                console.say(content.removesuffix("\n"))
            else:
                # Byte for byte, so that it can be changed and handed to `edit`.
                sys.stdout.buffer.write(content.encode())

        console.result({"text": content}, for_people)

    def edit(options: Options, console: Console) -> None:
        """Replace one of its texts. The old one is kept in the history."""
        base = read_text(Path(options.base), MIB) if options.base else None
        changed = texts.replace(console.api, named_by(options), _new_text(options), base, check=not options.unchecked)
        console.result({"changed": changed}, "Saved." if changed else "It is the same already.")

    def history(options: Options, console: Console) -> None:
        """List the earlier versions of a text, newest first."""
        versions = texts.history(console.api, named_by(options))
        rows = (
            (number, version.saved_at, version.source, version.problem or version.content)
            for number, version in enumerate(versions, 1)
        )
        headings = ("Version", "Replaced", "By", "Text")
        console.result(versions, lambda: console.table(headings, rows, "It has no history."))

    def revert(options: Options, console: Console) -> None:
        """Go back to an earlier version of a text, by its number in the history or its id."""
        version_id = texts.revert(console.api, named_by(options), options.version)
        console.result({"id": version_id}, "Reverted. The text that it replaced is in the history.")

    verbs = {handler: add(handler, noun) for handler in (text, edit, history, revert)}
    for verb in verbs.values():
        verb.add_argument("part", choices=parts, type=str.lower)
    verbs[revert].add_argument("version", metavar="VERSION")
    verbs[edit].add_argument("--base", metavar="FILE", help="the text that you started from; refuse if it has changed")
    verbs[edit].add_argument("--unchecked", action="store_true", help="save a script even with a syntax error")
    source = verbs[edit].add_mutually_exclusive_group(required=True)
    source.add_argument("--text", help="the new text")
    source.add_argument("--file", help="a file that holds it; - is standard input")


def _new_text(options: Options) -> str:
    if options.file not in (None, "-"):
        return read_text(Path(options.file), MIB)
    try:
        return (sys.stdin.buffer.read() if options.file else os.fsencode(options.text)).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InvalidInput("The new text is not UTF-8.") from None
