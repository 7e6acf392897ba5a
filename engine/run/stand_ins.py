"""Node types that take a node's place in one run: for a pin, a bypass, an input that is fed, or a refusal."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.flow.ports import AFTER
from engine.flow.spec import ERROR_PORT
from engine.flow.values import all_media, can_wire, coerce
from engine.nodes.definition import NodeType, Values
from engine.records.steps import StepFacts
from engine.run.cache import copy_media
from engine.run.pins import PIN_FOLDER
from engine.run.tasks import OWN_VALUE


class GivenResult(Struct, frozen=True):
    """What stands in for a node before the one that is tried."""

    outputs: Values
    facts: StepFacts


def given(vertex: Vertex, result: GivenResult) -> NodeType:
    return _computing(vertex, lambda params, inputs: result.outputs)


def check_pinned_files(pinned_value: Any, data_dir: Path) -> None:
    """A flow file can say anything, so it must not be able to name just any file."""
    for media in all_media(pinned_value):
        if Path(str(media.get("path"))).parent != data_dir / PIN_FOLDER:
            raise InvalidInput("Its pin names a file that was not pinned here. Unpin it.")


def pinned(vertex: Vertex, data_dir: Path) -> NodeType:
    """Its inputs are the outputs that the pin holds for the item."""

    def give(params: Params, pin: Values) -> Values:
        check_pinned_files(pin, data_dir)
        return {name: coerce(pin[name], port.type) for name, port in vertex.outputs.items() if name in pin}

    kind = _computing(vertex, give)
    if all_media(vertex.node.pin):
        # A run's files lie in its own folder.
        return replace(kind, compute=None, perform=lambda call: copy_media(give({}, call.inputs), call.folder))
    return kind


def bypassed(vertex: Vertex) -> NodeType:
    """Its first wired input leaves by each output that can carry it; for a branch, by the first."""
    wired = {edge.target_port for edge in vertex.incoming}
    source = next((port for port in vertex.inputs.values() if port.name in wired and port != AFTER), None)
    outputs = [p for p in vertex.outputs.values() if source and p is not ERROR_PORT and can_wire(source.type, p.type)]
    outputs = outputs[:1] if vertex.spec.id.startswith("logic.") else outputs

    def give(params: Params, inputs: Values) -> Values:
        value = None if source is None else inputs[source.name][0] if source.multi else inputs[source.name]
        return {port.name: coerce(value, port.type) for port in outputs}

    return _computing(vertex, give)


def fed(vertex: Vertex, own: NodeType) -> NodeType:
    port = next(iter(vertex.outputs))

    def give(params: Params, inputs: Values) -> Values:
        return own.compute(params, {}) if own.compute and inputs["value"] is OWN_VALUE else {port: inputs["value"]}

    return _computing(vertex, give)


def failing(vertex: Vertex, cause: str) -> NodeType:
    def fail(params: Params, inputs: Values) -> Values:
        raise InvalidInput(cause)

    return _computing(vertex, fail)


def _computing(vertex: Vertex, compute: Callable[[Params, Values], Values]) -> NodeType:
    return NodeType(replace(vertex.spec, role="step"), compute, effects="none")
