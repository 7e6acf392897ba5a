"""A Shell command node's settings as they are typed: where its values stand, and which exit codes it allows."""

import re
from collections.abc import Sequence

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.bound import parse_setting
from engine.flow.model import Params
from engine.flow.quoting import CodeSpan, shell_places

MAX_VALUES_IN_COMMAND = 1_000


class MarkedCommand(Struct, frozen=True):
    """A command with a numbered mark, such as `{{v0}}`, in the place of each value."""

    text: str
    spans: list[CodeSpan]


def marked(parts: Sequence[str | None]) -> MarkedCommand:
    """`parts` has None for each value."""
    if parts.count(None) > MAX_VALUES_IN_COMMAND:
        raise InvalidInput(f"A command may have {MAX_VALUES_IN_COMMAND:,} values. Wire the rest to its stdin.")
    text = ""
    spans: list[CodeSpan] = []
    for part in parts:
        # A command that was typed on Windows would hand each line's end to the program.
        piece = f"{{{{v{len(spans)}}}}}" if part is None else part.replace("\r\n", "\n")
        if part is None:
            spans.append((len(text), len(text) + len(piece)))
        text += piece
    return MarkedCommand(text, spans)


def marked_as_typed(command: str) -> MarkedCommand | None:
    """None if it has `{% … %}`, so that only a run can tell what it becomes."""
    return None if "{%" in command else marked(parse_setting(command, "text").parts)


def allowed_exit_codes(setting: list[str]) -> set[int]:
    words = re.findall(r"[^\s,\[\]]+", " ".join(setting).lower())
    if bad := [word for word in words if word != "any" and not word.isdecimal()]:
        raise InvalidInput(f"Allowed exit codes: {bad[0]!r} is neither a number nor the word any.")
    return set(range(256)) if "any" in words else {0, *map(int, words)}


def check_command(params: Params) -> None:
    if not params["command"].strip():
        raise InvalidInput("Type the command to run.")
    allowed_exit_codes(params["allow_exit_codes"])
    if command := marked_as_typed(params["command"]):
        shell_places(command.text, command.spans)
