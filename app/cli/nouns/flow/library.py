"""`clew flow` verbs that manage the library."""

from pathlib import Path

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source, read_flow_file, write_flow_file
from engine.api import flows, templates
from engine.api.flows import TRASH_DAYS, ImportReport, NamedFlow
from engine.api.templates import TemplateEntry
from engine.errors import Refused


def add_verbs(add: AddVerb) -> None:
    add(list_, "query?").add_argument("--trash", action="store_true", help="list deleted flows instead")
    add(new, "name?").add_argument("--template", help="start from this template")
    add(rename, "flow", "name")
    add(duplicate, "flow")
    add(export, "flow", "file")
    add(delete, "flow")
    add(restore, "flow")
    add(import_, "file?")
    add(templates_).add_argument("--trash", action="store_true", help="list deleted templates instead")
    add(save_template, "flow").add_argument("--name", help="the template's name")
    add(delete_template, "template")
    add(restore_template, "template")


def list_(options: Options, console: Console) -> None:
    """List flows, or those that match a search."""
    entries = flows.trashed(console.api) if options.trash else flows.search(console.api, options.query or "")
    fields = ("id", "name", "description", "revision", "updated_at", "nodes", "problem", "active")
    rows = (
        [entry.id, entry.name, entry.nodes, entry.updated_at, entry.problem or ("active" if entry.active else "")]
        for entry in entries
    )
    console.result(
        [{name: getattr(entry, name) for name in fields} for entry in entries],
        lambda: console.table(("Id", "Name", "Nodes", "Changed", ""), rows, "No flows. Make one with `clew flow new`."),
    )


def new(options: Options, console: Console) -> None:
    """Make a flow, empty or from a template."""
    _done("Made", flows.create(console.api, options.name, options.template or ""), console)


def rename(options: Options, console: Console) -> None:
    """Rename a flow."""
    _done("Renamed to", flows.rename(console.api, options.flow, options.name), console)


def duplicate(options: Options, console: Console) -> None:
    """Copy a flow. The copy has no grants."""
    _done("Made", flows.duplicate(console.api, flow_source(options.flow)), console)


def export(options: Options, console: Console) -> None:
    """Write a flow to a new file, without its secrets."""
    shared, path = flows.export(console.api, flow_source(options.flow)), Path(options.file)
    if path.exists():
        raise Refused(f"{path} exists. Choose another name.")
    write_flow_file(path, shared.flow)
    console.result({"id": shared.flow.id, "path": path.absolute(), "left_out": shared.left_out}, f"Wrote {path}.")
    if shared.note:
        console.note(shared.note, "warn")


def delete(options: Options, console: Console) -> None:
    """Move a flow to the trash."""
    _done(f"In the trash for {TRASH_DAYS} days:", flows.delete(console.api, options.flow), console)


def restore(options: Options, console: Console) -> None:
    """Bring a flow back from the trash."""
    _done("Restored", flows.restore(console.api, options.flow), console)


def import_(options: Options, console: Console) -> int:
    """Copy in a flow file or, with no file, Arachne Flow's flows, templates and settings."""
    if options.file:
        report = ImportReport([flows.import_file(console.api, read_flow_file(Path(options.file)))])
    else:
        report = flows.import_arachne(console.api)
    console.result(
        report.flows,
        lambda: console.table(
            ("Id", "Name"), ([flow.id, flow.name] for flow in report.flows), "No new flows to import."
        ),
    )
    for what, names in (("templates", report.templates), ("settings", report.settings)):
        if names:
            console.note(f"Imported {what}: {', '.join(names)}")
    for problem in report.problems:
        console.note(f"Not imported: {problem}", "bad")
    return 1 if report.problems else 0


def templates_(options: Options, console: Console) -> None:
    """List the templates."""
    if options.trash:
        trashed = templates.trashed(console.api)
        cells = ([template.id, template.name, template.deleted_at] for template in trashed)
        console.result(trashed, lambda: console.table(("Id", "Name", "Deleted"), cells, "The trash holds no template."))
        return
    rows = [
        {"id": template.id, "name": template.name, "description": template.problem or template.description}
        for template in templates.entries(console.api)
    ]
    console.result(rows, lambda: console.table(("Id", "Name", ""), (list(row.values()) for row in rows), ""))


def save_template(options: Options, console: Console) -> None:
    """Save a flow as a template."""
    _done("Saved the template", templates.save(console.api, flow_source(options.flow), options.name), console)


def delete_template(options: Options, console: Console) -> None:
    """Move a template of your own to the trash."""
    trash_id = templates.delete(console.api, options.template)
    undo = f"`clew flow restore-template {trash_id}` brings it back."
    console.result({"deleted": options.template}, f"It is in the trash for {TRASH_DAYS} days. {undo}")


def restore_template(options: Options, console: Console) -> None:
    """Bring a template back from the trash."""
    _done("Restored the template", templates.restore(console.api, options.template), console)


def _done(what: str, named: NamedFlow | TemplateEntry, console: Console) -> None:
    console.result({"id": named.id, "name": named.name}, f"{what} {named.name} ({named.id}).")
