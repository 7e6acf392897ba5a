"""Finds what a node's settings say that the node would pass over, such as a misspelt name in a file."""

import re
from collections.abc import Iterator

from engine.flow.first_schema import NEW_TYPES
from engine.flow.graph import Issue, Vertex
from engine.flow.setting import ON_ERROR, Setting

_CLOCK = re.compile(r"\{\{\s*(?:now|today)\(\)")
_OTHER_NAMES = {
    **dict.fromkeys(("reverse", "order", "direction", "ascending"), "descending"),
    **dict.fromkeys(("json", "data", "payload"), "body"),
    **dict.fromkeys(("params", "qs"), "query"),
    **dict.fromkeys(("cwd", "directory", "dir"), "folder"),
    **dict.fromkeys(("minutes", "hours", "days"), "seconds"),
    "key": "by",
    "by": "key",
    "glob": "pattern",
    "recursive": "subfolders",
    "separator": "delimiter",
    "tools": "toolsets",
}


def unused_settings(vertex: Vertex) -> Iterator[Issue]:
    node, spec = vertex.node, vertex.spec
    if spec.role == "input":
        if any(type(value) is str and "()" in value and _CLOCK.search(value) for value in node.params.values()):
            remedy = "For the date, use a Template, or write the expression in the node that needs it."
            yield Issue("warning", f"An input or a trigger takes its braces as text. {remedy}", node.id)
    elif node.type.startswith(NEW_TYPES) and not spec.ports_unknown and not node.bypassed:
        known = {ON_ERROR.name, *vertex.inputs, *(setting.name for setting in spec.settings)}
        unset = [setting for setting in spec.settings if setting.name not in node.params]
        for name in (name for name in node.params if name not in known):
            # To run with the default in its place would give another result than was asked for.
            if meant := next((setting for setting in unset if _may_mean(name.lower(), setting)), None):
                yield Issue("error", f"It has no setting {name!r}. Did you mean {meant.name}?", node.id)
            else:
                yield Issue("warning", f"It has no setting {name!r}, so that has no effect.", node.id)


def _may_mean(name: str, setting: Setting) -> bool:
    from difflib import SequenceMatcher

    if setting.syntax == "plain":
        return False
    is_part = len(name) > 3 and setting.name.startswith(name)
    is_alike = SequenceMatcher(None, name, setting.name).ratio() >= 0.8
    return is_part or is_alike or _OTHER_NAMES.get(name) == setting.name or name in setting.choices
