"""Gives the steps of a new or older routine their dependencies on earlier results, as traced in its chat."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from engine.errors import ClewError
from engine.flow.model import Flow
from engine.flow.step_dependencies import Dependency, scalars_in
from engine.home.profiles import Home
from engine.learning.call_purpose import purpose_of
from engine.learning.transcript import ChatCall, ChatTranscript, read_transcript
from engine.learning.wrapped_calls import WRAPPER, entries_of
from engine.nodes.steps.checkpoints import default_checkpoint
from engine.nodes.steps.routine import RUN_TYPE, Routine, RoutineStep
from engine.nodes.steps.store import RoutineStore
from engine.routines.dates import ChatCalendar
from engine.routines.edits import without_sources
from engine.routines.tracing import trace

_LOST_ANSWER = "The chat may have decided on it by a command that ended with status 1, which is not among the steps."


def wired(transcript: ChatTranscript, steps: Mapping[int, RoutineStep], home: Home) -> tuple[RoutineStep, ...]:
    """The steps with their dependencies and dates. `steps` is by the number of the call, in the routine's order."""
    chat = trace(transcript, max(steps), ChatCalendar(home))
    traces, earlier, done = chat.from_results, set[str](), []
    for number, step in steps.items():
        found = tuple(
            replace(each.dependency, step=steps[each.source].id if each.source in steps else "")
            for each in traces[number]
        )
        left_out = (
            transcript.calls[each.source]
            for each in traces[number]
            if each.dependency.ignored and each.source not in steps
        )
        flaw = step.flaw or (_LOST_ANSWER if any(map(_answered_no, left_out)) else "")
        done.append(without_sources(replace(step, dependencies=found, dates=chat.dates[number], flaw=flaw), earlier))
        earlier.add(step.id)
    return tuple(done)


def _answered_no(call: ChatCall) -> bool:
    """As `grep`, `diff` and `test` do. It counts as a failure, so it is left out unless a person ticks it."""
    is_status_1 = isinstance(call.told, dict) and call.told.get("exit_code") == 1
    return call.outcome == "failed" and is_status_1 and purpose_of(call) == "asks"


def traced(home: Home, store: RoutineStore, routine: Routine, keep: bool = True) -> Routine:
    """The routine with its dependencies, if it was saved without them and Hermes still has its chat.

    They stop a stale step but change no value, so whatever a person has allowed stays allowed.
    """
    if routine.is_traced or not routine.chat:
        return routine
    try:
        transcript = read_transcript(home, routine.chat)
    except (ClewError, OSError):
        return routine
    steps = tuple(map(_unwrapped, routine.steps))
    calls = _calls_of(steps, transcript)
    traces = trace(transcript, max(calls.values(), default=0)).from_results
    ids = {number: step_id for step_id, number in calls.items()}
    earlier, done = set[str](), []
    for step in steps:
        call = transcript.calls[calls[step.id]] if step.id in calls else None
        values = _values_replaced(step, call.args) if call else None
        step_traces = traces[calls[step.id]] if step.id in calls else []
        found = [
            _with_parameters(
                replace(each.dependency, step=ids[each.source], follows="no"), step, values or routine.parameters
            )
            for each in step_traces
            if ids.get(each.source) in earlier
        ]
        done.append(replace(step, dependencies=tuple(each for each in found if each.applies_to(step.args))))
        earlier.add(step.id)
    upgraded = replace(routine, steps=tuple(done), is_traced=True)
    if keep:
        # If it can't be stored, it is traced again at the next use.
        with suppress(ClewError, OSError):
            store.upgrade(upgraded, routine)
    return upgraded


def trace_routines_in(home: Home, flows: list[Flow]) -> None:
    """Trace the routines that these flows' Run routine nodes name."""
    store = RoutineStore(home.data_dir)
    for node in (node for flow in flows for node in flow.nodes.values() if node.type == RUN_TYPE):
        with suppress(ClewError, OSError):
            traced(home, store, store.find(str(node.params.get("routine", ""))))


def _unwrapped(step: RoutineStep) -> RoutineStep:
    """The step with the tool that Hermes' wrapper stood for. Saved as the wrapper, it could never run."""
    entries = entries_of(step.args) if step.tool == WRAPPER else []
    if len(entries) != 1 or not isinstance(arguments := entries[0]["arguments"] or {}, dict):
        return step
    tool = entries[0]["name"]
    is_default = step.checkpoint == default_checkpoint(WRAPPER)
    return replace(
        step, tool=tool, args=arguments, checkpoint=default_checkpoint(tool) if is_default else step.checkpoint
    )


def _calls_of(steps: tuple[RoutineStep, ...], transcript: ChatTranscript) -> dict[str, int]:
    """By step id, the call that it was made from. One that was edited since gets the next free call of its tool."""
    free = sorted(range(len(transcript.calls)), key=lambda number: not transcript.calls[number].suggested)
    calls: dict[str, int] = {}
    for is_edited in (False, True):
        before = -1
        for step in steps:
            if step.id not in calls:
                alike = (n for n in free if transcript.calls[n].tool == step.tool)
                fitting = (n for n in alike if (n > before if is_edited else _was_made_from(step, transcript.calls[n])))
                if (number := next(fitting, None)) is not None:
                    calls[step.id] = number
                    free.remove(number)
            before = calls.get(step.id, before)
    return calls


def _was_made_from(step: RoutineStep, call: ChatCall) -> bool:
    return _values_replaced(step, call.args) is not None if step.parameters else step.args == call.args


def _values_replaced(step: RoutineStep, arguments: dict[str, Any]) -> dict[str, str] | None:
    """What each of the step's parameters took the place of. None if these are not the step's arguments."""
    if not step.parameters:
        return None
    pattern = re.escape("\0".join(scalars_in(step.args)))
    for name in step.parameters:
        first, marker, rest = pattern.partition(re.escape(f"{{{{{name}}}}}"))
        pattern = f"{first}(?P<{name}>[^\0]+?){rest.replace(marker, f'(?P={name})')}" if marker else pattern
    with suppress(re.error):
        if found := re.fullmatch(pattern, "\0".join(scalars_in(arguments))):
            return found.groupdict()
    return None


def _with_parameters(dependency: Dependency, step: RoutineStep, values: Mapping[str, str]) -> Dependency:
    for name in step.parameters:
        dependency = dependency.with_parameter(name, values.get(name, ""))
    return dependency
