"""Lists what a failed run of a flow had done, or may have done, for the agent that takes over."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from engine.errors import ClewError
from engine.flow.expressions.bound import BoundExpression, BoundTemplate
from engine.flow.expressions.scope import RunClock
from engine.flow.filling import Filler
from engine.flow.graph import Vertex
from engine.flow.ports import AFTER
from engine.flow.values import to_text
from engine.home.crons.takeover_note import HandedStep
from engine.records.steps import Step
from engine.records.view import RunView
from engine.storage.redact import redact_value, start_with_whole_secrets
from engine.workspace import Workspace

_LONGEST_VALUE = 4000
_ROOM = 60_000
_LONGEST_ONCE_FULL = 200
_OUTCOMES = {"done": "done", "cached": "done", "error": "failed"}
_AS_TOOL = {
    "shell.command": ("terminal", {"command": "command", "folder": "workdir"}),
    "file.write": ("write_file", {"path": "path", "content": "content"}),
}
"""For the plain nodes that change things: the agent's tool, and its argument for each setting or input."""


def steps_begun(workspace: Workspace, view: RunView, clock: RunClock) -> list[HandedStep]:
    """In order. Each that may have had an effect is there, however many they are; long values are cut."""
    steps, room = [], _ROOM
    for step, vertex, inputs in sorted(_calls(workspace, view), key=lambda call: call[0].started):
        facts = step.facts or {}
        outcome = "unknown" if facts.get("outcome") else _OUTCOMES.get(step.status, "unknown")
        tool, arguments = _as_call(vertex, inputs, clock)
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
        code = workspace.catalog.code_of(vertex).with_settings(vertex.params)
        if key in view.nodes and not vertex.node.bypassed and (code.has_effect or vertex.spec.acts_once):
            for item, step in view.nodes[key].steps.items():
                if step.status not in ("skipped", "queued"):
                    yield step, vertex, view.inputs(key, item)


def _as_call(vertex: Vertex, inputs: dict[str, Any], clock: RunClock) -> tuple[str, dict[str, Any]]:
    settings = {name: vertex.params[name] for name in vertex.node.params if name in vertex.params}
    with suppress(ClewError, KeyError):
        filled = Filler(vertex, clock).params(inputs)
        settings = {name: _rendered(filled[name], typed) for name, typed in settings.items()}
    own_ports = {port.name for port in vertex.spec.inputs if port != AFTER}
    arguments = settings | {name: value for name, value in inputs.items() if name in own_ports}
    if vertex.spec.tool_setting and isinstance(given := _as_object(arguments.get("arguments")), dict):
        return vertex.params[vertex.spec.tool_setting], given
    tool, names = _AS_TOOL.get(vertex.spec.id, (vertex.spec.id.removeprefix("tool:"), {}))
    return tool, {names.get(name, name): value for name, value in arguments.items() if value not in (None, "", [])}


def _rendered(setting: Any, typed: Any) -> Any:
    if isinstance(setting, BoundTemplate):
        # One that reads a secret stays as it is typed.
        with suppress(ClewError):
            return setting.render()
    return typed if isinstance(setting, BoundTemplate | BoundExpression) else setting


def _as_object(value: Any) -> Any:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(value) if isinstance(value, str) else value
    return None


def _result(tool: str, outputs: dict[str, Any]) -> Any:
    if "result" in outputs:
        return outputs["result"]
    if tool == "terminal" and "exit_code" in outputs:
        return {"output": f"{outputs['text']}\n{outputs['stderr']}".strip(), "exit_code": outputs["exit_code"]}
    return outputs or None


def _cut(value: Any, longest: int) -> Any:
    text = to_text(value)
    return value if len(text) <= longest else f"{start_with_whole_secrets(text, longest)}…"
