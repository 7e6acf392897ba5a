"""Which of Clew's needs of Hermes a node relies on. `in_hermes/needs.py` lists and tries them."""

from engine.flow.graph import Vertex
from engine.in_hermes.tool_names import SHELL_TOOLS

_NEEDS_OF_TYPE = {
    "llm.complete": ("models",),
    "output.send_message": ("messages",),
    "preset.vision": ("tools", "vision"),
}


def broken_need(vertex: Vertex, broken: dict[str, str]) -> str:
    """Why this node can't work with the installed Hermes. Empty if nothing that it needs is in `broken`."""
    return next((broken[need] for need in _needs_of(vertex) if need in broken), "")


def _needs_of(vertex: Vertex) -> tuple[str, ...]:
    type_id = vertex.node.type
    if type_id in _NEEDS_OF_TYPE or not type_id.startswith(("tool:", "preset.", "routine.")):
        return _NEEDS_OF_TYPE.get(type_id, ())
    tool = vertex.params["tool"] if type_id == "routine.step" else type_id.removeprefix("tool:")
    if tool in SHELL_TOOLS:
        return "tools", "approvals", "shell"
    return ("tools", "mcp") if tool.startswith("mcp__") else ("tools",)
