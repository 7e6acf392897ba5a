"""Remembers which jobs could be flows, since finding that out means reading their runs."""

import time
import zlib

from engine.api.core.context import OpenProfile
from engine.api.overview.concerns import noting_faults
from engine.home.crons.jobs import Job
from engine.storage.file_cache import FileCache

NO_FLOW = -1
FEWEST_RUNS = 3
_ENOUGH_RUNS = 8
_KEPT_S = 7 * 86400
_RETRY_S = 600


class FlowOutlooks:
    """An outlook is the model calls that a run would take as a flow, or NO_FLOW."""

    def __init__(self, profile: OpenProfile) -> None:
        self._home = profile.home
        self._cache: FileCache[int] = FileCache(self._home.path, "crons/outlooks", int)
        self._retry_at: dict[str, float] = {}

    def known(self, job: Job, runs: int) -> int | None:
        """`runs` is how many its agent has had lately."""
        return NO_FLOW if time.time() < self._retry_at.get(job.id, 0) else self._cache.get(_key(job, runs))

    def work_out(self, job: Job, runs: int) -> None:
        from engine.learning.outlook import could_be_flow

        # It is only a hint, so a history that can't be read gives none, until it is tried again.
        self._retry_at[job.id] = time.time() + _RETRY_S
        with noting_faults(self._home, []):
            calls = could_be_flow(self._home, job)
            self._cache.put(_key(job, runs), NO_FLOW if calls is None else calls)
            self._retry_at.pop(job.id, None)

    def save(self) -> None:
        self._cache.save()


def _key(job: Job, runs: int) -> tuple[int, ...]:
    """It changes with the job's instructions, with each of its first runs, and once a week on a day of its own."""
    told = zlib.crc32(ascii((job.id, job.prompt, job.skills, job.script)).encode())
    return told, min(runs, _ENOUGH_RUNS), int(time.time() + told) // _KEPT_S
