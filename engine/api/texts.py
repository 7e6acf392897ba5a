"""Reading, editing and reverting the texts of a home: prompts, scripts, delivery targets, schedules and skills."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.text_kinds import TextKind, TextRef, open_text
from engine.errors import NotFound
from engine.home.guarded import ChangedOnDisk, TextVersion, refuse_masks
from engine.storage.redact import redact

__all__ = [
    "ChangedOnDisk",
    "TextKind",
    "TextRef",
    "TextVersion",
    "combine",
    "history",
    "read",
    "replace",
    "revert",
    "save",
]

_BOM = "\ufeff"


@query()
def read(context: Context, ref: TextRef) -> str:
    """The text, with its BOM and line ends."""
    return open_text(context, ref).read()


@query()
def history(context: Context, ref: TextRef) -> list[TextVersion]:
    """Its earlier versions, newest first."""
    return open_text(context, ref).history()


@command()
def save(context: Context, ref: TextRef, expected: str, text: str) -> None:
    """Store an editor's text exactly. Raises ChangedOnDisk unless the stored one is still `expected`."""
    refuse_masks(expected, text)
    open_text(context, ref).write(expected, text)


@command()
def replace(context: Context, ref: TextRef, text: str, base: str | None = None) -> bool:
    """Store a text that was written elsewhere, keeping the old one's BOM. Gives whether that changed anything.

    `base` is the text that it was made from, masked or not. Raises ChangedOnDisk if that is out of date.
    """
    stored = open_text(context, ref)
    old = stored.read()
    bare = old.removeprefix(_BOM)
    if base is not None and base not in (bare, redact(bare)):
        raise ChangedOnDisk(f"The {ref.part or ref.kind}", old)
    new = _BOM + text if old.startswith(_BOM) else text
    refuse_masks(old, new)
    stored.write(old, new)
    return new != old


@command()
def revert(context: Context, ref: TextRef, version: str) -> str:
    """Go back to a version, named by its id or by its number in the history. Gives its id."""
    stored = open_text(context, ref)
    numbered = enumerate(stored.history(), 1)
    found = next((earlier for number, earlier in numbered if version in (str(number), earlier.id)), None)
    if found is None:
        raise NotFound(f"There is no version {version}. See `history`.")
    if found.problem:
        raise NotFound(found.problem)
    stored.write(stored.read(), found.content)
    return found.id


@query()
def combine(context: Context, base: str, yours: str, theirs: str) -> str | None:
    """Two edits of one text together, or None if they clash."""
    from engine.layers.text_merge import combined

    return combined(base, yours, theirs)
