"""Constants, and the two nodes that are there to be looked at."""

from typing import Any

from engine.flow.json_text import json_in
from engine.flow.spec import Port, Setting
from engine.flow.values import check_size, defuse
from engine.nodes.definition import NodeType
from engine.nodes.services import Services
from engine.storage.files import parse_json


def json_setting(value: Any, title: str) -> Any:
    """Text is parsed; anything else is JSON already."""
    if isinstance(value, str):
        # Text that is no JSON at all is parsed again, for the message that names the line.
        found = json_in(value)
        value = found.value if found else parse_json(value, title)
    return defuse(check_size(value))


def node_types(services: Services) -> list[NodeType]:
    return [
        NodeType(
            id="input.text",
            title="Text",
            category="Inputs",
            description="A piece of text.",
            icon="text-t",
            role="input",
            outputs=(Port("text", "text"),),
            settings=(Setting("value", "text", ""),),
            summary=("value",),
            check=lambda params: check_size(params["value"]),
            compute=lambda params, inputs: {"text": params["value"]},
        ),
        NodeType(
            id="input.number",
            title="Number",
            category="Inputs",
            description="A number. Blank is 0.",
            icon="hash",
            role="input",
            outputs=(Port("number", "number"),),
            settings=(Setting("value", "number", 0),),
            summary=("value",),
            compute=lambda params, inputs: {"number": params["value"]},
        ),
        NodeType(
            id="input.json",
            title="JSON",
            category="Inputs",
            description="A list, an object or any other JSON value.",
            icon="brackets-curly",
            role="input",
            outputs=(Port("value", "json"),),
            settings=(Setting("value", "json", "{}"),),
            summary=("value",),
            check=lambda params: json_setting(params["value"], "The value"),
            compute=lambda params, inputs: {"value": json_setting(params["value"], "The value")},
        ),
        NodeType(
            id="input.any",
            title="Flow input",
            category="Inputs",
            description="Takes any value, such as a file, from the flow that runs this one.",
            icon="sign-in",
            role="input",
            outputs=(Port("value"),),
            settings=(Setting("value", "text", "", help="Used when no other flow supplies one."),),
            summary=("value",),
            check=lambda params: check_size(params["value"]),
            compute=lambda params, inputs: {"value": params["value"]},
        ),
        NodeType(
            id="output.preview",
            title="Preview",
            category="Output",
            description="Shows a value and passes it on. It marks a result of the flow.",
            icon="eye",
            inputs=(Port("value", required=True),),
            outputs=(Port("value"),),
            compute=lambda params, inputs: inputs,
        ),
        NodeType(
            id="note",
            title="Note",
            category="Output",
            description="A remark on the canvas. It never runs.",
            icon="note",
            role="note",
            settings=(Setting("text", "text", ""),),
            summary=("text",),
        ),
    ]
