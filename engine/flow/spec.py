"""The description of a node type, as data: its ports, its settings and the checks that apply."""

from collections.abc import Iterable
from typing import Literal, Protocol

from msgspec import Struct
from msgspec.structs import replace

from engine.errors import InvalidInput
from engine.flow.checks import SettingsCheck
from engine.flow.model import Node, Params
from engine.flow.ports import AFTER, Port, PortRule
from engine.flow.setting import (
    ALL_NAMES,
    ON_ERROR,
    Expressions,
    ReadSettings,
    Setting,
    read_settings,
)
from engine.flow.targets import RunTarget, TargetKind

Role = Literal["step", "input", "loop", "collect", "merge", "ask", "note"]
ERROR_PORT = Port("error", "json")
_TAKE_SECRETS = ("http.request", "shell.command")


class NodeSpec(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The description of a node type. It is all that editing and validating need, and holds no code."""

    id: str
    title: str
    category: str
    description: str
    icon: str
    keywords: tuple[str, ...] = ()
    """Other words that people type to find it."""
    wraps: tuple[str, ...] = ()
    """Hermes' tools that it stands in for. The palette leaves those out."""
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
        takes_expressions = any(setting.syntax != "plain" for setting in self.settings)
        return bool(takes_expressions or self.more_inputs or self.more_outputs or self.runs)

    def read(self, stored: Params, node: Node | None = None) -> ReadSettings:
        """`node` tells which braces are text."""
        read = read_settings((*self.settings, ON_ERROR) if ON_ERROR.name in stored else self.settings, stored, node)
        for setting, parsed in read.expressions:
            if parsed and parsed.reads.secrets and not (setting.filled_by_node and self.id in _TAKE_SECRETS):
                read.faults[setting.name] = f"{setting.title}: secret() works only in an HTTP request or a Command."
        if self.checks and not read.faults:
            # These are checked once they are filled in.
            unknown = [setting.name for setting, parsed in read.expressions if parsed and parsed.has_expressions]
            try:
                for rule in self.checks:
                    if checked_setting(rule) not in unknown:
                        rule.check(read.params)
            except InvalidInput as error:
                read.faults[""] = str(error)
        return read

    def read_params(self, stored: Params) -> tuple[Params, list[str]]:
        """Every setting's value as it is typed, defaults filled in, and what is wrong with them."""
        read = self.read(stored)
        return read.params, list(read.faults.values())

    def ports(
        self, params: Params, target: RunTarget | None = None, expressions: Expressions | None = None
    ) -> tuple[dict[str, Port], dict[str, Port]]:
        """Inputs and outputs by name, for params and expressions as `read` gives them."""
        inputs, outputs = self.inputs, self.outputs
        if self.more_inputs:
            inputs = (*inputs, *self.more_inputs.ports(params))
        if self.more_outputs:
            outputs = (*outputs, *self.more_outputs.ports(params))
        if target:
            inputs, outputs = (*inputs, *target.inputs), (*outputs, *target.outputs)
        if params.get(ON_ERROR.name) == "route":
            outputs = (*outputs, ERROR_PORT)
        by_name = {port.name: port for port in inputs if port != AFTER} if inputs else {}
        for setting in self.settings if self.inputs else ():
            if setting.shown_if and setting.name in by_name and not setting.counts(params):
                del by_name[setting.name]
        for port in _expression_ports(self.read(params).expressions if expressions is None else expressions):
            own = by_name.setdefault(port.name, port)
            if port.placeholder and own is not port and own in self.inputs:
                by_name[port.name] = replace(own, placeholder=True)
        if AFTER in self.inputs:
            by_name.setdefault(AFTER.name, AFTER)
        return by_name, {port.name: port for port in outputs}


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


def checked_setting(rule: SettingsCheck) -> str:
    """The one setting that a check is about, if there is one."""
    return getattr(rule, "setting", "")


def _expression_ports(expressions: Expressions) -> Iterable[Port]:
    ports: dict[str, Port] = {}
    for setting, parsed in expressions:
        if parsed is None or ALL_NAMES in setting.given:
            continue
        port_type = "text" if parsed.plain_text and not setting.filled_by_node else "any"
        for name, needed in parsed.reads.names.items():
            if other := ports.get(name):
                kind = port_type if port_type == other.type else "any"
                ports[name] = Port(name, kind, placeholder=needed or other.placeholder)
            elif name not in setting.given:
                ports[name] = Port(name, port_type, placeholder=needed)
    return ports.values()
