"""The daily and monthly budgets of jobs and flows. A `reference` is the job's or the flow's id or name."""

import math
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from engine.alerts.budget_states import (
    BudgetState,
    budget_state,
    budget_states,
    is_paused_by_budget,
)
from engine.alerts.enforcing import enforce_budgets
from engine.alerts.watch_job import watch_status
from engine.api.core.context import Context
from engine.api.core.use_case import command, query
from engine.api.crons.finding import editor_of, stored_job
from engine.errors import Conflict, InvalidInput, NotFound, Refused
from engine.records.budgets import Allowance, BudgetKind, StoredBudget, editing_budgets

__all__ = ["Allowance", "BudgetKind", "BudgetState", "BudgetView", "listed", "remove", "resume", "set_", "show"]

_NO_TARGETS = "The watch has no targets of its own yet, so a pause is told only where the job delivers."


class BudgetView(Struct, frozen=True):
    """A job's or a flow's budget, or that it has none."""

    name: str
    state: BudgetState | None
    note: str = ""
    """What else a change did, or needs."""


@query()
def listed(context: Context) -> list[BudgetState]:
    """All of the profile's budgets, the fullest first."""
    return sorted(budget_states(context.home, remember=not context.actor.read_only), key=lambda state: -state.share)


@query()
def show(context: Context, kind: BudgetKind, reference: str) -> BudgetView:
    """How one job's or flow's budget stands."""
    thing_id, name = _find(context, kind, reference)
    return BudgetView(name, budget_state(context.home, (kind, thing_id), None, not context.actor.read_only))


@command()
def set_(context: Context, kind: BudgetKind, reference: str, allowance: Allowance) -> BudgetView:
    """Give a job or a flow its budget, which holds at once. A job's needs the watch, and so installs it."""
    if not (math.isfinite(allowance.amount) and allowance.amount > 0):
        raise InvalidInput("A budget must be a number above 0.")
    thing_id, _ = _find(context, kind, reference)
    with editing_budgets(context.home.data_dir) as budgets:
        before = budgets.get((kind, thing_id))
        if context.actor.is_agent and before and not allowance.is_within(before.allowance):
            raise Refused(f"The budget is {before.allowance.words}. Only the user can raise it, or change its kind.")
        note = _ensure_watch(context) if kind == "job" else ""
        budgets[kind, thing_id] = StoredBudget(kind, thing_id, allowance)
    if kind == "job":
        enforce_budgets(context.home, partial(editor_of, context))
    return replace(show.within(context, kind, thing_id), note=note)


@command(by="no_agent")
def remove(context: Context, kind: BudgetKind, reference: str) -> BudgetView:
    """Take a budget away. A job that it had paused goes on."""
    thing_id, name = _find(context, kind, reference)
    with editing_budgets(context.home.data_dir) as budgets:
        if budgets.pop((kind, thing_id), None) is None:
            raise NotFound(f"{name} has no budget.")
        if kind == "job" and is_paused_by_budget(stored_job(context, thing_id)):
            editor_of(context).resume(thing_id)
            return BudgetView(name, None, "It is no longer paused.")
    return BudgetView(name, None)


@command(by="no_agent")
def resume(context: Context, kind: BudgetKind, reference: str) -> BudgetView:
    """Let what its budget has paused go on, with no budget for the rest of the period."""
    view = show.within(context, kind, reference)
    if (state := view.state) is None or not state.is_paused:
        raise Conflict(f"No budget has paused {view.name}.")
    with editing_budgets(context.home.data_dir) as budgets:
        if kind == "job":
            editor_of(context).resume(state.id)
        if state.is_passed and (budget := budgets.get((kind, state.id))):
            budgets[budget.key] = replace(budget, resumed_in=state.period)
    return show.within(context, kind, state.id)


def _find(context: Context, kind: BudgetKind, reference: str) -> tuple[str, str]:
    found = stored_job(context, reference) if kind == "job" else context.workspace.library.find(reference)
    return found.id, found.name


def _ensure_watch(context: Context) -> str:
    """Gives what to tell of it."""
    from engine.alerts.installing import install_watch

    status = watch_status(context.home)
    if not status.job_id:
        if context.actor.is_agent:
            raise Refused("A job's budget needs the watch. Ask the user to run `clew watch install`.")
        install_watch(context.workspace, "local")
        return f"Clew added the watch, the cron job that enforces budgets. {_NO_TARGETS}"
    return _NO_TARGETS if status.is_active and not status.tells_somebody else ""
