"""The verbs that list, show and undo changes to jobs or routes, and to their scripts."""

import time
from typing import TYPE_CHECKING, Any, Literal

from app.cli.commands import AddVerb, Console, Options

if TYPE_CHECKING:
    from engine.api.journal import JournalEntry


def add_journal_verbs(add: AddVerb, noun: Literal["job", "route"]) -> None:
    def changes(options: Options, console: Console) -> None:
        """List who changed what, newest first, whether through Clew, Hermes' commands or the agent."""
        from app.text.journal_words import author_in_words, change_in_words
        from app.text.words import relative
        from engine.api import journal

        found = journal.entries(console.api, noun, getattr(options, noun) or "", options.limit)
        for note in found.notes:
            console.note(note, "warn")
        rows = (
            (each.id, relative(each.at), each.name, change_in_words(each), author_in_words(each.author))
            for each in found.entries
        )
        headings, empty = ("Change", "When", "Of", "What", "Who"), "No changes since Clew first looked."
        console.result([_entry_json(each) for each in found.entries], lambda: console.table(headings, rows, empty))
        if found.has_more:
            console.note("There are older ones. Raise --limit to see them.", "dim")

    def change(options: Options, console: Console) -> None:
        """Show one change as a diff, by its number in `changes`."""
        from engine.api import journal

        found, patch = journal.diff(console.api, options.number), journal.patch(console.api, options.number)
        console.result(
            _entry_json(found.entry) | {"diff": patch, "obstacle": found.obstacle or None}, patch.rstrip("\n")
        )

    def undo(options: Options, console: Console) -> None:
        """Take a change back, by its number in `changes`. It is refused if the thing has changed since."""
        from engine.api import journal

        entry = journal.undo(console.api, options.number)
        console.result(_entry_json(entry), f"Took that change to {entry.name} back. `undo {entry.id}` makes it again.")

    add(changes, f"{noun}?").add_argument("--limit", type=int, default=50, help="how many; else 50")
    for handler in (change, undo):
        add(handler).add_argument("number", metavar="NUMBER", type=int)


def _entry_json(entry: "JournalEntry") -> dict[str, Any]:
    return {
        "id": entry.id,
        "at": time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(entry.at)),
        "kind": entry.kind,
        "of": entry.thing,
        "name": entry.name,
        "action": entry.action,
        "fields": entry.fields,
        "author": entry.author,
        "undoes": entry.undoes,
    }
