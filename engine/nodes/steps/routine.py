"""A routine as plain data, and the flow that it stands for."""

from collections.abc import Mapping, Sequence
from typing import Any

from msgspec import Struct, json, to_builtins
from msgspec.structs import replace

from engine.flow.first_schema import from_first_schema
from engine.flow.interface import TOOL_STEP
from engine.flow.layout import COLUMN_PITCH, ORIGIN
from engine.flow.model import Edge, Flow, Node
from engine.flow.step_dates import StepDates
from engine.flow.step_dependencies import Dependency, port_of, sources_of
from engine.nodes.definition import Consent
from engine.nodes.steps.answers import ANSWER_TYPE, RoutineAnswer
from engine.nodes.steps.checkpoints import Checkpoint
from engine.storage.files import digest

RUN_TYPE = "routine.run"
FOLDER_NODE = "folder"
IMPORTED_FROM = "taskreel:"
"""How the `chat` of an imported routine begins."""
_MODEL_TOOLS = (
    *("vision_analyze", "browser_vision", "video_analyze", "image_generate", "video_generate"),
    *("text_to_speech", "mixture_of_agents", "x_search"),
)
_STEP_HEIGHT, _INPUT_PITCH = 340, 170


class RoutineStep(Struct, frozen=True, omit_defaults=True):
    """One tool call of a routine."""

    id: str
    tool: str
    args: dict[str, Any]
    checkpoint: Checkpoint
    parameters: tuple[str, ...] = ()
    """The names for which `{{name}}` is filled in."""
    flaw: str = ""
    """Why its arguments may not be those that once ran. It is not replayed until a person has been over it."""
    dependencies: tuple[Dependency, ...] = ()
    dates: StepDates = {}

    @property
    def uses_model(self) -> bool:
        return uses_model(self.tool)


class Routine(Struct, frozen=True, kw_only=True):
    """Tool calls that are replayed in order, with no model."""

    id: str = ""
    name: str
    by_agent: bool = False
    """An agent saved it, and no person has changed or allowed it since."""
    chat: str = ""
    folder: str = ""
    updated_at: str = ""
    parameters: dict[str, str] = {}
    """Each with its default value."""
    steps: tuple[RoutineStep, ...] = ()
    is_traced: bool = False
    """Its steps' dependencies have been read from its chat."""
    answer: RoutineAnswer | None = None
    """With none, its result is its last step's text."""
    suggestions: dict[str, str] = {}
    """By name, the user's own values that could become parameters."""

    @property
    def step_ids(self) -> list[str]:
        return [step.id for step in self.steps]

    @property
    def was_imported(self) -> bool:
        return self.chat.startswith(IMPORTED_FROM)

    @property
    def fingerprint(self) -> str:
        """A digest of what it does. A dependency that can only stop a step is no part of that."""
        steps = tuple(replace(step, dependencies=followed_among(step.dependencies)) for step in self.steps)
        return digest(to_builtins([self.folder, self.parameters, steps]))


def uses_model(tool: str) -> bool:
    return tool in _MODEL_TOOLS


def step_consent(
    tool: str, arguments: Any, parameters: Any, folder: str, dependencies: Sequence[Dependency], dates: StepDates
) -> Consent:
    """What a person agrees to for one step. A dependency that can only stop the step is no part of it."""
    scope = [tool, arguments, list(parameters), folder]
    question = f"Let this step call the blocked tool {tool} with these arguments, also unattended?"
    if parameters:
        question += f" Parameters supply its {', '.join(parameters)}."
    if followed := followed_among(dependencies):
        scope.append(to_builtins(followed))
        question += " Some of its values follow the results of earlier steps."
    if dates:
        scope.append({"dates": dates})
        question += " Its dates follow the clock."
    return Consent("tool", scope, question)


def followed_among(dependencies: Sequence[Dependency]) -> tuple[Dependency, ...]:
    return tuple(dependency for dependency in dependencies if dependency.follows != "no")


