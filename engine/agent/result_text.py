"""Writes a tool's result as the JSON text that Hermes gets, so that Hermes never takes a success for a failure."""

import re
from typing import Any

import msgspec

# Hermes counts a call as failed if either word stands, in quotes, in this many characters at the start of its result.
_JUDGED_CHARACTERS = 500
_READS_AS_FAILURE = re.compile(r'"(?:error|failed)"', re.IGNORECASE)


def result_text(result: dict[str, Any]) -> str:
    """The same JSON either way. In a success, spaces move the first member that has such a word out of that stretch."""
    text = _json(result)
    has_failed = result.get("error") or result.get("ok") is False
    if has_failed or not _READS_AS_FAILURE.search(text, 0, _JUDGED_CHARACTERS):
        return text
    members = [f"{_json(name)}:{_json(value)}" for name, value in result.items()]
    first = next(index for index, member in enumerate(members) if _READS_AS_FAILURE.search(member))
    start = "{" + "".join(f"{member}," for member in members[:first])
    return start.ljust(_JUDGED_CHARACTERS) + ",".join(members[first:]) + "}"


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
