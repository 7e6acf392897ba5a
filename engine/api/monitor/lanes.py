"""Lays a day's runs out in lanes: those that Hermes made of its jobs, and those of flows."""

import bisect
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING

from msgspec import Struct
from msgspec.structs import replace

from engine.api.monitor.model import SubjectKind, TimelineLane, TimelineRun
from engine.flow.wording import one_line
from engine.records.header import RunHeader

if TYPE_CHECKING:
    from engine.home.crons.judging.standing import JudgedRun
    from engine.home.crons.runs import Execution

# Runs that begin within one such span share a mark.
_SLOT_S = 600
# Hermes begins a job's run a little before its flow's, and saves it a little after.
JOB_SLACK_S = 45
_FAILED = ("error", "interrupted", "undelivered")
_URGENCY = {"silent": -1, "waiting": 1, "warning": 2, "suspect": 3, **dict.fromkeys(_FAILED, 4)}
_LONGEST_EVIDENCE = 2000


class FlowRun(Struct, frozen=True, gc=False):
    """A flow's run, with what says which lane it is in."""

    flow_id: str
    flow_name: str
    job_id: str
    run: TimelineRun


def job_of(run: RunHeader) -> str:
    """The id of the cron job that started it. For a route's run, `job` is the route's name."""
    return run.job if run.origin == "cron" else ""


def flow_run(header: RunHeader) -> FlowRun:
    ended = None if header.status == "running" else max(header.ended_at, header.attempt_started)
    evidence = one_line(header.error or header.warning, _LONGEST_EVIDENCE)
    run = TimelineRun(header.attempt_started, ended, header.outcome, evidence, header.id)
    return FlowRun(header.flow_id, header.flow_name, job_of(header), run)


def job_runs(judged: Iterable["JudgedRun"], executions: Sequence["Execution"]) -> list[TimelineRun]:
    """`executions` are newest first. A run that has none is known only by its end."""
    oldest_first = executions[::-1]
    starts = [execution.started_at for execution in oldest_first]
    runs = [TimelineRun(each.started_at, None, "running") for each in executions if each.status == "running"]
    for run in judged:
        place = bisect.bisect_right(starts, run.at + 1)
        own = oldest_first[place - 1] if place else None
        started = own.started_at if own and run.at <= own.started_at + (own.seconds or 0) + JOB_SLACK_S else run.at
        runs.append(TimelineRun(min(started, run.at), run.at, run.status, run.evidence))
    return runs


def lanes_of(
    of_jobs: Mapping[str, list[TimelineRun]], of_flows: Iterable[FlowRun], job_names: Mapping[str, str]
) -> list[TimelineLane]:
    by_job: defaultdict[str, list[TimelineRun]] = defaultdict(list)
    by_flow: defaultdict[str, list[TimelineRun]] = defaultdict(list)
    flow_names = {}
    for each in sorted(of_flows, key=lambda each: each.run.started):
        (by_job[each.job_id] if each.job_id in job_names else by_flow[each.flow_id]).append(each.run)
        flow_names[each.flow_id] = each.flow_name
    lanes = [_lane("flow", key, flow_names[key], runs) for key, runs in by_flow.items()]
    lanes += [
        _lane("job", key, name, runs)
        for key, name in job_names.items()
        if (runs := _once_each(of_jobs.get(key, []), by_job[key]))
    ]
    return sorted(lanes, key=lambda lane: (not (lane.failed or lane.suspect), -lane.runs[-1].started, lane.name))


def _once_each(of_hermes: list[TimelineRun], of_flow: list[TimelineRun]) -> list[TimelineRun]:
    """A schedule's run is on record twice. The flow's says more, unless Hermes saw something worse."""
    runs, unmatched = [], list(of_flow)
    for own in sorted(of_hermes, key=lambda run: run.started):
        place = bisect.bisect_left(unmatched, own.started - JOB_SLACK_S, key=_end_of)
        twin = unmatched[place] if place < len(unmatched) else None
        if twin and twin.started <= _end_of(own) + 1:
            del unmatched[place]
            is_worse = own.status in (*_FAILED, "suspect") and twin.status not in _FAILED
            runs.append(own if is_worse or (own.ended is None and twin.ended) else twin)
        else:
            runs.append(own)
    return runs + unmatched


def _end_of(run: TimelineRun) -> float:
    return float("inf") if run.ended is None else run.ended


def _lane(kind: SubjectKind, key: str, name: str, runs: list[TimelineRun]) -> TimelineLane:
    slots: defaultdict[tuple[float, bool], list[TimelineRun]] = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.started):
        slots[run.started // _SLOT_S, run.ended is None].append(run)
    marks = [
        replace(max(reversed(close), key=lambda run: _URGENCY.get(run.status, 0)), others=len(close) - 1)
        for close in slots.values()
    ]
    counts = Counter(run.status for run in runs)
    return TimelineLane(kind, key, name, marks, len(runs), sum(counts[each] for each in _FAILED), counts["suspect"])
