"""Build with Hermes: a model proposes a flow, or a change to one. Nothing is stored and nothing is run."""

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.flows.sources import for_caller
from engine.chat.build import ATTEMPTS, Proposal, propose_flow
from engine.chat.build_prompt import PromptMessage, messages_for
from engine.flow.changes import Changes, changes_between
from engine.flow.model import Flow
from engine.home.config import section

__all__ = ["ComparedProposal", "PromptMessage", "Proposal", "model_name", "prompt", "propose"]


class ComparedProposal(Struct, frozen=True):
    """A proposal, and which nodes it adds, changes and removes."""

    proposal: Proposal
    changes: Changes


@query()
def model_name(context: Context) -> str:
    """The model that would be asked. Empty if Hermes' configuration names none."""
    return str(section(context.workspace.settings.config, "model").get("default") or "")


@query()
def prompt(context: Context, flow: Flow, request: str) -> list[PromptMessage]:
    """All that `propose` would send to the model."""
    return messages_for(context.workspace.catalog, flow, request)


@command(by="no_agent")
def propose(context: Context, flow: Flow, request: str, original: Flow | None = None) -> ComparedProposal:
    """Ask the model to change the flow. This is long work, which reports each try at a repair.

    When `flow` is itself an earlier proposal, `original` is the flow to compare the new one with.
    """

    def report_repair(attempt: int) -> None:
        context.report(f"Repairing its errors, try {attempt} of {ATTEMPTS}…", attempt, ATTEMPTS)

    context.workspace.refresh_tools(context.cancellation)
    proposal = propose_flow(context.workspace, flow, request, context.cancellation, report_repair)
    changes = changes_between(original or flow, proposal.flow)
    return ComparedProposal(replace(proposal, flow=for_caller(context, proposal.flow)), changes)
