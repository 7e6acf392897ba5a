"""The verbs of `clew layers` that show and bring back what was changed, deleted or left in Skill Layers."""

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.layers.output import answer, print_files
from engine.api import skill_changes


def add_verbs(add: AddVerb) -> None:
    add(changes, "skill?").add_argument("--mark-seen", action="store_true", help="do not show these again")
    add(restore, "skill")
    add(trash)
    add(import_, "folder?")


def changes(options: Options, console: Console) -> None:
    """Show the skills that were rewritten or deleted since you last looked."""
    read = skill_changes.take_news if options.mark_seen else skill_changes.news
    found = read(console.api, options.skill)

    def show() -> None:
        for each in found:
            console.say(f"{each.id}: {each.state}", "warn")
            print_files(console, each.files)
        if not found:
            console.say("Nothing has changed since you last looked.")

    answer(console, found, show)


def restore(options: Options, console: Console) -> None:
    """Put a rewritten or deleted skill back, or else what has that id or name in the trash."""
    restored = skill_changes.restore_named(console.api, options.skill)
    answer(console, restored, lambda: console.say(restored.message, "warn" if restored.missing else ""))


def trash(options: Options, console: Console) -> None:
    """List the layers, candidates, skills and versions that were put aside in the last 30 days."""
    items = skill_changes.list_trash(console.api)

    def show() -> None:
        rows = [(item.id, item.kind, item.name, item.place, item.deleted_at) for item in items]
        console.table(("ID", "KIND", "NAME", "FROM", "DELETED"), rows, "The trash is empty.")
        if items:
            console.say("To bring one back: clew layers restore ID")

    answer(console, items, show)


def import_(options: Options, console: Console) -> None:
    """Import the layers of the Skill Layers plugin. Its store is only read."""
    from engine.api.layers import importing

    report = importing.import_layers(console.api, options.folder or "")
    lines = [f"Imported {each.label}." for each in report.imported] + report.problems
    answer(console, report, "\n".join(lines) or "There was nothing new to import.")
