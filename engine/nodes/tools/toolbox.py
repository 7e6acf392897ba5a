"""Which tools Hermes has, and which of them a flow may call."""

from collections.abc import Collection
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

import msgspec
from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import Bridge, HermesError
from engine.errors import ClewError
from engine.flow.tools import ForbiddenTools, without_own_server
from engine.home.settings import ALWAYS_BLOCKED_PREFIXES, RAW_SENDER, Settings
from engine.in_hermes.tool_names import names_of
from engine.storage.files import read_json, write_json

Schema = dict[str, Any]
Access = Literal["open", "needs_grant", "never"]
FORBIDDEN_TOOLS = ForbiddenTools((RAW_SENDER,), ALWAYS_BLOCKED_PREFIXES)
# A subagent's turns are outside the node's limits, and nobody is there to answer a question.
_NOT_FOR_AGENTS = ("delegate_task", "clarify")


class _ParametersShape(Struct):
    properties: dict[str, Any] | None = None
    required: list[str] | None = None


class _ToolShape(Struct):
    """What a kept schema must have, to be of any use."""

    name: str
    parameters: _ParametersShape | None = None


def access(tool: str, settings: Settings) -> Access:
    if FORBIDDEN_TOOLS.include(tool):
        return "never"
    spellings = {*names_of(tool), without_own_server(tool)}
    blocked = {name.casefold() for listed in settings.blocked_tools for name in names_of(listed)}
    allowed = {name for listed in settings.allow_tools for name in names_of(listed)}
    is_blocked = not blocked.isdisjoint(map(str.casefold, spellings)) and spellings.isdisjoint(allowed)
    return "needs_grant" if is_blocked else "open"


def agent_access(tool: str, toolbox: "Toolbox", settings: Settings) -> Access:
    """Whether an Agent node may have a tool. Clew's own tools would let it start other work, outside its limits."""
    is_clews = tool.startswith("mcp__clew__") or tool in toolbox.toolsets.get("clew", ())
    return "never" if is_clews or tool in _NOT_FOR_AGENTS else access(tool, settings)


class Toolbox:
    def __init__(self, bridge: Bridge, data_dir: Path) -> None:
        self._bridge = bridge
        self._file = data_dir / "tools.json"
        self._listed: set[tuple[int | None, frozenset[str] | None]] = set()
        """Each bridge process that has answered, and for which tools of MCP servers. None is for all."""
        self._broken_tools: dict[str, str] = {}
        self._broken_others: dict[str, str] = {}

    @property
    def broken(self) -> dict[str, str]:
        """What does not work with the installed Hermes, in words, by the name of the need. As far as it was tried."""
        return self._broken_others | self._broken_tools

    @cached_property
    def schemas(self) -> dict[str, Schema]:
        """The last known tools, at once and without Hermes."""
        try:
            tools = read_json(self._file)["tools"]
            msgspec.convert(tools, list[_ToolShape])
            return {tool["name"]: tool for tool in tools}
        except (OSError, ClewError, KeyError, TypeError, msgspec.ValidationError):
            return {}

    @cached_property
    def toolsets(self) -> dict[str, list[str]]:
        """The last known toolsets, each with those of its tools that are enabled and work."""
        try:
            return msgspec.convert(read_json(self._file)["toolsets"], dict[str, list[str]])
        except (OSError, ClewError, KeyError, TypeError, msgspec.ValidationError):
            return {}

    def schema_of(self, tool: str) -> Schema | None:
        """A tool's schema, also by a name that the tool had in another release of Hermes."""
        return next((self.schemas[name] for name in names_of(tool) if name in self.schemas), None)

    def try_needs(self, cancellation: Cancellation | None = None) -> None:
        """Try all that Clew needs of Hermes, but for what `refresh` tries."""
        self._broken_others = self._bridge.call("needs.check", cancellation=cancellation, timeout_s=180)

    def refresh(self, cancellation: Cancellation | None = None, needed: Collection[str] | None = None) -> None:
        """Ask Hermes, unless the bridge that is running has already answered.

        With `needed`, an MCP server that has none of those tools is not started, and keeps its last known ones.
        """
        of_servers = None if needed is None else frozenset(tool for tool in needed if tool.startswith("mcp__"))
        if self._bridge.pid and not self._listed.isdisjoint({(self._bridge.pid, None), (self._bridge.pid, of_servers)}):
            return
        try:
            request = {"needed": of_servers}
            catalog = self._bridge.call("toolbox.catalog", request, cancellation=cancellation, timeout_s=180)
        except HermesError as error:
            self._broken_tools = {"tools": str(error)}
            raise
        kept = {name: tool for name, tool in self.schemas.items() if name.startswith(tuple(catalog["left_out"]))}
        schemas, toolsets = kept | {tool["name"]: tool for tool in catalog["tools"]}, catalog["toolsets"]
        for name, tools in self.toolsets.items():
            if members := kept.keys() & tools:
                toolsets[name] = sorted(members.union(toolsets.get(name, ())))
        self._broken_tools = catalog["broken"]
        self._listed.add((self._bridge.pid, of_servers))
        if schemas != self.schemas or toolsets != self.toolsets:
            self.schemas, self.toolsets = schemas, toolsets
            with suppress(OSError):
                write_json(self._file, {"version": 1, "tools": list(schemas.values()), "toolsets": toolsets})
