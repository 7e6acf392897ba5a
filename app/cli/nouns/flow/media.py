"""The `clew flow` verbs for files and media models."""

from app.cli.commands import AddVerb, Console, Options


def add_verbs(add: AddVerb) -> None:
    add(upload, "file")
    add(models, "preset")
    add(forget_jobs, "flow", "node")


def upload(options: Options, console: Console) -> None:
    """Copy a file into the uploads folder, where any File node may read it. Prints the copy's path."""
    from app.common.uploads import upload_file

    path = upload_file(console.api, options.file)
    console.result({"path": path}, path)


def models(options: Options, console: Console) -> None:
    """List the models for a preset, such as text_to_image, with their prices."""
    from engine.api import media

    found = media.preset_models(console.api, options.preset)
    rows = ([model.id, model.name, model.price, model.provider] for model in found)
    console.result(
        found, lambda: console.table(("Model", "Name", "Price", "Provider"), rows, "No provider lists models for this.")
    )


def forget_jobs(options: Options, console: Console) -> None:
    """Give up a node's unfinished paid jobs, so that its next run submits anew."""
    from app.common.flow_files import flow_source
    from engine.api import media

    forgotten = media.forget_jobs(console.api, flow_source(options.flow), options.node)
    console.result({"forgotten": forgotten}, f"Forgot {forgotten}.")
