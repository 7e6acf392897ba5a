"""What agents may do with routines. Results are bounded and redacted."""

from typing import Any

from engine.bridge.cancellation import Cancellation
from engine.errors import InvalidInput
from engine.flow.values import to_text
from engine.importers.taskreel import checkpoint_from
from engine.nodes.services import Services
from engine.nodes.steps.permission import StepRefused, blocked_steps, parameters_reaching, waiting_steps
from engine.nodes.steps.routine import Routine
from engine.nodes.steps.store import RoutineStore
from engine.records.options import RunOptions
from engine.records.view import RunView
from engine.routines.details import details_of
from engine.routines.replay import prepare_replay, report_of
from engine.routines.service import RoutineService
from engine.routines.transcript import chat_waiting_for, read_transcript
from engine.storage.redact import redact_value

_MAX_TEXT = 2000
_MAX_LISTED = 100


def save_routine(
    workspace: Services, name: str, chat_id: str | None = None, checkpoints: list[Any] | None = None
) -> dict[str, Any]:
    """`chat_id` must come from Hermes, never from the model."""
    thread = read_transcript(workspace.home, chat_id or chat_waiting_for(workspace.home, "save_routine", name))
    numbers = thread.suggested
    if checkpoints and len(checkpoints) != len(numbers):
        tools = ", ".join(thread.calls[number].tool for number in numbers[:_MAX_LISTED])
        raise InvalidInput(
            f"Give one checkpoint for each of the {len(numbers)} calls that succeeded ({tools}), or none."
        )
    chosen = {
        number: checkpoint_from(given, thread.calls[number].tool)
        for number, given in zip(numbers, checkpoints or (), strict=False)
    }
    routine = RoutineService(workspace, by_agent=True).save(name, thread, numbers, chosen, overwrite=True)
    notes = {
        "ok": True,
        "left_out": len(thread.calls) - len(numbers),
        "note": details_of(workspace, routine).secret_note,
    }
    return _described(workspace, routine) | notes


def run_routine(
    workspace: Any, name: str, inputs: dict[str, Any] | None = None, cancellation: Cancellation | None = None
) -> dict[str, Any]:
    """`workspace` is the Workspace, whose module sits above this one."""
    routine = RoutineService(workspace, by_agent=True).find(name)
    values = {key: to_text(value) for key, value in (inputs or {}).items()}
    chosen = {key for key, value in values.items() if value != routine.parameters.get(key)}
    reaching = parameters_reaching(routine)
    for number in blocked_steps(workspace, routine):
        if steered := chosen & reaching[routine.steps[number].id]:
            raise StepRefused(routine, number, f"That tool is blocked, so only a person may set its {min(steered)}.")
    options = RunOptions(unattended=True, origin="chat")
    run = prepare_replay(workspace, workspace.runs, routine, options, values, cancellation=cancellation)
    with (cancellation or Cancellation()).waking(run.stop):
        header = run.execute()
    report = report_of(RunView.load(workspace.runs, header.id), routine)
    return {key: _bounded(value) for key, value in report.items()}


def list_routines(workspace: Services) -> dict[str, Any]:
    shelf = RoutineStore(workspace.data_dir).shelf()
    listed = [_described(workspace, routine) for routine in shelf.routines[:_MAX_LISTED]]
    return {"routines": listed, "total": len(shelf.routines), "problems": redact_value(shelf.problems[:10])}


def _described(services: Services, routine: Routine) -> dict[str, Any]:
    described = {
        "name": routine.name,
        "steps": len(routine.steps),
        "tools": list(dict.fromkeys(step.tool for step in routine.steps))[:20],
        "parameters": {name: _bounded(value) for name, value in redact_value(routine.parameters).items()},
        "updated_at": routine.updated_at,
    }
    if flawed := [f"Step {number}: {step.flaw}" for number, step in enumerate(routine.steps) if step.flaw]:
        described["flagged"] = _bounded(redact_value(f"{flawed[0]} The user must edit or confirm that step."))
    if waiting_steps(services, routine):
        described["blocked"] = f"The user must first allow it, in Clew or with `clew routine allow {routine.name}`."
    return described


def _bounded(redacted: Any) -> Any:
    text = to_text(redacted)
    return redacted if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT // 2]} … {text[-_MAX_TEXT // 2 :]}"
