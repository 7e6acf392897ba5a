"""The nodes that work on whole lists, and Compute. Those that only pick or order items check no size: it can't grow."""

from collections.abc import Hashable
from itertools import compress
from typing import Any

from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.expressions.bound import BoundExpression
from engine.flow.expressions.keys import grouped, match_keys, refuse_mixed_keys, sort_keys
from engine.flow.expressions.operators import MAX_ITEMS, described
from engine.flow.model import Params
from engine.flow.ports import Port
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.flow.values import as_list, canonical, check_size, is_empty, json_setting
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType, Values

_LIST_IN = Port("list", "json", required=True)
_LIST_OUT = (Port("list", "json"),)
_NO_KEYS = match_keys([None, ""])
_BY_KEY = ("mode", ("join", "left join", "only in a"))
_OF_AN_ITEM = "No braces. item is each item, and index its number."


def _of_item(name: str, label: str, example: str, help: str = "", required: bool = False) -> Setting:
    return Setting(
        name,
        "text",
        "",
        label,
        f"{_OF_AN_ITEM} {help}".strip(),
        syntax="expression",
        given=("item", "index"),
        example=example,
        required=required,
    )


def _keys(key: BoundExpression | None, items: list[Any], of: str = "") -> list[Any]:
    return key.each(items, of) if key else items


def _filter(params: Params, inputs: Values) -> Values:
    items = as_list(inputs["list"])
    if params["op"] == "where":
        return {"list": list(compress(items, params["where"].holds_for_each(items)))}
    if params["op"] == "not empty":
        return {"list": [item for item in items if not is_empty(item)]}
    compare = params["compare"]
    value = inputs["compare"] if "compare" in inputs else compare.render()
    if "compare" not in inputs and not compare.template.is_single:
        value = json_setting(value, "Compare")
    wanted = canonical(value)
    return {"list": [item for item in items if canonical(item) == wanted]}


def _map(params: Params, inputs: Values) -> Values:
    return {"list": check_size(params["to"].each(as_list(inputs["list"])))}


def _sort(params: Params, inputs: Values) -> Values:
    items = as_list(inputs["list"])
    keys = sort_keys(params["by"].each(items, keep_dates=True) if params["by"] else items)
    order = sorted(range(len(items)), key=keys.__getitem__, reverse=params["descending"])
    return {"list": [items[place] for place in order[: params["limit"] or None]]}


def _group(params: Params, inputs: Values) -> Values:
    items = as_list(inputs["list"])
    groups = grouped(items, _keys(params["by"], items))
    return {"list": [{"key": key, "items": members} for key, members in groups]}


def _deduplicate(params: Params, inputs: Values) -> Values:
    items = as_list(inputs["list"])
    keys = match_keys(_keys(params["key"], items))
    if params["key"]:
        refuse_mixed_keys(set(keys))
    first: dict[Hashable, Any] = {}
    for item, key in zip(items, keys, strict=True):
        # Items that have no key are not known to be the same.
        first.setdefault(object() if params["key"] and key in _NO_KEYS else key, item)
    return {"list": list(first.values())}


def _combine(params: Params, inputs: Values) -> Values:
    a, b = as_list(inputs["a"], "Input a"), as_list(inputs["b"], "Input b")
    if params["mode"] == "append":
        return {"list": check_size(a + b)}
    if params["mode"] != "only in a" and not params["key"]:
        raise InvalidInput("To join, it needs a key, such as item.id.")
    keys_a = match_keys(_keys(params["key"], a, "a"))
    keys_b = match_keys(_keys(params["key_b"] or params["key"], b, "b"))
    refuse_mixed_keys({*keys_a, *keys_b})
    partners: dict[Hashable, list[Any]] = {}
    for item, key in zip(b, keys_b, strict=True):
        if not (params["key"] and key in _NO_KEYS):
            partners.setdefault(key, []).append(item)
    if params["mode"] == "only in a":
        return {"list": [item for item, key in zip(a, keys_a, strict=True) if key not in partners]}
    if sum(len(partners.get(key, ())) for key in keys_a) > MAX_ITEMS:
        raise InvalidInput("The join would give too many items, since many have the same key.")
    without_partner: list[Any] = [{}] if params["mode"] == "left join" else []
    pairs = ((item, other) for item, key in zip(a, keys_a, strict=True) for other in partners.get(key, without_partner))
    return {"list": check_size([_joined(item, other) for item, other in pairs])}


