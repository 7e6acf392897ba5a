"""How a call names a flow, and how a flow is shown to its caller."""

import os
from contextlib import suppress
from pathlib import Path

from msgspec import Struct

from engine.api.core.context import Context
from engine.flow.document import flow_to_bytes
from engine.flow.graph import Graph
from engine.flow.model import Flow
from engine.flow.secret_inputs import with_titled_secrets_masked
from engine.flow.titled_secrets import mask_titled_secrets
from engine.storage.files import Mark, change_mark, digest, write_atomic


class FlowDocument(Struct, frozen=True):
    """A flow that the front end holds: one that it read from a file, or one with unsaved edits."""

    flow: Flow
    path: str = ""
    """The file's real path on the front end's machine. Empty for unsaved edits."""
    mark: Mark | None = None
    """Tells the file from one that the engine's machine has at the same path."""


FlowSource = str | FlowDocument
"""A text is the id or the whole name of a flow in the library."""


def flow_from(context: Context, source: FlowSource) -> Flow:
    """The flow that a source names. Its titled secrets are masked from here on, in results and in errors."""
    library = context.workspace.library
    if isinstance(source, str):
        flow = library.find(source)
    elif source.path:
        flow = library.from_file(source.flow, _file_of(context, source))
    else:
        # It keeps its id, and with that its grants.
        context.require_person()
        flow = source.flow
    mask_titled_secrets(flow)
    return flow


def _file_of(context: Context, document: FlowDocument) -> Path:
    """Another machine's file is never taken for one of the library, and shares no grant or cache with one here."""
    path, machine = Path(document.path), context.profile.client_machine
    with suppress(OSError, ValueError):
        if not machine or (change_mark(path) == document.mark and os.access(path, os.R_OK)):
            return path
    name = digest(f"{machine}: {document.path}")[:16]
    return context.home.data_dir.resolve() / "sent-flows" / f"{name}.json"


def path_or_name(context: Context, source: FlowSource) -> str:
    """What names the flow on the engine's machine. For another machine's file, that is the place of its copy."""
    return source if isinstance(source, str) else source.path and str(_file_of(context, source))


def keep_copy(context: Context, source: FlowSource) -> list[str]:
    """Store another machine's file, which a job or a route could not read. Gives what the user must know of that."""
    if isinstance(source, str) or (path := path_or_name(context, source)) == source.path:
        return []
    write_atomic(Path(path), flow_to_bytes(source.flow))
    return [f"What runs is a copy of the file, at {path}. Later changes to your file don't reach it by themselves."]


def checked_graph(context: Context, flow: Flow) -> Graph:
    """The flow against the tools that Hermes has now. For a read-only actor, those that it was last seen to have."""
    if context.actor.read_only:
        return context.workspace.catalog.graph(flow)
    return context.workspace.checked_graph(flow, context.cancellation)


def for_caller(context: Context, flow: Flow) -> Flow:
    """Every flow in a result passes here: only a node's title says that its value is a password."""
    mask_titled_secrets(flow)
    return flow if context.actor.masking_in_force == "none" else with_titled_secrets_masked(flow)
