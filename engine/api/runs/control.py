"""Starting, resuming, answering and stopping a run, and delivering its result again."""

from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.flows.sources import FlowSource, flow_from
from engine.api.runs.attempts import attempts_of, keep_wakeup, launch
from engine.api.runs.events import RunsChanged, announce
from engine.errors import InvalidInput, Refused
from engine.flow.model import Flow
from engine.flow.values import check_size, to_text
from engine.nodes.budget import LIMIT_REACHED
from engine.records.header import RunHeader
from engine.records.options import RunOptions
from engine.records.steps import ACTIVE, Answer, EditedValue
from engine.run.forecast import refuse_costly_repeat
from engine.run.limits import refuse_going_round, refuse_higher_limits, refuse_steering, refuse_ungranted
from engine.run.resume import Decision
from engine.run.runner import Run
from engine.storage.redact import MASK


class RunChoices(Struct, frozen=True, kw_only=True):
    """The RunOptions that a caller chooses. The others follow from who the caller is."""

    inputs: dict[str, Any] = {}
    fresh: bool = False
    from_node: str | None = None
    to_node: str | None = None
    max_parallel: int | None = None
    unattended: bool = False
    dry_run: bool = False
    max_calls: int | None = None
    max_cost_usd: float | None = None
    origin: Literal["window", "cli", "chat"] = "cli"


class Delivery(Struct, frozen=True):
    """How sending a run's result went."""

    delivered: list[str]
    undelivered: list[str]
    failure: str


@command()
def start(context: Context, source: FlowSource, choices: RunChoices, may_repeat: bool = False) -> RunHeader:
    """Start a run, and give its header as soon as it is on record.

    A person gets RepeatsPaidCalls first if it would make many paid calls again, unless `may_repeat`.
    """
    workspace, actor = context.workspace, context.actor

    def prepare() -> Run:
        flow = flow_from(context, source)
        if actor.is_agent:
            check_size(choices.inputs)
        options = RunOptions(**asdict(choices), person_present=actor.is_person, by_agent=actor.is_agent)
        run = workspace.prepare_run(flow, options, context.cancellation)
        if actor.is_agent:
            refuse_higher_limits(run.setup)
        return _allowed(context, flow, run, may_repeat)

    return launch(context, prepare)


@command()
def resume(
    context: Context,
    run_id: str,
    source: FlowSource | None = None,
    as_saved: bool = False,
    decisions: dict[str, Decision] | None = None,
    redo: list[str] | None = None,
    may_repeat: bool = False,
    max_calls: int | None = None,
    max_cost_usd: float | None = None,
) -> RunHeader:
    """Go on with a run under its own id, as `start` begins one. Finished calls are kept, except those in `redo`.

    It uses `source`; or with `as_saved` the flow in the library, if it is there; or else the flow as it ran. Raises
    UnknownOutcomes until `decisions` covers each call whose outcome is unknown. A limit counts the whole run.
    """
    workspace, actor = context.workspace, context.actor
    if decisions and actor.is_agent:
        raise Refused("Only the user can say whether such a call had its effect.")
    limits = {"max_calls": max_calls, "max_cost_usd": max_cost_usd}
    if actor.is_agent and any(limit is not None for limit in limits.values()):
        raise Refused("Only the user can change the limits of a run.")

    def prepare() -> Run:
        header = workspace.runs.header(run_id)
        flow = _flow_to_resume(context, header, source, as_saved)
        if actor.is_agent:
            if header.status == "waiting" and (not header.wakes_at or workspace.runs.view(run_id).questions()):
                raise Refused("That run waits for the user's answer, and carries on once they give it.")
            refuse_going_round(workspace.runs.setup(run_id), flow)
        changes: dict[str, Any] = {"person_present": actor.is_person}
        # A limit that was given for one command holds until the run has stopped at it. Then the flow's own is left.
        lifts = not actor.is_agent and header.error.startswith(LIMIT_REACHED)
        changes |= {name: limit for name, limit in limits.items() if lifts or limit is not None}
        run = workspace.prepare_resume(
            run_id, flow, decisions, context.cancellation, redo or (), actor.is_agent, **changes
        )
        return _allowed(context, flow, run, may_repeat)

    return launch(context, prepare)


