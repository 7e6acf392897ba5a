"""Starts the user's MCP servers, each only once one of its tools is wanted. One server can take many seconds."""

import inspect
import re
import threading
from collections.abc import Collection

from . import server
from .calls import moved

# Hermes cuts a longer name of a tool here, and adds a hash.
_WHOLE_PREFIX = 55
_starting = threading.Lock()
_started: set[str] = set()


def waiting_servers() -> dict[str, str]:
    """The servers that have not been started, each with how the names of its tools begin."""
    from hermes_cli.config import load_config
    from hermes_cli.tools_config import enabled_mcp_server_names

    # Plugins bring servers too, which the config does not list.
    names = sorted(enabled_mcp_server_names(load_config()))
    return {
        name: f"mcp__{re.sub(r'[^A-Za-z0-9_]', '_', name)}__"[:_WHOLE_PREFIX] for name in names if name not in _started
    }


def start_servers(tools: Collection[str] | None = None) -> bool:
    """Start the servers that these tools belong to, or all. Gives whether there was any to start."""
    wanted = [
        name
        for name, prefix in waiting_servers().items()
        if tools is None or any(tool.startswith(prefix) for tool in tools)
    ]
    if not wanted:
        return False
    discover = moved("discover_mcp_tools", "tools.mcp_tool_discovery", "tools.mcp_tool")
    with _starting:
        if not _started:
            server.at_exit.append(moved("shutdown_mcp_servers", "tools.mcp_tool_lifecycle", "tools.mcp_tool"))
        if not _started.issuperset(wanted):
            if tools is not None and inspect.signature(discover).parameters:
                discover(allowed_mcp_names=wanted)
            else:
                discover()
                wanted = list(waiting_servers())
            _started.update(wanted)
    return True
