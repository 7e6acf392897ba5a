"""How one run differs from another of the same flow."""

from typing import Any

from msgspec import Struct


class RunOptions(Struct, frozen=True, kw_only=True):
    """The inputs of a run, the nodes that it covers, and who started it."""

    inputs: dict[str, Any] = {}
    """Values for input nodes, by id or title."""
    fresh: bool = False
    from_node: str | None = None
    """Run this node and those after it again. What feeds them is reused where it is unchanged."""
    to_node: str | None = None
    tried_node: str = ""
    """For a try: the id of the one node that runs."""
    max_parallel: int | None = None
    unattended: bool = False
    """Nothing from earlier runs is reused unless a node opts in."""
    person_present: bool = False
    """Approvals wait for an answer. Otherwise they are refused at once."""
    use_grants: bool = True
    deliver: list[str] = []
    """Where the result goes if the run ends in a later attempt, when the job or route that began it has gone."""
    job: str = ""
    """The id of the cron job, or the name of the route, that started it."""
    started_in: str = ""
    """The working folder of the process that began it. Relative paths lead there, also when it is resumed elsewhere."""
    origin: str = "cli"
    """Who started it: window, cli, chat, cron, webhook or routine."""
    by_agent: bool = False
    """An agent chose its inputs."""
    trigger: str = ""
    """The id of the trigger node that fired. The flow's other triggers are skipped."""
    chain: int = 0
    """How many flows led to this run, each by a trigger."""
    dry_run: bool = False
    """It reads and computes, but writes, sends, commands and remembers nothing."""
    max_calls: int | None = None
    """Takes the place of the flow's limit on model calls."""
    max_cost_usd: float | None = None

    @property
    def is_partial(self) -> bool:
        return bool(self.from_node or self.to_node or self.tried_node)
