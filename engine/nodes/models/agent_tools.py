"""Which tools an Agent node gets from its toolsets, and the grant that the blocked ones need."""

from engine.errors import Refused
from engine.flow.graph import Vertex
from engine.flow.setting import CALL_SETTINGS, ON_ERROR
from engine.flow.values import to_json, to_text
from engine.nodes.definition import Consent
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.tools.toolbox import agent_access

_SKILL_READER = "skill_view"


def names_in(setting: list[str]) -> list[str]:
    """A list of names, also where a line is a JSON list or has commas."""
    lines = [to_json(line) for line in setting]
    parts = (part for line in lines for part in (line if isinstance(line, list) else to_text(line).split(",")))
    return list(dict.fromkeys(name for part in parts if (name := to_text(part).strip())))


def tools_for(profile: ProfileParts, vertex: Vertex) -> list[str]:
    """Raises Refused for a toolset that gives none, unless it is only the default."""
    by_name = _tools_by_name(profile, vertex)
    for name, tools in by_name.items():
        if not tools and vertex.node.params.get("toolsets") is not None:
            raise Refused(_why_none(profile, name))
    tools = [tool for its_tools in by_name.values() for tool in its_tools]
    # A skill may point to further files of its own.
    if vertex.params["skills"] and _SKILL_READER in _allowed(profile, [_SKILL_READER], "open"):
        tools.append(_SKILL_READER)
    return sorted(set(tools))


def consents_for(profile: ProfileParts, vertex: Vertex) -> list[Consent]:
    """An agent decides what to do with a tool, so the grant is for its whole task."""
    tools = {tool for its_tools in _tools_by_name(profile, vertex).values() for tool in its_tools}
    if not (blocked := _allowed(profile, sorted(tools), "needs_grant")):
        return []
    how_it_runs = {setting.name for setting in (*CALL_SETTINGS, ON_ERROR)} | {"max_turns"}
    task = {name: value for name, value in vertex.node.params.items() if name not in how_it_runs}
    wires = vertex.data_wires
    fed = f" Wires supply its {', '.join(port for port, _, _ in wires)}, and can steer it." if wires else ""
    question = f"Let this agent use {', '.join(blocked)} as it sees fit for this task, also unattended?{fed}"
    return [Consent("agent", [blocked, task, wires], f"{question}\n\n{vertex.params['template']}")]


def _tools_by_name(profile: ProfileParts, vertex: Vertex) -> dict[str, list[str]]:
    names = names_in(vertex.params["toolsets"])
    return {name: _allowed(profile, _members(profile, name) or [], "open", "needs_grant") for name in names}


def _members(profile: ProfileParts, name: str) -> list[str] | None:
    """A single tool may be named in place of a toolset. None if the name is of neither."""
    toolsets = {known.casefold(): tools for known, tools in profile.toolbox.toolsets.items()}
    if name.casefold() in toolsets:
        return toolsets[name.casefold()]
    schema = profile.toolbox.schema_of(name)
    return [schema["name"]] if schema else None


def _allowed(profile: ProfileParts, tools: list[str], *levels: str) -> list[str]:
    toolbox = profile.toolbox
    return [one for one in tools if one in toolbox.schemas and agent_access(one, toolbox, profile.settings) in levels]


def _why_none(profile: ProfileParts, name: str) -> str:
    members = _members(profile, name)
    if members is None:
        known = [
            one for one, tools in profile.toolbox.toolsets.items() if _allowed(profile, tools, "open", "needs_grant")
        ]
        listed = ", ".join(sorted(one for one in known if not one.startswith(("hermes-", "mcp-"))))
        return f"Hermes has no toolset named {name}. It has: {listed}."
    if members:
        return f"An Agent node can't have {name}, which would work outside its limits or wait for a person."
    return f"No tool of the toolset {name} is enabled and set up. See to that with `hermes tools`."
