"""What a routine says when it is done, and the node that says it."""

import re
from contextlib import suppress
from typing import Any

from msgspec import Struct

from engine.bridge.results import text_of
from engine.errors import InvalidInput
from engine.flow.model import Params
from engine.flow.values import to_text
from engine.nodes.definition import Values
from engine.nodes.steps.result_fields import payload_of

ANSWER_TYPE = "routine.answer"
WRITERS = ("write_file", "patch")
"""The tools whose result is only a receipt."""
TEMPLATE_PIECE = re.compile(r"(\{\{.*?\}\}|\{% raw %\}.*?\{% endraw %\}|\{%.*?%\})", re.DOTALL)
"""What a template holds besides its words."""
_NOTES_FOR_A_MODEL = ("_warning", "_hint", "hint")
_DEEPEST = 8


class RoutineAnswer(Struct, frozen=True, omit_defaults=True):
    """How a routine's result is put for a person."""

    step: str
    """The id of the step whose result tells most. It is given where there is no template, or that does not fit."""
    template: str = ""
    """The chat's answer, with expressions for its values."""
    reads: tuple[str, ...] = ()
    """The ids of the steps and the names of the parameters that it uses."""

    @property
    def plain(self) -> "RoutineAnswer":
        return RoutineAnswer(self.step)


def step_text(result: Any) -> str:
    text = text_of(result)
    return to_text(result) if text is None else text


def compute_answer(params: Params, inputs: Values) -> Values:
    worded = ""
    # Results of another form are given as they are.
    with suppress(InvalidInput):
        worded = params["template"].render().strip() if params["template"] else ""
    return {"text": worded or plain_text(inputs.get("result")) or params["otherwise"]}


def plain_text(result: Any) -> str:
    """A tool's result as lines for a person. Empty if it says only that the call worked."""
    if isinstance(result, dict) and result.keys() & {"bytes_written", "files_modified"}:
        paths = result.get("files_modified") or [result.get("resolved_path")]
        return "\n".join(f"Wrote {path}." for path in paths if path)
    payload = payload_of(result)
    if isinstance(payload, dict):
        payload = {key: value for key, value in payload.items() if not _tells_nothing(key, value)}
    return "\n".join(_lines_of(payload, 0)).strip()


def _tells_nothing(key: str, value: Any) -> bool:
    """Whether a field says only that all went well. One that says the opposite is the news."""
    if key in ("success", "ok"):
        return value is True
    return key in _NOTES_FOR_A_MODEL or (key in ("error", "isError") and not value)


def _lines_of(value: Any, depth: int) -> list[str]:
    if depth > _DEEPEST or not isinstance(value, dict | list):
        return [] if value is None else to_text(value).splitlines()
    lines = []
    for key, part in value.items() if isinstance(value, dict) else ((None, item) for item in value):
        inner = _lines_of(part, depth + 1)
        if not inner:
            continue
        label = "-" if key is None else f"{str(key).replace('_', ' ')}:"
        starts_beside = key is None or (len(inner) == 1 and not isinstance(part, dict | list))
        lines.append(f"{label} {inner.pop(0)}" if starts_beside else label)
        lines += (f"  {line}" for line in inner)
    return lines
