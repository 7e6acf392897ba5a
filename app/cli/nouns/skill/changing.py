"""The verbs of `clew skill` that create, disable, delete and restore a skill, and work on its supporting files."""

from pathlib import Path, PurePath

from msgspec.structs import asdict

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.skill.reading import text_of
from engine.errors import Refused


def add_verbs(add: AddVerb) -> None:
    verb = add(create, "name")
    verb.add_argument("--description", required=True, metavar="TEXT", help="when the agent should use it")
    verb.add_argument("--category", default="", metavar="FOLDER", help="the folder under skills/ to put it in")
    verb.add_argument("--instructions", type=Path, metavar="FILE", help="its Markdown; else three steps to start from")
    add(disable, "skill")
    add(enable, "skill")
    add(delete, "skill").add_argument("--yes", action="store_true", help="do not ask, even if something loads it")
    add(restore, "skill")
    add(trash)
    add(files, "skill")
    how = add(file, "skill", "path").add_mutually_exclusive_group()
    how.add_argument("--from", dest="source", type=Path, metavar="FILE", help="add it, or replace its text, from this")
    how.add_argument("--delete", action="store_true", help="move it to the trash")


def create(options: Options, console: Console) -> None:
    """Make a new skill."""
    from engine.api.skills import managing

    instructions = text_of(options.instructions).removeprefix("\ufeff") if options.instructions else ""
    made = managing.create(console.api, options.name, options.description, options.category, instructions)
    console.result(made, f"Created {made.path}.")
    if made.disabled:
        console.note(f"config.yaml disables that name. To change that: clew skill enable {made.name}", "warn")


def disable(options: Options, console: Console) -> None:
    """Keep Hermes from offering or loading a skill."""
    from engine.api.skills import managing

    found = managing.dependents(console.api, options.skill)
    state = managing.set_enabled(console.api, found.id, False)
    console.result(asdict(state) | {"used_by": found.users}, f"Disabled {state.name}.")
    if found.users:
        console.note(f"These now go without it: {', '.join(found.users)}.", "warn")


def enable(options: Options, console: Console) -> None:
    """Let Hermes use a disabled skill again."""
    from engine.api.skills import managing

    state = managing.set_enabled(console.api, options.skill, True)
    console.result(asdict(state), f"Enabled {state.name}.")


def delete(options: Options, console: Console) -> None:
    """Move a skill to the trash, where it stays for 30 days. It asks first if something loads the skill."""
    from engine.api.skills import managing

    found = managing.dependents(console.api, options.skill)
    if found.users and not found.why_kept and not options.yes:
        warning = f"{found.name} is loaded by {', '.join(found.users)}."
        if not (console.has_person and console.confirm(f"{warning} Delete it?")):
            raise Refused(f"Nothing was deleted. {warning} To delete it all the same, add --yes.")
    deleted = managing.delete(console.api, found)
    way_back = f"To bring it back within 30 days: clew skill restore {deleted.name}"
    console.result(asdict(deleted) | {"used_by": found.users}, f"Deleted {deleted.name}. {way_back}")


def restore(options: Options, console: Console) -> None:
    """Bring back a deleted skill, or a deleted file as SKILL/PATH."""
    from engine.api.skills import managing

    restored = managing.restore(console.api, options.skill)
    console.result(restored, lambda: console.say(restored.message, "warn" if restored.missing else ""))


def trash(options: Options, console: Console) -> None:
    """List the skills and files that were deleted in the last 30 days."""
    from engine.api import skill_changes

    items = [item for item in skill_changes.list_trash(console.api) if item.kind in ("skill", "file")]
    rows = [(item.name, item.place, item.deleted_at, item.id) for item in items]
    console.result(items, lambda: console.table(("Name", "From", "Deleted", "Id"), rows, "The trash is empty."))


def files(options: Options, console: Console) -> None:
    """List a skill's supporting files."""
    from engine.api.skills import files as skill_files

    found = skill_files.listing(console.api, options.skill)
    rows = [(each.path, f"{each.size:,}") for each in found]
    console.result(found, lambda: console.table(("File", "Bytes"), rows, "It has only its SKILL.md."))


def file(options: Options, console: Console) -> None:
    """Print, add, replace or delete one of a skill's supporting files."""
    from engine.api.own_files import read_bytes
    from engine.api.skills import files as skill_files

    path = PurePath(options.path).as_posix()
    if options.delete:
        trash_id = skill_files.delete(console.api, options.skill, path)
        console.result(
            {"path": path, "trash_id": trash_id}, f"Deleted. To bring it back: clew skill restore {trash_id}"
        )
    elif options.source:
        skill_files.put(console.api, options.skill, path, read_bytes(options.source, skill_files.LARGEST_WRITTEN))
        console.result({"path": path}, f"Saved {path}.")
    else:
        text = skill_files.read(console.api, options.skill, path)
        console.result({"path": path, "text": text}, lambda: console.give(text))
