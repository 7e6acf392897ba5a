"""Lists and calls Hermes' tools, with its guard hooks in force."""

import os
import threading
from contextlib import nullcontext, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from . import server
from .approvals import asking, prove_guard
from .calls import Call, Refusal, method, moved
from .model_count import counting, watch_requests

_SHELL_TOOLS = ("terminal", "execute_code", "process", "process_manage")
_loading = threading.Lock()


class _Toolbox:
    def __init__(self) -> None:
        import model_tools  # noqa: F401 - registers the built-in tools and loads plugins
        from agent.shell_hooks import register_from_config
        from hermes_cli.config import load_config
        from hermes_cli.tools_config import _get_platform_tools
        from toolsets import resolve_toolset

        config = load_config()
        register_from_config(config, accept_hooks=False)
        if config.get("mcp_servers"):
            moved("discover_mcp_tools", "tools.mcp_tool_discovery", "tools.mcp_tool")()
            server.at_exit.append(moved("shutdown_mcp_servers", "tools.mcp_tool_lifecycle", "tools.mcp_tool"))
        self._toolsets = sorted(_get_platform_tools(config, "cli"))
        self.enabled = {name for toolset in self._toolsets for name in resolve_toolset(toolset)}
        self._working: set[str] = set()
        self.unguarded = prove_guard()
        self.local = (os.environ.get("TERMINAL_ENV") or config.get("terminal", {}).get("backend") or "local") == "local"
        watch_requests()

    @cached_property
    def schemas(self) -> dict[str, Any]:
        import model_tools

        definitions = model_tools.get_tool_definitions(
            enabled_toolsets=self._toolsets, quiet_mode=True, skip_tool_search_assembly=True
        )
        return {entry["function"]["name"]: entry["function"] for entry in definitions}

    def offers(self, name: str) -> bool:
        """Checks this one tool if it can: checking them all is slow, and probes the model's server for vision."""
        from tools.registry import registry

        if name not in self._working and name in self.enabled and registry.get_definitions({name}, quiet=True):
            self._working.add(name)
        return name in self._working or name in self.schemas


_load = cache(_Toolbox)


def _toolbox() -> _Toolbox:
    with _loading:
        return _load()


@method
def catalog(call: Call) -> dict[str, Any]:
    toolbox = _toolbox()
    return {"tools": list(toolbox.schemas.values()), "unguarded": toolbox.unguarded}


@method
def missing(call: Call, names: list[str]) -> list[str]:
    return [name for name in names if not _toolbox().offers(name)]


@method
def run(call: Call, name: str, arguments: dict[str, Any]) -> Any:
    import model_tools
    from tools.interrupt import set_interrupt

    toolbox = _toolbox()
    # Hermes itself would dispatch a tool that the user has switched off.
    if not toolbox.offers(name):
        raise Refusal(f"Hermes has no enabled tool named {name}. Enable it with `hermes tools`.", "missing_tool")
    if toolbox.unguarded and name in _SHELL_TOOLS:
        raise Refusal(f"{name} is refused, because Hermes' approval guard could not be proved: {toolbox.unguarded}.")
    thread = threading.get_ident()
    call.on_cancel = lambda: set_interrupt(True, thread)
    try:
        set_interrupt(False, thread)
        call.stop_if_cancelled()
        with nullcontext() if toolbox.unguarded else asking(call):
            return model_tools.handle_function_call(
                name, arguments, task_id=_session_of(call), session_id="clew", enabled_tools=list(toolbox.enabled)
            )
    finally:
        call.on_cancel = lambda: None
        with suppress(Exception):
            set_interrupt(False, thread)


@method
def run_in(call: Call, name: str, arguments: dict[str, Any], folder: str) -> dict[str, Any]:
    """As `run`, in a working folder. Also says where the call left the shell, and how often it asked a model."""
    local = _toolbox().local
    from tools import terminal_tool

    # Hermes would quietly use another folder, and a relative `rm` would follow it there.
    if folder and local and not Path(folder).is_dir():
        raise Refusal(f"The working folder {folder} does not exist.", "missing_folder")
    session = _session_of(call)
    terminal_tool.record_session_cwd(session, folder)
    try:
        with counting() as tally:
            result = run(call, name, arguments)
        after = terminal_tool.get_session_cwd(session) or folder
        return {"result": result, "folder": after, "model_calls": tally.requests}
    finally:
        terminal_tool.clear_session_cwd(session)


def _session_of(call: Call) -> str:
    """Equal to the call's approval key, by which Hermes keeps a shell's folder.

    No two calls share one: Hermes would answer a repeated read with "unchanged" and no content.
    """
    return f"clew-{os.getpid()}-{call.id}"
