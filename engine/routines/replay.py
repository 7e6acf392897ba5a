"""Prepares the run that replays a routine, from its start or from where a replay stopped."""

import re
from collections.abc import Callable, Mapping
from datetime import tzinfo
from pathlib import PurePath
from typing import Any

from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.errors import InvalidInput, Refused
from engine.flow.expressions.scope import RunClock
from engine.flow.model import Flow
from engine.flow.step_dates import dates_now
from engine.flow.step_parameters import extract_from_arguments, fill_arguments
from engine.nodes.services import Services
from engine.nodes.steps.answers import RoutineAnswer
from engine.nodes.steps.following import dated_arguments
from engine.nodes.steps.permission import (
    StepRefused,
    blocked_steps,
    parameters_reaching,
    refuse_flaws,
    refuse_unless_ready,
)
from engine.nodes.steps.routine import FOLDER_NODE, Routine, flow_of, parameter_node
from engine.records.options import RunOptions
from engine.records.replay import REPLAY_KEY, ReplayProgress, finished_steps, progress_of, values_of
from engine.records.store import RunStore
from engine.records.view import RunView
from engine.routines import edits
from engine.run.cache import Cache
from engine.run.plan import make_plan
from engine.run.runner import Run

_CHANGES_FOLDER = re.compile(r"(?:^|[;&|\n{]|\b(?:then|do|else)\s)\s*(?:cd|pushd|popd)\b")
_SETS_SHELL_STATE = re.compile(
    r"(?:^|[;&|\n{]|\b(?:then|do|else)\s)\s*(?:\w+\+?=|\w+\s*\(\)|\.\s|(?:export|unset|source|eval|alias|function|set"
    r"|shopt|umask|declare|typeset|readonly|read|for|let|deactivate|conda|mamba|micromamba|nvm|pyenv|module)\b)"
)
_KEEPS_SHELL = "keeps_shell"
"""A key of the flow that ran. A run without it recorded no shell state, so only a new run can go on from it."""


Resume = Callable[..., Run]
"""`Workspace.prepare_resume`."""


def last_run(runs: RunStore, routine: Routine) -> RunView | None:
    latest = runs.recent(routine.id, 1)
    return runs.view(latest[0].id) if latest else None


def stopped_at(runs: RunStore, routine: Routine) -> ReplayProgress | None:
    """How far the latest replay got, if it ended with steps left."""
    view = last_run(runs, routine)
    if view and view.running:
        raise Refused(f"{routine.name} is running now, as run {view.header.id}.")
    progress = progress_of(view, routine.step_ids) if view else None
    return progress if progress and progress.next_step is not None else None


def resume_point(progress: ReplayProgress | None, routine: Routine) -> int:
    if progress is None or progress.next_step is None:
        raise Refused(f"{routine.name} has no stopped replay to carry on.")
    if progress.unknown:
        number = progress.next_step
        raise Refused(
            f"Step {number} was cut off, and may or may not have had its effect. "
            f"Use --from {number} to run it again, or --from {number + 1} to go on after it."
        )
    return progress.next_step


def prepare_carry_on(
    services: Services,
    runs: RunStore,
    resume: Resume,
    routine: Routine,
    options: RunOptions,
    values: Mapping[str, str] | None = None,
    start: int | None = None,
    cancellation: Cancellation | None = None,
) -> Run:
    """Goes on from the step that stopped the latest replay, or from `start`.

    From that step it is the same run, so the steps get the shell and the results that the earlier ones left.
    """
    earlier, view = stopped_at(runs, routine), last_run(runs, routine)
    first = resume_point(earlier, routine) if start is None else start
    values = {**(values_of(view, routine.parameters) if view and earlier else {}), **(values or {})}
    if view and earlier and first == earlier.next_step and first > 0 and _KEEPS_SHELL in view.setup.flow.extra:
        flow = _flow_again(view, routine, values)
        changed = _first_changed(view, flow, routine, first)
        if changed is None:
            _refuse_unless_runnable(services, routine, values, first, cancellation)
            how = {"person_present": options.person_present, "unattended": options.unattended}
            return resume(view.header.id, flow, {"*": "repeat"}, cancellation, **how)
        if start is None:
            cause = f"It has changed since it ran. Replay from the start, or choose step {first} to go on regardless."
            raise StepRefused(routine, changed, cause)
    return prepare_replay(services, runs, routine, options, values, first, cancellation)


