"""Calls a Hermes tool on behalf of a node."""

from typing import Any

from engine.bridge.client import HermesError
from engine.bridge.results import failure_of, structured
from engine.errors import Refused
from engine.flow.values import check_size, defuse
from engine.nodes.definition import Call
from engine.nodes.toolbox import access


def refuse_without_settings(call: Call) -> None:
    if problem := call.services.settings.problem:
        raise Refused(f"Clew can't tell what is allowed until its settings can be read. {problem}")


def permit_tool(call: Call, tool: str) -> None:
    """For nodes that call a fixed tool, and so have no grant of their own."""
    refuse_without_settings(call)
    if access(tool, call.services.settings) != "open":
        raise Refused(f"{tool} is blocked. Add it to the allowed tools in Settings.")


def call_tool(call: Call, tool: str, arguments: dict[str, Any]) -> Any:
    """The structured result, not yet judged."""
    return as_value(call.hermes("toolbox.run", name=tool, arguments=arguments))


def as_value(raw: Any) -> Any:
    """What a tool returned, as a value that may travel along wires."""
    return defuse(check_size(structured(raw)))


def use_tool(call: Call, tool: str, arguments: dict[str, Any]) -> Any:
    """The structured result of a call that succeeded."""
    result = call_tool(call, tool, arguments)
    if failure := failure_of(result):
        raise HermesError(f"{tool} failed: {failure}", "tool_failed")
    return result
