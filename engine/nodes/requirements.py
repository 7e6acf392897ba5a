"""The list of what a flow uses, such as a model or a tool, and whether this profile has each."""

from typing import Literal

from msgspec import Struct

from engine.errors import Refused
from engine.flow.graph import Graph, Vertex
from engine.flow.interface import FILE, SEND
from engine.flow.tools import without_provider
from engine.nodes.services import Services

_FETCHING = ("http.request", "feed.read", "trigger.rss")
_WEB_TOOLS = {"preset.web_search": "web_search", "preset.web_extract": "web_extract"}


class Requirement(Struct, frozen=True):
    """One thing that a flow uses, as the gallery lists it."""

    title: str
    status: Literal["met", "missing", "later"]
    """`later` is something that the user gives in the flow itself."""
    detail: str


def needs_of(graph: Graph, services: Services) -> list[Requirement]:
    """What a flow needs, judged from the settings and the last known tools, without starting Hermes."""
    needs = (_need(graph.vertices[key], services) for key in graph.order)
    return list(dict.fromkeys(need for need in needs if need))


def _need(vertex: Vertex, services: Services) -> Requirement | None:
    from engine.nodes.media.presets import PRESETS
    from engine.nodes.media.providers import provider_for

    spec, schemas = vertex.spec, services.toolbox.schemas
    if spec.unavailable or spec.ports_unknown:
        return Requirement(spec.title, "missing", spec.unavailable or spec.description)
    if spec.id in ("llm.complete", "agent.run"):
        main = services.settings.config.get("model")
        name = main.get("default") or main.get("model") if isinstance(main, dict) else main
        return (
            Requirement("LLM", "met", str(name))
            if name
            else Requirement("LLM", "missing", "Choose a model with `hermes model`.")
        )
    if tool := _WEB_TOOLS.get(spec.id):
        remedy = "Enable the web tools with `hermes tools`."
        return (
            Requirement(spec.title, "met", f"Hermes' {tool}")
            if tool in schemas
            else Requirement(spec.title, "missing", remedy)
        )
    if preset := PRESETS.get(without_provider(spec.id)):
        try:
            provider = provider_for(preset, vertex, schemas)
        except Refused as refusal:
            return Requirement(spec.title, "missing", str(refusal))
        if provider.route.built_in:
            return Requirement(spec.title, "met", f"Hermes' {provider.tool}. Its provider may charge for it.")
        return Requirement(spec.title, "met", f"The MCP server {provider.name}, which may charge for each call.")
    if spec.id in _FETCHING:
        return Requirement("The network", "met", "It fetches from the addresses in the flow, under Hermes' web rules.")
    if spec.id == FILE:
        return Requirement("A file", "later", f"Browse for it, or drop it on {vertex.title}.")
    if spec.id in (SEND, "shell.command"):
        return Requirement("Your grant", "later", f"{vertex.title} is off until you allow it.")
    return Requirement(spec.title, "met", spec.id.removeprefix("tool:")) if spec.id.startswith("tool:") else None
