"""The Tool step, Run routine and Answer nodes."""

from functools import cache

from msgspec.structs import replace

from engine.flow.checks import (
    ToolStepCheck,
)
from engine.flow.ports import Port, ToolStepPorts
from engine.flow.setting import RETRIES, RETRY_WAIT, TIMEOUT, Setting
from engine.flow.spec import NodeSpec
from engine.nodes.catalog import Catalog
from engine.nodes.definition import NodeType
from engine.nodes.tools.toolbox import FORBIDDEN_TOOLS, access

LOADED_FOR = ("routine.",)
# Above the 600 s that Hermes allows a chat's command, so that a tool's own timeout is the one that speaks.
_STEP_TIMEOUT_S = 900
_FOLDER = Port("cwd", "text", label="folder")
_STEP_SETTINGS = (
    Setting("tool", "line", "", help="The name of a Hermes or MCP tool."),
    Setting("arguments", "json", "{}", help="A value in a command or in code is quoted.", filled_by_node=True),
    Setting(
        "checkpoint",
        "choice",
        help="Blank: a command must exit with 0, and any other tool must report no error.",
        choices=("exit_ok", "not_error", "file_exists", "output_contains"),
        choice_labels=("It exits with 0", "It reports no error", "A file exists", "It says a text"),
    ),
    Setting("expect", "line", "", "Expected path or text", "The file that must exist, or the text that it must say."),
    Setting("cwd", "line", "", "Working folder", "A wire from the step before brings the folder that it ended in."),
    Setting("parameters", "list", [], help="One name a line. Each is an input, and fills {{name}} in the arguments."),
    Setting(
        "dependencies",
        "json",
        "[]",
        "Taken from earlier steps",
        "Values that follow an earlier step's result, or stop this step when it changes. Empty: none.",
        advanced=True,
    ),
    Setting(
        "dates",
        "json",
        None,
        "Dates that follow the clock",
        "For each such date in the arguments, the expression that takes its place.",
        advanced=True,
        only_if_set=True,
    ),
    TIMEOUT,
    RETRIES,
    RETRY_WAIT,
)


def node_types(catalog: Catalog) -> list[NodeType]:
    from engine.nodes.steps import nodes
    from engine.nodes.steps.answers import ANSWER_TYPE, compute_answer
    from engine.nodes.steps.routine import flow_of

    is_blocked = cache(lambda tool: access(tool, catalog.profile.settings) == "needs_grant")
    return [
        NodeType(
            NodeSpec(
                id="routine.step",
                title="Tool step",
                category="Tools",
                description=(
                    "Calls a tool with exact arguments, in a working folder, and fails unless a checkpoint holds."
                ),
                icon="check-square",
                inputs=(_FOLDER, Port("after")),
                more_inputs=ToolStepPorts(),
                outputs=(_FOLDER, Port("text", "text"), Port("result", "json")),
                settings=tuple(
                    one if one.syntax == "plain" or one.filled_by_node else replace(one, syntax="plain")
                    for one in _STEP_SETTINGS
                ),
                summary=("arguments",),
                checks=(ToolStepCheck(FORBIDDEN_TOOLS),),
                tool_setting="tool",
                uses_shell=True,
            ),
            timeout_s=_STEP_TIMEOUT_S,
            permit=nodes.permit_step,
            consents=lambda vertex: nodes.step_consents(vertex) if is_blocked(vertex.params["tool"]) else [],
            perform=nodes.perform_step,
        ),
        NodeType(
            NodeSpec(
                id="routine.run",
                title="Run routine",
                category="Tools",
                description=(
                    "Replays a routine. Its parameters are the inputs here, and its last step's text the output."
                ),
                icon="repeat",
                inputs=(Port("after"),),
                outputs=(Port("Result"),),
                settings=(Setting("routine", "line", "", help="Its name or id."),),
                runs="routine",
                hermes_needs=("tools",),
            ),
            subflow=lambda params: flow_of(replace(catalog.routines.routine(params["routine"]), answer=None)),
            consents=lambda vertex: nodes.routine_consents(catalog.routines, vertex),
        ),
        NodeType(
            NodeSpec(
                id=ANSWER_TYPE,
                title="Answer",
                category="Tools",
                description="Fills in a template, or gives a tool's result in plain text if the values don't fit it.",
                icon="chat-circle",
                inputs=(Port("result"), Port("after")),
                outputs=(Port("text", "text"),),
                settings=(
                    Setting("template", "text", "", help="Each name in {{ … }} adds an input.", filled_by_node=True),
                    Setting("otherwise", "line", "Done.", "With nothing to say", syntax="plain"),
                ),
                summary=("template",),
            ),
            compute=compute_answer,
        ),
    ]
