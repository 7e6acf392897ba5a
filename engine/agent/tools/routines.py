"""Tools that save a chat's tool calls as a routine, replay one, and carry a replay on."""

from typing import Annotated, Any

from engine.agent.tool import Json, about, acts, reads
from engine.api import Api, routines, runs
from engine.flow.values import to_text
from engine.records.header import RunHeader

_MAX_TEXT = 2000
_MAX_LISTED = 100
_WAIT_S = 60
Name = Annotated[str, about("1 to 41 of a-z, 0-9, _ and -.")]
_CHECKPOINTS = (
    "One for each step, to replace the defaults. Each has a kind: exit_ok, not_error, file_exists with a path, "
    "or output_contains with a text."
)


@acts
def save_routine(
    api: Api, name: Name, checkpoints: Annotated[list[dict[str, Any]] | None, about(_CHECKPOINTS)] = None
) -> Json:
    """Save this chat's tool calls as a routine, to repeat later. A routine is replayed with no model. Call it by
    itself, once the task has worked. The skill clew:routines says more."""
    chosen = [_checkpoint_of(fields) for fields in checkpoints or ()]
    saved = routines.save(api, name, checkpoints=chosen, overwrite=True)
    notes = {"ok": True, "left_out": len(saved.left_out), "note": saved.details.secret_note}
    return _described(saved.details.summary) | notes


@acts
def run_routine(
    api: Api,
    name: Name,
    inputs: Annotated[dict[str, Any] | None, about("Values for the routine's parameters, by name.")] = None,
) -> Json:
    """Replay a saved routine's steps in order, with no model. It stops at the first checkpoint that fails, or where
    a step would use a stale value, and names that step. Steps with a blocked tool wait for the user to allow them,
    and one that needs an approval fails."""
    values = {key: to_text(value) for key, value in (inputs or {}).items()}
    return _outcome(api, routines.replay(api, name, values, origin="chat"))


@acts
def resume_routine(
    api: Api,
    name: Name,
    arguments: Annotated[dict[str, Any] | None, about("New values for arguments of the step that failed.")] = None,
) -> Json:
    """Carry your stopped replay on from the step that failed. Earlier steps are not repeated. Fix the cause first, or
    give arguments to repair that step for good, which you can do only in a routine that is still yours."""
    if arguments:
        routines.repair_step(api, name, arguments)
    return _outcome(api, routines.carry_on(api, name))


def _outcome(api: Api, run: RunHeader) -> Json:
    while run.status == "running":
        run = runs.wait(api, run.id, _WAIT_S)
    report = routines.report(api, run.id)
    return {key: _shortened(value) for key, value in report.record().items()}


@reads
def list_routines(api: Api) -> Json:
    """List the saved routines: past tasks that can be replayed."""
    listed = routines.list_all(api)
    described = [_described(summary) for summary in listed.routines[:_MAX_LISTED]]
    return {"routines": described, "total": len(listed.routines), "problems": listed.problems[:10]}


def _checkpoint_of(fields: dict[str, Any]) -> routines.Checkpoint | None:
    """From `{kind, path?, text?}`. None stands for the default."""
    if not (kind := str(fields.get("kind") or "")):
        return None
    return routines.Checkpoint(kind, str(fields.get(routines.CHECKPOINT_VALUES.get(kind, "")) or ""))


def _described(summary: routines.RoutineSummary) -> Json:
    described = {
        "name": summary.name,
        "steps": summary.steps,
        "tools": summary.tools[:20],
        "parameters": {name: _shortened(value) for name, value in summary.parameters.items()},
        "updated_at": summary.updated_at,
    }
    if summary.suggestions:
        described["suggested_parameters"] = {name: _shortened(value) for name, value in summary.suggestions.items()}
    if summary.flagged_steps:
        flaw = f"Step {summary.flagged_steps[0]}: {summary.first_flaw}"
        described["flagged"] = _shortened(f"{flaw} The user must edit or confirm that step.")
    if summary.blocked_steps:
        described["blocked"] = f"The user must first allow it, in Clew or with `clew routine allow {summary.name}`."
    return described


def _shortened(value: Any) -> Any:
    """A long value loses its middle, since a command's output ends with its error."""
    text = to_text(value)
    return value if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT // 2]} … {text[-_MAX_TEXT // 2 :]}"
