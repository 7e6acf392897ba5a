"""The nodes that branch and loop. The scheduler gives Merge, For each and Collect their special timing."""

from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.checks import (
    ComparisonCheck,
)
from engine.flow.json_text import lines_in
from engine.flow.model import Params
from engine.flow.ports import CasePorts, Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.flow.values import check_size, read_as_json
from engine.nodes.catalog import Catalog
from engine.nodes.comparisons import IF_OPERATORS, SWITCH_OPERATORS, holds
from engine.nodes.definition import NodeType, Values

_VALUE = Port("value", required=True)
_CASE_SENSITIVE = Setting("case_sensitive", "boolean", False, "Match upper and lower case")
_TEST_LABELS = {
    "not contains": "does not contain",
    "not equals": "does not equal",
    "regex": "matches a regular expression",
    ">": "is more than",
    ">=": "is at least",
    "<": "is less than",
    "<=": "is at most",
    "empty": "is empty",
    "not empty": "is not empty",
}
_WITH_A_TEST = ("op", IF_OPERATORS)
_CONDITION = Setting(
    "condition",
    "text",
    "",
    help="No braces. Each name in it but value adds an input.",
    syntax="expression",
    example="value.total > 100",
    required=True,
)
_SHAPE_HELP = "The types, fields, lines and bounds that the value must have. Take out what is too strict."


def _if(params: Params, inputs: Values) -> Values:
    if params["op"] == "expression":
        return {"true" if params["condition"].holds() else "false": inputs["value"]}
    other = params["compare"] if inputs.get("compare") is None else inputs["compare"]
    return {
        "true" if holds(params["op"], inputs["value"], other, params["case_sensitive"]) else "false": inputs["value"]
    }


def _check(params: Params, inputs: Values) -> Values:
    if not params["condition"].holds():
        raise InvalidInput(params["message"].render().strip() or "Its condition does not hold.")
    return {"value": inputs.get("value")}


def _check_shape(params: Params, inputs: Values) -> Values:
    from engine.nodes.shapes import differences, read_shape, with_error_output

    value = with_error_output(inputs["value"], inputs.get("stderr"))
    if difference := next(differences(value, read_shape(params["shape"])), ""):
        raise InvalidInput(difference)
    return {"value": inputs["value"]}


def _require_shape(params: Params) -> None:
    from engine.nodes.shapes import read_shape

    read_shape(params["shape"])


def _switch(params: Params, inputs: Values) -> Values:
    # Rendered here, so that a case that comes out blank or as a list keeps its output.
    cases = params["cases"].render()
    if not isinstance(cases, list):
        raise InvalidInput("Each case is one line, so it takes {{ … }} but no {% … %}.")
    for number, case in enumerate(cases, 1):
        if holds(params["op"], inputs["value"], case, params["case_sensitive"]):
            return {f"case{number}": inputs["value"]}
    return {"default": inputs["value"]}


