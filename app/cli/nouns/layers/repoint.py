"""The verbs around a layer: repointing, bundled skills, what changed, and moving from Skill Layers."""

from pathlib import Path

from app.cli.commands import AddVerb, Console, Options
from app.cli.nouns.layers.output import answer, print_files, reports
from engine.errors import NotFound
from engine.layers.errors import LayerError
from engine.layers.publishing import refuse_agents
from engine.layers.skill_changes import Sighting, SkillChanges
from engine.layers.trash import bring_back, find_in_trash, list_trash


def add_verbs(add: AddVerb) -> None:
    how = add(repoint, "layer").add_mutually_exclusive_group()
    how.add_argument("--review-hash", metavar="HASH", help="make the changes that were shown with this hash")
    how.add_argument("--undo", action="store_true", help="take back the last repointing")
    add(restore_source, "layer")
    add(changes, "skill?").add_argument("--mark-seen", action="store_true", help="do not show these again")
    add(restore, "skill")
    add(trash)
    add(import_, "folder?")


def repoint(options: Options, console: Console) -> None:
    """Show which crons and webhooks would move to the preferred export, then move them."""
    from engine.layers.repointing import Repointer, plan_for

    store = reports(console).store
    layer = store.find(options.layer)
    if options.undo:
        refuse_agents()
        undone = Repointer(console.home, console.workspace.bridge).undo(layer.id)
        answer(console, {"undone": undone}, f"Pointed back: {', '.join(move.name for move in undone)}.")
        return
    plan = plan_for(store, layer)
    if options.review_hash is not None:
        refuse_agents()
        if options.review_hash != plan.review_hash:
            raise LayerError("STALE_INPUT", "The crons or webhooks changed since that was shown. Review it again.")
        Repointer(console.home, console.workspace.bridge).apply(layer.id, plan.possible)

    def show() -> None:
        rows = [
            (move.kind, move.name, ", ".join(move.before), move.blocked or ", ".join(move.after)) for move in plan.moves
        ]
        console.table(("KIND", "NAME", "FROM", "TO"), rows, "Nothing uses the source or an older export.")
        for problem in plan.problems:
            console.say(problem, "warn")
        if plan.possible:
            done = "Done. To take it back, run this with --undo."
            console.say(done if options.review_hash else f"To do it, add: --review-hash {plan.review_hash}")

    data = {"target": plan.target, "moves": plan.moves, "problems": plan.problems, "review_hash": plan.review_hash}
    answer(console, data | {"applied": bool(options.review_hash)}, show)


def restore_source(options: Options, console: Console) -> None:
    """After move-edit and publish, put the shipped skill back, so that Hermes updates it again."""
    from engine.layers import edited

    refuse_agents()
    name = edited.restore_source(reports(console).store.home, options.layer)
    answer(console, {"name": name}, f"{name} is as Hermes ships it, and will be updated again.")


def changes(options: Options, console: Console) -> None:
    """Show the skills that were rewritten or deleted since you last looked."""
    sightings = SkillChanges(console.home)
    found = _news(sightings, options.skill)
    files = {each.id: [change.to_json() for change in sightings.changes(each)] for each in found}
    if options.mark_seen:
        refuse_agents()
        for each in found:
            sightings.mark_seen(each.id, each.latest)

    def show() -> None:
        for each in found:
            console.say(f"{each.id}: {each.state}", "warn")
            print_files(console, files[each.id])
        if not found:
            console.say("Nothing has changed since you last looked.")

    data = [{"id": each.id, "name": each.name, "state": each.state, "files": files[each.id]} for each in found]
    answer(console, data, show)


def restore(options: Options, console: Console) -> None:
    """Put a rewritten or deleted skill back, or else what has that id or name in the trash."""
    refuse_agents()
    sightings = SkillChanges(console.home)
    found = _news(sightings, options.skill)
    if len(found) > 1:
        fitting = ", ".join(each.id for each in found)
        raise NotFound(f"{options.skill!r} must name one changed or deleted skill. It fits: {fitting}.")
    if found:
        restored = sightings.restore(found[0].id, found[0].latest)
    else:
        restored = bring_back(console.home, find_in_trash(console.home, options.skill))
    data = {"id": restored.id, "name": restored.name, "missing": restored.missing}
    answer(console, data, lambda: console.say(restored.message, "warn" if restored.missing else ""))


def trash(options: Options, console: Console) -> None:
    """List the layers, candidates, skills and versions that were put aside in the last 30 days."""
    items = list_trash(console.home)

    def show() -> None:
        rows = [(item.id, item.kind, item.name, item.place, item.deleted_at) for item in items]
        console.table(("ID", "KIND", "NAME", "FROM", "DELETED"), rows, "The trash is empty.")
        if items:
            console.say("To bring one back: clew layers restore ID")

    answer(console, items, show)


def import_(options: Options, console: Console) -> None:
    """Import the layers of the Skill Layers plugin. Its store is only read."""
    from engine.importers.skill_layers import import_store

    report = import_store(console.home, Path(options.folder).expanduser() if options.folder else None)
    lines = [f"Imported {each['label']}." for each in report.imported] + report.problems
    answer(console, report, "\n".join(lines) or "There was nothing new to import.")


def _news(sightings: SkillChanges, wanted: str | None) -> list[Sighting]:
    return [each for each in sightings.look().values() if each.state and wanted in (None, each.id, each.name)]
