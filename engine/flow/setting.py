"""A setting of a node, a form or Clew itself: what it is, and how its stored value is read."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, Literal

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.bound import SettingTemplate, TemplateForm, parse_setting
from engine.flow.expressions.parsing import has_braces, likely_names, parse_expression, source_of
from engine.flow.expressions.program import Reads
from engine.flow.model import Node, Params
from engine.flow.values import is_empty, to_boolean, to_number, to_text

SettingKind = Literal["line", "text", "number", "integer", "boolean", "choice", "json", "list"]
Syntax = Literal["template", "expression", "plain"]
"""`template` is text with `{{ … }}` in it. `expression` has no braces. `plain` is used as it is typed."""
Editor = Literal[
    "",
    "rows",
    "file",
    "folder",
    "python",
    "shell",
    "schema",
    "schedule",
    "model",
    "skills",
    "toolsets",
    "tool",
    "job",
    "flow",
    "address",
]
"""The control that suits a setting better than its kind's own. `rows` are the keys and values of an object."""
ALL_NAMES = "*"
"""As `Setting.given`: none of the names in its expressions is a port."""


class Setting(Struct, frozen=True):
    name: str
    kind: SettingKind = "line"
    default: Any = None
    label: str = ""
    help: str = ""
    choices: tuple[Any, ...] = ()
    """For `choice` the only values allowed; for `line`, suggestions."""
    minimum: int | float | None = None
    maximum: int | float | None = None
    advanced: bool = False
    only_if_set: bool = False
    """Left out of a node's params until it is set, so that a stored run made without it can still be resumed."""
    syntax: Syntax = "template"
    """How the text in it is read."""
    given: tuple[str, ...] = ()
    """Names that the node gives to its expressions, such as `item`. They are no ports."""
    filled_by_node: bool = False
    """The node renders it, since values in it must be escaped or secrets read. Others arrive filled in."""
    editor: Editor = ""
    shown_if: tuple[str, tuple[Any, ...]] | None = None
    """Another setting, and the values of it for which this one counts."""
    example: str = ""
    """Shown in the field while it is empty."""
    choice_labels: tuple[str, ...] = ()
    """Plain words for `choices`, in their order."""
    other_spellings: dict[str, Any] = {}
    """Words that people write for one of `choices`, in small letters and with spaces."""
    required: bool = False
    """While it counts, it can't be blank."""

    @property
    def title(self) -> str:
        return self.label or self.name.replace("_", " ").capitalize()

    def counts(self, params: Params) -> bool:
        """False while another setting hides it."""
        if self.shown_if is None:
            return True
        name, values = self.shown_if
        return params.get(name) in values or _has_expression(params.get(name))

    def read(self, stored: Any) -> Any:
        """The value as it is typed, from whatever a file or a form holds. An expression stays its text."""
        if self.syntax == "template" and self.kind not in ("line", "text", "list") and _has_expression(stored):
            return stored
        if self.syntax == "expression" and stored and isinstance(stored, dict | list):
            return source_of(stored)
        return self.read_value(stored)

    def parse(self, typed: Any, node: Node | None = None) -> SettingTemplate | None:
        """Its expressions, for what `read` gave. None if there is nothing to evaluate. Raises InvalidInput."""
        try:
            if self.required and is_empty(typed):
                raise InvalidInput(f"it is blank.{f' Type one, such as {self.example}' if self.example else ''}")
            return self._parse(typed, node.literal_in(self.name) if node and node.extra else frozenset())
        except InvalidInput as error:
            raise InvalidInput(f"{self.title}: {error}") from None

    def _parse(self, typed: Any, literal: frozenset[str]) -> SettingTemplate | None:
        if self.syntax == "expression":
            program = None if is_empty(typed) else parse_expression(to_text(typed))
            return SettingTemplate(program, program.reads, "value", typed) if program else None
        if self.syntax == "plain":
            return None
        if type(typed) is str and self.kind in ("line", "text"):
            parsed = _parsed_text(typed, literal)
            return parsed if self.filled_by_node or parsed.has_expressions else None
        form: TemplateForm = "json" if self.kind == "json" else "value"
        if self.kind == "list" and any("{%" in line for line in typed or ()) and not literal:
            # A block may go over several lines.
            typed = "\n".join(typed)
        parsed = parse_setting(typed, form, literal)
        return parsed if self.filled_by_node or parsed.has_expressions else None

    def read_value(self, stored: Any) -> Any:
        """The value to run with. Braces in it are text."""
        if stored is None or (self.kind not in ("line", "text", "json", "list") and is_empty(stored)):
            return self.default
        try:
            return self._convert(stored)
        except InvalidInput as error:
            raise InvalidInput(f"{self.title}: {error}") from None

    def _convert(self, stored: Any) -> Any:
        match self.kind:
            case "line" | "text":
                return to_text(stored)
            case "boolean":
                return to_boolean(stored)
            case "number" | "integer":
                return self._in_range(to_number(stored))
            case "list":
                items = stored if isinstance(stored, list) else to_text(stored).splitlines()
                return [text for item in items if (text := to_text(item).strip())]
            case "choice":
                for choice in self.choices:
                    if to_text(choice).casefold() == to_text(stored).strip().casefold():
                        return choice
                words = re.sub(r"[\s_-]+", " ", to_text(stored).strip().casefold())
                spelled = (*self.choices, *self.choices[: len(self.choice_labels)])
                for text, choice in zip((*self.choices, *self.choice_labels), spelled, strict=False):
                    if to_text(text).casefold().replace("_", " ") == words:
                        return choice
                if words in self.other_spellings:
                    return self.other_spellings[words]
                raise InvalidInput(f"{stored!r} is not one of {', '.join(map(to_text, self.choices))}.")
        return stored

    def _in_range(self, number: float) -> float:
        if self.kind == "integer" and number != int(number):
            raise InvalidInput(f"{number} is not a whole number.")
        if self.minimum is not None and number < self.minimum:
            raise InvalidInput(f"the least allowed is {self.minimum:,.10g}.")
        if self.maximum is not None and number > self.maximum:
            raise InvalidInput(f"the most allowed is {self.maximum:,.10g}.")
        return int(number) if self.kind == "integer" else number