def _items(params: Params, inputs: Values) -> Values:
    value = inputs["list"]
    if isinstance(value, str):
        try:
            parsed = read_as_json(value)
        except InvalidInput as error:
            raise InvalidInput(f"{error} To loop over its lines as they are, put a Split before this node.") from None
        value = parsed if isinstance(parsed, list | dict) else check_size(lines_in(value))
    items = value if isinstance(value, list) else [] if value is None else [value]
    return {"item": items[: params["limit"] or None], "available": len(items)}


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="logic.if",
                title="If",
                category="Logic",
                description="Sends a value one way or the other. Nodes on the other side are skipped.",
                icon="git-branch",
                inputs=(_VALUE, Port("compare")),
                outputs=(Port("true"), Port("false")),
                settings=(
                    Setting(
                        "op",
                        "choice",
                        "contains",
                        "Test",
                        choices=(*IF_OPERATORS, "expression"),
                        choice_labels=(*(_TEST_LABELS.get(op, op) for op in IF_OPERATORS), "a condition holds"),
                    ),
                    replace(_CONDITION, shown_if=("op", ("expression",))),
                    Setting("compare", "line", "", help="Used when nothing is wired in.", shown_if=_WITH_A_TEST),
                    replace(_CASE_SENSITIVE, shown_if=_WITH_A_TEST),
                ),
                summary=("op", "compare", "condition"),
                keywords=("condition", "branch", "else", "compare"),
                checks=(ComparisonCheck("compare"),),
            ),
            compute=_if,
        ),
        NodeType(
            NodeSpec(
                id="logic.check",
                title="Check",
                category="Logic",
                description="Passes a value on if a condition holds, and otherwise fails the run with your message.",
                icon="check-square",
                keywords=("stop and error", "assert", "validate", "fail", "guard", "require"),
                inputs=(Port("value"),),
                outputs=(Port("value"),),
                settings=(
                    _CONDITION,
                    Setting(
                        "message",
                        "text",
                        "",
                        help="The error when the condition does not hold.",
                        example="Only {{ value | length }} rows came.",
                        filled_by_node=True,
                    ),
                ),
                summary=("condition",),
            ),
            compute=_check,
        ),
        NodeType(
            NodeSpec(
                id="logic.shape",
                title="Check shape",
                category="Logic",
                description="Passes a value on if it has the usual types, fields and lines, or else fails the run.",
                icon="shield-check",
                keywords=("validate", "schema", "guard", "format"),
                inputs=(_VALUE, Port("stderr", "text")),
                outputs=(Port("value"),),
                settings=(Setting("shape", "json", "{}", help=_SHAPE_HELP, syntax="plain"),),
            ),
            compute=_check_shape,
            check=_require_shape,
        ),
        NodeType(
            NodeSpec(
                id="logic.switch",
                title="Switch",
                category="Logic",
                description="Sends a value to the first case that matches.",
                icon="tree-structure",
                inputs=(_VALUE,),
                more_outputs=CasePorts("cases"),
                settings=(
                    Setting("cases", "list", [], help="One on each line. Each adds an output.", filled_by_node=True),
                    Setting("op", "choice", "equals", "Test", choices=SWITCH_OPERATORS),
                    _CASE_SENSITIVE,
                ),
                summary=("op",),
                checks=(ComparisonCheck("cases"),),
            ),
            compute=_switch,
        ),
        NodeType(
            NodeSpec(
                id="logic.merge",
                title="Merge",
                category="Logic",
                description="Joins branches again: passes on the first wire that carries a value.",
                icon="git-merge",
                role="merge",
                inputs=(Port("value", required=True, multi=True),),
                outputs=(Port("value"),),
            ),
            compute=lambda params, inputs: {"value": inputs["value"][0]},
        ),
        NodeType(
            NodeSpec(
                id="logic.foreach",
                title="For each",
                category="Logic",
                description="Runs the nodes after it once for each item of a list, or each line of a text.",
                icon="repeat",
                keywords=("loop", "loop over items", "split out", "split in batches"),
                role="loop",
                inputs=(Port("list", required=True),),
                outputs=(Port("item"), Port("index", "number")),
                settings=(
                    Setting("limit", "integer", help="Use only this many items. Blank or 0 uses all.", minimum=0),
                    Setting(
                        "on_item_error",
                        "choice",
                        "finish",
                        "When an item fails",
                        choices=("finish", "stop", "continue"),
                        choice_labels=(
                            "Finish the others, then fail",
                            "Stop, and start no more",
                            "Continue, and report it",
                        ),
                        syntax="plain",
                    ),
                ),
                summary=("limit",),
            ),
            compute=_items,
        ),
        NodeType(
            NodeSpec(
                id="logic.collect",
                title="Collect",
                category="Logic",
                description="Ends a loop: gathers each item's value into a list, in order.",
                icon="stack",
                keywords=("aggregate", "gather"),
                role="collect",
                inputs=(_VALUE,),
                outputs=(Port("list"), Port("failed", "json")),
            ),
            compute=lambda params, inputs: inputs,
        ),
    ]
