"""A flow as a file for another home."""

from pathlib import Path

from engine.flow.library import Library, write_flow
from engine.flow.model import Flow
from engine.flow.secrets import SharedFlow, for_export


def export_flow(library: Library, flow: Flow, path: Path) -> SharedFlow:
    """Writes it without its secrets, and with the names of the flows that it runs. Says what was left out."""
    shared = for_export(library.with_flow_names(flow))
    write_flow(path, shared.flow)
    return shared
