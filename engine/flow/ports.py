"""A node's ports, and the rules by which ports follow its settings. A rule is data, with one pure method."""

from contextlib import suppress

from msgspec import Struct

from engine.errors import InvalidInput
from engine.flow.model import Params
from engine.flow.placeholders import names_in

MAX_CASES = 20


class Port(Struct, frozen=True):
    name: str
    type: str = "any"
    required: bool = False
    multi: bool = False
    label: str = ""
    placeholder: bool = False
    """It fills a `{{name}}` in a text, so it needs a wire: no setting stands in for one."""


class PlaceholderPorts(Struct, frozen=True, tag=True):
    """One input for each `{{name}}` in these settings."""

    settings: tuple[str, ...]
    as_text: bool = True
    """False where values keep their types, and an input needs no wire."""

    def ports(self, params: Params) -> list[Port]:
        names = dict.fromkeys(name for setting in self.settings for name in names_in(params[setting]))
        return [Port(name, "text", placeholder=True) if self.as_text else Port(name) for name in names]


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


PortRule = PlaceholderPorts | CasePorts | ToolStepPorts
