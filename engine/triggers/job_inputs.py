"""The values that a schedule gives to its flow's inputs. They are checked when it is made, and again at each run."""

from collections.abc import Mapping

from msgspec.structs import replace

from engine.errors import ClewError, InvalidInput, Refused
from engine.flow.model import Flow
from engine.flow.titled_secrets import titled_secret
from engine.nodes.readiness import obstacles
from engine.run.limits import guarded_after
from engine.run.selection import with_inputs
from engine.storage.redact import without_secrets
from engine.triggers.scripts import INPUTS_LINK, Link
from engine.workspace import Workspace

MAX_BYTES = 4000
"""Escaped, they must fit on a command line of any system."""


def link_with_inputs(workspace: Workspace, flow: Flow, link: Link, inputs: Mapping[str, str], by_agent: bool) -> Link:
    """Raises unless a job could run the flow with them."""
    if not inputs:
        return link
    if sum(len(f"{name}{value}".encode(errors="replace")) for name, value in inputs.items()) > MAX_BYTES:
        raise InvalidInput(f"A schedule's inputs have at most {MAX_BYTES:,} bytes. Have the flow read a file instead.")
    for name, value in inputs.items():
        nodes = with_inputs(flow, workspace.catalog, {name: value}).nodes
        given = (node for key, node in nodes.items() if node is not flow.nodes[key])
        if without_secrets(value) != value or any(map(titled_secret, given)):
            raise Refused(
                f"{name}: a job's script is no place for a secret. Keep it in the flow, or read it with secret(…)."
            )
    link = replace(link, inputs=dict(inputs), version=INPUTS_LINK)
    return link if by_agent else replace(link, seal=_seal(workspace, link))


def flow_as_run(workspace: Workspace, flow: Flow, link: Link) -> Flow:
    """The flow with a job's inputs in it. Raises if one is gone, or if an agent's would reach a granted node."""
    try:
        given = with_inputs(flow, workspace.catalog, link.inputs)
    except InvalidInput as error:
        raise InvalidInput(
            f"The schedule gives an input that {flow.name} does not have. {error} "
            "Give the input its old title, or change the schedule's inputs."
        ) from None
    if is_agents(workspace, link):
        changed = [key for key, node in given.nodes.items() if node != flow.nodes[key]]
        if guarded := guarded_after(workspace, workspace.catalog.graph(given), changed):
            raise Refused(
                f"The schedule's inputs would reach {guarded[0].title}, which the user's grant covers only with the "
                "flow's own values. Only the user can schedule it with inputs."
            )
    return given


def is_agents(workspace: Workspace, link: Link) -> bool:
    """Whether it has inputs that the user did not give. An agent can write a script, but not its seal."""
    return bool(link.inputs) and link.seal != _seal(workspace, link)


def job_obstacles(workspace: Workspace, flow: Flow, link: Link) -> list[str]:
    """All that would stop the next run of a job, in words."""
    try:
        return obstacles(workspace, flow_as_run(workspace, flow, link))
    except ClewError as error:
        return [str(error)]


def _seal(workspace: Workspace, link: Link) -> str:
    return workspace.grants.seal("inputs", link.flow, link.inputs)
