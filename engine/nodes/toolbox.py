"""Which tools Hermes has, and which of them a flow may call."""

from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import Bridge
from engine.errors import ClewError
from engine.home.settings import ALWAYS_BLOCKED_PREFIXES, RAW_SENDER, Settings
from engine.storage.files import read_json, write_json

Schema = dict[str, Any]
Access = Literal["open", "needs_grant", "never"]
_RENAMED = {"process": "process_manage", "cronjob": "cronjob_manage"}


def access(tool: str, settings: Settings) -> Access:
    # Clew's own tools are the same tools when they arrive over MCP.
    bare = tool.removeprefix("mcp__clew__")
    if tool == RAW_SENDER or bare.startswith(ALWAYS_BLOCKED_PREFIXES):
        return "never"
    spellings = {tool, bare}.union(*(pair for pair in _RENAMED.items() if tool in pair))
    blocked = any(name.casefold() in map(str.casefold, spellings) for name in settings.blocked_tools)
    return "needs_grant" if blocked and spellings.isdisjoint(settings.allow_tools) else "open"


class Toolbox:
    def __init__(self, bridge: Bridge, data_dir: Path) -> None:
        self._bridge = bridge
        self._file = data_dir / "tools.json"
        self._listed_by: int | None = None
        self.unguarded = ""
        """Why shell tools are refused, if they are."""

    @cached_property
    def schemas(self) -> dict[str, Schema]:
        """The last known tools, at once and without Hermes."""
        try:
            return {tool["name"]: tool for tool in read_json(self._file)["tools"]}
        except (OSError, ClewError, KeyError, TypeError):
            return {}

    def refresh(self, cancellation: Cancellation | None = None) -> None:
        """Ask Hermes, unless the bridge that is running has already answered."""
        if self._listed_by is not None and self._listed_by == self._bridge.pid:
            return
        catalog = self._bridge.call("toolbox.catalog", cancellation=cancellation, timeout_s=180)
        schemas = {tool["name"]: tool for tool in catalog["tools"]}
        self.unguarded, self._listed_by = catalog["unguarded"], self._bridge.pid
        if schemas != self.schemas:
            self.schemas = schemas
            with suppress(OSError):
                write_json(self._file, {"version": 1, "tools": catalog["tools"]})