def parameter_node(name: str) -> str:
    return f"in_{name}"


def flow_of(routine: Routine, values: Mapping[str, str] | None = None, start: int = 0, folder: str = "") -> Flow:
    """The flow that replays a routine. Each step hands its working folder to the next, which also orders them.

    To carry on midway, give the step to `start` at and the `folder` that the one before it ended in.
    """
    left_out = {step.id for step in routine.steps[:start]}
    steps = [
        (number, replace(step, dependencies=tuple(each for each in step.dependencies if each.step not in left_out)))
        for number, step in enumerate(routine.steps[start:], start)
    ]
    unplaced = routine.parameters | dict(values or {})
    nodes = [Node(FOLDER_NODE, "input.text", "Working folder", ORIGIN, ORIGIN, {"value": folder})] if folder else []
    wires: list[tuple[str, str, str, str]] = []
    before, x = (FOLDER_NODE, "text") if folder else None, ORIGIN + COLUMN_PITCH
    for number, step in steps:
        # Below the row of steps, or a wire would seem to end at the card that it passes behind.
        for place, name in enumerate([name for name in step.parameters if name in unplaced]):
            at = (x - COLUMN_PITCH, ORIGIN + _STEP_HEIGHT + _INPUT_PITCH * place)
            nodes.append(Node(parameter_node(name), "input.text", name, *at, {"value": unplaced.pop(name)}))
        nodes.append(Node(step.id, TOOL_STEP, f"Step {number}: {step.tool}", x, ORIGIN, _params(routine, step)))
        wires += [(*before, step.id, "cwd")] if before else []
        wires += [(parameter_node(name), "text", step.id, name) for name in step.parameters]
        wires += [(source, "result", step.id, port_of(source)) for source in sources_of(step.dependencies)]
        before, x = (step.id, "cwd"), x + COLUMN_PITCH
    if steps:
        said = steps[-1][1].id
        if routine.answer:
            answer = _answer_among(routine.answer, routine, {node.id for node in nodes})
            params = {"template": answer.template, "otherwise": f"{routine.name} is done."}
            nodes.append(Node("answer", ANSWER_TYPE, "Answer", x, ORIGIN, params))
            wires += [(said, "cwd", "answer", "after"), (answer.step, "result", "answer", "result")]
            wires += [(_node_of(name, routine), "text", "answer", name) for name in answer.reads]
            said, x = "answer", x + COLUMN_PITCH
        nodes.append(Node("result", "output.preview", "Result", x, ORIGIN))
        wires.append((said, "text", "result", "value"))
    edges = tuple(Edge(f"e{number}", *wire) for number, wire in enumerate(wires))
    # Recorded arguments may hold another program's template, whose braces stay text.
    return from_first_schema(Flow(routine.id, routine.name, nodes={node.id: node for node in nodes}, edges=edges))


def _node_of(name: str, routine: Routine) -> str:
    return parameter_node(name) if name in routine.parameters else name


def _answer_among(answer: RoutineAnswer, routine: Routine, node_ids: set[str]) -> RoutineAnswer:
    """As much of the answer as a flow can give that has only these nodes."""
    if not {_node_of(name, routine) for name in answer.reads} <= node_ids:
        answer = answer.plain
    return answer if answer.step in node_ids else replace(answer, step=routine.steps[-1].id)


def _params(routine: Routine, step: RoutineStep) -> dict[str, Any]:
    optional: dict[str, Any] = {
        "expect": step.checkpoint.expect,
        "parameters": list(step.parameters),
        "cwd": routine.folder,
    }
    optional["dependencies"] = json.decode(json.encode(step.dependencies))
    optional["dates"] = step.dates
    params = {"tool": step.tool, "arguments": step.args, "checkpoint": step.checkpoint.kind}
    return params | {name: value for name, value in optional.items() if value}
