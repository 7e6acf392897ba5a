"""Finds misspelt names among the toolsets of a job or a route. Hermes itself passes over them in silence."""

from collections.abc import Sequence
from contextlib import suppress
from difflib import get_close_matches

from engine.api.core.context import Context
from engine.errors import ClewError
from engine.home.config import read_config, section

_SPECIAL_NAMES = ("all", "*", "no_mcp")


def about_unknown_toolsets(context: Context, names: Sequence[str]) -> list[str]:
    """A warning for each name that Hermes lacks. It is started only to ask about a name that is not known yet."""
    if not names or _known_names(context).issuperset(names):
        return []
    try:
        context.workspace.refresh_tools(context.cancellation, needed=())
    except ClewError:
        if not context.workspace.toolbox.toolsets:
            return []
    known, warnings = _known_names(context), []
    for name in (name for name in names if name not in known):
        close = get_close_matches(name.lower(), known, 1)
        hint = f" Did you mean {close[0]}?" if close else ""
        warnings.append(f"Hermes has no toolset named {name}, so the agent gets no tools from it.{hint}")
    return warnings


def _known_names(context: Context) -> set[str]:
    known = {*context.workspace.toolbox.toolsets, *_SPECIAL_NAMES}
    with suppress(ClewError):
        servers = section(read_config(context.home.config_file), "mcp_servers")
        known |= {f"{prefix}{server}" for server in servers for prefix in ("", "mcp-")}
    return known
