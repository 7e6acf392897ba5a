"""A skill's supporting files: its references, scripts, templates and assets."""

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.skills.stored import index_of, note_edit
from engine.errors import Conflict
from engine.home.guarded import TextVersion, refuse_masks
from engine.layers.deleting import SkillTrash
from engine.layers.supporting_files import LARGEST_WRITTEN, SupportingFile, SupportingFiles, version_of
from engine.layers.trees import MAX_FILE_BYTES

__all__ = ["LARGEST_WRITTEN", "SupportingFile"]


@query()
def listing(context: Context, skill: str) -> list[SupportingFile]:
    """Its files other than SKILL.md, folder by folder."""
    return _files_of(context, skill).listed()


@query(by="no_agent")
def read(context: Context, skill: str, path: str) -> str:
    """A file's text, with its BOM and line ends."""
    return _files_of(context, skill).read(path)


@query(by="no_agent")
def history(context: Context, skill: str, path: str) -> list[TextVersion]:
    """A file's earlier versions, newest first."""
    return _files_of(context, skill).history(path)


@command(by="no_agent")
def save(context: Context, skill: str, path: str, expected: str, text: str) -> None:
    """Store a text exactly. Raises ChangedOnDisk unless the stored one is still `expected`."""
    refuse_masks(expected, text)
    files = _files_of(context, skill)
    files.write(path, expected, text)
    note_edit(context, files.skill.id, path, expected.encode(), text.encode())


@command(by="no_agent")
def put(context: Context, skill: str, path: str, content: bytes) -> None:
    """Add a file, or replace the text of one, whose old text stays in its history."""
    from engine.layers.trees import File

    files, text = _files_of(context, skill), File(content).text
    if text is not None and any(file.path == path for file in files.listed()):
        save.within(context, skill, path, files.read(path), text)
    else:
        add.within(context, skill, path, content)


@command(by="no_agent")
def add(context: Context, skill: str, path: str, content: bytes = b"") -> None:
    """Make a new file, under references/, scripts/, templates/ or assets/."""
    files = _files_of(context, skill)
    files.add(path, content)
    note_edit(context, files.skill.id, path, None, content)


@command(by="no_agent")
def delete(context: Context, skill: str, path: str, version: int | None = None) -> str:
    """Move a file to the trash for 30 days, and give its id there. `version` is the one that was listed."""
    files = _files_of(context, skill)
    files.require_unlocked()
    place = files.existing(path)
    if version not in (None, version_of(place.stat())):
        raise Conflict(f"{path} has changed since it was listed. Nothing was deleted.")
    content = place.read_bytes() if place.stat().st_size <= MAX_FILE_BYTES else None
    trash_id = SkillTrash(context.home).delete_file(files.skill, path)
    note_edit(context, files.skill.id, path, content, None)
    return trash_id


def _files_of(context: Context, wanted: str) -> SupportingFiles:
    skill, _ = index_of(context).find(wanted)
    return SupportingFiles(context.home, skill)
