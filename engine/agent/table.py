"""The one table of agent tools. `clew mcp` and the Hermes plugin both serve it."""

from functools import cache
from typing import Any

import msgspec

from engine.agent.tool import Json, Tool
from engine.agent.truncate import bounded
from engine.api import Api
from engine.discovery import modules_of
from engine.errors import ClewError, NotFound, explain

_PACKAGE = "engine.agent.tools"
_MOST_USED = ("flows", "runs")


@cache
def tools() -> dict[str, Tool]:
    members = (member for module in modules_of(_PACKAGE) for member in vars(module).values())
    return {member.name: member for member in members if isinstance(member, Tool)}


@cache
def _tool_named(name: str) -> Tool:
    """Each call through the plugin is a process of its own, which should import no more tools than it must."""
    for module in modules_of(_PACKAGE, first=_MOST_USED):
        if isinstance(found := vars(module).get(name), Tool):
            return found
    raise NotFound(f"Clew has no tool {name!r}. It has: {', '.join(tools())}.")


def call_tool(api: Api, name: str, arguments: Any) -> Json:
    """A bounded and redacted result. A call that failed gives `{error, code}`."""
    try:
        result = _tool_named(name)(api, arguments)
    except Exception as error:
        if not isinstance(error, ClewError | OSError):
            import logging

            logging.getLogger(__name__).exception("%s failed", name)
        result = failure(error)
    return bounded(msgspec.to_builtins(result, enc_hook=str))


def failure(error: Exception) -> Json:
    details = {key: getattr(error, key) for key in ("index", "issues", "calls") if hasattr(error, key)}
    return {"error": explain(error), "code": error.code if isinstance(error, ClewError) else "internal", **details}
