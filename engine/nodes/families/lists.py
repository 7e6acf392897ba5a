"""The nodes that work on text and on lists."""

from typing import Any

from engine.errors import InvalidInput
from engine.flow.checks import (
    FillableCheck,
    NoneOfCheck,
)
from engine.flow.model import Params
from engine.flow.placeholders import TOO_LONG, fill
from engine.flow.ports import PlaceholderPorts, Port
from engine.flow.spec import NodeSpec, Setting
from engine.flow.values import MAX_CHARACTERS, MAX_VALUES, canonical, is_empty, json_setting, sample, to_text
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType, Values

_LIST_IN = Port("list", "json", required=True)
_LIST_OUT = (Port("list", "json"),)
_SEPARATOR = Setting(
    "separator", "line", "\n", help="Pick one, or type any text.", choices=("\n", "\n\n", "\t", " ", ",", ";")
)


def _items(inputs: Values) -> list[Any]:
    if not isinstance(inputs["list"], list):
        raise InvalidInput(f"It needs a list, but got {sample(inputs['list'])}.")
    return inputs["list"]


def _split(params: Params, inputs: Values) -> Values:
    text = inputs["text"] or ""
    if "\n" in params["separator"] and "\r" not in params["separator"]:
        text = text.replace("\r\n", "\n")
    parts = text.split(params["separator"], MAX_VALUES)
    if len(parts) > MAX_VALUES:
        raise InvalidInput(f"It would give more than {MAX_VALUES:,} parts.")
    parts = [part.strip() for part in parts] if params["trim"] else parts
    return {"list": parts if params["keep_empty"] else [part for part in parts if part]}


def _join(params: Params, inputs: Values) -> Values:
    texts = [to_text(item) for item in _items(inputs)]
    if sum(map(len, texts)) + len(texts) * len(params["separator"]) > MAX_CHARACTERS:
        raise InvalidInput(TOO_LONG)
    return {"text": params["separator"].join(texts)}


def _filter(params: Params, inputs: Values) -> Values:
    if params["op"] == "not empty":
        return {"list": [item for item in _items(inputs) if not is_empty(item)]}
    wanted = canonical(inputs["compare"] if "compare" in inputs else json_setting(params["compare"], "Compare"))
    return {"list": [item for item in _items(inputs) if canonical(item) == wanted]}


def _deduplicate(params: Params, inputs: Values) -> Values:
    first: dict[bytes, Any] = {}
    for item in _items(inputs):
        first.setdefault(canonical(item), item)
    return {"list": list(first.values())}


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="text.template",
                title="Template",
                category="Text",
                description="Fills each {{name}} from the input of that name.",
                icon="article",
                more_inputs=PlaceholderPorts(("template",)),
                outputs=(Port("text", "text"),),
                settings=(Setting("template", "text", "{{text}}", help="Each {{name}} adds an input."),),
                summary=("template",),
                checks=(FillableCheck(("template",)),),
            ),
            compute=lambda params, inputs: {"text": fill(params["template"], inputs)},
        ),
        NodeType(
            NodeSpec(
                id="text.split",
                title="Split",
                category="Text",
                description="Cuts text into a list.",
                icon="scissors",
                inputs=(Port("text", "text", required=True),),
                outputs=_LIST_OUT,
                settings=(
                    _SEPARATOR,
                    Setting("trim", "boolean", False, "Trim each part"),
                    Setting("keep_empty", "boolean", True, "Keep empty parts"),
                ),
                summary=("separator",),
                checks=(NoneOfCheck("separator", ("",), "The separator can't be empty."),),
            ),
            compute=_split,
        ),
        NodeType(
            NodeSpec(
                id="text.join",
                title="Join",
                category="Text",
                description="Joins a list into one text.",
                icon="link-simple-horizontal",
                inputs=(_LIST_IN,),
                outputs=(Port("text", "text"),),
                settings=(_SEPARATOR,),
                summary=("separator",),
            ),
            compute=_join,
        ),
        NodeType(
            NodeSpec(
                id="list.filter",
                title="Filter",
                category="Lists",
                description="Keeps the items that are not empty, or that equal a value.",
                icon="funnel",
                inputs=(_LIST_IN, Port("compare")),
                outputs=_LIST_OUT,
                settings=(
                    Setting("op", "choice", "not empty", "Keep items that are", choices=("not empty", "equals")),
                    Setting(
                        "compare",
                        "json",
                        "null",
                        help='JSON, so text needs its "quotes". Used when nothing is wired in.',
                    ),
                ),
                summary=("op",),
            ),
            compute=_filter,
        ),
        NodeType(
            NodeSpec(
                id="list.deduplicate",
                title="Deduplicate",
                category="Lists",
                description="Keeps the first of each equal item.",
                icon="copy-simple",
                inputs=(_LIST_IN,),
                outputs=_LIST_OUT,
            ),
            compute=_deduplicate,
        ),
    ]