def prepare_replay(
    services: Services,
    runs: RunStore,
    routine: Routine,
    options: RunOptions,
    values: Mapping[str, str] | None = None,
    start: int = 0,
    cancellation: Cancellation | None = None,
) -> Run:
    """A new run. One that starts midway is refused if it would lack what the steps before leave."""
    edits.step_at(routine, start)
    values = dict(values or {})
    _refuse_gaps(routine, start)
    _refuse_unless_runnable(services, routine, values, start, cancellation)
    moves = _moves_of(latest, routine) if start and (latest := last_run(runs, routine)) else {}
    flow = flow_of(routine, values, start, _folder_before(routine, start, moves))
    finished = [step.id for step in routine.steps[:start]]
    _note_start(flow, routine, values, finished, moves)
    return Run(make_plan(services.catalog.graph(flow), options, services), services, runs, Cache(services.data_dir))


def scheduled_flow(routine: Routine, values: Mapping[str, str]) -> Flow:
    """What a schedule runs, before it puts these values into the inputs. A failed run can be carried on."""
    refuse_flaws(routine)
    flow = flow_of(replace(routine, answer=routine.answer or RoutineAnswer(routine.steps[-1].id)))
    _note_start(flow, routine, values, [], {})
    return flow


def _note_start(
    flow: Flow, routine: Routine, values: Mapping[str, str], finished: list[str], moves: dict[str, str]
) -> None:
    flow.extra[REPLAY_KEY] = {"finished": finished, "values": dict(values), "folder": routine.folder, "moves": moves}
    flow.extra[_KEEPS_SHELL] = True


def refuse_taking_over(runs: RunStore, routine: Routine) -> None:
    """Raise unless an agent may carry on the latest replay: it is of an agent's routine, or an agent began it."""
    view = last_run(runs, routine)
    if not routine.by_agent and view and not view.setup.options.by_agent:
        raise Refused(f"The routine {routine.name} is the user's, and so is that replay. Only they can carry it on.")


def values_left_by_agent(runs: RunStore, routine: Routine) -> dict[str, str]:
    """Those that an agent gave the latest replay, and that carrying it on would use again."""
    view = last_run(runs, routine)
    is_left = view and view.setup.options.by_agent and stopped_at(runs, routine)
    return values_of(view, routine.parameters) if view and is_left else {}


def repaired(runs: RunStore, routine: Routine, changes: Mapping[str, Any], zone: tzinfo | None) -> Routine:
    """The routine with these arguments in the step that stopped its latest replay.

    They are written as that replay sent them, so its parameters and dates are put back.
    """
    number = resume_point(stopped_at(runs, routine), routine)
    view, step = last_run(runs, routine), routine.steps[number]
    assert view
    values, arguments = routine.parameters | values_of(view, routine.parameters), dict(changes)
    for name in step.parameters:
        arguments = extract_from_arguments(step.tool, arguments, values[name], name)
    # In the chat's spelling, like the rest of the step: the replay's yesterday may be the chat's today.
    now = dates_now(step.dates, RunClock(view.header.started, lambda: zone))
    arguments = dated_arguments(arguments, {sent: written for written, sent in now.items()})
    return edits.change_step(routine, number, step.args | arguments)


def refuse_steering(services: Services, routine: Routine, values: Mapping[str, str], start: int | None) -> None:
    """Raise if an agent's replay would run a blocked step in another way than a person allowed it."""
    chosen = {name for name, value in values.items() if value != routine.parameters.get(name)}
    reaching = parameters_reaching(routine)
    for number in blocked_steps(services, routine):
        if steered := chosen & reaching[routine.steps[number].id]:
            raise StepRefused(routine, number, f"That tool is blocked, so only a person may set its {min(steered)}.")
        if start is not None and number >= start:
            raise StepRefused(routine, number, "That tool is blocked, so only a person may choose where to start.")


