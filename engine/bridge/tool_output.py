"""A tool's result, taken back out of what Hermes told the model."""

import json
import re
from contextlib import suppress
from typing import Any

_WRAPPER = re.compile(r"<untrusted_tool_result [^\n]*\n[^\n]*\n\n(.*)\n</untrusted_tool_result>", re.DOTALL)


def result_in(told: str) -> Any:
    """The tool's result in what Hermes told the model.

    Hermes may put a warning around it, and add hints after its JSON.
    """
    text = wrapped[1] if (wrapped := _WRAPPER.match(told)) else told
    with suppress(ValueError, RecursionError):
        return json.JSONDecoder().raw_decode(text)[0] if text.startswith("{") else text
    return text
