"""The checks of a node's settings that its type can declare, so that a bad setting shows while editing.

Each is data, with one pure method that raises InvalidInput.
"""

import re

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.model import Params
from engine.flow.patterns import compile_pattern
from engine.flow.ports import MAX_CASES
from engine.flow.tools import ForbiddenTools, forbidden_message
from engine.flow.values import check_size, json_setting


class ShellCommandCheck(Struct, frozen=True, tag=True):
    """Each value in a Shell command node's command stands where it can be kept one word."""

    def check(self, params: Params) -> None:
        from engine.flow.typed_command import check_command

        check_command(params)


class PythonCheck(Struct, frozen=True, tag=True):
    """The setting is Python code with a `main` function."""

    setting: str

    def check(self, params: Params) -> None:
        from engine.flow.python_code import check_code

        check_code(params[self.setting])


class SchemaCheck(Struct, frozen=True, tag=True):
    """The setting is blank, or a JSON Schema."""

    setting: str

    def check(self, params: Params) -> None:
        from engine.flow.answer_schema import read_schema

        read_schema(params.get(self.setting))


class SizeCheck(Struct, frozen=True, tag=True):
    """The setting fits on a wire."""

    setting: str

    def check(self, params: Params) -> None:
        check_size(params[self.setting])


class JsonCheck(Struct, frozen=True, tag=True):
    """The setting is JSON."""

    setting: str
    title: str

    def check(self, params: Params) -> None:
        json_setting(params[self.setting], self.title)


class NoneOfCheck(Struct, frozen=True, tag=True):
    """The setting has none of these values."""

    setting: str
    values: tuple[str, ...]
    message: str

    def check(self, params: Params) -> None:
        if params[self.setting] in self.values:
            raise InvalidInput(self.message)


class FormatCheck(Struct, frozen=True, tag=True):
    """The setting is blank, or the whole of it fits a pattern."""

    setting: str
    pattern: str
    message: str

    def check(self, params: Params) -> None:
        text = params[self.setting].strip()
        if text and not re.fullmatch(self.pattern, text):
            raise InvalidInput(self.message)


class ComparisonCheck(Struct, frozen=True, tag=True):
    """What an If or a Switch compares with is not too much, and compiles if the test is a regular expression."""

    setting: str

    def check(self, params: Params) -> None:
        value = params[self.setting]
        cases = value if isinstance(value, list) else [value]
        if len(cases) > MAX_CASES:
            raise InvalidInput(f"It has {len(cases)} cases; the limit is {MAX_CASES}.")
        if params["op"] == "regex":
            for pattern in cases:
                compile_pattern(pattern, params["case_sensitive"])


class PathCheck(Struct, frozen=True, tag=True):
    """The setting is blank, or spelled as a local file. Whether there is one is for the engine's machine to say."""

    setting: str

    def check(self, params: Params) -> None:
        from engine.flow.path_spelling import check_typed_path

        check_typed_path(params[self.setting])


class ToolStepCheck(Struct, frozen=True, tag=True):
    """A Tool step names a tool that may be called, and its parameters can be kept text in its arguments."""

    forbidden: ForbiddenTools

    def check(self, params: Params) -> None:
        from engine.flow.tool_step import check_step

        if not params["tool"]:
            raise InvalidInput("Name the tool to call.")
        if self.forbidden.include(params["tool"]):
            raise InvalidInput(forbidden_message(params["tool"]))
        check_step(params)


SettingsCheck = (
    PythonCheck
    | SchemaCheck
    | ShellCommandCheck
    | SizeCheck
    | JsonCheck
    | NoneOfCheck
    | FormatCheck
    | ComparisonCheck
    | PathCheck
    | ToolStepCheck
)
