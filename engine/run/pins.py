"""Makes pins, and gives their outputs in a run."""

from pathlib import Path

from engine.errors import InvalidInput
from engine.flow.graph import Vertex
from engine.flow.pins import BY_ITEM, EVERY_ITEM
from engine.nodes.definition import Values
from engine.records.view import RunView
from engine.run.cache import copy_media
from engine.run.frames import Frame

PIN_FOLDER = "pins"


def pin_of_result(vertex: Vertex, last: RunView | None, data_dir: Path) -> Values:
    """A pin of what the node gave in a run. Its files outlive that run."""
    _check_can_pin(vertex)
    node_id = vertex.node.id
    ran_here = last is not None and last.setup.loops.get(node_id) == vertex.loops_after
    results = last.outputs_by_item_id(node_id) if last and ran_here else {}
    if not results:
        raise InvalidInput(f"{vertex.title} has no result to pin. Run the flow first, or give the output yourself.")
    return copy_media({BY_ITEM: results} if vertex.loops_after else results[""], data_dir / PIN_FOLDER)


def pin_of_value(vertex: Vertex, outputs: Values, data_dir: Path) -> Values:
    """A pin of outputs that the user typed. In a loop, every item gets them."""
    _check_can_pin(vertex)
    return copy_media({EVERY_ITEM: outputs} if vertex.loops_after else outputs, data_dir / PIN_FOLDER)


def holds_result_of(pin: Values, view: RunView, node_id: str) -> bool:
    results = view.outputs_by_item_id(node_id) if node_id in view.nodes else {}
    return pin in (results.get(""), {BY_ITEM: results})


def pinned_outputs(pin: Values, frame: Frame) -> Values:
    """What a pin gives for one item, or outside a loop."""
    remedy = "Unpin it, run the flow, and pin it again."
    if isinstance(by_item := pin.get(BY_ITEM), dict):
        outputs = by_item.get(frame.item_id)
        if outputs is None and frame.loop:
            raise InvalidInput(
                f"Its pin has no result for this item: the items are not those that were pinned. {remedy}"
            )
        if outputs is None:
            raise InvalidInput(f"Its pin holds the results of a loop's items, but it is no longer in a loop. {remedy}")
    elif EVERY_ITEM in pin:
        outputs = pin[EVERY_ITEM]
    elif any(len(loop.items) > 1 for loop, _ in frame.enclosing()):
        raise InvalidInput(f"Its pin holds one result, but each item of its loop needs its own. {remedy}")
    else:
        outputs = pin
    if not isinstance(outputs, dict):
        raise InvalidInput(f"Its pin is damaged. {remedy}")
    return outputs


def _check_can_pin(vertex: Vertex) -> None:
    if vertex.loops_after and vertex.loops_after != vertex.loops:
        raise InvalidInput("That would break the loop. Pin a node inside it, or the Collect of the outermost loop.")
