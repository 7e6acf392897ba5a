"""The node that stands for one Hermes or MCP tool."""

from pathlib import Path
from typing import Any

from engine.bridge.results import text_of
from engine.errors import Refused
from engine.flow.graph import Vertex
from engine.flow.spec import Port
from engine.flow.values import is_empty, media_of, to_json, to_text
from engine.nodes.definition import CALL_SETTINGS, Call, Consent, NodeType, Values
from engine.nodes.services import Services
from engine.nodes.tool_calls import refuse_without_settings, use_tool
from engine.nodes.tool_schema import arguments_of
from engine.nodes.toolbox import Schema, access
from engine.storage.files import file_digest

# Read-only and slow or paid. Searches of local files are left out: nothing would notice a new file.
_REUSED_BY_DEFAULT = ("read_file", "web_search", "web_extract", "vision_analyze")
_OUTPUTS = (Port("result", "json"), Port("text", "text"), Port("media"))


def tool_node(type_id: str, tool: str, services: Services) -> NodeType:
    schema = services.toolbox.schemas.get(tool)
    level = access(tool, services.settings)
    inputs, settings = arguments_of(schema or {})
    unavailable = ""
    if level == "never":
        unavailable = f"{tool} can never be called from a flow."
    elif schema is None:
        unavailable = f"Hermes has no enabled tool named {tool}. Enable it with `hermes tools`, or remove this node."

    def permit(call: Call) -> None:
        refuse_without_settings(call)
        if level == "never":
            raise Refused(unavailable)
        if schema is None:
            # Fails with the real cause when Hermes itself is missing.
            call.services.toolbox.refresh(call.cancellation)
            raise Refused(unavailable)

    def perform(call: Call) -> Values:
        result = use_tool(call, tool, tool_arguments(call, schema or {}))
        text = text_of(result)
        return {"result": result, "text": to_text(result) if text is None else text, "media": None}

    server, _, name = tool.removeprefix("mcp__").rpartition("__")
    taken = {setting.name for setting in settings}
    return NodeType(
        id=type_id,
        title=name.replace("_", " ").capitalize(),
        category=f"MCP: {server}" if server else "Tools",
        description=str((schema or {}).get("description") or "").strip().partition("\n")[0][:300],
        icon="puzzle-piece" if server else "wrench",
        inputs=inputs,
        outputs=_OUTPUTS,
        settings=(*settings, *(setting for setting in CALL_SETTINGS if setting.name not in taken)),
        summary=tuple(port.name for port in inputs),
        unavailable=unavailable,
        ports_unknown=schema is None,
        hidden=level != "open" or schema is None,
        permit=permit,
        consents=(lambda vertex: [_consent(tool, vertex)]) if level == "needs_grant" else None,
        perform=perform,
        reuse="briefly" if tool in _REUSED_BY_DEFAULT else "opt_in",
        fingerprint=lambda call: _fingerprint(tool, schema or {}, tool_arguments(call, schema or {})),
    )


def tool_arguments(call: Call, schema: Schema) -> dict[str, Any]:
    """A wire beats the form, and blanks are left out."""
    shapes = (schema.get("parameters") or {}).get("properties") or {}
    arguments = {}
    for name, port in call.vertex.inputs.items():
        value = call.inputs.get(name)
        if value is None:
            value = to_json(call.params.get(name)) if port.type == "json" else call.params.get(name)
        if value is None or (is_empty(value) and not port.required):
            continue
        shape = shapes.get(name)
        if isinstance(shape, dict) and shape.get("type") == "array" and not isinstance(value, list):
            value = [value]
        arguments[name] = _with_paths(value)
    return arguments


def _with_paths(value: Any) -> Any:
    if media := media_of(value):
        return media["path"]
    return [_with_paths(item) for item in value] if isinstance(value, list) else value


def _consent(tool: str, vertex: Vertex) -> Consent:
    wires = sorted((edge.target_port, edge.source, edge.source_port) for edge in vertex.incoming)
    own = {setting.name for setting in CALL_SETTINGS}
    arguments = {name: value for name, value in vertex.node.params.items() if name not in own}
    fed = f" Wires supply its {', '.join(port for port, _, _ in wires)}." if wires else ""
    question = f"Let this node call the blocked tool {tool} with these arguments, also unattended?{fed}"
    return Consent("tool", [tool, arguments, wires], question)


def _fingerprint(tool: str, schema: Schema, arguments: dict[str, Any]) -> Any:
    files = {}
    for value in arguments.values():
        if isinstance(value, str) and len(value) < 4096 and value.startswith(("/", "~", ":\\"), value[1:2] == ":"):
            try:
                if (path := Path(value).expanduser()).is_file():
                    files[value] = file_digest(path)
            except (OSError, RuntimeError, ValueError):
                return None
    # A path that only Hermes can resolve may change unseen.
    source = str(arguments.get("path") or arguments.get("image_url") or "")
    if tool in ("read_file", "vision_analyze") and source not in files and not source.startswith(("http", "data:")):
        return None
    return [schema, files]
