"""`clew routine` verbs that change a routine."""

from collections.abc import Callable

from msgspec.structs import replace

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.routine.shared import assignment, checkpoint_of, keeper_of, show_routine
from engine.errors import InvalidInput
from engine.nodes.steps.routine import Routine
from engine.routines import edits
from engine.storage.files import parse_json, utc_stamp


def add_verbs(add: AddVerb) -> None:
    add(rename, "name", "new_name")
    add(delete, "name")
    add(trash)
    add(restore, "name")
    add(set_folder, "name", "folder")
    parser = add(edit_step, "name")
    parser.add_argument("step", type=int, metavar="STEP")
    parser.add_argument("--args", metavar="JSON", help="all of its arguments")
    parser.add_argument(
        "--set", action="append", default=[], type=assignment, metavar="ARGUMENT=TEXT", help="one of its arguments"
    )
    parser.add_argument("--checkpoint", type=checkpoint_of, metavar="KIND[:VALUE]")
    parser.add_argument(
        "--fixed", action="store_true", help="send its arguments as they are, whatever earlier steps give"
    )
    parser = add(move_step, "name")
    parser.add_argument("step", type=int, metavar="STEP")
    parser.add_argument("place", type=int, metavar="PLACE")
    add(remove_step, "name").add_argument("step", type=int, metavar="STEP")
    add(parameter, "name", "parameter", "value?").add_argument(
        "--remove", action="store_true", help="put its default back in its place"
    )


def rename(options: Options, console: Console) -> None:
    """Give a routine another name."""
    _change(options, console, lambda routine: replace(routine, name=options.new_name))


def delete(options: Options, console: Console) -> None:
    """Move a routine to the trash, for 30 days."""
    keeper = keeper_of(console)
    routine = keeper.find(options.name)
    keeper.delete(routine)
    console.result(
        {"ok": True, "deleted": routine.name},
        f"Deleted {routine.name}. `clew routine restore {routine.name}` brings it back.",
    )


def trash(options: Options, console: Console) -> None:
    """List the routines that were deleted or replaced in the last 30 days."""
    records = [
        {
            "id": each.id,
            "name": each.routine.name,
            "steps": len(each.routine.steps),
            "deleted_at": utc_stamp(each.deleted_at),
        }
        for each in keeper_of(console).store.trashed()
    ]
    rows = ([r["name"], r["steps"], r["deleted_at"], r["id"]] for r in records)
    console.result(records, lambda: console.table(("Name", "Steps", "Deleted", "Id"), rows, "The trash is empty."))


def restore(options: Options, console: Console) -> None:
    """Bring back a deleted or replaced routine, by its name or its id in the trash."""
    routine = keeper_of(console).restore(options.name)
    show_routine(console, routine, f"Restored {routine.name}.")


def set_folder(options: Options, console: Console) -> None:
    """Set the working folder of the first step."""
    _change(options, console, lambda routine: edits.in_folder(routine, options.folder))


def edit_step(options: Options, console: Console) -> None:
    """Change a step's arguments or its checkpoint. Steps count from 0."""
    if options.args is None and not options.set and not options.checkpoint and not options.fixed:
        raise InvalidInput("Give --args, --set, --checkpoint or --fixed.")

    def change(routine: Routine) -> Routine:
        args = None if options.args is None else parse_json(options.args, "--args")
        if options.set:
            args = (args if isinstance(args, dict) else edits.step_at(routine, options.step).args) | dict(options.set)
        changed = edits.change_step(routine, options.step, args, options.checkpoint)
        return edits.fix_values(changed, options.step) if options.fixed else changed

    _change(options, console, change)


def move_step(options: Options, console: Console) -> None:
    """Move a step to another place."""
    _change(options, console, lambda routine: edits.move_step(routine, options.step, options.place))


def remove_step(options: Options, console: Console) -> None:
    """Take a step out."""
    _change(options, console, lambda routine: edits.remove_step(routine, options.step))


def parameter(options: Options, console: Console) -> None:
    """Turn a value into a named parameter, or give a parameter a new default."""
    name, value = options.parameter, options.value
    if options.remove == (value is not None):
        raise InvalidInput("Give either a value or --remove.")

    def change(routine: Routine) -> Routine:
        if options.remove:
            return edits.remove_parameter(routine, name)
        known = name in routine.parameters
        return edits.with_values(routine, {name: value}) if known else edits.add_parameter(routine, name, value)

    _change(options, console, change)


def _change(options: Options, console: Console, change: Callable[[Routine], Routine]) -> None:
    keeper = keeper_of(console)
    routine = keeper.find(options.name)
    saved = keeper.update(routine, change(routine))
    show_routine(console, saved, f"Saved {saved.name}.")
