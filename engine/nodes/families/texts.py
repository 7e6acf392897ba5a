"""The nodes that make text, cut it into a list, and join one."""

from engine.errors import InvalidInput
from engine.flow.checks import NoneOfCheck
from engine.flow.expressions.scope import TOO_LONG
from engine.flow.model import Params
from engine.flow.ports import Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.flow.values import MAX_CHARACTERS, MAX_VALUES, as_list, to_text
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType, Values

_LIST_IN = Port("list", "json", required=True)
_LIST_OUT = (Port("list", "json"),)
_SEPARATOR = Setting(
    "separator", "line", "\n", help="Pick one, or type any text.", choices=("\n", "\n\n", "\t", " ", ",", ";")
)


def _template(params: Params, inputs: Values) -> Values:
    if len(params["template"]) > MAX_CHARACTERS:
        raise InvalidInput(TOO_LONG)
    return {"text": params["template"]}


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
    texts = [to_text(item) for item in as_list(inputs["list"])]
    if sum(map(len, texts)) + len(texts) * len(params["separator"]) > MAX_CHARACTERS:
        raise InvalidInput(TOO_LONG)
    return {"text": params["separator"].join(texts)}


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="text.template",
                title="Template",
                category="Text",
                description="Makes text from values: {{name}}, {{ item.title | upper }}, {% for %} and {% if %}.",
                icon="article",
                keywords=("format", "jinja", "expression", "message", "string"),
                outputs=(Port("text", "text"),),
                settings=(Setting("template", "text", "{{text}}", help="Each name in {{ … }} adds an input."),),
                summary=("template",),
            ),
            compute=_template,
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
    ]
