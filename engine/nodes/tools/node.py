"""The node that stands for one Hermes or MCP tool."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from engine.bridge.results import text_of
from engine.errors import InvalidInput, Refused
from engine.flow.catalog import tool_spec
from engine.flow.expressions.bound import BoundTemplate
from engine.flow.graph import Vertex
from engine.flow.ports import AFTER
from engine.flow.setting import CALL_SETTINGS, ON_ERROR
from engine.flow.tool_code import fill_code, outline_of
from engine.flow.tools import CODE_ARGUMENTS, TOOL_PREFIX
from engine.flow.values import all_media, coerce, defuse, is_empty, read_as_json, to_json, to_text
from engine.home.yaml_text import section
from engine.nodes.definition import Call, Consent, NodeType, Values
from engine.nodes.files.arguments import as_argument, form_of
from engine.nodes.profile_parts import ProfileParts
from engine.nodes.steps.evaluated_text import may_run_a_value
from engine.nodes.tools.calls import refuse_without_settings, use_tool
from engine.nodes.tools.code_arguments import show_to_person
from engine.nodes.tools.schema import form_of_tool, with_older_arguments
from engine.nodes.tools.toolbox import FORBIDDEN_TOOLS, Schema, access
from engine.storage.files import file_digest

# Read-only and slow or paid. Searches of local files are left out: nothing would notice a new file.
_REUSED_BY_DEFAULT = ("read_file", "web_search", "web_extract", "vision_analyze")
_READ_ONLY = (*_REUSED_BY_DEFAULT, "search_files", "skills_list", "skill_view")


def tool_node(tool: str, profile: ProfileParts) -> NodeType:
    schema = with_older_arguments(tool, profile.toolbox.schema_of(tool))
    level = access(tool, profile.settings)
    is_offered = level == "open" and tool in profile.toolbox.schemas
    spec = tool_spec(tool, None if schema is None else form_of_tool(schema), FORBIDDEN_TOOLS)

    def permit(call: Call) -> None:
        refuse_without_settings(call)
        if level == "never":
            raise Refused(spec.unavailable)
        if schema is None:
            # Fails with the real cause when Hermes itself is missing.
            call.services.toolbox.refresh(call.cancellation, [tool])
            raise Refused(spec.unavailable)
        known = {*call.vertex.inputs, *(setting.name for setting in (*CALL_SETTINGS, ON_ERROR))}
        # Left out unseen, an argument such as `dry_run` would change what the call does.
        if dropped := [name for name, value in call.vertex.params.items() if value and name not in known]:
            raise InvalidInput(f"{tool} no longer takes {', '.join(dropped)}. Add the node anew, and check its form.")

    def perform(call: Call) -> Values:
        arguments = tool_arguments(call, schema or {})
        show_to_person(call, tool, arguments, [*call.vertex.wired_code, *_unquotable_code(call, tool)])
        result = use_tool(call, tool, arguments)
        text = text_of(result)
        return {
            "result": result,
            "text": to_text(result) if text is None else text,
            "media": _media(call, tool, result),
        }

    # A front end can't tell whether the settings block a tool that is not listed.
    may_need_grant = level == "needs_grant" or tool not in profile.toolbox.schemas
    return NodeType(
        replace(spec, hidden=not is_offered, may_need_grant=may_need_grant),
        permit=permit,
        consents=(lambda vertex: [_consent(tool, vertex)]) if level == "needs_grant" else None,
        perform=perform,
        effects="none" if tool in _READ_ONLY else "possible",
        reuse="briefly" if tool in _REUSED_BY_DEFAULT else "opt_in",
        fingerprint=lambda call: _fingerprint(call, tool, schema or {}),
    )


def tool_arguments(call: Call, schema: Schema) -> dict[str, Any]:
    """A wire beats the form, except that a list of files starts with the form's. Blanks are left out."""
    shapes = (schema.get("parameters") or {}).get("properties") or {}
    arguments = {}
    for port in call.vertex.spec.inputs:
        if port == AFTER:
            continue
        name = port.name
        shape = shapes[name] if isinstance(shapes.get(name), dict) else {}
        typed, value = call.params.get(name), call.inputs.get(name)
        if isinstance(typed, BoundTemplate):
            typed = (
                fill_code(typed.pieces(), _language(call, name)) if typed.template.has_expressions else typed.render()
            )
        # A value that an expression gave may be a file of the run. What is typed can't be.
        typed = typed if call.vertex.parsed(name) else defuse(typed)
        typed = to_json(typed) if port.type == "json" or port.multi else typed
        if port.multi:
            value = [item for part in (typed, *map(read_as_json, value or ())) for item in _as_list(part)] or None
        elif value is None:
            value = typed
        elif shape.get("type") == "string" and port.type == "any":
            value = coerce(value, "file" if all_media(value) else "text")
        if value is None or (is_empty(value) and not port.required):
            continue
        arguments[name] = as_argument(call, _as_list(value) if shape.get("type") == "array" else value, form_of(name))
    return arguments


def _language(call: Call, argument: str) -> str:
    return CODE_ARGUMENTS[call.vertex.spec.id.removeprefix(TOOL_PREFIX), argument]


def _unquotable_code(call: Call, tool: str) -> Iterator[str]:
    """The code arguments in which an expression has put a value where quoting can't keep it from being run."""
    for name in call.vertex.spec.code_inputs:
        typed = call.params.get(name)
        if isinstance(typed, BoundTemplate) and typed.template.has_expressions and name not in call.vertex.wired_code:
            pieces, language = typed.pieces(), CODE_ARGUMENTS[tool, name]
            if may_run_a_value(outline_of(pieces), fill_code(pieces, language), language):
                yield name


def _as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if is_empty(value) else [value]


def _media(call: Call, tool: str, result: Any) -> Any:
    """A file that is left out fails the node only when something downstream is waiting for one."""
    from engine.nodes.files.importing import import_media, one_or_list

    found, faults = import_media(call, tool, result)
    if faults and any(edge.source_port == "media" for edge in call.vertex.outgoing):
        raise InvalidInput(" ".join(faults[:3]))
    if faults:
        call.info["note"] = " ".join(faults[:3])
    return one_or_list(found)


def _consent(tool: str, vertex: Vertex) -> Consent:
    wires = vertex.data_wires
    own = {setting.name for setting in CALL_SETTINGS}
    arguments = {name: value for name, value in vertex.node.params.items() if name not in own}
    fed = f" Wires supply its {', '.join(port for port, _, _ in wires)}." if wires else ""
    question = f"Let this node call the blocked tool {tool} with these arguments, also unattended?{fed}"
    return Consent("tool", [tool, arguments, wires], question)


def _fingerprint(call: Call, tool: str, schema: Schema) -> Any:
    # In a container or over SSH, a path names another file than it does here.
    if tool == "read_file" and section(call.services.settings.config, "terminal").get("backend", "local") != "local":
        return None
    arguments, files = tool_arguments(call, schema), {}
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
