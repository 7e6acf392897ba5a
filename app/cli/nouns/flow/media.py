"""Verbs for files and media models."""

import msgspec

from app.cli.commands import AddVerb, Console, Options
from engine.errors import InvalidInput
from engine.flow.operations import find_node


def add_verbs(add: AddVerb) -> None:
    add(upload, "file")
    add(models, "preset")
    add(forget_jobs, "flow", "node")


def upload(options: Options, console: Console) -> None:
    """Copy a file into the uploads folder, where any File node may read it. Prints the copy's path."""
    from engine.nodes.files.uploads import Uploads

    copy = Uploads(console.workspace.home).add(options.file)
    console.result({"path": str(copy)}, str(copy))


def models(options: Options, console: Console) -> None:
    """List the models for a preset, such as text_to_image, with their prices."""
    from engine.nodes.media.models import models_for
    from engine.nodes.media.presets import PRESETS
    from engine.nodes.media.providers import providers_of

    preset = PRESETS.get(f"preset.{options.preset.removeprefix('preset.')}")
    if preset is None:
        raise InvalidInput(f"There is no preset {options.preset!r}. There are: {', '.join(PRESETS)}.")
    workspace = console.workspace
    workspace.refresh_tools()
    providers = providers_of(preset, workspace.toolbox.schemas)
    found = [(provider.name, model) for provider in providers for model in models_for(workspace, preset, provider)]
    rows = ([model.id, model.name, model.price, provider] for provider, model in found)
    console.result(
        [{"provider": provider, "price": model.price, **msgspec.to_builtins(model)} for provider, model in found],
        lambda: console.table(("Model", "Name", "Price", "Provider"), rows, "No provider lists models for this."),
    )


def forget_jobs(options: Options, console: Console) -> None:
    """Give up a node's unfinished paid jobs, so that its next run submits anew."""
    from engine.nodes.media.pending_jobs import PendingJobs

    flow = console.workspace.library.open(options.flow)
    forgotten = PendingJobs(console.workspace.data_dir, flow.id, find_node(flow.nodes, options.node).id).forget()
    console.result({"forgotten": forgotten}, f"Forgot {forgotten}.")