@command(by="person")
def answer(context: Context, run_id: str, question_id: str, given: Answer) -> RunHeader:
    """Answer what a run asks, in whichever process it is. If none holds it, it goes on here."""
    if isinstance(given, EditedValue) and MASK in to_text(given.value):
        asked = (question for question in attempts_of(context).view(run_id).questions() if question.id == question_id)
        if any(MASK not in question.command for question in asked):
            raise Refused(f"That value has {MASK} in place of a secret. Reveal it before you edit it.")
    if attempts_of(context).is_try(run_id):
        if (attempt := attempts_of(context).going_on(run_id)) is None:
            raise Refused("A try does not wait for an answer. Run the flow for that.")
        attempt.run.answer(question_id, given)
        return attempts_of(context).header(run_id)
    try:
        run = context.workspace.answer(run_id, question_id, given, person_present=True)
    except Refused:
        # Its time is up, and no gateway has woken it.
        if woken := context.workspace.wake(run_id):
            launch(context, lambda: woken)
        raise
    return launch(context, lambda: run) if run else attempts_of(context).header(run_id)


@command()
def stop(context: Context, run_id: str) -> bool:
    """Stop a run, in whichever process it is. Gives whether it is stopping.

    One that waits for the user's answer is theirs to stop, so an agent leaves it waiting.
    """
    attempts, by_agent = attempts_of(context), context.actor.is_agent
    header = attempts.header(run_id)
    # No answer is lost by stopping a run that waits only for a time.
    by_agent = by_agent and not (header.wakes_at and not attempts.view(run_id).questions())
    if header.status not in ACTIVE or (header.status == "waiting" and by_agent):
        return False
    if attempt := attempts.going_on(run_id):
        attempt.run.stop()
    if attempts.is_try(run_id):
        return attempt is not None
    context.workspace.runs.signals.send(run_id, "stop", also_if_waiting=not by_agent)
    if header.wakes_at:
        keep_wakeup(context, context.workspace.runs.header(run_id))
    announce(context.profile, header)
    return True


@command(masks_itself=True)
def stop_waiting(context: Context, flow_id: str) -> list[str]:
    """Stop all of a flow's runs that wait for an answer, and give their ids."""
    if context.actor.is_agent:
        raise Refused("Those runs wait for the user, and only the user can stop them.")
    stopped = context.workspace.runs.signals.stop_waiting(flow_id)
    for run_id in stopped:
        keep_wakeup(context, context.workspace.runs.header(run_id))
    context.publish(RunsChanged())
    return stopped


@command()
def deliver_again(context: Context, run_id: str, to_all: bool = False) -> Delivery:
    """Send a finished run's result to the targets that it did not reach, or to all. No node runs again."""
    from engine.run import outbox

    if to_all and context.actor.is_agent:
        raise Refused("That would send a message twice. Only the user can have it sent again.")
    workspace = context.workspace
    targets, failure = outbox.deliver_again(workspace, workspace.runs, run_id, to_all)
    header = workspace.runs.header(run_id)
    announce(context.profile, header)
    return Delivery([target for target in targets if target not in header.unsent], list(header.unsent), failure)


def _flow_to_resume(context: Context, header: RunHeader, source: FlowSource | None, as_saved: bool) -> Flow:
    workspace = context.workspace
    if source is not None:
        flow = flow_from(context, source)
        if flow.id != header.flow_id:
            named = source if isinstance(source, str) else source.path or flow.name
            raise InvalidInput(f"Run {header.id} is not a run of {named}.")
        return flow
    if context.actor.is_agent:
        # The recorded graph may be one that the user never saw, and so must not get the grants of the saved one.
        if header.is_of_file:
            raise Refused(f"That run is of a file outside the library: `clew flow resume {header.id} --file FILE`.")
        return workspace.library.get(header.flow_id)
    if as_saved:
        workspace.reload_settings()
        if saved := workspace.library.stored(header.flow_id):
            return saved
    return workspace.runs.setup(header.id).flow


def _allowed(context: Context, flow: Flow, run: Run, may_repeat: bool) -> Run:
    """The run, unless an agent's limits forbid it or a person is to be asked first."""
    options = run.setup.options
    if context.actor.is_agent:
        if options.by_agent or options.origin in ("chat", "webhook"):
            refuse_steering(context.workspace, flow, run)
        refuse_ungranted(context.workspace, run)
    elif context.actor.is_person and not may_repeat:
        refuse_costly_repeat(run)
    return run
