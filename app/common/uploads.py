"""Hands a file of this machine to the engine, which may be on another."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from engine.api import Api, flows, media, nodes, own_files, own_media
from engine.api.flows import FlowSource
from engine.errors import InvalidInput
from engine.flow.interface import FILE
from engine.flow.operations import find_node


def upload_file(api: Api, typed: str) -> str:
    """Gives the path of its copy, for a File node."""
    file = own_media.chosen_file(typed, own_media.MAX_UPLOAD_BYTES)
    return media.upload(api, file, own_files.read_bytes(Path(file.path), own_media.MAX_UPLOAD_BYTES))


def pick_file(api: Api, flow_id: str, node_id: str, typed: str) -> str:
    """Gives the path for the File node: the file's own if the engine can read it there, and else that of a copy."""
    file = own_media.chosen_file(typed)
    return file.path if media.allow_file(api, flow_id, node_id, file) else upload_file(api, typed)


def _is_own_file(typed: str) -> bool:
    # zsh leaves the ~ of NAME=~/file as it is. A long text is not an error here.
    return os.path.isfile(os.path.expanduser(typed))  # noqa: PTH111, PTH113


def with_files_sent(api: Api, source: FlowSource, inputs: dict[str, Any]) -> dict[str, Any]:
    """A run's inputs for a remote engine. A File node that is given a file of this machine gets an uploaded copy."""
    own = [name for name, value in inputs.items() if isinstance(value, str) and _is_own_file(value)]
    if not own:
        return inputs
    specs = nodes.catalog(api)
    candidates = {
        key: replace(node, title=node.title or spec.title)
        for key, node in flows.get(api, source).nodes.items()
        if (spec := specs.get(node.type)) and spec.role == "input"
    }
    for_files = []
    for name in own:
        # The run itself says which inputs there are.
        with suppress(InvalidInput):
            for_files += [name] if find_node(candidates, name).type == FILE else []
    return inputs | {name: upload_file(api, inputs[name]) for name in for_files}
