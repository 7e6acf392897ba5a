"""The names that one tool has had in different releases of Hermes. Clew's side shares this."""

import hashlib

SHELL_TOOLS = ("terminal", "execute_code", "browser_exec", "process", "process_manage")
"""They run code on Hermes' machine, and rely on its approvals."""
_RENAMED = (("cronjob", "cronjob_manage"), ("process", "process_manage"), ("todo", "todo_list"))
_LONGEST_MCP_NAME = 64


def names_of(tool: str) -> tuple[str, ...]:
    """The given name first."""
    if tool.startswith("mcp__") and len(tool) > _LONGEST_MCP_NAME:
        ending = "_" + hashlib.sha256(tool.encode()).hexdigest()[:8]
        return tool, tool[: _LONGEST_MCP_NAME - len(ending)] + ending
    return tool, *(name for names in _RENAMED if tool in names for name in names if name != tool)
