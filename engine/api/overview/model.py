"""What the Overview shows, as data."""

from typing import Literal

from msgspec import Struct

from engine.alerts.watch_job import WatchStatus
from engine.home.crons.remedies import JobRemedy
from engine.home.gateway_control import GatewayStatus
from engine.records.spending import Amount
from engine.records.watch import Waiting


class Subject(Struct, frozen=True, gc=False):
    """A thing that the Overview speaks of, and that a front end can open."""

    profile: str
    kind: Literal["job", "flow", "routine", "route", "profile", "model"]
    id: str
    name: str


class Concern(Struct, frozen=True):
    """One thing that needs attention."""

    subject: Subject
    kind: str
    """A problem's kind, such as last_error, suspect or overdue; or scheduler, file, route, trigger, flow_run, budget
    or fallbacks."""
    message: str
    tone: str = "bad"
    """bad or warn."""
    at: float | None = None
    """When it last happened."""
    bad_runs: int = 0
    """How many in a row."""
    run_id: str = ""
    """Of a flow's run."""
    remedies: tuple[JobRemedy, ...] = ()
    """For a job, as its page offers them. The likeliest is first."""
    revision: str = ""
    """Of the job, to hand back with a remedy's change."""

    @property
    def has_happened(self) -> bool:
        """False for a stopped gateway that has yet to miss a run."""
        return self.kind != "scheduler" or self.tone == "bad"


class ConcernGroup(Struct, frozen=True):
    """All that has one cause."""

    key: str
    """Stays the same for as long as the cause does."""
    title: str
    """The cause in a few words."""
    detail: str
    """The newest concern's message."""
    tone: str
    advice: str
    """The remedy, in a sentence."""
    action: Literal["open", "start_gateway", "restart_gateway"]
    """`open` is for the concern that is chosen. The others are `gateway.start`, in the first concern's profile."""
    concerns: list[Concern]
    """Newest first."""


class WaitingQuestion(Struct, frozen=True):
    profile: str
    waiting: Waiting


class SpendLine(Struct, frozen=True, gc=False):
    subject: Subject
    amount: Amount
    is_deleted: bool = False
    """Of a job that can no longer be opened."""


class SpendDay(Struct, frozen=True, gc=False):
    day: str
    """Such as 2030-01-31, on Hermes' clock."""
    jobs: Amount
    """The agent turns of cron jobs."""
    flows: Amount
    """Flows and routines, whoever started them."""


class Spending(Struct, frozen=True):
    """The days and the lists cover the last 30 days, and each list has the dearest first."""

    days: list[SpendDay]
    """Each of them, oldest first, ending with today."""
    total: Amount
    today: Amount
    month: Amount
    """Since the first of this month."""
    forecast: Amount
    """For this whole month: what is spent, and what the rest will cost if things go on as they are."""
    spenders: list[SpendLine]
    """Each call once: under the job that made or started it, else under its flow. They add up to `total`."""
    by_job: list[SpendLine]
    by_flow: list[SpendLine]
    """A flow that a job started is here and in `by_job`."""
    by_model: list[SpendLine]
    """Over all profiles, so their `profile` is empty."""


class PlannedRuns(Struct, frozen=True, gc=False):
    """One run of a job in the week ahead, or all its runs of a day on which it has more than four."""

    subject: Subject
    at: float
    until: float
    """The time of the last of them. For one run, the same as `at`."""
    count: int
    schedule_words: str
    has_agent: bool
    in_trouble: bool


class Waste(Struct, frozen=True):
    """A job that costs more than it need."""

    subject: Subject
    kind: Literal["often", "large_skills", "silent", "could_be_flow"]
    message: str
    advice: str
    amount: Amount
    """What the job used in the last 30 days."""


class JobSaving(Struct, frozen=True):
    """What a job that became a flow has saved in the last 30 days."""

    subject: Subject
    flow_id: str
    runs: int
    fallbacks: int
    """Those of them that were handed back to the agent."""
    saved: Amount


class BudgetUse(Struct, frozen=True):
    subject: Subject
    words: str
    """Such as "$1.20 of $5.00 today"."""
    share: float
    """1 is all of it."""
    is_passed: bool


class ProfileSummary(Struct, frozen=True):
    name: str
    jobs: int
    active_jobs: int
    concerns: int
    is_watched: bool = False
    """`clew watch` is installed, and not paused. One watch covers all of a home's profiles."""


class HomeOverview(Struct, frozen=True):
    """All profiles of a home."""

    now: float
    home_key: str
    """The same over each connection that leads to this home, until its machine starts again."""
    profiles: list[ProfileSummary]
    attention: list[ConcernGroup]
    """The worst first."""
    questions: list[WaitingQuestion]
    """Oldest first."""
    gateways: list[GatewayStatus]
    """Usually one, which serves every profile."""
    spending: Spending
    week: list[PlannedRuns]
    """From now to the end of the sixth day after today, soonest first."""
    waste: list[Waste]
    """The dearest first."""
    savings: list[JobSaving]
    budgets: list[BudgetUse]
    """The fullest first."""
    watch: WatchStatus = WatchStatus()
    unjudged: int = 0
    """How many jobs have older runs that are still being judged. Each job's newest runs always are."""
    judged: int = 0
    """How many of the jobs that waited are done. For a progress bar."""
