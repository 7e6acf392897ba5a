"""Runs a flow in the real engine on a past run's time and results.

Only the nodes named here do anything, and none of those reaches Hermes, the network or a user's files. Any other
node that blocks fails, so a new type is safe before it is provable. The record, memory and cache are temporary.
"""

import copy
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.bridge.results import failure_of, text_of
from engine.conversion.recorded_calls import FLOWS_FOLDER, MODEL_TEXT, RecordedCalls, folder_after, result_of
from engine.errors import ClewError, InvalidInput
from engine.flow.answer_schema import read_schema
from engine.flow.model import Flow
from engine.flow.tools import TOOL_PREFIX
from engine.flow.values import to_text
from engine.home.crons.output_text import SILENT
from engine.learning.agent_runs import AgentRun, inputs_of
from engine.learning.transcript import ChatCall
from engine.nodes.definition import Call, NodeType, Values
from engine.nodes.file_data.contents import whole_content
from engine.nodes.file_data.options import options_for
from engine.nodes.file_data.reading import READ_PATH, value_of
from engine.nodes.file_data.writing import WRITE_PATH
from engine.nodes.files.folders import file_path
from engine.nodes.secrets import CallSecrets
from engine.nodes.shell.command import outputs_of_command
from engine.nodes.shell.filling import filled_command
from engine.nodes.tools.calls import use_tool
from engine.nodes.tools.code_arguments import show_to_person
from engine.nodes.tools.node import tool_arguments
from engine.nodes.tools.whole_results import asking_for_all, whole_result
from engine.records.options import RunOptions
from engine.records.store import RunStore
from engine.records.view import RunView
from engine.run.cache import Cache
from engine.run.delivery import message_of
from engine.run.plan import Plan, make_plan
from engine.run.runner import Run
from engine.run.selection import with_inputs
from engine.run.tasks import Task, all_tasks
from engine.workspace import Workspace

_PURE = ("code.python", "html.extract")
_CALL_ONE_TOOL = ("routine.step", "preset.web_search", "preset.web_extract")
"""Their own code runs, against the record."""


class Replay(Struct, frozen=True):
    """What a flow did in the place of one of the agent's runs."""

    run: AgentRun
    plan: Plan
    view: RunView
    calls: RecordedCalls
    prompts: list[str]
    """What each model call was given."""
    unprovable: list[str]
    """Why it reached steps that no record can answer."""
    message: str


@contextmanager
def replaying(workspace: Workspace, flow: Flow, cancellation: Cancellation) -> Iterator[Callable[[AgentRun], Replay]]:
    """Gives what replays the flow on one run. Its memory lasts from each to the next, so give the oldest first."""
    with (
        TemporaryDirectory(prefix="clew-proof-", ignore_cleanup_errors=True) as folder,
        closing(RunStore(Path(folder))) as store,
        closing(Cache(Path(folder))) as cache,
    ):
        yield partial(_replay, workspace, replace(flow, id=flow.id or "proof"), store, cache, cancellation)


def _replay(
    workspace: Workspace, flow: Flow, store: RunStore, cache: Cache, cancellation: Cancellation, past: AgentRun
) -> Replay:
    titles = {node.title for node in flow.nodes.values() if node.type.startswith("input.")}
    inputs = {title: value for title, value in inputs_of(past).items() if title in titles}
    graph = workspace.catalog.graph(with_inputs(flow, workspace.catalog, inputs))
    plan = make_plan(graph, RunOptions(unattended=True, max_parallel=1, origin="cron"), workspace)
    stand_ins = _StandIns(past)
    for task in all_tasks(plan.top):
        stand_ins.replace_work_of(task)
    run = Run(plan, workspace, store, cache)
    plan.clock.timestamp = past.started_at
    with cancellation.waking(run.stop):
        header = run.execute()
    cancellation.raise_if_cancelled()
    view = store.view(header.id)
    message = message_of(view, store) if header.status == "done" else ""
    return Replay(past, plan, view, stand_ins.calls, stand_ins.prompts, stand_ins.unprovable, message)


class _AllGranted:
    """A proof comes before the review of grants, and does nothing that needs one."""

    def holds(self, *claim: object) -> bool:
        return True


class _RecordedHermes:
    """Takes the bridge's place for one node."""

    def __init__(self, calls: RecordedCalls, node_id: str) -> None:
        self._answer = partial(calls.answer, node_id)

    def call(self, method: str, request: dict[str, Any], **ignored: object) -> dict[str, Any]:
        if method != "toolbox.run":
            raise InvalidInput(f"No past run has the answer to {method}.")
        tool, arguments, folder = request["name"], request["arguments"], request["folder"]
        unlimited = {name: value for name, value in arguments.items() if name != "limit"}
        arguments = unlimited if asking_for_all(tool, unlimited) == arguments else arguments
        result = _as_result_of(tool, self._answer(tool, arguments, folder))
        left_in = folder_after(to_text(arguments.get("command")), folder) if tool == "terminal" else folder
        return {"result": result, "folder": left_in, "exports": {}, "model_calls": 0, "local": True}


