"""Lists what a failed run of a flow had done, or may have done, for the agent that takes over."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
from msgspec.structs import replace

from engine.errors import ClewError
from engine.flow.expressions.bound import BoundExpression, BoundTemplate
from engine.flow.expressions.scope import RunClock
from engine.flow.filling import Filler
from engine.flow.graph import Vertex
from engine.flow.interface import TOOL_STEP
from engine.flow.ports import AFTER
from engine.flow.setting import CALL_SETTINGS, ON_ERROR
from engine.flow.step_parameters import fill_arguments
from engine.flow.tool_step import arguments_in
from engine.flow.values import to_text
from engine.home.crons.takeover_note import HandedStep
from engine.nodes.definition import Call
from engine.nodes.readiness import trial_call
from engine.nodes.secrets import CallSecrets
from engine.nodes.shell.filling import filled_command
from engine.nodes.steps.expressions import with_expressions_as_parameters
from engine.records.steps import Step
from engine.records.view import RunView
from engine.storage.redact import redact_value, start_with_whole_secrets
from engine.workspace import Workspace

_LONGEST_VALUE = 4000
_ROOM = 60_000
_LONGEST_ONCE_FULL = 200
_OUTCOMES = {"done": "done", "cached": "done", "error": "failed"}
_NO_ARGUMENTS = {"allow_exit_codes", ON_ERROR.name, *(setting.name for setting in CALL_SETTINGS)}
_AS_TOOL = {
    "shell.command": ("terminal", {"folder": "workdir"}),
    "file.write": ("write_file", {"value": "content"}),
}
"""For the plain nodes that change things: the agent's tool, and the arguments that it names otherwise."""


def steps_begun(workspace: Workspace, view: RunView, clock: RunClock) -> list[HandedStep]:
    """In order. Each that may have had an effect is there, however many they are; long values are cut."""
    steps, room = [], _ROOM
    for step, vertex, inputs in sorted(_calls(workspace, view), key=lambda call: call[0].started):
        facts = step.facts or {}
        outcome = "unknown" if facts.get("outcome") else _OUTCOMES.get(step.status, "unknown")
        call = trial_call(workspace, view.header.flow_id, vertex)
        tool, arguments = _as_call(replace(call, inputs=inputs, clock=clock, fill=Filler(vertex, clock).params))
        result = facts.get("error") or _result(tool, step.outputs or {})
        longest = _LONGEST_VALUE if room > 0 else _LONGEST_ONCE_FULL
        shown = ({name: _cut(value, longest) for name, value in arguments.items()}, _cut(result, longest))
        steps.append(redact_value(HandedStep(vertex.title, outcome, tool, *shown, shown != (arguments, result))))
        room -= len(msgspec.json.encode(steps[-1]))
    return steps


def _calls(workspace: Workspace, view: RunView) -> Iterator[tuple[Step, Vertex, dict[str, Any]]]:
    """What only reads is left out: the agent does that again, as in any of its runs."""
    for key, vertex in workspace.catalog.graph(view.setup.flow).vertices.items():
        if key in view.inner:
            yield from _calls(workspace, view.inner[key])
            continue
        code = workspace.catalog.code_of(vertex)
        if key in view.nodes and not vertex.node.bypassed and (code.has_effect or vertex.spec.acts_once):
            for item, step in view.nodes[key].steps.items():
                if step.status not in ("skipped", "queued"):
                    yield step, vertex, view.inputs(key, item)


def _as_call(call: Call) -> tuple[str, dict[str, Any]]:
    """The tool and its arguments, quoted as they were run. What can't be filled in again is given as it is typed."""
    vertex = call.vertex
    typed = {name: vertex.params[name] for name in vertex.node.params if name in vertex.params}
    own_ports = {port.name for port in vertex.spec.inputs if port != AFTER}
    arguments = typed | {name: value for name, value in call.inputs.items() if name in own_ports}
    with suppress(ClewError, KeyError):
        if vertex.spec.id == TOOL_STEP:
            stored, values = with_expressions_as_parameters(call, arguments_in(vertex.params))
            values |= {name: call.inputs.get(name) or "" for name in vertex.params["parameters"]}
            return typed["tool"], fill_arguments(typed["tool"], stored, values)
        arguments |= {name: _filled(call, name) for name in typed if name not in own_ports or name not in call.inputs}
    tool, names = _AS_TOOL.get(vertex.spec.id, (vertex.spec.id.removeprefix("tool:"), {}))
    given = {
        name: value for name, value in arguments.items() if name not in _NO_ARGUMENTS and value not in (None, "", [])
    }
    return tool, {names.get(name, name): value for name, value in given.items()}


def _filled(call: Call, name: str) -> Any:
    setting = call.params[name]
    if (call.vertex.spec.id, name) == ("shell.command", "command"):
        return filled_command(setting, CallSecrets(call.services.home)).text
    if isinstance(setting, BoundTemplate):
        # One that reads a secret stays as it is typed.
        with suppress(ClewError):
            return setting.render()
    return call.vertex.params[name] if isinstance(setting, BoundTemplate | BoundExpression) else setting


def _result(tool: str, outputs: dict[str, Any]) -> Any:
    if "result" in outputs:
        return outputs["result"]
    if tool == "terminal" and "exit_code" in outputs:
        return {"output": f"{outputs['text']}\n{outputs['stderr']}".strip(), "exit_code": outputs["exit_code"]}
    return outputs or None


def _cut(value: Any, longest: int) -> Any:
    text = to_text(value)
    return value if len(text) <= longest else f"{start_with_whole_secrets(text, longest)}…"
