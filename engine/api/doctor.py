"""What Clew finds on the machine that Hermes lives on, what is missing, and the remedy."""

import os
import platform
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

from engine import VERSION
from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.bridge.cancellation import Cancellation
from engine.chat.plugin import plugin_state
from engine.chat.session import why_no_chat
from engine.errors import ClewError, explain
from engine.importers.arachne import ArachneImport
from engine.in_hermes.needs import NEEDS
from engine.storage.database import check_databases
from engine.storage.notices import recent_notices
from engine.workspace import Workspace

_WORKS = "Hermes has what that needs"


class Finding(Struct, frozen=True):
    name: str
    status: Literal["ok", "warning", "missing", "error"]
    detail: str
    remedy: str = ""


@command()
def examine(context: Context) -> list[Finding]:
    """Check Clew's data and try Hermes. A damaged database is set aside."""
    workspace = context.workspace
    return [*_home(workspace), *_data(workspace), *_hermes(workspace, context.cancellation)]


def _home(workspace: Workspace) -> Iterator[Finding]:
    home = workspace.home
    yield Finding("Clew", "ok", f"{VERSION} on Python {platform.python_version()}")
    if home.demo:
        remedy = "Pass --home, or set HERMES_HOME, to open your own."
        yield Finding("Home", "warning", f"the demo home at {home.path}", remedy)
    else:
        yield Finding("Home", "ok", f"{home.path} (profile {home.profile})")
    nearest = next(folder for folder in (home.data_dir, *home.data_dir.parents) if folder.exists())
    if os.access(nearest, os.W_OK):
        yield Finding("Data", "ok", str(home.data_dir))
    else:
        yield Finding("Data", "error", f"{nearest} is not writable", "Set CLEW_DATA_DIR to a folder that is.")


def _data(workspace: Workspace) -> Iterator[Finding]:
    try:
        check_databases(workspace.data_dir)
        workspace.runs.latest_statuses()
    except (ClewError, OSError) as error:
        yield Finding("Runs", "error", explain(error))
    for notice in recent_notices(workspace.data_dir):
        if notice.kind == "damaged":
            yield Finding("Data", "error", notice.message, f"Delete {notice.file} once you no longer want it.")
        else:
            yield Finding("Runs", "warning", notice.message)
    if problem := workspace.settings.problem:
        yield Finding("Settings", "error", problem, "Fix it: tools and models are refused until then.")
    for entry in workspace.library.entries():
        if entry.problem:
            remedy = f"Fix it, or see `clew flow versions {entry.id}`, then revert or delete it."
            yield Finding("Flow", "error", entry.problem, remedy)
    if ArachneImport(workspace.home, workspace.library, workspace.templates).worth_offering():
        yield Finding("Arachne Flow", "warning", "it has flows that are not in Clew", "Run `clew flow import`.")


def _hermes(workspace: Workspace, cancellation: Cancellation) -> Iterator[Finding]:
    try:
        runtime = workspace.bridge.find_runtime()
        yield Finding("Hermes' Python", "ok", f"{runtime.python}, found by {runtime.found_by}")
        workspace.try_hermes(cancellation)
    except (ClewError, OSError) as error:
        remedy = "Local flows work without it. Install Hermes Agent, or set CLEW_HERMES_PYTHON to its Python."
        yield Finding("Hermes", "missing", explain(error), remedy)
        return
    broken = workspace.toolbox.broken
    tools = "" if "tools" in broken else f" with {len(workspace.toolbox.schemas)} tools enabled"
    yield Finding("Hermes", "ok", workspace.bridge.detail + tools)
    for name, need in NEEDS.items():
        if name in broken:
            yield Finding(need.title, "error", broken[name], "Upgrade Clew. All that is marked ok keeps working.")
        elif need.trial or "tools" not in broken:
            yield Finding(need.title, "ok", _WORKS)
    no_chat = why_no_chat(workspace)
    yield Finding("Chat", "warning" if no_chat else "ok", no_chat or _WORKS)
    yield from _plugin(workspace)
    if not workspace.settings.config.get("model"):
        yield Finding("Model", "missing", "Hermes has no main model", "Run `hermes model`.")


def _plugin(workspace: Workspace) -> Iterator[Finding]:
    try:
        plugin = plugin_state(workspace.home)
    except (ClewError, OSError) as error:
        yield Finding("Plugin", "warning", explain(error))
        return
    if plugin.state == "connected":
        yield Finding("Plugin", "ok", "the agent has Clew's tools")
    else:
        yield Finding("Plugin", "warning", plugin.state, "Run `clew connect` to give the agent Clew's tools.")
    for clash in plugin.clashes:
        yield Finding("Plugin", "warning", clash.message)
