"""Changes one member of a JSON object and leaves every other byte as it is."""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

_BETWEEN = re.compile(r"[\s,:]*")
_DECODER = json.JSONDecoder(strict=False)


class _Member(NamedTuple):
    key: str
    start: int
    value_start: int
    end: int


def with_member(text: str, keys: Sequence[str], value: Any) -> str:
    """The JSON text with the member at `keys` set to `value`.

    `text` is a valid JSON object, and all keys but the last lead to objects in it.
    """
    opening = _opening(text, keys[:-1])
    members = _members(text, opening)
    newline = "\r\n" if "\r\n" in text else "\n"
    lead = text[opening + 1 : members[0].start] if members else newline + "  " * len(keys)
    margin = lead[lead.rfind(newline) :] if newline in lead else ""
    written = json.dumps(value, ensure_ascii=False, indent=2 if margin else None).replace("\n", margin)
    if old := {member.key: member for member in members}.get(keys[-1]):
        return text[: old.value_start] + written + text[old.end :]
    entry = f"{lead}{json.dumps(keys[-1], ensure_ascii=False)}: {written}"
    if members:
        return f"{text[: members[-1].end]},{entry}{text[members[-1].end :]}"
    return f"{text[: opening + 1]}{entry}{lead[:-2]}{text[opening + 1 :]}"


def without_member(text: str, key: str, within: Sequence[str] = ()) -> str:
    """`within` are the keys that lead to the object which holds it."""
    members = _members(text, _opening(text, within))
    place = next((place for place, member in enumerate(members) if member.key == key), None)
    if place is None:
        return text
    if place:
        start, end = members[place - 1].end, members[place].end
    else:
        start, end = members[0].start, members[1].start if members[1:] else members[0].end
    return without_member(text[:start] + text[end:], key, within)


def _opening(text: str, keys: Sequence[str]) -> int:
    opening = text.index("{")
    for key in keys:
        opening = {member.key: member for member in _members(text, opening)}[key].value_start
    return opening


def _members(text: str, opening: int) -> list[_Member]:
    def skip(position: int) -> int:
        gap = _BETWEEN.match(text, position)
        return gap.end() if gap else position

    members, start = [], skip(opening + 1)
    while text[start] != "}":
        key, after_key = _DECODER.raw_decode(text, start)
        members.append(_Member(key, start, skip(after_key), _DECODER.raw_decode(text, skip(after_key))[1]))
        start = skip(members[-1].end)
    return members
