"""Paths to a field of a value, and how an expression writes them."""

import json
import re

FieldPath = tuple[str | int, ...]
"""Keys of objects, and places in lists counted from 0."""

_PLAIN_KEY = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


def path_text(name: str, path: FieldPath) -> str:
    """Such as `order.lines[0]["Unit price"]`."""
    return name + "".join(map(_step_text, path))


def _step_text(key: str | int) -> str:
    if isinstance(key, str) and _PLAIN_KEY.fullmatch(key):
        return f".{key}"
    # A brace in quotes would be taken for an expression that was nested by mistake.
    return "[" + json.dumps(key, ensure_ascii=False).replace("{", "\\u007b").replace("}", "\\u007d") + "]"
