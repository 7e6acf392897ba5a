"""Calls a Hermes tool on behalf of a node."""

from typing import Any

from msgspec import Struct

from engine.bridge.client import HermesError
from engine.bridge.results import failure_of
from engine.errors import Refused
from engine.flow.values import check_size, defuse
from engine.nodes.definition import Call
from engine.nodes.tools.toolbox import access


def refuse_without_settings(call: Call) -> None:
    if problem := call.services.settings.problem:
        raise Refused(f"Clew can't tell what is allowed until its settings can be read. {problem}")


def permit_tool(call: Call, tool: str) -> None:
    """Raise Refused if the tool is blocked. For nodes that call a fixed tool, and so have no grant of their own."""
    refuse_without_settings(call)
    if access(tool, call.services.settings) != "open":
        raise Refused(f"{tool} is blocked. Add it to the allowed tools in Settings.")


class ToolOutcome(Struct, frozen=True):
    result: Any
    """Whole, and fit to travel along wires, but not yet judged."""
    folder: str
    """Where the call left the shell."""
    model_calls: int
    local: bool
    """Hermes runs commands on this machine, and not in a container or over SSH."""


def call_tool(call: Call, tool: str, arguments: dict[str, Any], folder: str = "") -> ToolOutcome:
    """Call a tool in the shell state that the steps before this one left."""
    # Every flow loads this module, and few call a tool.
    from engine.nodes.steps.routine import uses_model
    from engine.nodes.tools.shell_state import record_changes, starting_state
    from engine.nodes.tools.whole_results import asking_for_all, whole_result

    if uses_model(tool):
        call.spend_call()
    state = starting_state(call, tool, arguments) | {"started_in": call.started_in}
    reply = call.hermes("toolbox.run", name=tool, arguments=asking_for_all(tool, arguments), folder=folder, **state)
    if call.vertex.spec.uses_shell:
        record_changes(call, arguments, folder, reply)
    if reply["model_calls"]:
        call.info["model_calls"] = call.info.get("model_calls", 0) + reply["model_calls"]
    result = defuse(check_size(whole_result(call, tool, arguments, reply)))
    return ToolOutcome(result, reply["folder"], reply["model_calls"], reply["local"])


def use_tool(call: Call, tool: str, arguments: dict[str, Any]) -> Any:
    """The structured result of a call that succeeded."""
    result = call_tool(call, tool, arguments).result
    if failure := failure_of(result):
        raise HermesError(f"{tool} failed: {failure}", "tool_failed")
    return result