@lru_cache(maxsize=4096)
def _parsed_text(text: str, literal: frozenset[str]) -> SettingTemplate:
    return parse_setting(text, "text", literal)


def _has_expression(stored: Any) -> bool:
    return type(stored) is str and has_braces(stored)


Expressions = tuple[tuple[Setting, SettingTemplate | None], ...]
"""The settings that are evaluated when a node runs. None is for one that is blank, or does not count."""


class ReadSettings(Struct, frozen=True):
    """A node's settings, as its type reads them."""

    params: Params
    """Each as it is typed, defaults filled in."""
    faults: dict[str, str]
    """What is wrong with each, by name. A fault of several together has no name."""
    expressions: Expressions


def read_settings(settings: Iterable[Setting], stored: Params, node: Node | None = None) -> ReadSettings:
    """`node` tells which braces are text."""
    params, faults, evaluated = dict(stored), {}, []
    for setting in settings:
        if setting.only_if_set and setting.name not in stored:
            continue
        try:
            typed = params[setting.name] = setting.read(stored.get(setting.name))
        except InvalidInput as error:
            typed = params[setting.name] = setting.default
            faults[setting.name] = str(error)
        if (
            setting.syntax == "expression"
            or setting.filled_by_node
            or setting.required
            or (setting.syntax == "template" and typed and (isinstance(typed, dict | list) or _has_expression(typed)))
        ):
            evaluated.append(setting)
    expressions = []
    for setting in evaluated:
        if setting.shown_if:
            _choose_by(setting, stored, params)
        try:
            parsed = setting.parse(params[setting.name], node) if setting.counts(params) else None
        except InvalidInput as error:
            faults.setdefault(setting.name, str(error))
            names = likely_names(to_text(params[setting.name]), setting.syntax == "expression")
            parsed = SettingTemplate(None, Reads(dict.fromkeys(names, False)), "value")
        if parsed or setting.syntax == "expression" or setting.filled_by_node:
            expressions.append((setting, parsed))
    return ReadSettings(params, faults, tuple(expressions))


def _choose_by(setting: Setting, stored: Params, params: Params) -> None:
    """A `where` with no `op` means the `op` that uses it."""
    if setting.syntax == "expression" and setting.shown_if and not is_empty(stored.get(setting.name)):
        name, values = setting.shown_if
        if len(values) == 1 and is_empty(stored.get(name)):
            params[name] = values[0]


def faults_in(settings: Iterable[Setting], values: Params, node: Node | None = None) -> dict[str, str]:
    """What is wrong with each value that can't be read, by name. `node` tells which braces are text."""
    return read_settings(settings, values, node).faults


ON_ERROR = Setting(
    "on_error",
    "choice",
    "fail",
    "When it fails",
    "A routed failure leaves by an error output, and the run goes on.",
    ("fail", "route"),
    choice_labels=("Fail the run", "Route the failure"),
    advanced=True,
    syntax="plain",
)
"""Every node that can fail has this, without listing it."""

MAX_TIMEOUT_S = 3600
CACHE = Setting(
    "cache",
    "boolean",
    label="Reuse results",
    help="On: also in unattended runs. Off: never. Default: while you build, if that is safe for this node.",
    advanced=True,
    syntax="plain",
)
TIMEOUT = Setting(
    "timeout_s",
    "number",
    label="Timeout, in seconds",
    minimum=0.01,
    maximum=MAX_TIMEOUT_S,
    advanced=True,
    syntax="plain",
)
RETRIES = Setting(
    "retries", "integer", 0, help="More attempts after a failure.", minimum=0, maximum=10, advanced=True, syntax="plain"
)
RETRY_WAIT = Setting(
    "retry_wait_s",
    "number",
    2,
    "First wait, in seconds",
    "It doubles each time.",
    minimum=0,
    maximum=300,
    advanced=True,
    syntax="plain",
)
CALL_SETTINGS = (CACHE, TIMEOUT, RETRIES, RETRY_WAIT)
