"""Build with Hermes: a model's operations, checked and laid out. It stores nothing and runs nothing."""

from collections.abc import Callable
from contextlib import suppress

from msgspec import Struct, to_builtins
from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.chat.build_prompt import PromptMessage, messages_for, read_answer, repair_request
from engine.errors import ClewError, InvalidInput
from engine.flow.graph import Graph
from engine.flow.layout import COLUMN_PITCH, ORIGIN, arrange
from engine.flow.model import Flow
from engine.flow.operations import Op, apply_ops, find_node
from engine.flow.values import to_text
from engine.nodes.model_answers import UnusableAnswer, WithheldAnswer, read_reply, whole_answer
from engine.storage.redact import MASK, redact, redact_value
from engine.workspace import Workspace

ATTEMPTS = 3
_TIMEOUT_S = 300
_ROW_PITCH = 280


class NoProposal(ClewError):
    code = "no_proposal"


class Proposal(Struct, frozen=True):
    """A flow that the model suggests. The words about it are masked, even where the flow is revealed."""

    flow: Flow
    summary: str
    model: str
    attempts: int
    faults: list[str]
    """What the model could not repair, such as a file that only the user can pick."""


def propose_flow(
    workspace: Workspace,
    flow: Flow,
    request: str,
    cancellation: Cancellation | None = None,
    on_repair: Callable[[int], object] = lambda attempt: None,
) -> Proposal:
    catalog = workspace.catalog
    messages = messages_for(catalog, flow, request)
    had = catalog.graph(flow).errors
    best: Proposal | None = None
    for attempt in range(1, ATTEMPTS + 1):
        if attempt > 1:
            on_repair(attempt)
        asked = {"messages": to_builtins(messages), "timeout_s": _TIMEOUT_S}
        answered = workspace.bridge.call("models.complete", asked, cancellation=cancellation, timeout_s=_TIMEOUT_S + 5)
        reply = read_reply(answered)
        try:
            summary, ops = read_answer(whole_answer(reply))
            changed = apply_ops(flow, [_vetted(op, flow) for op in ops], catalog).flow
        except WithheldAnswer:
            raise
        except (InvalidInput, UnusableAnswer) as error:
            faults = [str(error)]
        else:
            if changed.same_content(flow):
                raise NoProposal(f"The model changed nothing. {redact(summary)}".strip())
            graph = catalog.graph(changed)
            faults = [
                f"{graph.vertices[issue.node].title}: {issue.message}" if issue.node else issue.message
                for issue in graph.errors
                if issue not in had
            ]
            if best is None or len(faults) <= len(best.faults):
                best = Proposal(_laid_out(graph, flow), redact(summary), reply.model, attempt, redact_value(faults))
            if not faults:
                break
        faults = [redact(fault) for fault in faults]
        messages += [PromptMessage("assistant", reply.text or "(empty)"), repair_request(faults)]
    if best is None:
        raise NoProposal(f"The model gave no usable answer in {ATTEMPTS} tries, so nothing changed. {faults[0]}")
    return best


def _vetted(op: Op, flow: Flow) -> Op:
    """The operation as it may be applied. A model makes up no results, places no cards and writes no mask."""
    if not isinstance(op, dict):
        return op
    if op.get("op") == "paste" or op.get("pin"):
        raise InvalidInput("Pasting and pinning are not offered. Use add_node and connect.")
    op = {key: value for key, value in op.items() if key not in ("x", "y")}
    if isinstance(op.get("params"), dict):
        sent: dict[str, object] = {}
        with suppress(InvalidInput):
            sent = redact_value(find_node(flow.nodes, str(op.get("node"))).params) if op.get("node") else {}
        op["params"] = {key: value for key, value in op["params"].items() if key not in sent or sent[key] != value}
    if MASK in to_text(op):
        raise InvalidInput(f"A value holds {MASK}, which would replace a secret. Leave that param as it is.")
    return op


def _laid_out(graph: Graph, before: Flow) -> Flow:
    """The flow with its new nodes placed. The user's arrangement stays if every wire can run forwards in it."""
    new = [key for key in dict.fromkeys([*graph.order, *graph.vertices]) if key not in before.nodes]
    places = {key: (node.x, node.y) for key, node in graph.flow.nodes.items() if key in before.nodes}
    fits = bool(places)
    for key in new:
        if not fits:
            break
        vertex = graph.vertices[key]
        feeders = [places[edge.source] for edge in vertex.incoming if edge.source in places]
        fed = [places[edge.target] for edge in vertex.outgoing if edge.target in places]
        x, y = max(feeders) if feeders else min(fed, default=(ORIGIN + COLUMN_PITCH, ORIGIN))
        x += COLUMN_PITCH if feeders else -COLUMN_PITCH
        while any(abs(x - left) < COLUMN_PITCH - 40 and abs(y - top) < _ROW_PITCH for left, top in places.values()):
            y += _ROW_PITCH
        places[key] = (x, y)
        fits = fits and all(x + COLUMN_PITCH - 40 <= left for left, _ in fed)
    places = places if fits else arrange(graph)
    nodes = {key: replace(node, x=places[key][0], y=places[key][1]) for key, node in graph.flow.nodes.items()}
    return replace(graph.flow, nodes=nodes)
