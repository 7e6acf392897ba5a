"""What a kind of node looks like from outside: its ports and settings."""

from collections.abc import Callable, Iterable
from typing import Any, Literal, Protocol

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.model import Params
from engine.flow.values import is_empty, to_boolean, to_number, to_text

SettingKind = Literal["line", "text", "number", "integer", "boolean", "choice", "json", "list"]
Role = Literal["step", "input", "loop", "collect", "merge", "ask", "note"]


class Port(Struct, frozen=True):
    name: str
    type: str = "any"
    required: bool = False
    multi: bool = False
    label: str = ""
    placeholder: bool = False
    """It fills a `{{name}}` in a text, so it needs a wire: no setting stands in for one."""


class Setting(Struct, frozen=True):
    name: str
    kind: SettingKind = "line"
    default: Any = None
    label: str = ""
    help: str = ""
    choices: tuple[Any, ...] = ()
    """For `choice` the only values allowed; for `line`, suggestions."""
    minimum: float | None = None
    maximum: float | None = None
    advanced: bool = False
    only_if_set: bool = False
    """Left out of a node's params until it is set, so that a stored run made without it can still be resumed."""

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

Ports = tuple[Port, ...] | Callable[[Params], tuple[Port, ...]]


class NodeSpec(Struct, frozen=True, kw_only=True):
    id: str
    title: str
    category: str
    description: str
    icon: str
    inputs: Ports = ()
    outputs: Ports = ()
    settings: tuple[Setting, ...] = ()
    role: Role = "step"
    check: Callable[[Params], object] | None = None
    """Raises InvalidInput for settings that can't work, so that the fault shows while editing."""
    unavailable: str = ""
    """Why the node can't run on this machine, and what to do about it."""
    subject: Callable[[Params], str] | None = None
    """The present name of what a node refers to by id. It is the node's title, unless it has its own."""
    ports_unknown: bool = False
    """A placeholder: its ports are whatever its wires name."""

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
        if self.check and not faults:
            try:
                self.check(params)
            except InvalidInput as error:
                faults.append(str(error))
        return params, faults

    def ports(self, params: Params) -> tuple[dict[str, Port], dict[str, Port]]:
        """Inputs and outputs by name, for params as `read_params` gives them."""
        inputs, outputs = (side(params) if callable(side) else side for side in (self.inputs, self.outputs))
        if params.get(ON_ERROR.name) == "route":
            outputs = (*outputs, ERROR_PORT)
        return {port.name: port for port in inputs}, {port.name: port for port in outputs}


class Specs(Protocol):
    def get(self, type_id: str) -> NodeSpec | None: ...
