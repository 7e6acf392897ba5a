"""A webhook route as it may be shown: without its secret and its recipient."""

from typing import Literal

from msgspec import Struct

from engine.errors import NotFound
from engine.home.crons.jobs import find_named
from engine.home.problems import Problem

RouteStatus = Literal["ok", "paused", "skipped", "offline"]


class Coalescing(Struct, frozen=True):
    """Of the events with one key that come close together, only the last starts the agent."""

    key: str
    window_seconds: float
    max_wait_seconds: float


class Route(Struct, frozen=True):
    id: str
    name: str
    static: bool
    profile: str
    """Whose scripts, skills, jobs and platforms it uses."""
    file: str
    """The path of the file that holds it."""
    description: str
    events: tuple[str, ...]
    """Empty is all."""
    prompt: str
    skills: tuple[str, ...]
    toolsets: tuple[str, ...]
    """Empty is Hermes' usual ones for webhooks."""
    script: str
    deliver: str
    deliver_only: bool
    cron_job: str
    """The id or name of the job that an event fires in place of an agent turn. Empty for other routes."""
    coalesce: Coalescing | None
    mirror_to_session: bool
    enabled: bool
    shadowed: bool
    """A static route has its name, and wins."""
    filters: int
    has_recipient: bool
    signature: str
    """required, off, or missing if there is no secret."""
    url: str
    created_at: str
    offline: str
    """Why the gateway takes no event for it just now, whatever the route holds."""
    stops_listener: bool
    """Because of it, Hermes serves no route at all."""
    refusals: tuple[Problem, ...]
    """Why Hermes does not serve it."""
    faults: tuple[Problem, ...]
    """What is wrong with its own fields, though Hermes may serve it."""
    revision: str
    """Differs once any field but the secret has changed."""

    @property
    def status(self) -> RouteStatus:
        if self.refusals:
            return "skipped"
        return "paused" if not self.enabled else "offline" if self.offline else "ok"

    @property
    def movable(self) -> bool:
        """Whether `move_route` can take it to the file that the gateway reads."""
        return not self.static and any(problem.kind == "wrong_file" for problem in self.refusals)


class RouteSet(Struct, frozen=True):
    routes: tuple[Route, ...] = ()
    """The profile's own."""
    others: tuple[Route, ...] = ()
    """For the default profile: those in its files that belong to other profiles."""
    problems: tuple[str, ...] = ()
    unreadable: bool = False
    """Whether a whole file's routes are missing."""

    @property
    def listed(self) -> tuple[Route, ...]:
        return (*self.routes, *self.others)

    @property
    def offline(self) -> tuple[str, ...]:
        """Why routes get no events, each cause once."""
        return tuple(dict.fromkeys(route.offline for route in self.listed if route.offline))

    def find(self, reference: str) -> Route:
        try:
            return find_named(self.listed, reference, "webhook route")
        except NotFound as error:
            # It may be in a file that can't be read.
            raise NotFound(" ".join([str(error), *self.problems])) from None
