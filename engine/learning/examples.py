"""What a flow would have known at one point of a past run, so that an expression can be tried there."""

import re
from collections.abc import Iterable
from datetime import tzinfo
from functools import lru_cache
from typing import Any

from engine.bridge.results import structured
from engine.errors import InvalidInput
from engine.flow.expressions.bound import BoundTemplate, SettingTemplate, parse_setting
from engine.flow.expressions.parsing import has_braces
from engine.flow.expressions.scope import RunClock
from engine.flow.expressions.spelling import quoted
from engine.flow.values import to_text
from engine.learning.agent_runs import AgentRun
from engine.learning.terms import terms_in


class Example:
    """One run, or one item of a loop in it."""

    def __init__(self, run: AgentRun, zone: tzinfo | None, values: dict[str, Any] | None = None) -> None:
        self.run, self.zone = run, zone
        self.values = values or {}
        """By the name that an expression uses, the latest last."""
        self.clock = RunClock(run.started_at, lambda: zone)
        self._terms: set[str] | None = None

    def with_values(self, **values: Any) -> "Example":
        return Example(self.run, self.zone, self.values | values)

    def only(self, **values: Any) -> "Example":
        return Example(self.run, self.zone, values)

    @property
    def terms(self) -> set[str]:
        """The words and numbers of its values."""
        if self._terms is None:
            self._terms = set().union(*(terms_in(to_text(value)) for value in self.values.values()))
        return self._terms

    def value_of(self, expression: str) -> Any:
        """None if it can't be evaluated here."""
        return self._evaluated(slot(expression), "value")

    def text_of(self, template: str) -> str | None:
        """None if it can't be filled in here."""
        text: str | None = self._evaluated(template, "text")
        return text

    def pieces_of(self, template: str) -> list[str] | None:
        try:
            return BoundTemplate("", _parsed(template, "text"), self.values, self.clock).pieces()
        except InvalidInput:
            return None

    def _evaluated(self, template: str, form: str) -> Any:
        try:
            return BoundTemplate("", _parsed(template, form), self.values, self.clock).render()
        except InvalidInput:
            return None


@lru_cache(maxsize=4096)
def _parsed(template: str, form: Any) -> SettingTemplate:
    return parse_setting(template, form)


def names_in(templates: Iterable[str]) -> list[str]:
    """The inputs that these templates read."""
    return list(dict.fromkeys(name for text in templates for name in _parsed(text, "text").reads.names))


def slot(expression: str) -> str:
    return f"{{{{ {expression} }}}}"


def as_typed(text: str) -> str:
    """Text for a template. Its braces stay text, and are not quoted as a value would be."""
    return f"{{% raw %}}{text}{{% endraw %}}" if has_braces(text) or text.endswith("{") else text


def literal(value: Any) -> str:
    """A value as an expression spells it."""
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str):
        return quoted(value, "'")
    if isinstance(value, float):
        return f"{value:.10f}".rstrip("0").rstrip(".")
    return "none" if value is None else str(value).lower()


def grouped(expression: str) -> str:
    """Fit to have a field or an index after it."""
    outside = re.sub(r"'(?:[^'\\]|\\.)*'", "", expression)
    while (shorter := re.sub(r"\([^()]*\)", "", outside)) != outside:
        outside = shorter
    return f"({expression})" if " " in outside else expression


def as_data(expression: str, value: Any) -> tuple[str, Any]:
    """Text that holds a JSON object or list, as that. Anything else as it is."""
    data = _json_in(value) if isinstance(value, str) and value.lstrip()[:1] in ("{", "[") else value
    return (
        (f"{expression} | from_json", data)
        if data is not value and isinstance(data, dict | list)
        else (expression, value)
    )


_json_in = lru_cache(maxsize=512)(structured)


def field_of(expression: str, key: str) -> str:
    # A path into text reads the JSON in it.
    base = grouped(expression.removesuffix(" | from_json"))
    return f"{base}.{key}" if re.fullmatch(r"[A-Za-z]\w*", key, re.ASCII) else f"{base}[{literal(key)}]"


def column_of(expression: str, key: str) -> str:
    is_plain = "." not in key and not key.isdecimal()
    return f"{expression} | map(attribute={literal(key)})" if is_plain else f"{expression} | map('get', {literal(key)})"
