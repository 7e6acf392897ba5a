"""`clew flow` verbs that manage the library."""

from pathlib import Path

from msgspec.structs import replace

from app.cli.commands import AddVerb, Console, Options
from engine.errors import InvalidInput, Refused
from engine.flow.exporting import export_flow
from engine.flow.model import Flow
from engine.flow.operations import apply_ops
from engine.storage.trash_folder import TRASH_DAYS


def add_verbs(add: AddVerb) -> None:
    add(list_, "query?").add_argument("--trash", action="store_true", help="list deleted flows instead")
    add(new, "name?").add_argument("--template", help="start from this template")
    add(rename, "flow", "name")
    add(duplicate, "flow")
    add(export, "flow", "file")
    add(delete, "flow")
    add(restore, "flow")
    add(import_, "file?")
    add(templates).add_argument("--trash", action="store_true", help="list deleted templates instead")
    add(save_template, "flow").add_argument("--name", help="the template's name")
    add(delete_template, "template")
    add(restore_template, "template")


def list_(options: Options, console: Console) -> None:
    """List flows, or those that match a search."""
    library = console.workspace.library
    entries = library.trashed() if options.trash else library.entries(options.query or "")
    fields = ("id", "name", "description", "revision", "updated_at", "nodes", "problem")
    rows = ([entry.id, entry.name, entry.nodes, entry.updated_at, entry.problem] for entry in entries)
    console.result(
        [{name: getattr(entry, name) for name in fields} for entry in entries],
        lambda: console.table(("Id", "Name", "Nodes", "Changed", ""), rows, "No flows. Make one with `clew flow new`."),
    )


def new(options: Options, console: Console) -> None:
    """Make a flow, empty or from a template."""
    workspace = console.workspace
    flow = workspace.templates.instantiate(options.template, workspace.catalog) if options.template else Flow()
    _done("Made", workspace.library.add(_named(flow, options.name, console)), console)


def rename(options: Options, console: Console) -> None:
    """Rename a flow."""
    flow = console.workspace.library.find(options.flow)
    _done("Renamed to", console.workspace.library.save(_named(flow, options.name, console), flow), console)


def duplicate(options: Options, console: Console) -> None:
    """Copy a flow. The copy has no grants."""
    _done("Made", console.workspace.library.duplicate(console.workspace.library.open(options.flow)), console)


def export(options: Options, console: Console) -> None:
    """Write a flow to a new file, without its secrets."""
    flow, path = console.workspace.library.open(options.flow), Path(options.file)
    if path.exists():
        raise Refused(f"{path} exists. Choose another name.")
    shared = export_flow(console.workspace.library, flow, path)
    console.result({"id": flow.id, "path": path.absolute(), "left_out": shared.left_out}, f"Wrote {path}.")
    if shared.note:
        console.note(shared.note, "warn")


def delete(options: Options, console: Console) -> None:
    """Move a flow to the trash."""
    library = console.workspace.library
    flow_id = library.find_id(options.flow)
    try:
        flow = library.get(flow_id)
    except InvalidInput:
        flow = Flow(flow_id, library.path(flow_id).name)
    library.delete(flow_id)
    _done(f"In the trash for {TRASH_DAYS} days:", flow, console)


def restore(options: Options, console: Console) -> None:
    """Bring a flow back from the trash."""
    _done("Restored", console.workspace.library.restore(options.flow), console)


def import_(options: Options, console: Console) -> int:
    """Copy in a flow file or, with no file, Arachne Flow's flows, templates and settings."""
    from engine.importers.arachne import ArachneImport, ImportedFlows, import_file

    workspace = console.workspace
    if options.file:
        report = ImportedFlows([import_file(workspace.library, Path(options.file))])
    else:
        report = ArachneImport(workspace.home, workspace.library, workspace.templates).run()
    console.result(
        [{"id": flow.id, "name": flow.name} for flow in report.flows],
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


def templates(options: Options, console: Console) -> None:
    """List the templates."""
    if options.trash:
        trashed = console.workspace.templates.trashed()
        cells = ([template.id, template.name, template.deleted_at] for template in trashed)
        console.result(trashed, lambda: console.table(("Id", "Name", "Deleted"), cells, "The trash holds no template."))
        return
    rows = [
        {"id": template.id, "name": template.flow.name, "description": template.problem or template.flow.description}
        for template in console.workspace.templates.all()
    ]
    console.result(rows, lambda: console.table(("Id", "Name", ""), (list(row.values()) for row in rows), ""))


def save_template(options: Options, console: Console) -> None:
    """Save a flow as a template."""
    template = console.workspace.templates.save(
        _named(console.workspace.library.open(options.flow), options.name, console)
    )
    _done("Saved the template", replace(template.flow, id=template.id), console)


def delete_template(options: Options, console: Console) -> None:
    """Move a template of your own to the trash."""
    trash_id = console.workspace.templates.delete(options.template)
    undo = f"`clew flow restore-template {trash_id}` brings it back."
    console.result({"deleted": options.template}, f"It is in the trash for {TRASH_DAYS} days. {undo}")


def restore_template(options: Options, console: Console) -> None:
    """Bring a template back from the trash."""
    template = console.workspace.templates.restore(options.template)
    _done("Restored the template", replace(template.flow, id=template.id), console)


def _named(flow: Flow, name: str | None, console: Console) -> Flow:
    return apply_ops(flow, [{"op": "set_meta", "name": name}], console.workspace.catalog).flow


def _done(what: str, flow: Flow, console: Console) -> None:
    console.result({"id": flow.id, "name": flow.name}, f"{what} {flow.name} ({flow.id}).")
