"""A node's ports, and the rules by which ports follow its settings. A rule is data, with one pure method."""

from contextlib import suppress

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.expressions.bound import JSON_START
from engine.flow.expressions.parsing import PLACEHOLDER
from engine.flow.model import Params
from engine.flow.values import is_empty

MAX_CASES = 20


class Port(Struct, frozen=True):
    name: str
    type: str = "any"
    required: bool = False
    multi: bool = False
    label: str = ""
    placeholder: bool = False
    """An expression reads it, so it needs a wire: no setting stands in for one."""


AFTER = Port("after", multi=True, label="after")
"""For order without data. The node waits for each of its wires, and is not given their values."""


class PortIfSet(Struct, frozen=True, tag=True):
    """One port, which is there while a setting is not blank."""

    setting: str
    port: Port

    def ports(self, params: Params) -> list[Port]:
        return [] if is_empty(params.get(self.setting)) else [self.port]


class PythonPorts(Struct, frozen=True, tag=True):
    """One input for each parameter of the `main` function in a setting."""

    setting: str

    def ports(self, params: Params) -> list[Port]:
        from engine.flow.python_code import parameters_of

        return [Port(name, required=required) for name, required in parameters_of(params[self.setting]).items()]


class FieldPorts(Struct, frozen=True, tag=True):
    """One input for each `{{name}}` in a setting. Values keep their types, and an input needs no wire."""

    setting: str

    def ports(self, params: Params) -> list[Port]:
        return [Port(name) for name in bare_names(params[self.setting]) or ()]


def bare_names(fields: object) -> list[str] | None:
    """The names in a text such as `{{title}}, {{link}}`. None for an object or its JSON text."""
    if not isinstance(fields, str) or JSON_START.match(fields):
        return None
    return list(dict.fromkeys(PLACEHOLDER.findall(fields)))


class CasePorts(Struct, frozen=True, tag=True):
    """One output for each line of a setting, and a last one for all else."""

    setting: str

    def ports(self, params: Params) -> list[Port]:
        cases = enumerate(params[self.setting][:MAX_CASES], 1)
        return [*(Port(f"case{number}", label=case) for number, case in cases), Port("default")]


class ToolStepPorts(Struct, frozen=True, tag=True):
    """One input for each parameter of a Tool step, and one for each earlier step whose result it depends on."""

    def ports(self, params: Params) -> list[Port]:
        from engine.flow.step_dependencies import dependencies_in, port_of, sources_of

        ports = [Port(name, "text", required=True) for name in params["parameters"]]
        # The step's check reports dependencies that can't be read.
        with suppress(InvalidInput):
            steps = sources_of(dependencies_in(params["dependencies"]))
            ports += [Port(port_of(step), "json", required=True, label="earlier result") for step in steps]
        return ports


PortRule = PortIfSet | PythonPorts | FieldPorts | CasePorts | ToolStepPorts
