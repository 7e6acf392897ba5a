"""How much of each budget is used, and what is wrong with it."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date, timedelta

from msgspec import Struct

from engine.alerts.watch_job import watch_status
from engine.errors import ClewError
from engine.home.crons.jobs import Job, read_jobs
from engine.home.crons.timing import PAUSED_BY_BUDGET
from engine.home.problems import Problem
from engine.home.profiles import Home
from engine.records.budgets import Allowance, BudgetKey, BudgetKind, StoredBudget, read_budgets
from engine.records.spending import Amount, Ledger, read_ledger, totals_by

_DAYS_READ = 31


class BudgetState(Struct, frozen=True):
    """A budget in its present period."""

    kind: BudgetKind
    id: str
    name: str
    allowance: Allowance
    period: str
    """Its first day, on Hermes' clock."""
    spent: Amount
    is_paused: bool
    """By this budget."""
    was_resumed: bool
    """By hand, in this period."""
    blind_spot: str = ""
    """Why it may be passed before anything is paused."""

    @property
    def share(self) -> float:
        """1 is all of it."""
        return self.allowance.used_by(self.spent) / self.allowance.amount

    @property
    def is_passed(self) -> bool:
        return self.share >= 1

    @property
    def words(self) -> str:
        """Such as "$1.20 of $5.00 today"."""
        allowance = self.allowance
        used = allowance.in_unit(allowance.used_by(self.spent)).removesuffix(" tokens")
        if allowance.unit == "usd" and self.spent.unpriced_calls:
            used = f"{self.spent.words}, assumed to be {used}"
        when = "today" if allowance.period == "day" else "this month"
        return f"{used} of {allowance.in_unit(allowance.amount)} {when}"

    @property
    def way_on(self) -> str:
        return f"It goes on {self.allowance.next_period}, or when you resume it or raise the budget."

    @property
    def problem(self) -> Problem | None:
        if self.is_paused:
            return Problem("budget", self.summary)
        return Problem("budget", self.blind_spot, "warn") if self.blind_spot else None

    @property
    def status(self) -> str:
        """In a word."""
        if self.is_paused or self.was_resumed:
            return "paused" if self.is_paused else "resumed"
        return "passed" if self.is_passed else "unchecked" if self.blind_spot else "ok"

    @property
    def summary(self) -> str:
        """How it stands, in a sentence or two."""
        if self.is_paused and self.is_passed:
            return f"Paused, since it has used its budget: {self.words}. {self.blind_spot or self.way_on}"
        if self.is_paused:
            return f"Its budget paused it earlier. {self.blind_spot or 'The watch resumes it within a minute.'}"
        if self.was_resumed:
            return f"{self.words}. It was resumed, so the budget holds again from the next {self.allowance.period}."
        due = "The watch pauses it within a minute." if self.is_passed else ""
        return f"{self.words}. {self.blind_spot or due}".strip()


def is_paused_by_budget(job: Job) -> bool:
    return not job.active and job.setting("paused_reason").startswith(PAUSED_BY_BUDGET)


def budget_states(
    home: Home, jobs: Sequence[Job] | None = None, ledger: Ledger | None = None, remember: bool = True
) -> list[BudgetState]:
    """Those of the profile's jobs and flows that exist. `jobs`, and a recent `ledger`, save reading them."""
    budgets = read_budgets(home.data_dir).values()
    return states_of(home, budgets, jobs, ledger or recent_ledger(home, remember)) if budgets else []


def budget_state(home: Home, key: BudgetKey, jobs: Sequence[Job] | None, remember: bool) -> BudgetState | None:
    budget = read_budgets(home.data_dir).get(key)
    return next(iter(states_of(home, [budget], jobs, recent_ledger(home, remember))), None) if budget else None


def recent_ledger(home: Home, remember: bool = True) -> Ledger:
    """It reaches into last month, so that a model with no price is not forgotten on the first."""
    return read_ledger(home, date.today() - timedelta(days=_DAYS_READ), remember)


def states_of(
    home: Home, budgets: Iterable[StoredBudget], jobs: Sequence[Job] | None, ledger: Ledger
) -> list[BudgetState]:
    budgets = list(budgets)
    has_jobs = any(budget.kind == "job" for budget in budgets)
    jobs_by_id = {job.id: job for job in (read_jobs(home).jobs if jobs is None else jobs)} if has_jobs else {}
    is_watched = has_jobs and watch_status(home).is_active
    totals: dict[tuple[BudgetKind, str], dict[str, Amount]] = {}
    states, unpriced = [], _lately_unpriced(ledger)
    for budget in budgets:
        job = jobs_by_id.get(budget.id) if budget.kind == "job" else None
        name = job.name if job else _flow_name(home, budget.id) if budget.kind == "flow" else ""
        if not name:
            continue
        period = budget.allowance.first_day(ledger.today).isoformat()
        if (budget.kind, period) not in totals:
            totals[budget.kind, period] = _totals(ledger, budget.kind, period)
        spent = totals[budget.kind, period].get(budget.id, Amount())
        # A job may be resumed in Hermes itself.
        was_resumed = budget.resumed_in == period or bool(job and job.active and budget.paused_in == period)
        is_passed = budget.allowance.used_by(spent) >= budget.allowance.amount
        is_paused = is_paused_by_budget(job) if job else is_passed and not was_resumed
        needs_watch = job is not None and (job.active or is_paused)
        is_unpriced = bool(spent.unpriced_calls) or budget.key in unpriced
        blind_spot = _blind_spot(budget.allowance, ledger, is_unpriced and not is_paused, is_watched or not needs_watch)
        states.append(
            BudgetState(
                budget.kind, budget.id, name, budget.allowance, period, spent, is_paused, was_resumed, blind_spot
            )
        )
    return states


def _totals(ledger: Ledger, kind: BudgetKind, first_day: str) -> dict[str, Amount]:
    charges = (charge for charge in ledger.charges if charge.day >= first_day)
    return totals_by(charges, lambda charge: charge.job_id if kind == "job" else charge.flow_id)


def _lately_unpriced(ledger: Ledger) -> set[BudgetKey]:
    """The jobs and flows with a call of unknown cost on the last day on which they made any."""
    latest: dict[BudgetKey, tuple[str, bool]] = {}
    for charge in ledger.charges:
        keys: tuple[BudgetKey, ...] = (("job", charge.job_id), ("flow", charge.flow_id))
        for key in keys:
            latest[key] = max(latest.get(key, ("", False)), (charge.day, bool(charge.amount.unpriced_calls)))
    return {key for key, (_, is_unpriced) in latest.items() if is_unpriced}


def _blind_spot(allowance: Allowance, ledger: Ledger, is_unpriced: bool, is_enforced: bool) -> str:
    if not is_enforced:
        return "Nothing enforces its budget, since the watch is not running. Set it up, or run `clew watch install`."
    if ledger.notes:
        return f"Its budget can't be checked: {ledger.notes[0]}"
    return allowance.unpriced_warning if allowance.unit == "usd" and is_unpriced else ""


def _flow_name(home: Home, flow_id: str) -> str:
    """Empty for one that was deleted."""
    from engine.flow.library import Library
    from engine.storage.grants import Grants

    with suppress(ClewError, OSError):
        flow = Library(home.data_dir, Grants(home.data_dir)).stored(flow_id)
        return flow.name if flow else ""
    return flow_id
