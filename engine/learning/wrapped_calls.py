"""Unpacks the tool calls that a model made through Hermes' wrapper tool. `state.db` records only the wrapper."""

import json
from typing import Any

from engine.bridge.results import structured
from engine.bridge.tool_output import result_in

WRAPPER = "tool_call"


def entries_of(arguments: dict[str, Any]) -> list[dict[str, Any]]:
    """Each with its `name` and `arguments`. Empty for a form that Hermes refuses."""
    calls = arguments if arguments.get("calls") is None else structured(arguments["calls"])
    entries = calls if isinstance(calls, list) else [calls]
    if not all(isinstance(entry, dict) and str(entry.get("name") or "").strip() for entry in entries):
        return []
    return [{"name": str(entry["name"]).strip(), "arguments": _arguments_of(entry)} for entry in entries]


def results_of_each(told: str, count: int) -> list[str]:
    """Split the wrapper's answer into one result for each call.

    Hermes answers a batch of connector calls with a list. Any other answer, such as a refusal, is for them all.
    """
    answer = result_in(told) if count > 1 else None
    results = answer.get("results") if isinstance(answer, dict) else None
    if isinstance(results, list) and len(results) == count:
        return [json.dumps(result) for result in results]
    return [told] * count


def _arguments_of(entry: dict[str, Any]) -> Any:
    arguments = entry.get("arguments")
    return arguments.strip() if isinstance(arguments, str) else arguments
