"""Explain what Clew found on this machine, what is missing, and the remedy."""

import argparse
import importlib
import os
import platform
import sys
from collections.abc import Iterator

from msgspec import Struct

from app.cli.commands import Console, Options
from engine import VERSION
from engine.chat.plugin import plugin_state
from engine.chat.session import why_no_chat
from engine.errors import ClewError, explain
from engine.importers.arachne import ArachneImport
from engine.in_hermes.needs import NEEDS
from engine.storage.database import check_databases
from engine.storage.notices import recent_notices
from engine.workspace import Workspace


class Finding(Struct):
    name: str
    status: str
    detail: str
    remedy: str = ""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler=doctor)


def doctor(options: Options, console: Console) -> int:
    findings = [*_own(console.workspace), *_hermes(console.workspace), *_window()]

    def for_people() -> None:
        for finding in findings:
            console.say(
                f"{finding.status:<8} {finding.name}: {finding.detail}",
                "" if finding.status == "ok" else finding.status,
            )
            if finding.remedy:
                console.say(f"{'':<8} → {finding.remedy}")

    console.result(
        {"ok": all(finding.status in ("ok", "warning") for finding in findings), "checks": findings}, for_people
    )
    return 1 if any(finding.status == "error" for finding in findings) else 0


def _own(workspace: Workspace) -> Iterator[Finding]:
    home = workspace.home
    yield Finding("Clew", "ok", f"{VERSION} on Python {platform.python_version()}")
    if home.demo:
        yield Finding(
            "Home", "warning", f"the demo home at {home.path}", "Pass --home, or set HERMES_HOME, to open your own."
        )
    else:
        yield Finding("Home", "ok", f"{home.path} (profile {home.profile})")
    nearest = next(folder for folder in (home.data_dir, *home.data_dir.parents) if folder.exists())
    if os.access(nearest, os.W_OK):
        yield Finding("Data", "ok", str(home.data_dir))
    else:
        yield Finding("Data", "error", f"{nearest} is not writable", "Set CLEW_DATA_DIR to a folder that is.")
    try:
        check_databases(home.data_dir)
        workspace.runs.latest_statuses()
    except (ClewError, OSError) as error:
        yield Finding("Runs", "error", explain(error))
    for notice in recent_notices(home.data_dir):
        if notice.kind == "damaged":
            yield Finding("Data", "error", notice.message, f"Delete {notice.file} once you no longer want it.")
        else:
            yield Finding("Runs", "warning", notice.message)
    if workspace.settings.problem:
        yield Finding(
            "Settings", "error", workspace.settings.problem, "Fix it: tools and models are refused until then."
        )
    for entry in workspace.library.entries():
        if entry.problem:
            yield Finding(
                "Flow",
                "error",
                entry.problem,
                f"Fix it, or see `clew flow versions {entry.id}`, then revert or delete it.",
            )
    if ArachneImport(home, workspace.library, workspace.templates).worth_offering():
        yield Finding("Arachne Flow", "warning", "it has flows that are not in Clew", "Run `clew flow import`.")


def _hermes(workspace: Workspace) -> Iterator[Finding]:
    remedy = "Local flows work without it. Install Hermes Agent, or set CLEW_HERMES_PYTHON to its Python."
    try:
        runtime = workspace.bridge.find_runtime()
        yield Finding("Hermes' Python", "ok", f"{runtime.python}, found by {runtime.found_by}")
        workspace.try_hermes()
    except (ClewError, OSError) as error:
        yield Finding("Hermes", "missing", explain(error), remedy)
        return
    broken = workspace.toolbox.broken
    tools = "" if "tools" in broken else f" with {len(workspace.toolbox.schemas)} tools enabled"
    yield Finding("Hermes", "ok", workspace.bridge.detail + tools)
    for name, need in NEEDS.items():
        if name in broken:
            yield Finding(need.title, "error", broken[name], "Upgrade Clew. All that is marked ok keeps working.")
        elif need.trial or "tools" not in broken:
            yield Finding(need.title, "ok", "Hermes has what that needs")
    no_chat = why_no_chat(workspace)
    yield Finding("Chat", "warning" if no_chat else "ok", no_chat or "Hermes has what that needs")
    plugin = plugin_state(workspace.home)
    if plugin.state == "connected":
        yield Finding("Plugin", "ok", "the agent has Clew's tools")
    else:
        yield Finding("Plugin", "warning", plugin.state, "Run `clew connect` to give the agent Clew's tools.")
    for clash in plugin.clashes:
        yield Finding("Plugin", "warning", clash.message)
    if not workspace.settings.config.get("model"):
        yield Finding("Model", "missing", "Hermes has no main model", "Run `hermes model`.")


def _window() -> Iterator[Finding]:
    # Qt Multimedia reports each optional library that it does without.
    os.environ.setdefault("QT_LOGGING_RULES", "qt.multimedia.*=false")
    for name, module in (("Window", "PySide6.QtWidgets"), ("Audio and video", "PySide6.QtMultimedia")):
        try:
            importlib.import_module(module)
            yield Finding(name, "ok", "its libraries load")
        except ImportError as error:
            yield Finding(name, "missing", str(error), "Install the system libraries: packaging/start does.")
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        yield Finding("Display", "warning", "there is none", "Only the window and the viewer need one.")
