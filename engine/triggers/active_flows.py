"""The record that a flow is active, and its triggers."""

from contextlib import AbstractContextManager
from pathlib import Path

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.model import Flow, Node
from engine.nodes.triggers.kinds import TRIGGERS
from engine.storage.files import digest, read_json, write_json
from engine.storage.locks import locked


class ActiveFlow(Struct, frozen=True):
    """How a flow was activated. Its jobs and routes follow from this and from its triggers."""

    reference: str
    """Its id, or the path of its file."""
    deliver: str = "local"
    mark: str = ""
    """The `triggers_mark` of the flow that its jobs and routes were made for."""
    kinds: dict[str, str] = {}
    """Each trigger's type, by node id."""
    problem: str = ""
    """Why they could not follow its last edit."""
    version: int = 1


def trigger_nodes(flow: Flow) -> list[Node]:
    return [node for node in flow.nodes.values() if node.type in TRIGGERS and not node.bypassed]


def triggers_mark(flow: Flow) -> str:
    """Differs after any edit that jobs or routes must follow."""
    nodes = [(node.id, node.type, node.title, node.params | {"value": ""}) for node in trigger_nodes(flow)]
    return digest([flow.name, nodes])[:20]


def read_active(data_dir: Path, flow_id: str) -> ActiveFlow | None:
    """None for a flow that is not active."""
    path = _path(data_dir, flow_id)
    try:
        active = msgspec.convert(read_json(path), ActiveFlow)
    except FileNotFoundError:
        return None
    except (msgspec.ValidationError, InvalidInput):
        raise InvalidInput(f"{path} is damaged. Deactivate the flow, and activate it again.") from None
    if active.version != 1:
        raise InvalidInput("A newer Clew activated this flow. Upgrade Clew.")
    return active


def write_active(data_dir: Path, flow_id: str, active: ActiveFlow | None) -> None:
    if active is None:
        _path(data_dir, flow_id).unlink(missing_ok=True)
    else:
        write_json(_path(data_dir, flow_id), active)


def is_active(data_dir: Path, flow_id: str) -> bool:
    return _path(data_dir, flow_id).exists()


def active_folder(data_dir: Path) -> Path:
    return data_dir / "active"


def active_ids(data_dir: Path) -> set[str]:
    return {path.stem for path in active_folder(data_dir).glob("*.json")}


def changing_activation(data_dir: Path) -> AbstractContextManager[None]:
    """One lock for all flows, since they share the names of routes."""
    return locked(data_dir / "locks" / "activation.lock", 120)


def _path(data_dir: Path, flow_id: str) -> Path:
    return active_folder(data_dir) / f"{flow_id}.json"