def _joined(item: Any, other: Any) -> dict[str, Any]:
    """A field that both have with different values is kept twice: that of b as `name_b`."""
    for side in (item, other):
        if type(side) is not dict:
            raise InvalidInput(f"A join takes lists of objects, but one item is {described(side)}.")
    joined = item.copy()
    for name, value in other.items():
        while name in joined and joined[name] != value:
            name += "_b"
        joined[name] = value
    return joined


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="data.compute",
                title="Compute",
                category="JSON",
                description="Gives the value of an expression: a sum, a date, a part of an object, or a new one.",
                icon="hash",
                keywords=("set", "edit fields", "date", "math", "expression", "formula", "calculate", "now", "regex"),
                outputs=(Port("value"),),
                settings=(
                    Setting(
                        "expression",
                        "text",
                        "",
                        help="With no braces. Each name in it adds an input.",
                        syntax="expression",
                        example='rows | sum(attribute="price")',
                        required=True,
                    ),
                ),
                summary=("expression",),
            ),
            compute=lambda params, inputs: {"value": params["expression"]()},
        ),
        NodeType(
            NodeSpec(
                id="list.filter",
                title="Filter",
                category="Lists",
                description="Keeps the items for which a condition holds, that are not empty, or that equal a value.",
                icon="funnel",
                keywords=("where", "select", "keep", "remove", "condition"),
                inputs=(_LIST_IN, Port("compare")),
                outputs=_LIST_OUT,
                settings=(
                    Setting(
                        "op",
                        "choice",
                        "not empty",
                        "Keep items",
                        choices=("not empty", "equals", "where"),
                        choice_labels=("that are not empty", "that equal a value", "where a condition holds"),
                    ),
                    replace(_of_item("where", "Where", "item.price > 10", required=True), shown_if=("op", ("where",))),
                    Setting(
                        "compare",
                        "json",
                        "null",
                        help='JSON, so text needs its "quotes". Used when nothing is wired in.',
                        filled_by_node=True,
                        shown_if=("op", ("not empty", "equals")),
                    ),
                ),
                summary=("op", "where"),
            ),
            compute=_filter,
        ),
        NodeType(
            NodeSpec(
                id="list.map",
                title="Map",
                category="Lists",
                description="Makes a new item from each item.",
                icon="pencil-line",
                keywords=("set", "edit fields", "transform", "rename", "pluck", "column", "each"),
                inputs=(_LIST_IN,),
                outputs=_LIST_OUT,
                settings=(
                    _of_item("to", "To", '{"name": item.name, "total": item.price * item.count}', required=True),
                ),
                summary=("to",),
            ),
            compute=_map,
        ),
        NodeType(
            NodeSpec(
                id="list.sort",
                title="Sort",
                category="Lists",
                description="Puts items in order, and may keep only the first few. Equal items keep their order.",
                icon="list-bullets",
                keywords=("order", "top", "limit", "rank", "newest", "largest"),
                inputs=(_LIST_IN,),
                outputs=_LIST_OUT,
                settings=(
                    _of_item("by", "By", "item.price", "A list sorts by several. Blank sorts the items themselves."),
                    Setting("descending", "boolean", False, "Largest first"),
                    Setting("limit", "integer", help="Keep only this many items. Blank or 0 keeps all.", minimum=0),
                ),
                summary=("by", "descending", "limit"),
            ),
            compute=_sort,
        ),
        NodeType(
            NodeSpec(
                id="list.group",
                title="Group",
                category="Lists",
                description="Gathers the items that have the same key into {key, items}, in the order first seen.",
                icon="stack",
                keywords=("summarize", "aggregate", "pivot", "count", "bucket", "group by"),
                inputs=(_LIST_IN,),
                outputs=_LIST_OUT,
                settings=(_of_item("by", "By", "item.region", "Blank groups equal items."),),
                summary=("by",),
            ),
            compute=_group,
        ),
        NodeType(
            NodeSpec(
                id="list.combine",
                title="Combine",
                category="Lists",
                description="Makes one list of two: appended, joined by a key, or the items only in the first.",
                icon="git-merge",
                keywords=("merge", "join", "append", "concat", "lookup", "difference", "compare datasets"),
                inputs=(Port("a", "json", required=True), Port("b", "json", required=True)),
                outputs=_LIST_OUT,
                settings=(
                    Setting(
                        "mode",
                        "choice",
                        "append",
                        help="A join gives one object for each pair. A left join also keeps the items of a with none.",
                        choices=("append", "join", "left join", "only in a"),
                        choice_labels=("Append b to a", "Join by key", "Join by key, and keep all of a", "Only in a"),
                        other_spellings={
                            "concat": "append",
                            "inner join": "join",
                            "only a": "only in a",
                            "difference": "only in a",
                            "left": "left join",
                            "inner": "join",
                        },
                    ),
                    replace(_of_item("key", "Key", "item.id", "Blank compares whole items."), shown_if=_BY_KEY),
                    replace(_of_item("key_b", "Key in b", "item.user_id", "Blank is the same key."), shown_if=_BY_KEY),
                ),
                summary=("mode", "key"),
            ),
            compute=_combine,
        ),
        NodeType(
            NodeSpec(
                id="list.deduplicate",
                title="Deduplicate",
                category="Lists",
                description="Keeps the first of the items that are equal, or have the same key.",
                icon="copy-simple",
                keywords=("remove duplicates", "unique", "distinct"),
                inputs=(_LIST_IN,),
                outputs=_LIST_OUT,
                settings=(_of_item("key", "Key", "item.email | lower", "Blank compares whole items."),),
                summary=("key",),
            ),
            compute=_deduplicate,
        ),
    ]
