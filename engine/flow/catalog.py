"""A profile's node types as plain data, with which a front end validates and edits flows by itself."""

from msgspec import Struct
from msgspec.structs import replace

from engine.flow.graph import Graph
from engine.flow.model import Flow
from engine.flow.ports import AFTER, Port
from engine.flow.setting import CALL_SETTINGS, Setting
from engine.flow.spec import NodeSpec
from engine.flow.targets import RunTarget, RunTargets, TargetKind
from engine.flow.tools import (
    TOOL_PREFIX,
    ForbiddenTools,
    code_arguments_of,
    forbidden_message,
    hermes_needs_of,
    without_provider,
)
from engine.flow.validation import validated_graph
from engine.in_hermes.tool_names import names_of

_TOOL_OUTPUTS = (Port("result", "json"), Port("text", "text"), Port("media"))


class ToolForm(Struct, frozen=True):
    """What a tool's schema gives its node: a port and a setting for each argument."""

    description: str
    inputs: tuple[Port, ...]
    settings: tuple[Setting, ...]


class NodeCatalog(Struct, frozen=True):
    """A copy of a profile's node types, as data.

    It gives the same graphs, with the same issues, as the engine's own catalog did when this was made.
    """

    types: dict[str, NodeSpec]
    """By id, in the order of the palette."""
    flows: RunTargets
    routines: RunTargets
    forbidden_tools: ForbiddenTools
    broken: dict[str, str]
    """What does not work with the installed Hermes, in words, by the name of the need."""

    @property
    def offered(self) -> list[NodeSpec]:
        return [spec for spec in self.types.values() if not spec.hidden]

    def get(self, type_id: str) -> NodeSpec | None:
        if type_id.startswith(TOOL_PREFIX):
            return self.types.get(type_id) or self._unlisted_tool(type_id.removeprefix(TOOL_PREFIX))
        return self.types.get(type_id) or self.types.get(without_provider(type_id))

    def target(self, kind: TargetKind, reference: str) -> RunTarget:
        return (self.flows if kind == "flow" else self.routines).find(reference)

    def graph(self, flow: Flow) -> Graph:
        return validated_graph(flow, self)

    def _unlisted_tool(self, tool: str) -> NodeSpec:
        """One that Hermes lacks, or has under another name."""
        form = None
        for name in names_of(tool):
            if known := self.types.get(TOOL_PREFIX + name):
                inputs = tuple(port for port in known.inputs if port != AFTER)
                form = ToolForm(known.description, inputs, known.settings[: len(inputs)])
                break
        return replace(tool_spec(tool, form, self.forbidden_tools), hidden=True, may_need_grant=True)


def tool_spec(tool: str, form: ToolForm | None, forbidden: ForbiddenTools) -> NodeSpec:
    """The description of the node that calls a tool. `form` is None for a tool that Hermes does not have."""
    unavailable = ""
    if forbidden.include(tool):
        unavailable = forbidden_message(tool)
    elif form is None:
        unavailable = f"Hermes has no enabled tool named {tool}. Enable it with `hermes tools`, or remove this node."
    arguments = form or ToolForm("", (), ())
    server, _, name = tool.removeprefix("mcp__").rpartition("__")
    taken = {setting.name for setting in arguments.settings}
    code = code_arguments_of(tool)
    own = (replace(setting, filled_by_node=True) if setting.name in code else setting for setting in arguments.settings)
    return NodeSpec(
        id=TOOL_PREFIX + tool,
        title=name.replace("_", " ").capitalize(),
        category=f"MCP: {server}" if server else "Tools",
        description=arguments.description,
        icon="puzzle-piece" if server else "wrench",
        inputs=arguments.inputs if AFTER.name in taken else (*arguments.inputs, AFTER),
        outputs=_TOOL_OUTPUTS,
        settings=(*own, *(setting for setting in CALL_SETTINGS if setting.name not in taken)),
        summary=tuple(port.name for port in arguments.inputs),
        code_inputs=code,
        hermes_needs=hermes_needs_of(tool),
        uses_shell=tool in ("terminal", "execute_code"),
        unavailable=unavailable,
        ports_unknown=form is None,
        does_work=True,
    )
