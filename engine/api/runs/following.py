"""Following a run while it goes on, in whichever process."""

import time

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import query
from engine.api.runs.attempts import attempts_of
from engine.records.header import RunHeader
from engine.records.masking import masked_update, update_for_program, without_engine_facts
from engine.records.steps import RESUMABLE, Question, item_number
from engine.records.unfinished import unfinished_run
from engine.records.view import RunCursor, RunUpdate
from engine.storage.files import utc_stamp
from engine.storage.redact import redact

_SLOWEST_POLL_S = 0.1
_SLOW_STEP_S = 0.05


class StepNews(Struct, frozen=True):
    """A step that is worth a line at a terminal."""

    title: str
    item: str
    status: str
    progress: str


class RunActivity(Struct, frozen=True):
    """What a run has done since a cursor, without its data."""

    cursor: RunCursor
    news: list[StepNews]
    """Calls that began or were served by the cache, and steps that took long."""
    approvals: list[Question]
    """The commands that it has come to ask about."""
    unattended: bool


@query(masks_itself=True)
def read(context: Context, run_id: str, after: RunCursor | None = None, abridged: bool = False) -> RunUpdate:
    """A run's steps since the cursor. With none, or one from another run or attempt, it gives its setup and all.

    `abridged` gives only as much of the values as cards show. `node_data` has the rest.
    """
    update = attempts_of(context).read(run_id, after)
    if abridged:
        from engine.api.runs.holding import held_runs
        from engine.records.abridging import abridged_update

        if update.setup:
            held_runs(context).offer(update)
        update = abridged_update(update, str if context.actor.masking_in_force == "none" else redact)
    update = without_engine_facts(update)
    if context.actor.masking_in_force != "none":
        mask = update_for_program if context.actor.masking_in_force == "result" else masked_update
        update = mask(update, attempts_of(context).setup(update))
    is_taken_over = update.header.status in RESUMABLE and context.workspace.runs.is_taken_over(update.header.id)
    return replace(update, is_taken_over=is_taken_over)


@query(masks_itself=True)
def read_latest(
    context: Context, flow_id: str, after: RunCursor | None = None, abridged: bool = False
) -> RunUpdate | None:
    """As `read`, of the flow's run that began or was resumed last."""
    latest = context.workspace.runs.recent(flow_id, 1)
    return read.within(context, latest[0].id, after, abridged) if latest else None


@query(masks_itself=True)
def unfinished(context: Context, flow_id: str) -> RunUpdate | None:
    """The flow's run that did not finish, if the runs since have only covered other parts of the flow. Abridged."""
    found = unfinished_run(context.workspace.runs, flow_id)
    return read.within(context, found.header.id, None, True) if found else None


@query()
def wait(context: Context, run_id: str, seconds: float) -> RunHeader:
    """The run's header once it has ended or only waits for an answer, or as it is after that long."""
    attempts, deadline, pause = attempts_of(context), time.monotonic() + seconds, 0.002
    while True:
        header, left = attempts.header(run_id), deadline - time.monotonic()
        if header.status != "running" or left <= 0:
            return header
        if attempt := attempts.going_on(run_id):
            attempt.ended.wait(min(_SLOWEST_POLL_S, left))
            context.cancellation.raise_if_cancelled()
        else:
            context.cancellation.sleep(min(pause, left))
            pause = min(pause * 1.5, _SLOWEST_POLL_S)


@query()
def activity(context: Context, run_id: str, after: RunCursor | None = None) -> RunActivity:
    """For a terminal, which follows a run without showing its data."""
    attempts = attempts_of(context)
    update = attempts.read(run_id, after)
    setup, news, approvals = attempts.setup(update), [], []
    for step in update.steps:
        facts = step.facts or {}
        if "question" in facts and facts["question"]["kind"] == "command":
            approvals.append(Question(**facts["question"], node=step.node))
        elif step.status == "waiting" and "until" in facts:
            until = f"until {utc_stamp(facts['until'])}"
            news.append(StepNews(setup.title(step.node), item_number(step.item), step.status, until))
        elif step.status in ("running", "cached") or step.ended - step.started > _SLOW_STEP_S:
            news.append(
                StepNews(setup.title(step.node), item_number(step.item), step.status, facts.get("progress", ""))
            )
    cursor = RunCursor(run_id, update.header.attempt, update.batch)
    return RunActivity(cursor, news, approvals, setup.options.unattended)


@query()
def questions(context: Context, run_id: str) -> list[Question]:
    """What a run waits for a person to answer."""
    return attempts_of(context).view(run_id).questions()


@query()
def going_on_here(context: Context) -> list[RunHeader]:
    """The runs that were started through this connection and have not ended. Closing it stops them."""
    return [attempt.run.started_as for attempt in attempts_of(context).all_going_on()]
