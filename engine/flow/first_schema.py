"""Flows of `clew-flow/1` and Arachne's, in which braces were plain text, but for a `{{name}}` in a few settings.

Settings are never rewritten, since grants and cached results depend on them. A node notes the openings in them that
are text, so they stay text when it is pasted, merged or edited, and an expression typed beside them works.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any

from msgspec.structs import replace

from engine.flow.expressions.parsing import PLACEHOLDER, has_braces, mark_of, openings_in
from engine.flow.model import LITERAL, Edge, Flow, Node
from engine.flow.values import is_empty, to_text

NEW_TYPES = (
    *("data.", "code.", "http.", "feed.", "html.", "file.", "shell.", "state.", "agent.", "trigger.job"),
    *("list.map", "list.sort", "list.group", "list.combine", "logic.check", "logic.wait", "routine.answer"),
)
_NEW_SETTINGS = {
    "list.filter": "where",
    "list.deduplicate": "key",
    "logic.if": "condition",
    "flow.run": "until",
    "llm.complete": "schema",
    "routine.step": "dates",
}
_FILLED = {"text.template": ("template",), "llm.complete": ("template", "system"), "json.build": ("fields",)}
_WITHOUT_EXPRESSIONS = ("input.", "trigger.", "routine.", "note")
# A path, a filter or several words: meant to be filled in, unlike {{"a": 1}} or {{.Names}}.
_MEANT_AS_EXPRESSION = re.compile(r"\{\{\s*(?:\$\w|([^\W\d]\w*+)(?:(?:[ -]\w++)+(?=\s*\}\})|\.[\w*]|\s*[\[|])).*\}\}")


def has_new_nodes(flow: Flow) -> bool:
    return any(map(_is_new, flow.nodes.values()))


def needs_second_schema(flow: Flow) -> bool:
    """Whether it would mean something else, or nothing, as `clew-flow/1`."""
    if has_new_nodes(flow) or any(_is_new_wire(flow, edge) for edge in flow.edges):
        return True
    with_braces = (node for node in flow.nodes.values() if any(_openings(node)) or _builds_from_json(node))
    return any(_literal_of(node) != _still_literal(node) or _has_expressions(node) for node in with_braces)


def from_first_schema(flow: Flow) -> Flow:
    """The flow, with the meaning that it has as `clew-flow/1`."""
    changed = {key: new for key, node in flow.nodes.items() if (new := _upgraded(node)) is not node}
    return replace(flow, nodes=flow.nodes | changed) if changed else flow


def without_spent_marks(node: Node) -> Node:
    """After an edit: braces that were text and have been deleted are an expression if they are typed again."""
    if LITERAL not in node.extra:
        return node
    extra = {key: value for key, value in node.extra.items() if key != LITERAL}
    return replace(node, extra=extra | {LITERAL: literal} if (literal := _still_literal(node)) else extra)


def is_in_literal(node: Node, name: str) -> bool:
    """Whether this name would be a port, if it did not stand in braces that are text."""
    literal = (
        one[0] for setting, found in _openings(node) for one in found if mark_of(one) in node.literal_in(setting)
    )
    return any(name in re.findall(r"\w+", opening) for opening in literal)


def _upgraded(node: Node) -> Node:
    if _builds_from_json(node):
        # Only its names counted. It is a local node, with no grant and no cached result.
        names = dict.fromkeys(PLACEHOLDER.findall(to_text(node.params["fields"])))
        return replace(node, params=node.params | {"fields": " ".join("{{" + name + "}}" for name in names)})
    literal = _literal_of(node)
    return replace(node, extra=node.extra | {LITERAL: literal}) if literal else node


def _literal_of(node: Node) -> dict[str, list[str]]:
    """The openings that `clew-flow/1` takes as text, by setting."""
    found = {}
    for name, openings in _openings(node):
        is_filled = name in _FILLED.get(node.type, ())
        names = {opening[1] for opening in openings if opening.re is PLACEHOLDER}
        if literal := {mark_of(opening) for opening in openings if not (is_filled and _is_filled_in(opening, names))}:
            found[name] = sorted(literal)
    return found


def _is_filled_in(opening: re.Match[str], names: set[str]) -> bool:
    """`{{ item.title }}` counts too, unless `{{item}}` is there. It then needs a wire, and is never just sent."""
    meant = _MEANT_AS_EXPRESSION.fullmatch(opening[0])
    return opening.re is PLACEHOLDER or (meant is not None and meant[1] not in names)


def _still_literal(node: Node) -> dict[str, list[str]]:
    """What the node notes, without what has since been deleted from its settings."""
    found = {name: node.literal_in(name) & set(map(mark_of, openings)) for name, openings in _openings(node)}
    return {name: sorted(literal) for name, literal in found.items() if literal}


def _has_expressions(node: Node) -> bool:
    return _builds_from_json(node) or any(
        opening.re is not PLACEHOLDER and mark_of(opening) not in node.literal_in(name)
        for name, openings in _openings(node)
        for opening in openings
    )


def _openings(node: Node) -> Iterator[tuple[str, list[re.Match[str]]]]:
    is_step = node.type == "routine.step"
    if is_step or not node.type.startswith(NEW_TYPES + _WITHOUT_EXPRESSIONS):
        for name, value in [("arguments", node.params.get("arguments"))] if is_step else node.params.items():
            if type(value) is str and name in _FILLED.get(node.type, ()) and _has_only_names(value):
                continue
            if name != _NEW_SETTINGS.get(node.type) and (texts := list(filter(has_braces, _texts(value)))):
                yield name, [opening for text in texts for opening in openings_in(text)]


@lru_cache(maxsize=4096)
def _has_only_names(text: str) -> bool:
    return all(opening.re is PLACEHOLDER for opening in openings_in(text))


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for part in (*value, *value.values()) if isinstance(value, dict) else value:
            yield from _texts(part)


def _builds_from_json(node: Node) -> bool:
    if node.type != "json.build":
        return False
    fields = node.params.get("fields")
    return isinstance(fields, dict | list) or bool(re.match(r'\s*(?:\[|"|\{\s*")', to_text(fields)))


def _is_new(node: Node) -> bool:
    return node.type.startswith(NEW_TYPES) or not is_empty(node.params.get(_NEW_SETTINGS.get(node.type, "")))


def _is_new_wire(flow: Flow, edge: Edge) -> bool:
    if edge.target_port != "after" or (node := flow.nodes.get(edge.target)) is None:
        return False
    texts = (to_text(node.params.get(name)) for name in _FILLED.get(node.type, ()))
    return not node.type.startswith("routine.") and not any("after" in PLACEHOLDER.findall(text) for text in texts)
