"""The input nodes (Text, Number, JSON and Flow input), and Preview and Note."""

from engine.flow.checks import (
    JsonCheck,
    SizeCheck,
)
from engine.flow.ports import Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.flow.values import json_setting
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="input.text",
                title="Text",
                category="Inputs",
                description="A piece of text.",
                icon="text-t",
                role="input",
                outputs=(Port("text", "text"),),
                settings=(Setting("value", "text", ""),),
                summary=("value",),
                checks=(SizeCheck("value"),),
            ),
            compute=lambda params, inputs: {"text": params["value"]},
        ),
        NodeType(
            NodeSpec(
                id="input.number",
                title="Number",
                category="Inputs",
                description="A number. Blank is 0.",
                icon="hash",
                role="input",
                outputs=(Port("number", "number"),),
                settings=(Setting("value", "number", 0),),
                summary=("value",),
            ),
            compute=lambda params, inputs: {"number": params["value"]},
        ),
        NodeType(
            NodeSpec(
                id="input.json",
                title="JSON",
                category="Inputs",
                description="A list, an object or any other JSON value.",
                icon="brackets-curly",
                role="input",
                outputs=(Port("value", "json"),),
                settings=(Setting("value", "json", "{}"),),
                summary=("value",),
                checks=(JsonCheck("value", "The value"),),
            ),
            compute=lambda params, inputs: {"value": json_setting(params["value"], "The value")},
        ),
        NodeType(
            NodeSpec(
                id="input.any",
                title="Flow input",
                category="Inputs",
                description="Takes any value, such as a file, from the flow that runs this one.",
                icon="sign-in",
                role="input",
                outputs=(Port("value"),),
                settings=(Setting("value", "text", "", help="Used when no other flow supplies one."),),
                summary=("value",),
                checks=(SizeCheck("value"),),
            ),
            compute=lambda params, inputs: {"value": params["value"]},
        ),
        NodeType(
            NodeSpec(
                id="output.preview",
                title="Preview",
                category="Output",
                description="Shows a value and passes it on. It marks a result of the flow.",
                icon="eye",
                keywords=("output", "result", "show"),
                inputs=(Port("value", required=True),),
                outputs=(Port("value"),),
            ),
            compute=lambda params, inputs: inputs,
        ),
        NodeType(
            NodeSpec(
                id="note",
                title="Note",
                category="Output",
                description="A remark on the canvas. It never runs.",
                icon="note",
                keywords=("sticky note", "comment"),
                role="note",
                settings=(Setting("text", "text", ""),),
                summary=("text",),
            ),
        ),
    ]
