"""Files, media models and recipients: what the File, preset and Send message nodes need set up."""

from pathlib import Path
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict, replace

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.sources import FlowSource, flow_from
from engine.errors import InvalidInput, NotFound
from engine.flow.model import Flow, Node
from engine.flow.operations import find_node
from engine.flow.tools import without_provider
from engine.nodes.files import file_node
from engine.nodes.files.chosen import ChosenFile
from engine.nodes.files.paths import readable
from engine.nodes.files.uploads import Uploads
from engine.nodes.media.models import models_for
from engine.nodes.media.offers import Chooser, ModelOffer, Pick, offer_for
from engine.nodes.media.pending_jobs import PendingJobs
from engine.nodes.media.presets import PRESETS, Preset
from engine.nodes.media.providers import providers_of
from engine.nodes.messages.recipients import KnownRecipients, recipients_of
from engine.nodes.messages.sending import drop_other_grants
from engine.storage.redact import MASK, redact

__all__ = ["Chooser", "ChosenFile", "KnownRecipients", "ModelOffer", "Pick"]


class ListedModel(Struct, frozen=True):
    """A `MediaModel` with its provider, and its price in words."""

    provider: str
    price: str
    id: str
    name: str
    prices: dict[str, float]
    unit: str
    takes: tuple[str, ...]
    choices: dict[str, list[Any]]


@query(masks_itself=True)
def file_id(context: Context, path: str) -> str:
    """The id of the file that a media value's `path` names, for `Api.local_file`."""
    data_dir, file = context.home.data_dir.resolve(), Path(path).resolve()
    if not file.is_relative_to(data_dir):
        raise NotFound(f"{path} is no file of this profile's runs, pins or uploads.")
    if MASK in file.name:
        # The caller was shown the path masked, as happens to a name such as sk-learn-results-of-last-year.png.
        fitting = [other for other in file.parent.iterdir() if redact(other.name) == file.name]
        if len(fitting) != 1:
            raise NotFound(f"{file.name} can't be told from the other files of its run. Give it a plainer name.")
        file = fitting[0]
    return file.relative_to(data_dir).as_posix()


@command(by="no_agent", masks_itself=True)
def upload(context: Context, file: ChosenFile, content: bytes) -> str:
    """Keep a copy of a file where any File node may read it. Gives the copy's path."""
    # The front end judged it by its own machine's Hermes home, which need not be this one.
    if file.is_on_this_machine():
        readable(Path(file.path), context.home)
    return str(Uploads(context.home).add(file.name, content))


@command(by="person")
def allow_file(context: Context, flow_id: str, node_id: str, file: ChosenFile) -> bool:
    """Let a File node read a picked file where it is. False if it is on another machine, and so must be uploaded."""
    if not file.is_on_this_machine():
        return False
    for consent in file_node.pick(file.path, context.home):
        context.workspace.grants.give(flow_id, node_id, consent.kind, consent.scope)
    return True


@command()
def sweep_uploads(context: Context) -> None:
    """Remove the uploads that for 30 days no run has read and no flow has named."""
    Uploads(context.home).sweep()


@command()
def preset_models(context: Context, preset: str) -> list[ListedModel]:
    """The models that a preset's providers list, with their prices. It starts Hermes, and may call the providers."""
    workspace, found = context.workspace, _preset(preset)
    workspace.refresh_tools(context.cancellation)
    return [
        ListedModel(provider.name, model.price, **asdict(model))
        for provider in providers_of(found, workspace.toolbox.schemas)
        for model in models_for(workspace, found, provider, context.cancellation)
    ]


@command(by="person", masks_itself=True)
def model_offer(context: Context, flow_id: str, node: Node, running: bool = False) -> ModelOffer:
    """What a preset node's pickers offer, and how many of its paid jobs wait. It may call the providers."""
    workspace = context.workspace
    vertex = workspace.catalog.graph(Flow(flow_id, nodes={node.id: node})).vertices[node.id]
    _preset(vertex.spec.id)
    offer = offer_for(workspace, flow_id, vertex, running)
    # The picks are left whole, since they are saved as the node's settings.
    choosers = [replace(chooser, chosen=redact(chooser.chosen)) for chooser in offer.choosers]
    return ModelOffer(choosers, offer.waiting, redact(offer.problem))


@command()
def forget_jobs(context: Context, source: FlowSource, node: str) -> int:
    """Give up a node's unfinished paid jobs, so that its next run submits new ones. Gives how many there were."""
    flow = flow_from(context, source)
    return PendingJobs(context.home.data_dir, flow.id, find_node(flow.nodes, node).id).forget()


@query()
def recipients(context: Context) -> KnownRecipients:
    """The chats that a Send message node can be pointed at."""
    return recipients_of(context.home)


@command()
def revoke_other_recipients(context: Context, flow_id: str, node_id: str, target: str) -> None:
    """End a Send message node's grants for any recipient but this, so that typing an old one won't revive them."""
    drop_other_grants(context.workspace.grants, flow_id, node_id, target)


def _preset(name: str) -> Preset:
    preset = PRESETS.get(f"preset.{without_provider(name).removeprefix('preset.')}")
    if preset is None:
        raise InvalidInput(f"There is no preset {name!r}. There are: {', '.join(PRESETS)}.")
    return preset
