"""Templates: the flows that new ones can start from."""

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.sources import FlowSource, flow_from
from engine.flow.operations import Op, apply_ops
from engine.flow.templates import Template, TrashedTemplate

__all__ = ["TemplateEntry", "TrashedTemplate", "delete", "entries", "restore", "save", "trashed"]


class TemplateEntry(Struct, frozen=True):
    id: str
    name: str
    description: str
    problem: str
    """Why its file can't be read, if it can't."""


@query()
def entries(context: Context) -> list[TemplateEntry]:
    """Those that ship with Clew, and then the user's."""
    return [_entry(template) for template in context.workspace.templates.all()]


@command()
def save(
    context: Context,
    source: FlowSource,
    name: str | None = None,
    description: str | None = None,
    clear_inputs: bool = False,
    replacing: str = "",
) -> TemplateEntry:
    """Save a flow as a template, without its pins. The one that it is `replacing` goes to the trash."""
    catalog, flow = context.workspace.catalog, flow_from(context, source)
    ops: list[Op] = [{"op": "set_meta", "name": name, "description": description}]
    if clear_inputs:
        for node_id, vertex in catalog.graph(flow).vertices.items():
            if vertex.spec.role == "input":
                ops.append({"op": "update_node", "node": node_id, "params": {vertex.spec.settings[0].name: None}})
    return _entry(context.workspace.templates.save(apply_ops(flow, ops, catalog).flow, replacing))


@command()
def delete(context: Context, template: str) -> str:
    """Move one of the user's templates to the trash. Gives its id there."""
    return context.workspace.templates.delete(template)


@query()
def trashed(context: Context) -> list[TrashedTemplate]:
    """The deleted templates, the last first."""
    return context.workspace.templates.trashed()


@command()
def restore(context: Context, template: str) -> TemplateEntry:
    """Bring back a deleted template, by its id in the trash, its own id or its name."""
    return _entry(context.workspace.templates.restore(template))


def _entry(template: Template) -> TemplateEntry:
    return TemplateEntry(template.id, template.flow.name, template.flow.description, template.problem)
