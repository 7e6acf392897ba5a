"""The files of flows: each flow's own folder, and the files that a run replaced."""

import stat
from pathlib import Path

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.sources import FlowSource, flow_from
from engine.errors import NotFound, Refused
from engine.nodes.file_data.replaced_files import replaced_by
from engine.nodes.files import folders
from engine.nodes.files.paths import writable
from engine.storage.files import private_dir, write_atomic
from engine.storage.trash import keep_in_trash


@query()
def own_folder(context: Context, source: FlowSource) -> str:
    """Where the flow's relative paths lead, on the engine's machine. It may not exist yet."""
    return str(folders.own_folder(context.workspace.home, flow_from(context, source).id))


@command()
def make_own_folder(context: Context, source: FlowSource) -> str:
    """As `own_folder`, and it then exists, so that files can be put there."""
    return str(private_dir(Path(own_folder.within(context, source))))


@command(by="no_agent")
def restore(context: Context, run_id: str, path: str = "") -> list[str]:
    """Put back the files that a run replaced, or one by its path or name. What is there now goes to the trash."""
    workspace = context.workspace
    replaced = replaced_by(workspace.runs.folder(workspace.runs.header(run_id).id))
    chosen = [old for old in replaced if path in ("", old.path, Path(old.path).name)]
    if not chosen:
        others = f" It replaced: {', '.join(old.path for old in replaced[:10])}." if replaced else ""
        raise NotFound(f"Run {run_id} replaced no file{f' {path}' if path else ''}.{others}")
    if bent := [old.path for old in chosen if writable(Path(old.path), workspace.home) != Path(old.path)]:
        raise Refused(f"{bent[0]} is now a link to another place, so nothing was restored.")
    for old in chosen:
        target = Path(old.path)
        mode = stat.S_IMODE(target.stat().st_mode) if keep_in_trash(workspace.data_dir, target) else 0o600
        write_atomic(target, Path(old.copy).read_bytes(), mode)
    return [old.path for old in chosen]
