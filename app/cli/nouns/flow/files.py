"""`clew flow` verbs for a flow's files."""

from app.cli.commands import AddVerb, Console, Options
from app.common.flow_files import flow_source


def add_verbs(add: AddVerb) -> None:
    add(folder, "flow")
    add(restore_files, "run", "path?")


def folder(options: Options, console: Console) -> None:
    """Print the flow's own folder, where its relative paths lead, and make it if need be."""
    from engine.api import flow_files

    path = flow_files.make_own_folder(console.api, flow_source(options.flow))
    console.result({"folder": path}, path)


def restore_files(options: Options, console: Console) -> None:
    """Put back the files that a run replaced, or one of them. What is there now goes to the trash."""
    from engine.api import flow_files

    paths = flow_files.restore(console.api, options.run, options.path or "")
    console.result({"restored": paths}, "\n".join(f"Restored {path}" for path in paths))
