"""What the Tool step and Run routine nodes do."""

from typing import Any

from engine.bridge.client import HermesError
from engine.bridge.results import text_of
from engine.errors import ClewError, InvalidInput, Refused, explain
from engine.flow.graph import Vertex
from engine.flow.model import Flow, Params
from engine.flow.spec import Port
from engine.flow.values import to_text
from engine.nodes.definition import Call, Consent, Values
from engine.nodes.services import Services
from engine.nodes.steps.checkpoints import Checkpoint
from engine.nodes.steps.parameters import check_name, fill, fill_arguments
from engine.nodes.steps.routine import Routine, flow_of, step_consent, uses_model
from engine.nodes.steps.standing import refuse_unless_ready
from engine.nodes.steps.store import RoutineStore
from engine.nodes.tool_calls import as_value, refuse_without_settings
from engine.nodes.toolbox import Access, access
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
        Checkpoint(params["checkpoint"], params["expect"]).checked()
        fill_arguments(params["tool"], _arguments(params), dict.fromkeys(map(check_name, params["parameters"]), ""))

    def permit_step(self, call: Call) -> None:
        refuse_without_settings(call)
        if self._level(call.params["tool"]) == "never":
            raise Refused(f"{call.params['tool']} can never be called from a flow.")

    def step_consents(self, vertex: Vertex) -> list[Consent]:
        params = vertex.params
        if self._level(params["tool"]) != "needs_grant":
            return []
        return [step_consent(params["tool"], params["arguments"], params["parameters"], params["cwd"])]

    def perform_step(self, call: Call) -> Values:
        params, tool = call.params, call.params["tool"]
        values = {name: call.inputs.get(name) or "" for name in params["parameters"]}
        arguments = fill_arguments(tool, _arguments(params), values)
        folder = call.inputs.get("cwd") or params["cwd"]
        reply = call.hermes("toolbox.run_in", name=tool, arguments=arguments, folder=folder)
        result, requests = as_value(reply["result"]), reply["model_calls"]
        call.info["model_calls"] = requests
        if requests or uses_model(tool):
            call.info.setdefault("note", f"{tool} itself uses a model.")
        checkpoint = Checkpoint(params["checkpoint"], fill(params["expect"], values))
        if fault := checkpoint.fault(tool, result, reply["folder"]):
            call.info["result"] = result
            raise HermesError(f"The checkpoint {checkpoint.kind} failed. {fault}", "checkpoint")
        text = text_of(result)
        return {"cwd": reply["folder"], "text": to_text(result) if text is None else text, "result": result}

    def check_routine(self, params: Params) -> None:
        try:
            refuse_unless_ready(self._services, self._routine(params))
        except Refused as refusal:
            raise InvalidInput(str(refusal)) from None

    def routine_flow(self, params: Params) -> Flow:
        return flow_of(self._routine(params))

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


def _arguments(params: Params) -> dict[str, Any]:
    stored = params["arguments"]
    arguments = parse_json(stored, "Arguments") if isinstance(stored, str) else stored
    if not isinstance(arguments, dict):
        raise InvalidInput('The arguments must be a JSON object, such as {"command": "ls"}.')
    return arguments