class _StandIns:
    def __init__(self, past: AgentRun) -> None:
        self._past = past
        self.calls = RecordedCalls(past)
        self.prompts: list[str] = []
        self.unprovable: list[str] = []

    def replace_work_of(self, task: Task) -> None:
        kind = task.kind
        if task.role in ("ask", "wait") or (kind.perform and kind.id not in _PURE):
            # Its effects stay, so that the proof knows of them. With no `reuse`, nothing is cached.
            perform = partial(self._perform, task.node_id, kind)
            task.kind = NodeType(kind.spec, perform=perform, effects=kind.effects, unpaid=True)
            task.role = "step" if task.role in ("ask", "wait") else task.role

    def _perform(self, node_id: str, kind: NodeType, real: Call) -> Values:
        own: dict[str, Callable[[str, Call], Values]] = {
            "shell.command": self._command,
            "file.read": self._read,
            "file.write": self._write,
            "llm.complete": self._ask_model,
            "logic.wait": lambda node_id, call: {"value": call.inputs.get("value")},
        }
        if not (kind.id in own or kind.id in _CALL_ONE_TOOL or kind.id.startswith(TOOL_PREFIX)):
            raise self._refusal(real, f"no past run holds the result of such a step ({kind.spec.title})")
        services: Any = copy.copy(real.services)
        services.bridge, services.grants = _RecordedHermes(self.calls, node_id), _AllGranted()
        call = replace(real, services=services, use_grants=True)
        try:
            if kind.permit:
                kind.permit(call)
            if kind.id in own:
                return own[kind.id](node_id, call)
            return kind.perform(call) if kind.perform and kind.id in _CALL_ONE_TOOL else _tool(call)
        except ClewError as error:
            # This kind of error is not tried again, so nothing waits between tries.
            raise InvalidInput(str(error)) from None

    def _refusal(self, call: Call, why: str) -> InvalidInput:
        self.unprovable.append(f"{call.vertex.title} can't be proven: {why}.")
        return InvalidInput(self.unprovable[-1])

    def _command(self, node_id: str, call: Call) -> Values:
        command = filled_command(call.params["command"], CallSecrets(call.services.home))
        show_to_person(call, "terminal", {"command": command.text}, ["command"] if command.may_run_a_value else [])
        arguments = {"command": command.text, "stdin": to_text(call.inputs.get("stdin"))}
        result = _as_result_of(
            "terminal", self.calls.answer(node_id, "terminal", arguments, call.params["folder"].strip() or FLOWS_FOLDER)
        )
        if not isinstance(result, dict) or result.get("error") or type(result.get("exit_code")) is not int:
            raise InvalidInput(failure_of(result) or "Hermes kept no whole result of the command.")
        return outputs_of_command(call, result["exit_code"], to_text(result.get("output")), "")

    def _read(self, node_id: str, call: Call) -> Values:
        path = file_path(call, READ_PATH)
        arguments = {"path": str(path)}
        result = _as_result_of("read_file", self.calls.answer(node_id, "read_file", arguments))
        if failure := failure_of(result):
            if call.params["allow_missing"]:
                return {"value": None}
            raise InvalidInput(failure)
        text = text_of(whole_result(call, "read_file", arguments, {"result": result, "folder": ""})) or ""
        options = options_for(path.name, call.params, call.cancellation.raise_if_cancelled)
        return {"value": value_of(text.encode(errors="replace"), options)}

    def _write(self, node_id: str, call: Call) -> Values:
        path = file_path(call, WRITE_PATH)
        options = options_for(path.name, call.params, call.cancellation.raise_if_cancelled)
        content = whole_content(call.inputs.get("value"), options).decode(errors="replace")
        mode = {} if call.params["mode"] == "replace" else {"mode": call.params["mode"]}
        recorded = self.calls.answer(node_id, "write_file", {"path": str(path), "content": content, **mode})
        if failure := failure_of(result_of(recorded)):
            raise InvalidInput(failure)
        return {"path": str(path)}

    def _ask_model(self, node_id: str, call: Call) -> Values:
        self.prompts.append(f"{call.params['system']}\n\n{call.params['template']}".strip())
        message = SILENT if self._past.is_silent else MODEL_TEXT
        if not (schema := read_schema(call.params.get("schema"))):
            return {"text": message}
        fields = schema.get("properties") or {}
        if not fields or not all(field.get("type") == "string" and "enum" not in field for field in fields.values()):
            raise self._refusal(call, "its model decides something, and no past run says what it would")
        texts = {name: message if name == "message" else MODEL_TEXT for name in fields}
        return {"text": to_text(texts), "json": texts}


def _tool(call: Call) -> Values:
    """As a Tool node, but without fetching the files that its result names."""
    tool = call.vertex.spec.id.removeprefix(TOOL_PREFIX)
    arguments = tool_arguments(call, call.services.toolbox.schema_of(tool) or {})
    show_to_person(call, tool, arguments, call.vertex.wired_code)
    result = use_tool(call, tool, arguments)
    text = text_of(result)
    return {"result": result, "text": to_text(result) if text is None else text}


def _as_result_of(tool: str, recorded: ChatCall) -> Any:
    """The agent may have read a file with `cat` where the flow uses the tool for it, or the other way round."""
    result = result_of(recorded)
    if tool == recorded.tool or failure_of(result):
        return result
    lines = (text_of(result) or "").split("\n")
    if tool == "read_file":
        return {"content": "\n".join(f"{number}|{line}" for number, line in enumerate(lines, 1))}
    return {"output": "\n".join(line.partition("|")[2] for line in lines), "exit_code": 0}
