"""Pauses the jobs that are past their budgets, and resumes them when they no longer are."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from msgspec.structs import replace

from engine.alerts.budget_states import BudgetState, is_paused_by_budget, recent_ledger, states_of
from engine.errors import ClewError
from engine.home.crons.jobs import Job, read_jobs
from engine.home.crons.timing import PAUSED_BY_BUDGET
from engine.home.profiles import Home
from engine.records.budgets import editing_budgets, read_budgets

if TYPE_CHECKING:
    from engine.home.crons.editing import CronEditor


def enforce_budgets(
    home: Home, editor: Callable[[], "CronEditor"], on_paused: Callable[[Job, str], object] = lambda job, why: None
) -> None:
    """Hermes is started only if a job must change. One that can't be changed stops no other, and then raises."""
    if not any(kind == "job" for kind, _ in read_budgets(home.data_dir)):
        return
    faults = []
    with editing_budgets(home.data_dir) as budgets:
        jobs, ledger = {job.id: job for job in read_jobs(home).jobs}, recent_ledger(home)
        of_jobs = [budget for budget in budgets.values() if budget.kind == "job"]
        for state in states_of(home, of_jobs, list(jobs.values()), ledger):
            job, budget = jobs[state.id], budgets["job", state.id]
            try:
                if state.is_passed and job.active and not state.was_resumed:
                    editor().pause(job.id, why := _reason(state))
                    budgets[budget.key] = replace(budget, paused_in=state.period)
                    on_paused(job, why)
                elif state.is_passed and is_paused_by_budget(job):
                    budgets[budget.key] = replace(budget, paused_in=state.period)
                # Spending that can't be read is not known to be low.
                elif is_paused_by_budget(job) and not ledger.notes:
                    editor().resume(job.id)
                    budgets[budget.key] = replace(budget, paused_in="")
            except ClewError as error:
                faults.append(f"The budget of {job.name} can't be enforced: {error}")
    if faults:
        raise ClewError(" ".join(faults))


def _reason(state: BudgetState) -> str:
    return f"{PAUSED_BY_BUDGET}: {state.words}. {state.way_on}"
