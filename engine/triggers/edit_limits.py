"""The edits that an agent may not save: those that answer for the user, or take the mask off a secret."""

from contextlib import suppress

from engine.errors import ClewError, Refused
from engine.flow.describe import CUT
from engine.flow.interface import ASK_ME, RUN_FLOW
from engine.flow.library import Library
from engine.flow.model import Flow, Node
from engine.flow.operations import Op, OpError
from engine.flow.secret_inputs import secret_inputs
from engine.flow.titled_secrets import titled_secret
from engine.flow.values import canonical
from engine.nodes.families.ask import FROM_CHAT, TIME_LIMIT
from engine.storage.redact import MASK, redact_value
from engine.workspace import Workspace


def check_edit(workspace: Workspace, before: Flow, after: Flow) -> None:
    """Raises Refused if an agent may not make this edit."""
    _refuse_answering(before, after)
    _refuse_rewiring(workspace, before, after)
    _refuse_unmasking(before, after)


def refuse_masked_ops(ops: list[Op]) -> None:
    """Raises OpError if an agent writes back the mask or the cut that it was shown in place of the user's text."""
    for mark in (MASK, CUT):
        for index, op in enumerate(ops):
            if op.get("op") != "add_node" and mark.encode() in canonical(op):
                raise OpError(index, f"it holds {mark}, which stands for text that you were not shown.")


def refuse_masks_over_secrets(before: Flow, after: Flow) -> None:
    """Raises Refused if a node that held a secret gains a mask. This is for anyone who is shown masks."""
    for key, node in after.nodes.items():
        old = before.nodes.get(key)
        if old and old != node and _masks_in(node) > _masks_in(old) and _holds_secret(old):
            raise Refused(
                f"That would save {MASK} over a secret in {old.title or key}. Read the flow with --reveal first."
            )


def _masks_in(node: Node) -> int:
    return canonical([node.params, node.extra]).count(MASK.encode())


def _holds_secret(node: Node) -> bool:
    return bool(titled_secret(node)) or redact_value(node) != node


def _refuse_answering(before: Flow, after: Flow) -> None:
    """A pin or a bypass stands in for the answer."""
    for key, node in after.nodes.items():
        old = before.nodes.get(key) or Node(key, node.type)
        pins = node.pin is not None and node.pin != old.pin
        bypasses = node.bypassed and not old.bypassed
        if node.type == ASK_ME and (pins or bypasses):
            raise Refused(f"{node.title or 'Ask me'} is the user's to answer, so only they can pin or bypass it.")
        if node.type == ASK_ME and node.params.get(FROM_CHAT.name) and not old.params.get(FROM_CHAT.name):
            raise Refused(f"Only the user can let {node.title or 'Ask me'} be answered from a chat.")
        is_hurried = node.params.get(TIME_LIMIT.name) not in (None, 0, old.params.get(TIME_LIMIT.name))
        if node.type == ASK_ME and key in before.nodes and is_hurried:
            raise Refused(f"A time limit rejects {node.title or 'Ask me'} for the user, so only they can change it.")


def _refuse_rewiring(workspace: Workspace, before: Flow, after: Flow) -> None:
    """A way round the question would have the next unattended run deliver what nobody approved."""
    if _structure(before) == _structure(after):
        return
    library = workspace.library
    nodes = (node for flow in _with_inner(library, [before]).values() for node in flow.nodes.values())
    if not any(node.type == ASK_ME for node in nodes):
        return
    from engine.home.crons.jobs import read_jobs
    from engine.triggers.routes import flow_routes
    from engine.triggers.schedules import scheduled

    links = [link for _, link in (*scheduled(workspace.home), *flow_routes(workspace.home))]
    converted = {job.conversion.flow for job in read_jobs(workspace.home).jobs if job.conversion}
    if before.id in _with_inner(library, _opened(library, converted | {link.flow for link in links})):
        raise Refused(
            f"{before.name} runs by itself and asks the user first, so only they can rename it or change its nodes "
            "and wires. You can change the nodes' params."
        )


def _refuse_unmasking(before: Flow, after: Flow) -> None:
    for key in secret_inputs(before).keys() - secret_inputs(after).keys():
        if key in after.nodes and after.nodes[key].params.get("value") == before.nodes[key].params["value"]:
            raise Refused(f"The title {before.nodes[key].title} keeps that value secret. Only the user can change it.")


def _structure(flow: Flow) -> object:
    nodes = {key: (n.type, n.bypassed, n.type == RUN_FLOW and n.params.get("flow")) for key, n in flow.nodes.items()}
    return flow.name, nodes, flow.edges


def _with_inner(library: Library, flows: list[Flow]) -> dict[str, Flow]:
    """These flows and all that they run, by id."""
    found: dict[str, Flow] = {}
    while flows := [flow for flow in flows if flow.id not in found]:
        found |= {flow.id: flow for flow in flows}
        nodes = (node for flow in flows for node in flow.nodes.values() if node.type == RUN_FLOW)
        flows = _opened(library, {str(node.params.get("flow", "")) for node in nodes} - {""})
    return found


def _opened(library: Library, references: set[str]) -> list[Flow]:
    flows = []
    for reference in references:
        with suppress(ClewError, OSError):
            flows.append(library.open(reference))
    return flows
