"""The arguments that a tool runs as code. A value never becomes one unless a person has seen it."""

from collections.abc import Iterable
from typing import Any

from engine.errors import Refused
from engine.flow.graph import Vertex
from engine.flow.values import to_text
from engine.nodes.definition import Call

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


def wired_code(vertex: Vertex) -> list[str]:
    """The code arguments of a Tool node that arrive whole on a wire."""
    tool = vertex.node.type.removeprefix("tool:")
    return [edge.target_port for edge in vertex.incoming if (tool, edge.target_port) in CODE_ARGUMENTS]


def wired_code_warning(vertex: Vertex) -> str:
    if not (names := wired_code(vertex)):
        return ""
    return (
        f"Its {names[0]} arrives whole on a wire, so you are asked each time, and with nobody there it is refused. "
        "A Tool step keeps values text."
    )


def show_to_person(call: Call, tool: str, arguments: dict[str, Any], names: Iterable[str]) -> None:
    """Raises unless a person approves each of these arguments as it now stands."""
    for name in names:
        description = f"This {name} for {tool} was put together from values, so no grant covers it."
        if name in arguments and not call.approve({"command": to_text(arguments[name]), "description": description}):
            raise Refused(
                f"Its {name} was put together from values, and no person approved it. "
                "Put the values into a Tool step as parameters, where no shell or interpreter is fed them. "
                "`clew flow quote` does that for a Template."
            )
