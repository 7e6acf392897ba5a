"""What the monitor shows of a profile's day."""

from typing import Literal

from msgspec import Struct

from engine.records.spending import Amount

SubjectKind = Literal["job", "flow"]


class TimelineRun(Struct, frozen=True, gc=False):
    """A run on the day's timeline. Of several that began close together, the one that most needs a look."""

    started: float
    ended: float | None
    """None while it is running."""
    status: str
    """A flow run's or a judged cron run's."""
    evidence: str = ""
    """Why it is suspect, or its error."""
    run_id: str = ""
    """Of a flow's run. Empty for a run that only Hermes has on record."""
    others: int = 0
    """How many more it stands for."""


class TimelineLane(Struct, frozen=True):
    """One job's or flow's runs of the day. A flow's runs that a job started are in that job's lane."""

    kind: SubjectKind
    id: str
    name: str
    runs: list[TimelineRun]
    """Oldest first."""
    total: int
    failed: int
    suspect: int


class RunningJob(Struct, frozen=True):
    """A cron job whose agent or script is at work."""

    id: str
    name: str
    started: float
    usual_s: float | None
    """How long its good runs take."""


class OpenFailure(Struct, frozen=True):
    """A job in trouble, or a flow's latest failed run."""

    kind: SubjectKind
    id: str
    name: str
    status: str
    """error, interrupted, undelivered, suspect or warning."""
    cause: str
    at: float | None
    times: int = 1
    run_id: str = ""
    """For a flow."""
    spell: str = ""
    """For a job: differs once it has recovered, or its trouble is another."""


class DaySpender(Struct, frozen=True):
    kind: SubjectKind
    id: str
    name: str
    amount: Amount


class MonitorDay(Struct, frozen=True):
    start: float
    end: float
    """The two midnights, on Hermes' clock."""
    lanes: list[TimelineLane]
    """Those with a bad run first, then by their latest run."""
    running_jobs: list[RunningJob]
    failures: list[OpenFailure]
    """Newest first, without the dismissed."""
    dismissed: int
    spent: Amount
    spenders: list[DaySpender]
    """Dearest first."""
    notes: list[str]
    """Why something may be missing."""


class RunProgress(Struct, frozen=True):
    """How far a running run is."""

    nodes_ended: int
    nodes: int
    share: float
    """From 0 to 1. A node in a loop counts by its items."""
    at_work: str = ""
    """The title of a node that works or waits now."""
    items_ended: int = 0
    items: int = 0
    """That node's, if it is in a loop."""