def _refuse_unless_runnable(
    services: Services, routine: Routine, values: dict[str, str], start: int, cancellation: Cancellation | None
) -> None:
    """Whatever would stop the replay midway, and can be known now, stops it before its first step."""
    refuse_unless_ready(services, routine)
    settled = edits.with_values(routine, values).parameters
    tools = sorted({step.tool for step in routine.steps[start:]})
    missing = services.bridge.call("toolbox.missing", {"names": tools}, cancellation=cancellation, timeout_s=180)
    for number, step in list(enumerate(routine.steps))[start:]:
        if step.tool in missing:
            raise StepRefused(
                routine, number, "Hermes has no enabled tool of that name. Enable it with `hermes tools`."
            )
        try:
            fill_arguments(step.tool, step.args, {name: settled[name] for name in step.parameters})
        except InvalidInput as error:
            raise StepRefused(routine, number, str(error)) from None


def _refuse_gaps(routine: Routine, start: int) -> None:
    ahead = routine.steps[start:]
    tools = {step.tool for step in ahead}
    needed = {each.step for step in ahead for each in step.dependencies if each.kind != "name"}
    for number, step in enumerate(routine.steps[:start]):
        if step.id in needed:
            cause = "A later step uses its result"
        elif step.tool == "execute_code" and step.tool in tools:
            cause = "A later step may use its variables"
        elif step.tool == "terminal" and step.tool in tools and _SETS_SHELL_STATE.search(str(step.args.get("command"))):
            cause = "It sets up the shell for later steps"
        else:
            continue
        raise StepRefused(routine, number, f"{cause}, and would not run. Start from that step or before.")


def _flow_again(view: RunView, routine: Routine, values: dict[str, str]) -> Flow:
    """The routine as it is now, from the step at which that run began."""
    ran = view.setup.flow
    carried = ran.extra.get(REPLAY_KEY, {})
    folder = ran.nodes[FOLDER_NODE].params["value"] if FOLDER_NODE in ran.nodes else ""
    flow = flow_of(routine, values, len(carried.get("finished", ())), folder)
    flow.extra[REPLAY_KEY] = carried | {"values": values}
    flow.extra[_KEEPS_SHELL] = True
    return flow


def _first_changed(view: RunView, flow: Flow, routine: Routine, first: int) -> int | None:
    """The first step before that one which is not the step that ran there, with the same values."""
    ran = view.setup.flow
    skipped = ran.extra.get(REPLAY_KEY, {}).get("finished", [])
    finished = [*skipped, *finished_steps(view)]
    for number, step in enumerate(routine.steps[:first]):
        if finished[number : number + 1] != [step.id]:
            return number
        nodes = [] if step.id in skipped else [step.id, *map(parameter_node, step.parameters)]
        if any(key not in ran.nodes or ran.nodes[key].params != flow.nodes[key].params for key in nodes):
            return number
    return None if len(finished) == first else first - 1


def _moves_of(view: RunView, routine: Routine) -> dict[str, str]:
    """By finished step: the folder that it moved the shell to, or "" if it stayed."""
    flow = view.setup.flow
    carried = flow.extra.get(REPLAY_KEY, {})
    moves, base = dict(carried.get("moves", {})), carried.get("folder", "")
    before = flow.nodes[FOLDER_NODE].params["value"] if FOLDER_NODE in flow.nodes else base
    for step_id in finished_steps(view):
        after = view.outputs(step_id)["cwd"]
        moves[step_id], before = after if after != before else "", after

    def followed(folder: str) -> str:
        # A fix may be a new working folder, and what lay inside the old one goes along.
        inside = base and routine.folder not in ("", base) and PurePath(folder).is_relative_to(base)
        return str(routine.folder / PurePath(folder).relative_to(base)) if inside else folder

    return {step_id: followed(folder) for step_id, folder in moves.items()}


def _folder_before(routine: Routine, start: int, moves: Mapping[str, str]) -> str:
    """Where the steps before `start` leave the shell. In any other folder, a relative `rm` would hit other files."""
    for number in reversed(range(start)):
        step = routine.steps[number]
        if moves.get(step.id):
            return moves[step.id]
        if step.id not in moves and step.tool == "terminal" and _CHANGES_FOLDER.search(str(step.args.get("command"))):
            cause = "It changes the folder, and the last replay did not get past it. Start from that step or before."
            raise StepRefused(routine, number, cause)
    return ""
