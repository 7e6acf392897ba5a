"""Lists and calls Hermes' tools, with its guard hooks in force."""

import json
import os
import threading
from contextlib import nullcontext, suppress
from functools import cache
from pathlib import Path
from typing import Any

from . import kernels, private, server
from .approvals import asking, key_of, prove_guard
from .calls import BridgeCall, Refusal, method
from .limits import lift_before_import, lift_mcp_limits, lift_result_limits
from .mcp_servers import start_servers, waiting_servers
from .model_count import counting, watch_requests
from .needs import cause_of, in_words
from .piping import Piping
from .shell import Exports, isolate_shells, own_shell
from .tool_names import SHELL_TOOLS, names_of

_USE_A_FOLDER = (*SHELL_TOOLS, "read_file", "write_file", "patch", "search_files")
_loading = threading.Lock()
_starting = threading.Lock()


class _Toolbox:
    def __init__(self) -> None:
        lift_before_import()
        import model_tools  # noqa: F401 - registers the built-in tools and loads plugins
        from agent.shell_hooks import register_from_config
        from hermes_cli.config import load_config

        config = load_config()
        register_from_config(config, accept_hooks=False)
        self.broken: dict[str, str] = {}
        """What does not work with this Hermes, in words, by the name of the need."""
        self._toolsets = sorted(private.ENABLED_TOOLSETS.get()(config, "cli"))
        self._take_stock()
        self._working: set[str] = set()
        self.local = runs_locally()
        own_folder = os.environ.get("TERMINAL_CWD") or config.get("terminal", {}).get("cwd") or ""
        self.has_own_folder = Path(str(own_folder)).expanduser().is_absolute()
        self._try("approvals", prove_guard)
        self._try("shell", lambda: isolate_shells(self.local))
        lift_result_limits()
        kernels.report_exit_status()
        watch_requests()
        server.at_exit.append(kernels.end_all)

    def start_servers(self, tools: list[str] | None) -> None:
        """Those of these tools, or all."""

        def start() -> None:
            if start_servers(tools):
                lift_mcp_limits()
            self._take_stock()

        if tools is None or any(tool.startswith("mcp__") for tool in tools):
            # Two threads must not take stock at once: the older count could be the one that stays.
            with _starting:
                self._try("mcp", start)

    def schemas(self) -> dict[str, Any]:
        import model_tools

        definitions = model_tools.get_tool_definitions(
            enabled_toolsets=self._toolsets, quiet_mode=True, skip_tool_search_assembly=True
        )
        return {entry["function"]["name"]: entry["function"] for entry in definitions}

    def find(self, tool: str) -> str | None:
        """The name under which this Hermes offers a tool, if it does."""
        names = names_of(tool)
        if self.enabled.isdisjoint(names):
            self.start_servers([tool])
        # One tool is checked if that will do: checking them all is slow, and probes the model's server for vision.
        if found := next(filter(self._works, names), None):
            return found
        listed = self.schemas()
        return next((name for name in names if name in listed), None)

    def _take_stock(self) -> None:
        from toolsets import resolve_toolset

        self.enabled = {name for toolset in self._toolsets for name in resolve_toolset(toolset)}

    def _works(self, name: str) -> bool:
        from tools.registry import registry

        if name not in self._working and name in self.enabled and registry.get_definitions({name}, quiet=True):
            self._working.add(name)
        return name in self._working

    def _try(self, need: str, set_up: Any) -> None:
        try:
            set_up()
        except Exception as error:
            self.broken[need] = in_words(need, cause_of(error))


def runs_locally() -> bool:
    """Whether Hermes runs commands on this machine, and not in a container or over SSH."""
    from hermes_cli.config import load_config

    return (os.environ.get("TERMINAL_ENV") or load_config().get("terminal", {}).get("backend") or "local") == "local"


_load = cache(_Toolbox)


def _toolbox() -> _Toolbox:
    with _loading:
        return _load()


@method
def catalog(call: BridgeCall, needed: list[str] | None = None) -> dict[str, Any]:
    """With `needed`, MCP servers that have none of those tools are not started. `left_out` has their prefixes."""
    from toolsets import get_toolset_names, resolve_toolset

    toolbox = _toolbox()
    toolbox.start_servers(needed)
    left_out = [] if needed is None else list(waiting_servers().values())
    schemas = toolbox.schemas()
    sets = {name: sorted(schemas.keys() & resolve_toolset(name)) for name in get_toolset_names()}
    return {"tools": list(schemas.values()), "toolsets": sets, "broken": toolbox.broken, "left_out": left_out}


