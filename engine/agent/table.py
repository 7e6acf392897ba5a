"""The one table of agent tools. `clew mcp` and the Hermes plugin both serve it."""

from functools import cache
from typing import Any

import msgspec

from engine.agent.tool import Json, Tool
from engine.agent.truncate import bounded
from engine.api import Api
from engine.discovery import modules_of
from engine.errors import ClewError, NotFound, explain


@cache
def tools() -> dict[str, Tool]:
    members = (member for module in modules_of("engine.agent.tools") for member in vars(module).values())
    return {member.name: member for member in members if isinstance(member, Tool)}


def call_tool(api: Api, name: str, arguments: Any) -> Json:
    """A bounded and redacted result. A call that failed gives `{error, code}`."""
    try:
        if name not in tools():
            raise NotFound(f"Clew has no tool {name!r}. It has: {', '.join(tools())}.")
        result = tools()[name](api, arguments)
    except Exception as error:
        if not isinstance(error, ClewError | OSError):
            import logging

            logging.getLogger(__name__).exception("%s failed", name)
        result = failure(error)
    return bounded(msgspec.to_builtins(result, enc_hook=str))


def failure(error: Exception) -> Json:
    details = {key: getattr(error, key) for key in ("index", "issues", "calls") if hasattr(error, key)}
    return {"error": explain(error), "code": error.code if isinstance(error, ClewError) else "internal", **details}
