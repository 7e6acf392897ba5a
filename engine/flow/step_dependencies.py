"""A Tool step's dependencies: the values in its arguments that came from the result of an earlier step."""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.step_parameters import extract

Precision = Literal["none", "date", "clock"]
"""How much of a timestamp counts when results are compared."""

Ignored = Literal["times", "figures"]
"""What may change in a result that a decision rested on. `figures` includes times."""

NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")


class Dependency(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """A value that the chat took from a result. Its texts may hold `{{name}}`, as the step's arguments do."""

    step: str
    """The id of the step that gave the result."""
    kind: Literal["value", "name", "result"]
    """`value` is found again by `field` and `line`. `name` was picked from a list, and must still be on it.
    `result` stands for what the model worked out, so the result must be the same."""
    value: str = ""
    """As the arguments hold it. Empty for a text that the model wrote."""
    follows: Literal["no", "alike", "any"] = "no"
    """Which new value takes its place. `alike` is a number for a number, or a text with the same punctuation."""
    field: str = ""
    line: str = ""
    """The line that held it, with a slot in its place. Empty if it was the whole field."""
    digest: str = ""
    precision: Precision = "none"
    lines: int = 0
    """How many lines the model saw, if it did not see all."""
    chosen_by: str = ""
    """The user's own words that the result holds, which may have told the model what to pick."""
    ignored: Ignored | None = None
    """Set if the step copies nothing from the result, and the model may have decided on the step by it."""
    own_files: tuple[str, ...] = ()
    """Files that the routine itself adds to a listing."""

    def __post_init__(self) -> None:
        if self.kind == "result" and not self.digest:
            raise ValueError("A dependency on a result needs its digest")

    def with_parameter(self, name: str, value: str) -> "Dependency":
        return self.with_texts(lambda text: extract(text, value, name))

    def with_texts(self, change: Callable[[str], str]) -> "Dependency":
        value, field, line, chosen_by = map(change, (self.value, self.field, self.line, self.chosen_by))
        return replace(self, value=value, field=field, line=line, chosen_by=chosen_by)

    @property
    def texts(self) -> tuple[str, ...]:
        return self.value, self.field, self.line, self.chosen_by

    def applies_to(self, arguments: Any) -> bool:
        """Whether the arguments still hold the value: it may have been edited out, or have become a parameter."""
        if re.fullmatch(r"\{\{\w+\}\}", self.value):
            return False
        return not self.value or any(map(whole_value_pattern(self.value).search, scalars_in(arguments)))


def whole_value_pattern(value: str) -> re.Pattern[str]:
    """Finds the value, but not as part of a longer word, number, date or time."""
    before = r"(?<!\d[-.:/])" if value[:1].isdigit() else ""
    after = r"(?![-.:/]\d)" if NUMBER.fullmatch(value) else ""
    return re.compile(rf"(?<![^\W_]){before}{re.escape(value)}{after}(?![^\W_])")


def dependencies_in(stored: Any) -> tuple[Dependency, ...]:
    """Read the dependencies from the setting of a Tool step node."""
    try:
        listed = msgspec.json.decode(stored) if isinstance(stored, str) and stored.strip() else stored
        return msgspec.convert(listed or (), tuple[Dependency, ...])
    except msgspec.DecodeError as error:
        raise InvalidInput(f"Taken from earlier steps: {error}. Empty it to send the arguments as they are.") from None


def port_of(step_id: str) -> str:
    """The input that brings that step's result. No parameter can have such a name."""
    return f"from-{step_id}"


def sources_of(dependencies: Iterable[Dependency]) -> list[str]:
    return list(dict.fromkeys(dependency.step for dependency in dependencies))


def scalars_in(value: Any) -> Iterator[str]:
    """Every text and number of a JSON value, and none of its keys."""
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from scalars_in(item)
    elif isinstance(value, str) or type(value) in (int, float):
        yield str(value)
