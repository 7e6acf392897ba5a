"""One step of a routine, and a whole routine, as nodes. Their work is imported only by flows that have them."""

from functools import cache
from typing import TYPE_CHECKING

from engine.flow.spec import Port, Setting
from engine.nodes.definition import RETRIES, RETRY_WAIT, TIMEOUT, NodeType
from engine.nodes.services import Services

if TYPE_CHECKING:
    from engine.nodes.steps.nodes import RoutineNodes

# Above the 600 s that Hermes allows a chat's command, so that a tool's own timeout is the one that speaks.
_STEP_TIMEOUT_S = 900
_STEP_SETTINGS = (
    Setting("tool", "line", "", help="The name of a Hermes or MCP tool."),
    Setting("arguments", "json", "{}", help="Sent exactly as they are."),
    Setting(
        "checkpoint",
        "choice",
        help="Blank: a command must exit with 0, and any other tool must report no error.",
        choices=("exit_ok", "not_error", "file_exists", "output_contains"),
    ),
    Setting("expect", "line", "", "Expected path or text", "For file_exists and output_contains."),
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
    TIMEOUT,
    RETRIES,
    RETRY_WAIT,
)


def node_types(services: Services) -> list[NodeType]:
    @cache
    def work() -> "RoutineNodes":
        from engine.nodes.steps.nodes import RoutineNodes

        return RoutineNodes(services)

    return [
        NodeType(
            id="routine.step",
            title="Tool step",
            category="Tools",
            description="Calls a tool with exact arguments, in a working folder, and fails unless a checkpoint holds.",
            icon="check-square",
            inputs=lambda params: (
                Port("cwd", "text"),
                Port("after"),
                *(Port(name, "text", required=True) for name in params["parameters"]),
                *work().result_inputs(params),
            ),
            outputs=(Port("cwd", "text"), Port("text", "text"), Port("result", "json")),
            settings=_STEP_SETTINGS,
            summary=("arguments",),
            timeout_s=_STEP_TIMEOUT_S,
            uses_shell=lambda params: True,
            check=lambda params: work().check_step(params),
            permit=lambda call: work().permit_step(call),
            consents=lambda vertex: work().step_consents(vertex),
            perform=lambda call: work().perform_step(call),
        ),
        NodeType(
            id="routine.run",
            title="Run routine",
            category="Tools",
            description="Replays a routine. Its parameters are the inputs here, and its last step's text the output.",
            icon="repeat",
            inputs=lambda params: (Port("after"), *work().routine_inputs(params)),
            outputs=(Port("Result"),),
            settings=(Setting("routine", "line", "", help="Its name or id."),),
            check=lambda params: work().check_routine(params),
            subject=lambda params: work().routine_name(params),
            subflow=lambda params: work().routine_flow(params),
            consents=lambda vertex: work().routine_consents(vertex),
        ),
    ]
