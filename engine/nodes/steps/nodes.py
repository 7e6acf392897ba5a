"""What the Tool step and Run routine nodes do."""

from functools import partial
from typing import Any

from engine.bridge.client import HermesError
from engine.bridge.results import failure_of, structured, text_of
from engine.errors import ClewError, InvalidInput, Refused, explain
from engine.flow.graph import Vertex
from engine.flow.model import Flow, Params
from engine.flow.spec import Port
from engine.flow.values import to_text
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.services import Services
from engine.nodes.steps.checkpoints import Checkpoint, default_checkpoint
from engine.nodes.steps.dependencies import Dependency, dependencies_in, port_of, sources_of
from engine.nodes.steps.following import filled_step
from engine.nodes.steps.parameters import check_name, fill_arguments, unquotable_arguments
from engine.nodes.steps.permission import refuse_unless_ready
from engine.nodes.steps.routine import Routine, flow_of, step_consent, uses_model
from engine.nodes.steps.store import RoutineStore
from engine.nodes.tools.calls import call_tool, refuse_without_settings
from engine.nodes.tools.code_arguments import show_to_person
from engine.nodes.tools.shell_state import folder_left
from engine.nodes.tools.toolbox import Access, access
from engine.storage.files import parse_json


class RoutineNodes:
    """Lasts as long as its catalog, and so as long as the settings stay the same."""

    def __init__(self, services: Services) -> None:
        self._services = services
        self._store = RoutineStore(services.data_dir)
        self._levels: dict[str, Access] = {}

    def check_step(self, params: Params) -> None:
        if not params["tool"]:
            raise InvalidInput("Name the tool to call.")
        if self._level(params["tool"]) == "never":
            raise InvalidInput(f"{params['tool']} can never be called from a flow.")
        Checkpoint(_checkpoint_kind(params), params["expect"]).checked()
        dependencies_in(params["dependencies"])
        fill_arguments(params["tool"], _arguments(params), dict.fromkeys(map(check_name, params["parameters"]), ""))

    def permit_step(self, call: Call) -> None:
        refuse_without_settings(call)
        if self._level(call.params["tool"]) == "never":
            raise Refused(f"{call.params['tool']} can never be called from a flow.")

    def step_consents(self, vertex: Vertex) -> list[Consent]:
        params = vertex.params
        if self._level(params["tool"]) != "needs_grant":
            return []
        return [
            step_consent(
                params["tool"], params["arguments"], params["parameters"], params["cwd"], _dependencies(params)
            )
        ]

    def result_inputs(self, params: Params) -> list[Port]:
        steps = sources_of(_dependencies(params))
        return [Port(port_of(step), "json", required=True, label="earlier result") for step in steps]

    def perform_step(self, call: Call) -> Values:
        params, tool = call.params, call.params["tool"]
        values = {name: call.inputs.get(name) or "" for name in params["parameters"]}
        stored = _arguments(params)
        filled = filled_step(tool, stored, params["expect"], _dependencies(params), values, call.inputs)
        if filled.note:
            call.info["note"] = filled.note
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
        text = text_of(result)
        return {"cwd": outcome.folder, "text": to_text(result) if text is None else text, "result": result}

    def check_routine(self, params: Params) -> None:
        try:
            refuse_unless_ready(self._services, self._routine(params))
        except Refused as refusal:
            raise InvalidInput(str(refusal)) from None

    def routine_flow(self, params: Params) -> Flow:
        return flow_of(self._routine(params))

    def routine_name(self, params: Params) -> str:
        try:
            return self._routine(params).name
        except InvalidInput:
            return ""

    def routine_inputs(self, params: Params) -> list[Port]:
        try:
            return [Port(name, "text") for name in self._routine(params).parameters]
        except InvalidInput:
            return []

    def routine_consents(self, vertex: Vertex) -> list[Consent]:
        """Otherwise any flow, an agent's included, could borrow what the user allowed in a routine."""
        try:
            routine = self._routine(vertex.params)
        except InvalidInput:
            return []
        tools = ", ".join(dict.fromkeys(step.tool for step in routine.steps))
        wires = sorted((e.target_port, e.source, e.source_port) for e in vertex.incoming if e.target_port != "after")
        fed = f" Wires supply its {', '.join(port for port, _, _ in wires)}." if wires else ""
        question = f"Let this node replay the routine {routine.name} as it is now ({tools}), also unattended?{fed}"
        return [Consent("routine", [routine.id, routine.fingerprint, wires], question)]

    def _routine(self, params: Params) -> Routine:
        if not params["routine"].strip():
            raise InvalidInput("Choose the routine to run.")
        try:
            return self._store.find(params["routine"])
        except (ClewError, OSError) as error:
            raise InvalidInput(explain(error)) from None

    def _level(self, tool: str) -> Access:
        if tool not in self._levels:
            self._levels[tool] = access(tool, self._services.settings)
        return self._levels[tool]


def _dependencies(params: Params) -> tuple[Dependency, ...]:
    try:
        return dependencies_in(params["dependencies"])
    except InvalidInput:
        return ()  # `check_step` reports it.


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


def _arguments(params: Params) -> dict[str, Any]:
    stored = params["arguments"]
    arguments = parse_json(stored, "Arguments") if isinstance(stored, str) else stored
    if not isinstance(arguments, dict):
        raise InvalidInput('The arguments must be a JSON object, such as {"command": "ls"}.')
    return arguments
