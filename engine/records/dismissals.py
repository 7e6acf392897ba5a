"""The failures that the user has dismissed in the monitor."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from engine.errors import ClewError
from engine.storage.files import read_json, write_json
from engine.storage.locks import locked

_KEPT = 2000


class Dismissals(Struct):
    """The latest dismissals come last."""

    flows: dict[str, float] = {}
    """By flow id, when the last dismissed run ended. Those before it are dismissed too."""
    jobs: dict[str, str] = {}
    """By job id, what names the spell of trouble that was dismissed."""
    version: int = 1


def read_dismissals(data_dir: Path) -> Dismissals:
    """A file that can't be read hides nothing."""
    with suppress(ClewError, OSError, msgspec.ValidationError):
        return msgspec.convert(read_json(data_dir / "dismissed.json"), Dismissals)
    return Dismissals()


def change_dismissals(data_dir: Path, change: Callable[[Dismissals], Dismissals]) -> None:
    with locked(data_dir / "locks" / "dismissed.lock"):
        changed = change(read_dismissals(data_dir))
        kept = Dismissals(dict(list(changed.flows.items())[-_KEPT:]), dict(list(changed.jobs.items())[-_KEPT:]))
        write_json(data_dir / "dismissed.json", msgspec.to_builtins(kept))


def forget_jobs(data_dir: Path, job_ids: set[str]) -> None:
    """These have recovered, so the same trouble would be news again."""
    change_dismissals(
        data_dir,
        lambda known: Dismissals(known.flows, {key: spell for key, spell in known.jobs.items() if key not in job_ids}),
    )
