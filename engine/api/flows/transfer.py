"""Importing and exporting flows. A file is on the front end's machine, so it crosses as a document."""

from typing import TYPE_CHECKING

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.library import NamedFlow
from engine.api.flows.saving import check_edit
from engine.api.flows.sources import FlowDocument, FlowSource, flow_from
from engine.flow.model import Flow
from engine.flow.secrets import SharedFlow, for_export

if TYPE_CHECKING:
    from engine.importers.arachne import ArachneImport


class ImportReport(Struct, frozen=True):
    """What an import brought in, and what it could not."""

    flows: list[NamedFlow]
    templates: list[str] = []
    settings: list[str] = []
    problems: list[str] = []


@query(masks_itself=True)
def export(context: Context, source: FlowSource) -> SharedFlow:
    """A flow for another home: without its secrets, and with the names of the flows that it runs.

    No text is masked on a guess, since that would damage the file. An agent is also denied each titled secret.
    """
    flow = context.workspace.library.with_flow_names(flow_from(context, source))
    return for_export(flow, every_titled_secret=context.actor.is_agent)


@command()
def import_file(context: Context, flow: Flow) -> NamedFlow:
    """Copy in the flow of a file. It keeps its id if that is free, and has no grants."""
    from engine.importers.arachne import without_consent

    check_edit(context, Flow(), flow)
    return NamedFlow.of(context.workspace.library.add_imported(without_consent(flow)))


@query()
def import_once(context: Context, source: FlowSource) -> NamedFlow:
    """The library's flow for a source. An outside file is copied in, unless that was done before."""
    library, flow = context.workspace.library, flow_from(context, source)
    if not isinstance(source, FlowDocument) or not flow.id.startswith("file_"):
        return NamedFlow.of(flow)
    for entry in library.entries():
        if entry.name == flow.name and library.get(entry.id).same_content(flow):
            return NamedFlow(entry.id, entry.name)
    return import_file.within(context, source.flow)


@query()
def is_arachne_worth_offering(context: Context) -> bool:
    """Whether Arachne Flow has flows or templates, and the user has yet to import or decline them."""
    return _arachne(context).worth_offering()


@command()
def import_arachne(context: Context) -> ImportReport:
    """Copy in Arachne Flow's flows, templates and settings. What came in before is not copied again."""
    found = _arachne(context).run()
    return ImportReport([NamedFlow.of(flow) for flow in found.flows], found.templates, found.settings, found.problems)


@command()
def decline_arachne(context: Context) -> None:
    """Stop offering that import."""
    _arachne(context).decline()


def _arachne(context: Context) -> "ArachneImport":
    from engine.importers.arachne import ArachneImport

    return ArachneImport(context.home, context.workspace.library, context.workspace.templates)
