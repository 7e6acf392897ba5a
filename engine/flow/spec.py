"""The description of a node type, as data: its ports, its settings and the checks that apply."""

from collections.abc import Iterable
from typing import Any, Literal, Protocol

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.checks import SettingsCheck
from engine.flow.model import Params
from engine.flow.ports import Port, PortRule
from engine.flow.targets import RunTarget, TargetKind
from engine.flow.values import is_empty, to_boolean, to_number, to_text

SettingKind = Literal["line", "text", "number", "integer", "boolean", "choice", "json", "list"]
Syntax = Literal["template", "expression", "plain"]
"""`template` is text with `{{ … }}` in it. `expression` has no braces. `plain` is used as it is typed."""
Editor = Literal[
    "", "rows", "file", "folder", "python", "shell", "schema", "schedule", "model", "skills", "toolsets", "tool", "job"
]
"""The control that suits a setting better than its kind's own. `rows` are the keys and values of an object."""
Role = Literal["step", "input", "loop", "collect", "merge", "ask", "note"]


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

    @property
    def title(self) -> str:
        return self.label or self.name.replace("_", " ").capitalize()

    def read(self, stored: Any) -> Any:
        """The value to run with, from whatever a file or a form holds."""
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


def faults_in(settings: Iterable[Setting], values: Params) -> dict[str, str]:
    """What is wrong with each value that can't be read, by name."""
    faults = {}
    for setting in settings:
        try:
            setting.read(values.get(setting.name))
        except InvalidInput as error:
            faults[setting.name] = str(error)
    return faults


ERROR_PORT = Port("error", "json")
ON_ERROR = Setting(
    "on_error",
    "choice",
    "fail",
    "When it fails",
    "fail: the run fails. route: the failure leaves by an error output, and the run goes on.",
    ("fail", "route"),
    advanced=True,
)
"""Every node that can fail has this, without listing it."""

MAX_TIMEOUT_S = 3600
CACHE = Setting(
    "cache",
    "boolean",
    label="Reuse results",
    help="On: also in unattended runs. Off: never. Default: while you build, if that is safe for this node.",
    advanced=True,
)
TIMEOUT = Setting(
    "timeout_s", "number", label="Timeout, in seconds", minimum=0.01, maximum=MAX_TIMEOUT_S, advanced=True
)
RETRIES = Setting("retries", "integer", 0, help="More attempts after a failure.", minimum=0, maximum=10, advanced=True)
RETRY_WAIT = Setting(
    "retry_wait_s",
    "number",
    2,
    "First wait, in seconds",
    "It doubles each time.",
    minimum=0,
    maximum=300,
    advanced=True,
)
CALL_SETTINGS = (CACHE, TIMEOUT, RETRIES, RETRY_WAIT)


class NodeSpec(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The description of a node type. It is all that editing and validating need, and holds no code."""

    id: str
    title: str
    category: str
    description: str
    icon: str
    keywords: tuple[str, ...] = ()
    """Other words that people type to find it."""
    role: Role = "step"
    inputs: tuple[Port, ...] = ()
    outputs: tuple[Port, ...] = ()
    more_inputs: PortRule | None = None
    """Gives the inputs that follow its settings."""
    more_outputs: PortRule | None = None
    settings: tuple[Setting, ...] = ()
    summary: tuple[str, ...] = ()
    """The settings that the card shows."""
    checks: tuple[SettingsCheck, ...] = ()
    runs: TargetKind | None = None
    """It runs the flow or routine that its setting of this name refers to, and takes on that one's ports and name."""
    code_inputs: tuple[str, ...] = ()
    """The inputs that it runs as code."""
    hermes_needs: tuple[str, ...] = ()
    """Which of Clew's needs of Hermes it relies on. `in_hermes/needs.py` lists and tries them."""
    tool_setting: str = ""
    """The setting that names the tool which it calls, and whose needs are its own."""
    uses_shell: bool = False
    """It starts from the shell state that the nodes before it left, and reports what it changes."""
    unavailable: str = ""
    """Why the node can't run with this profile, and what to do about it."""
    ports_unknown: bool = False
    """Its ports are whatever its wires name."""
    hidden: bool = False
    """Works in a flow that has it, but is not offered."""
    does_work: bool = False
    """It calls a tool, a model or the disk, and does not merely compute. The catalog fills this in."""
    acts_once: bool = False
    """What it does must never happen twice. The catalog fills this in."""
    may_need_grant: bool = False
    """With some settings it runs only once a person has allowed it. The catalog fills this in."""

    @property
    def ports_follow_settings(self) -> bool:
        return bool(self.more_inputs or self.more_outputs or self.runs)

    def read_params(self, stored: Params) -> tuple[Params, list[str]]:
        """Every setting's value, defaults filled in, and what is wrong with them."""
        params, faults = dict(stored), []
        for setting in (*self.settings, ON_ERROR) if ON_ERROR.name in stored else self.settings:
            if setting.only_if_set and setting.name not in stored:
                continue
            try:
                params[setting.name] = setting.read(stored.get(setting.name))
            except InvalidInput as error:
                params[setting.name] = setting.default
                faults.append(str(error))
        if not faults:
            try:
                for rule in self.checks:
                    rule.check(params)
            except InvalidInput as error:
                faults.append(str(error))
        return params, faults

    def ports(self, params: Params, target: RunTarget | None = None) -> tuple[dict[str, Port], dict[str, Port]]:
        """Inputs and outputs by name, for params as `read_params` gives them."""
        inputs, outputs = self.inputs, self.outputs
        if self.more_inputs:
            inputs = (*inputs, *self.more_inputs.ports(params))
        if self.more_outputs:
            outputs = (*outputs, *self.more_outputs.ports(params))
        if target:
            inputs, outputs = (*inputs, *target.inputs), (*outputs, *target.outputs)
        if params.get(ON_ERROR.name) == "route":
            outputs = (*outputs, ERROR_PORT)
        return {port.name: port for port in inputs}, {port.name: port for port in outputs}


class Specs(Protocol):
    """A profile's node types, and what they need from outside. The engine looks these up; a window has a copy."""

    def get(self, type_id: str) -> NodeSpec | None: ...

    def target(self, kind: TargetKind, reference: str) -> RunTarget: ...

    @property
    def offered(self) -> list[NodeSpec]:
        """The node types that can be added, in the order of the palette."""

    @property
    def broken(self) -> dict[str, str]:
        """What does not work with the installed Hermes, in words, by the name of the need."""
