"""Lists and calls Hermes' tools, with its guard hooks in force."""

import os
import threading
from contextlib import nullcontext, suppress
from functools import cache
from typing import Any

from . import server
from .approvals import asking, prove_guard
from .calls import Call, Refusal, method, moved

_SHELL_TOOLS = ("terminal", "execute_code", "process", "process_manage")
_loading = threading.Lock()


class _Toolbox:
    def __init__(self) -> None:
        import model_tools
        from agent.shell_hooks import register_from_config
        from hermes_cli.config import load_config
        from hermes_cli.tools_config import _get_platform_tools

        config = load_config()
        register_from_config(config, accept_hooks=False)
        if config.get("mcp_servers"):
            moved("discover_mcp_tools", "tools.mcp_tool_discovery", "tools.mcp_tool")()
            server.at_exit.append(moved("shutdown_mcp_servers", "tools.mcp_tool_lifecycle", "tools.mcp_tool"))
        definitions = model_tools.get_tool_definitions(
            enabled_toolsets=sorted(_get_platform_tools(config, "cli")), quiet_mode=True, skip_tool_search_assembly=True
        )
        self.schemas = {entry["function"]["name"]: entry["function"] for entry in definitions}
        self.unguarded = prove_guard()


_load = cache(_Toolbox)


def _toolbox() -> _Toolbox:
    with _loading:
        return _load()


@method
def catalog(call: Call) -> dict[str, Any]:
    toolbox = _toolbox()
    return {"tools": list(toolbox.schemas.values()), "unguarded": toolbox.unguarded}


@method
def run(call: Call, name: str, arguments: dict[str, Any], task_id: str = "") -> Any:
    """Calls that share a `task_id` share a shell's working folder."""
    import model_tools
    from tools.interrupt import set_interrupt

    toolbox = _toolbox()
    # Hermes itself would dispatch a tool that the user has switched off.
    if name not in toolbox.schemas:
        raise Refusal(f"Hermes has no enabled tool named {name}. Enable it with `hermes tools`.", "missing_tool")
    if toolbox.unguarded and name in _SHELL_TOOLS:
        raise Refusal(f"{name} is refused, because Hermes' approval guard could not be proved: {toolbox.unguarded}.")
    thread = threading.get_ident()
    call.on_cancel = lambda: set_interrupt(True, thread)
    # Under one id, Hermes answers a repeated read with "unchanged" and no content.
    own_id = f"clew-{os.getpid()}-{call.id}"
    try:
        set_interrupt(False, thread)
        call.stop_if_cancelled()
        with nullcontext() if toolbox.unguarded else asking(call):
            return model_tools.handle_function_call(name, arguments, task_id=task_id or own_id, session_id="clew")
    finally:
        call.on_cancel = lambda: None
        with suppress(Exception):
            set_interrupt(False, thread)