@method
def missing(call: BridgeCall, names: list[str]) -> list[str]:
    return [name for name in names if not _toolbox().find(name)]


@method
def run(
    call: BridgeCall,
    name: str,
    arguments: dict[str, Any],
    folder: str = "",
    exports: Exports | None = None,
    cell: str = "",
    needs_cell: bool = False,
    started_in: str = "",
) -> dict[str, Any]:
    """Call a tool in a working folder, with these exported variables, and in the Python kernel that `cell` left.

    Gives its result, what it left of those three, and how often it asked a model.
    """
    toolbox = _toolbox()
    name = _callable_name(toolbox, name)
    # Unless Hermes' settings name a folder, it would use this process', which a resume need not share.
    if not folder and name in _USE_A_FOLDER and toolbox.local and not toolbox.has_own_folder:
        folder = started_in
    _require_folder(toolbox, folder)
    key = (kernels.take(cell, needs_cell) if cell else None) or key_of(call)
    guard = nullcontext() if "approvals" in toolbox.broken else asking(call, key)
    with own_shell(folder, exports or {}) as shell, counting() as tally, guard:
        result = _dispatch(call, name, arguments, key, folder, toolbox.enabled)
    reply = {"result": result, "folder": folder, "exports": shell.changed, "model_calls": tally.requests}
    reply["local"] = toolbox.local
    if name == "execute_code":
        reply["cell"] = kernels.keep(key, json.loads(result), needs_cell)
    elif name == "terminal" and shell.isolated:
        # `workdir` is for one command.
        reply |= {"blanks": shell.blanks, "folder": folder if arguments.get("workdir") else shell.folder}
    elif name == "terminal":
        reply["exports"] = None
    return reply


@method
def pipe(
    call: BridgeCall,
    command: str,
    folder: str,
    local_folder: str,
    stdin: str,
    secrets: dict[str, str],
    most_bytes: int,
    timeout_s: int,
) -> dict[str, Any]:
    """Run a command with the terminal tool. Gives the tool's result, and the exact output if the command ended.

    `folder` is for a container or another machine, where `local_folder` means nothing.
    """
    toolbox, piping = _toolbox(), Piping(stdin, secrets, most_bytes)
    name, folder = _callable_name(toolbox, "terminal"), local_folder if toolbox.local else folder
    _require_folder(toolbox, folder)
    with own_shell(folder, {}, piping), asking(call, key_of(call)):
        arguments = {"command": command, "timeout": timeout_s}
        result = _dispatch(call, name, arguments, key_of(call), folder, toolbox.enabled)
    return {"result": result, "output": piping.output}


def _require_folder(toolbox: _Toolbox, folder: str) -> None:
    # Hermes would quietly use another folder, and a relative `rm` would follow it there.
    if folder and toolbox.local and not Path(folder).is_dir():
        raise Refusal(f"The working folder {folder} does not exist.", "missing_folder")


def _callable_name(toolbox: _Toolbox, tool: str) -> str:
    # Hermes itself would dispatch a tool that the user has switched off.
    name = toolbox.find(tool)
    if name is None and tool.startswith("mcp__") and "mcp" in toolbox.broken:
        raise Refusal(toolbox.broken["mcp"])
    if name is None:
        raise Refusal(f"Hermes has no enabled tool named {tool}. Enable it with `hermes tools`.", "missing_tool")
    if name in SHELL_TOOLS and (broken := toolbox.broken.get("approvals") or toolbox.broken.get("shell")):
        raise Refusal(broken)
    return name


def _dispatch(call: BridgeCall, name: str, arguments: dict[str, Any], key: str, folder: str, enabled: set[str]) -> Any:
    import model_tools
    from tools import terminal_tool
    from tools.interrupt import set_interrupt

    thread = threading.get_ident()
    call.on_cancel = lambda: set_interrupt(True, thread)
    # Hermes finds a call's folder by its task id or its approval key. No two calls share a task id: Hermes would
    # answer a repeated read with "unchanged" and no content.
    sessions = {key, key_of(call)}
    try:
        for session in sessions:
            terminal_tool.record_session_cwd(session, folder)
        set_interrupt(False, thread)
        call.stop_if_cancelled()
        # Without an id, a hook that is busy with one call would block each other one.
        return model_tools.handle_function_call(
            name,
            arguments,
            task_id=key_of(call),
            tool_call_id=key_of(call),
            session_id="clew",
            enabled_tools=list(enabled),
        )
    finally:
        call.on_cancel = lambda: None
        with suppress(Exception):
            set_interrupt(False, thread)
        for session in sessions:
            terminal_tool.clear_session_cwd(session)
