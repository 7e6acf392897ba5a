"""Turns a tool's JSON Schema into ports and a form."""

from typing import Any

from engine.flow.catalog import ToolForm
from engine.flow.ports import Port
from engine.flow.setting import Setting, SettingKind
from engine.nodes.files.arguments import takes_files
from engine.nodes.tools.toolbox import Schema

_KINDS: dict[str, tuple[SettingKind, str]] = {
    "string": ("line", "text"),
    "integer": ("integer", "number"),
    "number": ("number", "number"),
    "boolean": ("boolean", "boolean"),
}
_LONG_TEXTS = ("prompt", "content", "code", "command", "text", "message", "question", "body", "script")
_TEXT, _FLAG = {"type": "string"}, {"type": "boolean"}
# Hermes 0.22 no longer lists these arguments, but still takes them, and nodes saved on 0.19 have them.
_OLDER_ARGUMENTS: dict[str, dict[str, Any]] = {
    "patch": {"mode": {"enum": ["replace", "patch"], **_TEXT}, "patch": _TEXT},
    "terminal": {"notify_on_complete": _FLAG, "watch_patterns": {"type": "array"}},
    "skill_manage": {
        **dict.fromkeys(("action", "name", "content", "old_string", "new_string", "category"), _TEXT),
        **dict.fromkeys(("file_path", "file_content", "absorbed_into"), _TEXT),
        "replace_all": _FLAG,
    },
}


def with_older_arguments(tool: str, schema: Schema | None) -> Schema | None:
    if schema is None or tool not in _OLDER_ARGUMENTS:
        return schema
    parameters = schema["parameters"]
    older = {name: shape for name, shape in _OLDER_ARGUMENTS[tool].items() if name not in parameters["properties"]}
    # With two forms to choose from, no argument is needed by both. Hermes says which one is missing.
    required = parameters.get("required") if tool == "terminal" else []
    return schema | {"parameters": parameters | {"properties": parameters["properties"] | older, "required": required}}


def form_of_tool(schema: Schema) -> ToolForm:
    """A port and a setting for each argument, the required ones first. What is left blank is left to the tool."""
    parameters = schema.get("parameters") or {}
    required = parameters.get("required") or []
    properties = sorted((parameters.get("properties") or {}).items(), key=lambda item: item[0] not in required)
    pairs = [_argument(name, plain_shape(shape), name in required) for name, shape in properties]
    first_line, _, _ = str(schema.get("description") or "").strip().partition("\n")
    return ToolForm(first_line[:300], tuple(port for port, _ in pairs), tuple(setting for _, setting in pairs))


def plain_shape(shape: Any) -> dict[str, Any]:
    """An optional value, which schemas spell as a union with null, is treated as the value itself."""
    if not isinstance(shape, dict):
        return {}
    options = [
        o for o in shape.get("anyOf") or shape.get("oneOf") or [] if isinstance(o, dict) and o.get("type") != "null"
    ]
    shape = options[0] | shape if len(options) == 1 else shape
    if isinstance(shape.get("type"), list):
        types = [name for name in shape["type"] if name != "null"]
        return shape | {"type": types[0] if len(types) == 1 else None}
    return shape


def _argument(name: str, shape: dict[str, Any], required: bool) -> tuple[Port, Setting]:
    kind, port_type = _KINDS.get(str(shape.get("type")), ("json", "json" if shape.get("type") else "any"))
    choices = tuple(choice for choice in shape.get("enum") or () if choice is not None)
    if choices:
        kind = "choice"
    elif kind == "line" and name in _LONG_TEXTS:
        kind = "text"
    description = str(shape.get("description") or "")
    low, high = (bound if isinstance(bound := shape.get(key), int | float) else None for key in ("minimum", "maximum"))
    setting = Setting(name, kind, help=description, choices=choices, minimum=low, maximum=high)
    label = name.replace("_", " ") if "_" in name else ""
    if port_type in ("text", "json") and not choices and takes_files(name):
        is_list = shape.get("type") == "array"
        return Port(
            name, "any" if is_list or port_type == "text" else port_type, required, multi=is_list, label=label
        ), setting
    return Port(name, port_type, required, label=label), setting
