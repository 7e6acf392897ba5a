"""The nodes that build JSON objects and read from them."""

import re
from functools import lru_cache
from typing import Any

from engine.errors import InvalidInput
from engine.flow.checks import NoneOfCheck
from engine.flow.expressions.operators import json_in_text
from engine.flow.model import Params
from engine.flow.ports import FieldPorts, Port, bare_names
from engine.flow.setting import Setting
from engine.flow.spec import NodeSpec
from engine.flow.values import RESERVED_KEYS, check_size, defuse, json_setting, sample
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType, Values


def _build(params: Params, inputs: Values) -> Values:
    fields = params["fields"]
    if (names := bare_names(fields.template.typed)) is not None and fields.template.is_plain:
        return {"value": check_size({name: inputs.get(name) for name in names})}
    value = fields.render()
    if isinstance(value, str) and fields.template.form == "json":
        value = json_setting(value, "Fields")
    if not isinstance(value, dict):
        raise InvalidInput('With expressions, write the fields as an object: {"title": "{{ item.title }}"}.')
    return {"value": check_size(value)}


def _set(params: Params, inputs: Values) -> Values:
    if not isinstance(inputs["data"], dict):
        raise InvalidInput(f"It needs an object, but got {sample(inputs['data'])}.")
    return {"value": defuse(check_size(inputs["data"] | {params["key"]: inputs.get("value")}))}


@lru_cache(maxsize=1024)
def _steps(path: str) -> tuple[str, ...]:
    return tuple(step for step in re.sub(r"\[\s*(-?\d+)\s*\]", r".\1", path.strip()).split(".") if step)


def _pick(params: Params, inputs: Values) -> Values:
    value = inputs["data"]
    for step in _steps(params["path"]):
        value = _child(json_in_text(value) if isinstance(value, str) else value, step, params["path"])
    return {"value": value}


def _child(value: Any, step: str, path: str) -> Any:
    try:
        if isinstance(value, dict):
            return value[step]
        if isinstance(value, list):
            return value[int(step)]
        found = sample(value)
    except KeyError:
        found = f"an object with the keys {', '.join(list(value)[:12]) or '(none)'}"
    except (IndexError, ValueError):
        found = f"a list of {len(value)}"
    raise InvalidInput(f"The path {path} stops at {step!r}: there is only {found}.")


def node_types(catalog: Catalog) -> list[NodeType]:
    return [
        NodeType(
            NodeSpec(
                id="json.build",
                title="Build object",
                category="JSON",
                description="Makes an object with one key for each {{name}}. Values keep their types.",
                icon="cube",
                more_inputs=FieldPorts("fields"),
                outputs=(Port("value", "json"),),
                settings=(
                    Setting(
                        "fields",
                        "json",
                        "{{value}}",
                        help='Each {{name}} adds an input and a key. Or an object: {"title": "{{ item.title }}"}.',
                        filled_by_node=True,
                    ),
                ),
            ),
            compute=_build,
        ),
        NodeType(
            NodeSpec(
                id="json.set",
                title="Set field",
                category="JSON",
                description="Copies an object with one top-level key set.",
                icon="pencil-line",
                inputs=(Port("data", "json", required=True), Port("value")),
                outputs=(Port("value", "json"),),
                settings=(Setting("key", "line", ""),),
                summary=("key",),
                checks=(
                    NoneOfCheck(
                        "key", ("", *RESERVED_KEYS), f"Give it a key other than {' and '.join(RESERVED_KEYS)}."
                    ),
                ),
            ),
            compute=_set,
        ),
        NodeType(
            NodeSpec(
                id="json.pick",
                title="Pick field",
                category="JSON",
                description="Takes one value out of an object or a list.",
                icon="crosshair-simple",
                inputs=(Port("data", required=True),),
                outputs=(Port("value"),),
                settings=(
                    Setting("path", "line", "", help="Such as items[0].title. An index of -1 is the last item."),
                ),
                summary=("path",),
            ),
            compute=_pick,
        ),
    ]
