"""Reads and writes the flow files that the user names on this machine."""

import os
from pathlib import Path

from engine.api import own_files
from engine.api.flows import FlowDocument, FlowSource
from engine.errors import NotFound
from engine.flow.document import MAX_FILE_BYTES, flow_from_json, flow_to_bytes
from engine.flow.model import Flow


def flow_source(reference: str) -> FlowSource:
    """What the user typed, as the API takes it: the content of a file, or else a flow's id or name."""
    if os.path.isfile(reference):  # noqa: PTH113 - a long name is not an error here
        path = Path(reference).resolve()
        return FlowDocument(read_flow_file(path), str(path), own_files.change_mark(path))
    if reference.lower().endswith(".json") and Path(reference).name != reference:
        raise NotFound(f"There is no file {reference}.")
    return reference


def read_flow_file(path: Path) -> Flow:
    return flow_from_json(own_files.read_json(path, MAX_FILE_BYTES), str(path))


def write_flow_file(path: Path, flow: Flow) -> None:
    own_files.write_atomic(path, flow_to_bytes(flow))
