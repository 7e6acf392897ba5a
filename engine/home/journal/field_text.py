"""Lays a job's or a route's fields out as text, for a diff."""

import json
from typing import Any

from engine.home.lenient_reading import text_of


def fields_as_text(fields: dict[str, Any]) -> str:
    """One line for each field that is set. The prompt comes last, line for line."""

    def line(name: str, value: Any) -> str:
        if isinstance(value, list) and value and all(isinstance(each, str) and "," not in each for each in value):
            value = ", ".join(value)
        is_plain = isinstance(value, str) and "\n" not in value
        return f"{name}: {value if is_plain else json.dumps(value, ensure_ascii=False)}\n"

    lines = [line(name, value) for name, value in fields.items() if name != "prompt" and value is not None]
    prompt = f"prompt:\n{fields['prompt']}\n" if fields.get("prompt") else ""
    return text_of("".join(lines) + prompt)
