"""What a job's owner expects of it, and which of its runs they called fine or failed."""

from collections.abc import Callable
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct

from engine.errors import InvalidInput
from engine.home.profiles import Home
from engine.storage.files import read_json, write_json
from engine.storage.locks import locked

_FORMAT = "clew-cron-expectations/1"
RunOpinion = Literal["fine", "failed"]


class Expectations(Struct, frozen=True, omit_defaults=True):
    """What must hold for a job to count as working. Each part may be left out."""

    answer: str = ""
    """An expression on `answer` that must be true of each run that says something."""
    file: str = ""
    """A file that must have changed in the last `file_within_s` seconds."""
    file_within_s: float = 0
    success_within_s: float = 0
    """The longest time between two runs that worked."""

    @property
    def file_within(self) -> str:
        return _in_words(self.file_within_s)

    @property
    def success_within(self) -> str:
        return _in_words(self.success_within_s)


class RunMark(Struct, frozen=True):
    """The owner's word on one run. It holds for like runs, which are told by checksums of their words."""

    output: str
    opinion: RunOpinion
    words: frozenset[int]
    zeros: frozenset[int]
    """The words beside a count of zero. A run with another count there is not alike."""


class JobWishes(Struct, frozen=True, omit_defaults=True):
    expectations: Expectations = Expectations()
    expected_since: float = 0
    marks: tuple[RunMark, ...] = ()
    """Newest first."""


NO_WISHES = JobWishes()


class _WishesFile(Struct):
    format: str
    jobs: dict[str, JobWishes]


def wishes_file(home: Home) -> Path:
    return home.data_dir / "cron_expectations.json"


def read_wishes(home: Home) -> dict[str, JobWishes]:
    """By job id."""
    path = wishes_file(home)
    if not path.exists():
        return {}
    try:
        stored = msgspec.convert(read_json(path), _WishesFile)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"{path} can't be used: {error}.") from None
    if stored.format != _FORMAT:
        raise InvalidInput(f"{path} was written by a newer Clew. Upgrade Clew to use it.")
    return stored.jobs


def change_wishes(home: Home, job_id: str, change: Callable[[JobWishes], JobWishes]) -> None:
    with locked(home.data_dir / "locks" / "cron_expectations.lock"):
        jobs = read_wishes(home)
        jobs[job_id] = change(jobs.get(job_id, NO_WISHES))
        kept = {key: wishes for key, wishes in jobs.items() if wishes != NO_WISHES}
        write_json(wishes_file(home), msgspec.to_builtins(_WishesFile(_FORMAT, kept), order="deterministic"))


def _in_words(seconds: float) -> str:
    """Such as "26 h", in the largest unit that fits exactly. Empty for 0."""
    units = ((86400, "d"), (3600, "h"), (60, "min"))
    size, unit = next((each for each in units if seconds % each[0] == 0), (1, "s"))
    return f"{seconds / size:.10g} {unit}" if seconds else ""
