"""Has a converted job's flow ask the model that its agent asks."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from engine.errors import Refused
from engine.flow.model import Flow, Node
from engine.home.config import config_in_effect
from engine.home.crons.jobs import Job
from engine.home.crons.models import JobModels
from engine.workspace import Workspace

_CHOICES = ("model", "provider")


def refuse_own_address(flow: Flow, job: Job) -> None:
    """Else the job's data would go to another provider than the user chose for it."""
    if job.setting("base_url") and _asking(flow):
        raise Refused(f"{job.name} has an address of its own for its model, which an LLM node can't ask.")


@contextmanager
def with_jobs_model(workspace: Workspace, flow: Flow, job: Job) -> Iterator[Flow]:
    """Gives the flow with the job's model in each LLM node that names none. Meanwhile the settings allow that."""
    refuse_own_address(flow, job)
    choice = JobModels(workspace.home, config_in_effect(workspace.home.config_file), {}).choice(job)
    if choice.source == "default" or not (asking := _asking(flow)):
        yield flow
        return
    chosen = {"model": choice.name, "provider": choice.provider}
    settings, parts = workspace.settings, workspace.flows_within(flow)
    # The user chose the job's model. One that a node names is for the settings to allow.
    if not any(_names_model(node) for part in parts for node in part.nodes.values()):
        overrides = {"allow_model_override": True, "allow_provider_override": True}
        workspace.settings = replace(settings, allowed_models=[], allowed_providers=[], **overrides)
    try:
        yield replace(flow, nodes=flow.nodes | {node.id: replace(node, params=node.params | chosen) for node in asking})
    finally:
        workspace.settings = settings


def _asking(flow: Flow) -> list[Node]:
    return [node for node in flow.nodes.values() if node.type == "llm.complete" and not _names_model(node)]


def _names_model(node: Node) -> bool:
    return any(node.params.get(name) for name in _CHOICES)
