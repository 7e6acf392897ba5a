"""Writes values into a web address, so that each stays one value."""

import re
from collections.abc import Callable
from urllib.parse import quote

from engine.errors import InvalidInput
from engine.flow.expressions.program import ValueText

_IN_AUTHORITY = re.compile(r"\s*\w+://[^/?#]*")


def address_of(pieces: list[str], is_secret: Callable[[str], bool]) -> str:
    """`pieces` are the typed text and, as `ValueText`, the values."""
    text = ""
    for piece in pieces:
        text += _escaped(piece, text, is_secret) if isinstance(piece, ValueText) else piece
    return text


def _escaped(value: ValueText, before: str, is_secret: Callable[[str], bool]) -> str:
    if not before.strip() or value.encoded_by == "urlencode":
        return value
    if _IN_AUTHORITY.fullmatch(before):
        return quote(value, ":")
    in_path = "?" not in before
    if in_path and before.endswith("/") and value in (".", ".."):
        raise InvalidInput(f"URL: the value {value} would lead to another path.")
    # A bot's token or a webhook's path has these, and its server wants them as they are.
    return quote(value, "/:" if in_path and is_secret(str(value)) else "")
