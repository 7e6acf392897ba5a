"""What the Tool step and Run routine nodes do."""

from collections.abc import Sequence
from functools import partial

from engine.bridge.client import HermesError
from engine.bridge.results import failure_of, structured
from engine.errors import InvalidInput, Refused
from engine.flow.graph import Vertex
from engine.flow.model import Params
from engine.flow.step_dates import StepDates, dates_in, dates_now
from engine.flow.step_dependencies import Dependency, dependencies_in
from engine.flow.step_parameters import Arguments, fill_arguments
from engine.flow.tool_step import arguments_in
from engine.flow.tools import CODE_ARGUMENTS, forbidden_message
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.steps.answers import step_text
from engine.nodes.steps.checkpoints import Checkpoint, default_checkpoint
from engine.nodes.steps.evaluated_text import may_run_a_value
from engine.nodes.steps.expressions import with_expressions_as_parameters
from engine.nodes.steps.following import dated_step, filled_step
from engine.nodes.steps.routine import step_consent, uses_model
from engine.nodes.steps.routine_targets import RoutineTargets
from engine.nodes.tools.calls import call_tool, refuse_without_settings
from engine.nodes.tools.code_arguments import show_to_person
from engine.nodes.tools.shell_state import folder_left
from engine.nodes.tools.toolbox import FORBIDDEN_TOOLS


def permit_step(call: Call) -> None:
    refuse_without_settings(call)
    if FORBIDDEN_TOOLS.include(call.params["tool"]):
        raise Refused(forbidden_message(call.params["tool"]))


def step_consents(vertex: Vertex) -> list[Consent]:
    """The consent that a step needs when its tool is blocked."""
    params, parsed = vertex.params, vertex.parsed("arguments")
    names = dict.fromkeys((*params["parameters"], *(parsed.reads.names if parsed else ())))
    follows = _dependencies(params), _dates(params)
    return [step_consent(params["tool"], params["arguments"], names, params["cwd"], *follows)]


def perform_step(call: Call) -> Values:
    params, tool = call.vertex.params, call.vertex.params["tool"]
    stored, values = with_expressions_as_parameters(call, arguments_in(params))
    values |= {name: call.inputs.get(name) or "" for name in params["parameters"]}
    expect, notes = params["expect"], []
    dependencies: Sequence[Dependency] = _dependencies(params)
    if dates := _dates(params):
        now = dates_now(dates, call.clock)
        stored, expect, dependencies = dated_step(stored, expect, dependencies, now)
        notes = [f'The clock gave "{new}" in place of "{old}".' for old, new in now.items() if new != old]
    filled = filled_step(tool, stored, expect, dependencies, values, call.inputs)
    if note := " ".join([*notes, filled.note]).strip():
        call.info["note"] = note
    show_to_person(call, tool, filled.arguments, unquotable_arguments(tool, stored, filled.arguments))
    outcome = call_tool(call, tool, filled.arguments, _folder(call))
    result = outcome.result
    call.info["model_calls"] = outcome.model_calls
    if outcome.model_calls or uses_model(tool):
        call.info.setdefault("note", f"{tool} itself uses a model.")
    checkpoint = Checkpoint(_checkpoint_kind(params), filled.expect)
    exists = None if outcome.local else partial(_exists_where_commands_run, call, outcome.folder)
    if fault := checkpoint.fault(tool, result, outcome.folder, exists):
        call.info["result"] = result
        raise HermesError(f"The checkpoint {checkpoint.kind} failed. {fault}", "checkpoint")
    return {"cwd": outcome.folder, "text": step_text(result), "result": result}


def routine_consents(routines: RoutineTargets, vertex: Vertex) -> list[Consent]:
    """The consent that a Run routine node needs.

    Otherwise any flow, an agent's included, could borrow what the user allowed in a routine.
    """
    try:
        routine = routines.routine(vertex.params["routine"])
    except InvalidInput:
        return []
    tools = ", ".join(dict.fromkeys(step.tool for step in routine.steps))
    wires = sorted((e.target_port, e.source, e.source_port) for e in vertex.incoming if e.target_port != "after")
    fed = f" Wires supply its {', '.join(port for port, _, _ in wires)}." if wires else ""
    question = f"Let this node replay the routine {routine.name} as it is now ({tools}), also unattended?{fed}"
    return [Consent("routine", [routine.id, routine.fingerprint, wires], question)]


def unquotable_arguments(tool: str, stored: Arguments, filled: Arguments) -> list[str]:
    """The code arguments that have been given a value where quoting can't keep it from being run."""
    given = [key for key in stored if (tool, key) in CODE_ARGUMENTS and filled[key] != stored[key]]
    return [key for key in given if may_run_a_value(str(stored[key]), str(filled[key]), CODE_ARGUMENTS[tool, key])]


def _dependencies(params: Params) -> tuple[Dependency, ...]:
    try:
        return dependencies_in(params["dependencies"])
    except InvalidInput:
        return ()  # The step's check reports it.


def _dates(params: Params) -> StepDates:
    try:
        return dates_in(params.get("dates"))
    except InvalidInput:
        return {}  # The step's check reports it.


def _checkpoint_kind(params: Params) -> str:
    return params["checkpoint"] or default_checkpoint(params["tool"]).kind


def _exists_where_commands_run(call: Call, folder: str, path: str) -> bool:
    arguments = fill_arguments("terminal", {"command": "test -e {{path}}"}, {"path": path})
    reply = call.hermes("toolbox.run", name="terminal", arguments=arguments, folder=folder)
    return failure_of(structured(reply["result"])) is None


def _folder(call: Call) -> str:
    """A step that was marked as done gives no folder, though its wire is there."""
    if "cwd" in call.inputs and not call.inputs["cwd"]:
        return folder_left(call) or call.params["cwd"]
    return call.inputs.get("cwd") or call.params["cwd"]
