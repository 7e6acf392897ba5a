"""Converting an agent's job to a flow: learn and prove it, adopt it, see how it does, and undo that."""

from contextlib import suppress
from typing import TYPE_CHECKING, Literal

from msgspec import Struct
from msgspec.structs import replace

from engine.api import grants
from engine.api.core.actor import is_under_agent
from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.crons.finding import editor_of, stored_job
from engine.api.flows.sources import for_caller
from engine.api.grants import NeededGrant
from engine.conversion.pending import FlowAuthor, content_digest, keep_pending, origin_of, pending_flow
from engine.conversion.proof import ComparedRun, ExpectedSaving, Proof
from engine.errors import ClewError, Conflict, Refused
from engine.flow.model import Flow
from engine.home.crons.converted_runs import ConversionReport, conversion_report
from engine.home.crons.jobs import Job
from engine.storage.files import digest

if TYPE_CHECKING:
    from engine.conversion.reviewing import TriedFlow
    from engine.learning.agent_runs import JobRuns

__all__ = [
    "ComparedRun",
    "ConversionReport",
    "ConversionReview",
    "ConversionState",
    "ConversionWay",
    "ExpectedSaving",
    "Proof",
    "adopt",
    "convert",
    "state",
    "undo",
]

ConversionWay = Literal["keep", "learn", "draft"]
"""`keep` proves again a flow that was edited or drafted for the job, and else learns one."""


class ConversionReview(Struct, frozen=True):
    """All that a person needs to decide whether a job should adopt a flow."""

    job_id: str
    job_name: str
    reason: str = ""
    """Why it can't. Empty if it can."""
    may_draft: bool = False
    """A draft by Hermes' model might do better."""
    author: FlowAuthor = "learned"
    flow: Flow | None = None
    flow_id: str = ""
    """Empty unless it is in the library. One that fails its proof is not put there."""
    proof: Proof | None = None
    saving: ExpectedSaving | None = None
    grants: list[NeededGrant] = []
    """Those that it lacks, and that adopting gives."""
    key: str = ""
    """What `adopt` takes. It stands for exactly this flow and these grants."""


class ConversionState(Struct, frozen=True):
    job_id: str
    job_name: str
    report: ConversionReport | None
    """None while its agent does the work."""


@query()
def state(context: Context, job: str) -> ConversionState:
    """Whether a job runs a flow in its agent's place, and how that has gone."""
    found = stored_job(context, job)
    return ConversionState(found.id, found.name, conversion_report(context.home, found))


@command()
def convert(context: Context, job: str, way: ConversionWay = "keep") -> ConversionReview:
    """Make a flow from a job's runs and prove it. It goes into the library if it passes; the job is not changed.

    This is long work. Only `draft` calls a model.
    """
    from engine.chat.build import NoProposal
    from engine.conversion.adopting import refuse_unfit
    from engine.conversion.proving import require_history
    from engine.learning.agent_runs import NotLearnable, read_good_runs
    from engine.run.plan import InvalidFlow

    if way == "draft" and context.actor.is_agent:
        context.require_person()
    found = stored_job(context, job)
    review = ConversionReview(found.id, found.name)
    try:
        refuse_unfit(context.workspace, found)
        history = read_good_runs(context.home, found)
        require_history(history)
    except Refused as refusal:
        return replace(review, reason=str(refusal))
    kept = pending_flow(context.workspace.library, found) if way == "keep" else None
    origin = origin_of(kept) if kept else None
    if kept and origin and origin.author != "learned":
        review = replace(review, author=origin.author, flow_id=kept.id)
    elif way == "draft":
        review = replace(review, author="drafted")
    try:
        tried = _tried(context, history, kept if review.flow_id else None, way)
    except (NotLearnable, NoProposal, InvalidFlow) as refusal:
        return replace(review, reason=str(refusal), may_draft=True)
    if tried.proof.reason:
        shown = for_caller(context, tried.flow)
        return replace(review, reason=tried.proof.reason, may_draft=True, flow=shown, proof=tried.proof)
    return _passed(context, review, history, tried)


