"""`clew routine` verbs that change a routine."""

from app.cli.commands import AddVerb, Console, Options, assignment
from app.cli.nouns.routine.showing import checkpoint_of, show_routine
from engine.api import routines
from engine.api.own_files import parse_json
from engine.errors import InvalidInput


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
        "--fixed", action="store_true", help="send its arguments as they are, whatever the day and earlier steps give"
    )
    parser = add(move_step, "name")
    parser.add_argument("step", type=int, metavar="STEP")
    parser.add_argument("place", type=int, metavar="PLACE")
    add(remove_step, "name").add_argument("step", type=int, metavar="STEP")
    add(parameter, "name", "parameter", "value?").add_argument(
        "--remove", action="store_true", help="put its default back in its place"
    )
    parser = add(accept, "name")
    parser.add_argument("parameters", nargs="*", metavar="PARAMETER", help="without any, all that are suggested")
    add(plain_answer, "name")


def accept(options: Options, console: Console) -> None:
    """Make parameters of the values that Clew suggests."""
    _show_saved(console, routines.accept_suggestions(console.api, options.name, options.parameters))


def plain_answer(options: Options, console: Console) -> None:
    """Have a routine give its telling result, in place of the chat's words."""
    _show_saved(console, routines.use_plain_answer(console.api, options.name))


def rename(options: Options, console: Console) -> None:
    """Give a routine another name."""
    _show_saved(console, routines.rename(console.api, options.name, options.new_name))


def delete(options: Options, console: Console) -> None:
    """Move a routine to the trash, for 30 days."""
    name = routines.delete(console.api, options.name)
    console.result({"ok": True, "deleted": name}, f"Deleted {name}. `clew routine restore {name}` brings it back.")


def trash(options: Options, console: Console) -> None:
    """List the routines that were deleted or replaced in the last 30 days."""
    deleted = routines.trash(console.api)
    rows = ([each.name, each.steps, each.deleted_at, each.id] for each in deleted)
    console.result(deleted, lambda: console.table(("Name", "Steps", "Deleted", "Id"), rows, "The trash is empty."))


def restore(options: Options, console: Console) -> None:
    """Bring back a deleted or replaced routine, by its name or its id in the trash."""
    details = routines.restore(console.api, options.name)
    show_routine(console, details, f"Restored {details.routine.name}.")


def set_folder(options: Options, console: Console) -> None:
    """Set the working folder of the first step."""
    _show_saved(console, routines.set_folder(console.api, options.name, options.folder))


def edit_step(options: Options, console: Console) -> None:
    """Change a step's arguments or its checkpoint. Steps count from 0."""
    if options.args is None and not options.set and not options.checkpoint and not options.fixed:
        raise InvalidInput("Give --args, --set, --checkpoint or --fixed.")
    args = None if options.args is None else parse_json(options.args, "--args")
    edited = routines.edit_step(
        console.api, options.name, options.step, args, dict(options.set), options.checkpoint, options.fixed
    )
    _show_saved(console, edited)


def move_step(options: Options, console: Console) -> None:
    """Move a step to another place."""
    _show_saved(console, routines.move_step(console.api, options.name, options.step, options.place))


def remove_step(options: Options, console: Console) -> None:
    """Take a step out."""
    _show_saved(console, routines.remove_step(console.api, options.name, options.step))


def parameter(options: Options, console: Console) -> None:
    """Turn a value into a named parameter, or give a parameter a new default."""
    name, value = options.parameter, options.value
    if options.remove == (value is not None):
        raise InvalidInput("Give either a value or --remove.")
    if options.remove:
        _show_saved(console, routines.remove_parameter(console.api, options.name, name))
    else:
        _show_saved(console, routines.set_parameter(console.api, options.name, name, value))


def _show_saved(console: Console, details: routines.RoutineDetails) -> None:
    show_routine(console, details, f"Saved {details.routine.name}.")
