"""Finds the providers that this Hermes has for a preset, and the one that a node uses."""

from collections.abc import Mapping
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import Refused
from engine.flow.graph import Vertex
from engine.flow.setting import CALL_SETTINGS, Setting
from engine.nodes.files.arguments import takes_files
from engine.nodes.media.discovery import closeness, is_source_file, route_to, status_tool_for
from engine.nodes.media.presets import Preset, PresetTool
from engine.nodes.tools.schema import form_of_tool
from engine.nodes.tools.toolbox import Schema

BUILT_IN = "hermes"
# The executor's own business, or of no use in a flow.
_NOT_OPTIONS: tuple[str, ...] = (
    "operation",
    "runId",
    "modelSlug",
    "timeout_ms",
    "poll_interval_ms",
    "include_raw",
    "include_usage",
)
_NOT_OPTIONS += ("provider", *(setting.name for setting in CALL_SETTINGS))


class Provider(Struct, frozen=True):
    name: str
    """`hermes`, or an MCP server's name."""
    tool: str
    route: PresetTool
    schema: Schema

    @property
    def arguments(self) -> dict[str, Any]:
        return (self.schema.get("parameters") or {}).get("properties") or {}

    @property
    def options(self) -> list[Setting]:
        """The tool's arguments that no port fills."""
        route, files = self.route, self.route.files
        filled = {*_NOT_OPTIONS, *route.texts.values(), *([files.one, files.several] if files else [])}
        if route.discovered and (route.status_tool or not route.polled):
            filled.remove("operation")
        is_file = is_source_file if route.discovered else takes_files
        settings = form_of_tool(self.schema).settings
        return [setting for setting in settings if setting.name not in filled and not is_file(setting.name)]

    @property
    def lister(self) -> str:
        return self.tool.removesuffix(self.route.tool) + self.route.lister if self.route.lister else ""


def providers_of(preset: Preset, schemas: Mapping[str, Schema]) -> list[Provider]:
    """The providers that can do a preset's work: the best first, and one for each server."""
    found: dict[str, Provider] = {}
    for route in preset.routes:
        for tool, schema in schemas.items():
            if tool == route.tool if route.built_in else tool.startswith("mcp__") and tool.endswith(f"__{route.tool}"):
                name = BUILT_IN if route.built_in else tool.removeprefix("mcp__").removesuffix(f"__{route.tool}")
                if _can_do(provider := Provider(name, tool, route, schema)):
                    found.setdefault(name, provider)
    for provider in _discovered(preset, schemas):
        found.setdefault(provider.name, provider)
    return list(found.values())


def _discovered(preset: Preset, schemas: Mapping[str, Schema]) -> list[Provider]:
    """Among the MCP tools that Clew does not know, by server."""
    providers = []
    for tool, schema in schemas.items():
        server, _, name = tool.removeprefix("mcp__").partition("__")
        is_unknown = tool.startswith("mcp__") and not name.startswith("nanogpt_")
        if is_unknown and (route := route_to(preset, name, schema, server)):
            if not route.polled and (status_tool := status_tool_for(preset, server, schemas)):
                route = replace(route, polled=True, status_tool=status_tool)
            providers.append(Provider(server, tool, route, schema))
    return sorted(providers, key=lambda one: (one.name, closeness(preset, one.route.tool), one.tool))


def _can_do(provider: Provider) -> bool:
    """Hermes' own tools say in their description or their arguments what the chosen model can't do."""
    route = provider.route
    if route.built_in and route.files and route.files.one not in provider.arguments:
        return False
    return not (route.unless and route.unless in str(provider.schema.get("description")))


def provider_for(preset: Preset, vertex: Vertex, schemas: Mapping[str, Schema]) -> Provider:
    """The provider that a node uses.

    The one named; else a server if a model is named, since Hermes' own tools keep theirs in its settings.
    """
    providers = providers_of(preset, schemas)
    if not providers:
        raise Refused(what_to_enable(preset, schemas))
    if named := vertex.params["provider"].strip() or vertex.node.type.partition("~")[2]:
        for provider in providers:
            if provider.name.casefold() == named.casefold().replace("-", "_"):
                return provider
        choices = ", ".join(provider.name for provider in providers)
        raise Refused(f"The provider {named} is not enabled for {preset.title}. Enable it, or choose: {choices}.")
    wants_model = vertex.params.get("model") or vertex.params.get("model_auto")
    return next((p for p in providers if wants_model and not p.route.built_in and "model" in p.arguments), providers[0])


def what_to_enable(preset: Preset, schemas: Mapping[str, Schema]) -> str:
    if any("__nanogpt_" in tool for tool in schemas):
        tool = next(route.tool for route in preset.routes if not route.built_in)
        server = f"update Hermes' @nanogpt/mcp server to a release with {tool}"
    else:
        server = "add an MCP server that has one, such as @nanogpt/mcp, with `hermes mcp add`"
    remedy = (
        f"Enable {preset.enable} in `hermes tools`, or {server}" if preset.enable else server[0].upper() + server[1:]
    )
    return f"Hermes has no tool for {preset.title}. {remedy}."