@command(by="no_agent")
def adopt(context: Context, job: str, key: str) -> ConversionState:
    """Give the grants of the review with this key, and have the job run its flow. The proof is made again first."""
    from engine.conversion import adopting
    from engine.conversion.saving import mean_agent_run
    from engine.learning.agent_runs import read_good_runs

    # A script may give these grants, so an agent must not pass for one by clearing its environment.
    if not context.actor.is_person and is_under_agent():
        raise Refused("An agent can't adopt a flow. Ask the user to do it, in Clew's window or at a terminal.")
    workspace, found = context.workspace, stored_job(context, job)
    flow = pending_flow(workspace.library, found)
    if flow is None or key != _key_of(context, flow):
        raise Conflict("The flow has changed since it was reviewed, so nothing was adopted. Convert the job again.")
    history = read_good_runs(context.home, found)
    if reason := _tried(context, history, flow, "keep").proof.reason:
        raise Refused(f"Nothing was adopted. {reason}")
    claims = _claims_of(context, flow)
    lacking = [claim for claim in claims if not workspace.grants.holds(*claim)]
    try:
        for claim in lacking:
            workspace.grants.give(*claim)
        adopting.adopt(workspace, editor_of(context), found, flow, mean_agent_run(history))
    except BaseException:
        for flow_id, node_id, kind, _ in lacking:
            workspace.grants.revoke(flow_id, node_id, kind)
        raise
    _retire_flow_of(context, found)
    return state.within(context, found.id)


@command(by="no_agent")
def undo(context: Context, job: str) -> ConversionState:
    """Give a converted job back to its agent, exactly as it was."""
    from engine.conversion import adopting

    found = stored_job(context, job)
    adopting.undo(context.workspace, editor_of(context), found)
    return state.within(context, found.id)


def _tried(context: Context, history: "JobRuns", kept: Flow | None, way: ConversionWay) -> "TriedFlow":
    from engine.chat.build import propose_flow
    from engine.conversion.reviewing import Prover

    workspace, cancellation = context.workspace, context.cancellation
    prover = Prover(workspace, history, cancellation, context.report)
    if kept:
        return prover.again(kept)
    if way != "draft":
        return prover.learned()
    workspace.refresh_tools(cancellation)
    return prover.drafted(lambda flow, request: propose_flow(workspace, flow, request, cancellation).flow)


def _passed(context: Context, review: ConversionReview, history: "JobRuns", tried: "TriedFlow") -> ConversionReview:
    from engine.conversion.saving import expected_saving

    flow, library = tried.flow, context.workspace.library
    if not review.flow_id:
        flow = keep_pending(library, history.job, flow, review.author, tried.seen, context.actor.is_agent, tried.since)
    return replace(
        review,
        flow=for_caller(context, flow),
        flow_id=flow.id,
        proof=tried.proof,
        saving=expected_saving(context.home, history, tried.proof),
        grants=[grant for grant in grants.needed.within(context, flow.id) if not grant.held],
        key=_key_of(context, flow),
    )


def _claims_of(context: Context, flow: Flow) -> list[tuple[str, str, str, object]]:
    """Each grant that the flow and those within it need: the flow's id, the node's, the kind and the scope."""
    workspace = context.workspace
    return [
        (part.id, key, consent.kind, consent.scope)
        for part in workspace.flows_within(flow)
        for key, vertex in workspace.catalog.graph(part).vertices.items()
        for consent in workspace.catalog.consents(vertex)
    ]


def _key_of(context: Context, flow: Flow) -> str:
    return digest([list(map(content_digest, context.workspace.flows_within(flow))), _claims_of(context, flow)])[:20]


def _retire_flow_of(context: Context, before: Job) -> None:
    """The flow that the job ran until now goes to the trash."""
    if before.conversion:
        with suppress(ClewError, OSError):
            context.workspace.library.delete(before.conversion.flow)
