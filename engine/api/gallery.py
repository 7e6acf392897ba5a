"""The gallery of templates: each with its graph, and whether this profile has what it needs."""

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.flows.sources import for_caller
from engine.flow.templates import Template, TrashedTemplate
from engine.nodes.requirements import Requirement, needs_of


class TemplatePreview(Struct, frozen=True):
    template: Template
    needs: list[Requirement]


class GalleryContents(Struct, frozen=True):
    previews: list[TemplatePreview]
    trashed: list[TrashedTemplate]


@query()
def contents(context: Context) -> GalleryContents:
    """All that the gallery shows. Hermes is not started."""
    workspace = context.workspace
    previews = [
        TemplatePreview(
            replace(template, flow=for_caller(context, template.flow)),
            needs_of(workspace.catalog.graph(template.flow), workspace),
        )
        for template in workspace.templates.all()
    ]
    return GalleryContents(previews, workspace.templates.trashed())
