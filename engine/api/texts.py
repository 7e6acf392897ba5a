"""Reading, editing and reverting the texts of a home: prompts, scripts, delivery targets, schedules and skills."""

from contextlib import suppress
from pathlib import Path

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.text_kinds import GuardedText, TextKind, TextRef, open_text
from engine.errors import ClewError, NotFound
from engine.home.guarded import ChangedOnDisk, TextVersion, refuse_masks
from engine.home.script_syntax import BadSyntax, check_syntax
from engine.home.scripts import Script
from engine.storage.redact import redact

__all__ = [
    "BadSyntax",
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
def save(context: Context, ref: TextRef, expected: str, text: str, check: bool = True) -> None:
    """Store an editor's text exactly. Raises ChangedOnDisk unless the stored one is still `expected`.

    With `check`, a script that its program can't parse raises BadSyntax.
    """
    refuse_masks(expected, text)
    stored = open_text(context, ref)
    if check and text != expected:
        _check_syntax(context, stored, text)
    stored.write(expected, text)


@command()
def replace(context: Context, ref: TextRef, text: str, base: str | None = None, check: bool = True) -> bool:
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
    if check and new != old:
        _check_syntax(context, stored, new)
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


def _check_syntax(context: Context, stored: GuardedText, text: str) -> None:
    """Going back to an earlier version is never refused."""
    if isinstance(stored, Script) and all(version.content != text for version in stored.history()):
        check_syntax(stored.reference, text, _python_for(context, stored))


def _python_for(context: Context, script: Script) -> str | None:
    """That of a job which runs the script with one of its own, or else Hermes'."""
    from engine.home.crons.fields import NEWER_FIELDS
    from engine.home.crons.jobs import read_jobs
    from engine.home.installed_hermes import installed_hermes

    with suppress(ClewError, OSError, RuntimeError):
        for job in (
            read_jobs(script.home).jobs if installed_hermes(script.home).has(NEWER_FIELDS["interpreter"]) else ()
        ):
            own = Path(job.setting("interpreter")).expanduser()
            runs_it = script.reference in (job.script, job.setting("monitor_script"))
            if runs_it and own.is_absolute() and own.name.startswith("python"):
                return str(own)
    with suppress(ClewError):
        return context.workspace.bridge.find_runtime().python
    return None
