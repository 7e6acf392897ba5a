"""What is known of a run apart from its steps: its header, and the setup of each attempt."""

import time

from msgspec import Struct
from msgspec.structs import replace

from engine.flow.model import Flow
from engine.flow.targets import is_routine_id
from engine.records.options import RunOptions
from engine.records.steps import INSIDE


class RunHeader(Struct, frozen=True):
    """A run as lists show it: its flow, status and times."""

    id: str
    flow_id: str
    flow_name: str
    flow_revision: int
    origin: str
    status: str
    """running, waiting (for Ask me or a Wait, with no process), done, error, cancelled or interrupted."""
    started: float
    """When its first attempt began."""
    ms: float = 0
    """The sum of the attempts that have ended. The time between them does not count."""
    error: str = ""
    """Why it failed, and then why its message was not delivered."""
    pid: int = 0
    attempt: int = 1
    """Each resume or answer adds one."""
    attempt_started: float = 0
    """When its latest attempt began. The times of steps count from here."""
    ended: float = 0
    """When its latest attempt ended, or 0."""
    job: str = ""
    """The id of the cron job, or the name of the route, that started it."""
    unsent: tuple[str, ...] = ()
    """The targets that have yet to get its message."""
    delivery_error: str = ""
    batches: int = 0
    """How many the latest attempt had written when it ended."""
    size: int = 0
    """The bytes of its record and files."""
    wakes_at: float = 0
    """For a run that is waiting: when its first Wait or time limit is over. 0 if it has neither."""
    dry_run: bool = False
    warning: str = ""
    """Why the result of its latest attempt is not whole, though no node failed the run."""

    @property
    def undelivered(self) -> bool:
        """It is done, but its result did not reach every target, and no process is still trying."""
        return self.status == "done" and bool(self.error)

    @property
    def outcome(self) -> str:
        """Its status, or for one that is done in name only: undelivered, skipped (a dry run) or warning."""
        if self.undelivered:
            return "undelivered"
        if self.status == "done" and (self.dry_run or self.warning):
            return "skipped" if self.dry_run else "warning"
        return self.status

    @property
    def is_of_file(self) -> bool:
        """Its flow is a file outside the library."""
        return self.flow_id.startswith("file_")

    @property
    def is_of_routine(self) -> bool:
        return is_routine_id(self.flow_id)

    @property
    def ended_at(self) -> float:
        """When it ended, also for a record that does not say."""
        return self.ended or self.started + self.ms / 1000

    def ended_as(self, status: str, error: str, attempt_ms: float) -> "RunHeader":
        """The header once the attempt that began with this one has ended."""
        return replace(self, status=status, error=error, ms=self.ms + attempt_ms, ended=time.time())


class RunSetup(Struct, frozen=True):
    """What ran: the flow with its inputs filled in, and each node's loops."""

    flow: Flow
    options: RunOptions
    loops: dict[str, tuple[str, ...]]
    inner: dict[str, "RunSetup"] = {}
    """For each node that runs a flow of its own."""
    titles: dict[str, str] = {}
    """What to call each node that has no title of its own."""

    def flows(self) -> list[Flow]:
        """This one, and all that it runs."""
        return [self.flow, *(flow for inner in self.inner.values() for flow in inner.flows())]

    def title(self, journal_id: str) -> str:
        outer, _, inner = journal_id.partition(INSIDE)
        node = self.flow.nodes.get(outer)
        title = (node and node.title) or self.titles.get(outer, outer)
        return f"{title} {INSIDE} {self.inner[outer].title(inner)}" if inner and outer in self.inner else title
