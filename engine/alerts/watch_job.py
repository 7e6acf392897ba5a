"""The watch's cron job. A home has one, in any of its profiles."""

from collections.abc import Iterator
from contextlib import suppress

from msgspec import Struct

from engine.errors import ClewError
from engine.home.clew_command import WATCH_SCRIPT
from engine.home.crons.jobs import Job, read_jobs
from engine.home.profiles import Home


class WatchStatus(Struct, frozen=True):
    """Whether the home has the watch, and whom it tells."""

    job_id: str = ""
    """Empty if it is not installed."""
    profile: str = ""
    """The one that holds its job. It watches them all."""
    deliver: tuple[str, ...] = ()
    is_active: bool = False
    """It is installed, and not paused."""

    @property
    def tells_somebody(self) -> bool:
        return self.is_active and any(target.lower() != "local" for target in self.deliver)


def is_watch(job: Job) -> bool:
    return job.script == WATCH_SCRIPT


def watch_jobs(home: Home) -> Iterator[tuple[Home, Job]]:
    for name in home.profiles():
        profile = Home(home.root, name, home.demo)
        if (profile.path / "scripts" / WATCH_SCRIPT).is_file():
            with suppress(ClewError, OSError):
                yield from ((profile, job) for job in read_jobs(profile).jobs if is_watch(job))


def watch_status(home: Home) -> WatchStatus:
    found = (WatchStatus(job.id, profile.profile, job.deliver, job.active) for profile, job in watch_jobs(home))
    return max(found, key=lambda status: status.is_active, default=WatchStatus())
