"""What is known of a Hermes tool from its name alone."""

from msgspec import Struct

from engine.in_hermes.tool_names import SHELL_TOOLS

TOOL_PREFIX = "tool:"
"""Before a tool's name, it makes the type of the node that calls it."""

CODE_ARGUMENTS = {
    ("terminal", "command"): "shell",
    ("execute_code", "code"): "python",
    ("browser_exec", "code"): "python",
    ("mcp__blender__execute_blender_code", "code"): "python",
    ("process", "data"): "other",
    ("process_manage", "data"): "other",
    ("browser_console", "expression"): "other",
}
"""The language of each. Clew can write a value into shell and Python code so that it stays text."""


class ForbiddenTools(Struct, frozen=True):
    """The tools that no setting and no grant lets a flow call."""

    names: tuple[str, ...]
    prefixes: tuple[str, ...]

    def include(self, tool: str) -> bool:
        return tool in self.names or without_own_server(tool).startswith(self.prefixes)


def without_own_server(tool: str) -> str:
    """A tool's name without the prefix of Clew's MCP server: its own tools are the same tools over MCP."""
    return tool.removeprefix("mcp__clew__")


def forbidden_message(tool: str) -> str:
    return f"{tool} can never be called from a flow."


def code_arguments_of(tool: str) -> tuple[str, ...]:
    return tuple(argument for its_tool, argument in CODE_ARGUMENTS if its_tool == tool)


def hermes_needs_of(tool: str) -> tuple[str, ...]:
    """Which of Clew's needs of Hermes a call relies on. `in_hermes/needs.py` lists and tries them."""
    if tool in SHELL_TOOLS:
        return "tools", "approvals", "shell"
    return ("tools", "mcp") if tool.startswith("mcp__") else ("tools",)


def without_provider(type_id: str) -> str:
    """A node type's id without its provider. Arachne names a preset's second provider `preset.<role>~<server>`."""
    return type_id.partition("~")[0]
