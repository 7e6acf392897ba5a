"""Keeps the verdicts on a home's saved outputs, so that each output is read once. It lives outside the Hermes home."""

import itertools
import os
import sqlite3
import stat
import time
import zlib
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from datetime import tzinfo
from functools import cache, cached_property, lru_cache
from pathlib import Path

import msgspec
from msgspec import Struct

from engine import VERSION
from engine.bridge.source import HermesSource
from engine.home.crons.jobs import Job
from engine.home.crons.judging.expectations import NO_WISHES, JobWishes
from engine.home.crons.judging.verdicts import GOOD_STATUSES, PAST_COMPARED, PROVISIONAL, Verdict
from engine.home.installed_hermes import installed_hermes
from engine.home.profiles import Home
from engine.home.state_db import connect_read_only
from engine.storage.files import write_atomic

_FORMAT = f"6/{VERSION}"
_PRUNED_KEPT = 2000
# A folder's time is coarse: one that changed this lately may change again and keep it.
_SETTLED_S = 2
_StateDb = Callable[[], sqlite3.Connection | None]
_VERDICTS = msgspec.msgpack.Decoder(list[Verdict])


class JudgedFolder(Struct, array_like=True, gc=False):
    """The verdicts on one job's outputs."""

    basis: int
    """A checksum of all that they depend on besides the outputs."""
    changed_ns: int
    whole: bool
    """Otherwise only the newest were judged, as far back as a run that worked."""
    newest: Verdict
    packed: msgspec.Raw

    @property
    def verdicts(self) -> list[Verdict]:
        """Newest first. They outlast the outputs that Hermes prunes."""
        return _VERDICTS.decode(self.packed)


class VerdictStore:
    """Threads and processes need no lock: each entry is whole in itself, and one that is lost is made again."""

    def __init__(self, home: Home, file: Path) -> None:
        self._home, self._file = home, file
        self._folders: dict[str, JudgedFolder] = {}
        self._unsaved = False
        with suppress(OSError, msgspec.DecodeError):
            version, folders = msgspec.msgpack.decode(file.read_bytes(), type=tuple[str, dict[str, JudgedFolder]])
            self._folders = folders if version == _FORMAT else {}

    def catch_up(
        self,
        jobs: Iterable[Job],
        wishes: dict[str, JobWishes],
        zone: tzinfo | None,
        whole: bool,
        go_on: Callable[[], bool] = lambda: True,
    ) -> dict[str, JudgedFolder]:
        """Judges what is new, and gives all by job id. Once `go_on` is false, only each job's newest are judged."""
        wanted, found = {job.id: job for job in jobs}, {}
        try:
            with os.scandir(self._home.path / "cron" / "output") as entries:
                folders = {entry.name: entry for entry in entries if entry.is_dir(follow_symlinks=False)}
        except (FileNotFoundError, NotADirectoryError):
            return {}
        for gone in self._folders.copy().keys() - folders.keys():
            self._folders.pop(gone, None)
        with ExitStack() as opened:

            @cache
            def state_db() -> sqlite3.Connection | None:
                path = self._home.path / "state.db"
                return opened.enter_context(connect_read_only(path)) if path.is_file() else None

            for job_id in wanted.keys() & folders.keys():
                job, own = wanted[job_id], wishes.get(job_id, NO_WISHES)
                # Hermes may remove a job's folder at any moment, and one that can't be read must not hide the rest.
                with suppress(OSError):
                    if judged := self._of_job(job, folders[job_id], own, zone, whole and go_on(), state_db):
                        found[job_id] = judged
        return found

    def save(self) -> None:
        """Without it the next start is slower, and no worse."""
        if self._unsaved:
            self._unsaved = False
            with suppress(OSError):
                write_atomic(self._file, msgspec.msgpack.encode((_FORMAT, self._folders.copy())), synced=False)

    @cached_property
    def _hermes(self) -> HermesSource:
        return installed_hermes(self._home)

    def _of_job(
        self,
        job: Job,
        folder: "os.DirEntry[str]",
        wishes: JobWishes,
        zone: tzinfo | None,
        whole: bool,
        state_db: _StateDb,
    ) -> JudgedFolder | None:
        basis = _basis(zone, None if wishes is NO_WISHES else wishes)
        known = self._folders.get(job.id)
        known = known if known and known.basis == basis else None
        changed_ns = folder.stat().st_mtime_ns
        if known and known.changed_ns == changed_ns and (known.whole or not whole):
            with suppress(FileNotFoundError):
                if known.newest.stamp == _stamp(os.lstat(f"{folder.path}{os.sep}{known.newest.name}")):
                    return known
        verdicts, is_whole = self._judge(
            job, folder.path, known.verdicts if known else [], wishes, zone, whole, state_db
        )
        if not verdicts:
            return None
        is_final = all(verdict.stamp != PROVISIONAL for verdict in verdicts)
        settled_ns = changed_ns if is_final and abs(time.time() - changed_ns / 1e9) > _SETTLED_S else 0
        judged = JudgedFolder(basis, settled_ns, is_whole, verdicts[0], msgspec.Raw(msgspec.msgpack.encode(verdicts)))
        if judged != known:
            self._folders[job.id], self._unsaved = judged, True
        return judged

    def _judge(
        self,
        job: Job,
        folder: str,
        earlier: list[Verdict],
        wishes: JobWishes,
        zone: tzinfo | None,
        whole: bool,
        state_db: _StateDb,
    ) -> tuple[list[Verdict], bool]:
        from engine.home.crons.judging.judge import JobJudge, compare_with_past

        names = [name for name in os.listdir(folder) if name.endswith(".md") and name[0].isdigit()]  # noqa: PTH208
        names.sort(reverse=True)
        known = {verdict.name: verdict for verdict in earlier if verdict.stamp != PROVISIONAL}
        judge = JobJudge(self._home, job, wishes, job.zone(zone), self._hermes, state_db)
        verdicts, is_whole, needed = [], True, 1
        for name, previous in itertools.pairwise([*names, ""]):
            verdict = known.get(name)
            if needed or (whole and not verdict):
                try:
                    status = os.lstat(path := f"{folder}{os.sep}{name}")
                    if not stat.S_ISREG(status.st_mode):
                        continue
                    if not verdict or verdict.stamp != _stamp(status):
                        verdict = judge.verdict(path, name, status.st_size, status.st_mtime, _stamp(status), previous)
                except OSError:
                    continue
            if not verdict:
                is_whole = False
                continue
            verdicts.append(verdict)
            if needed:
                needed = PAST_COMPARED if verdict.doubt else needed - (verdict.status in GOOD_STATUSES)
        if names and not {verdict.name for verdict in earlier}.isdisjoint(names):
            verdicts += [verdict for verdict in earlier if verdict.name < names[-1]][:_PRUNED_KEPT]
        compare_with_past(verdicts)
        return verdicts, is_whole


def verdict_store(home: Home) -> VerdictStore:
    import platformdirs

    name = f"crons/verdicts-{zlib.crc32(bytes(home.path)):08x}.msgpack"
    return _opened(home, platformdirs.user_cache_path("clew", appauthor=False) / name)


_opened = lru_cache(maxsize=64)(VerdictStore)


@lru_cache(maxsize=256)
def _basis(zone: tzinfo | None, wishes: JobWishes | None) -> int:
    wishes = wishes or NO_WISHES
    return zlib.crc32(
        msgspec.msgpack.encode((str(zone), wishes.expectations.answer, wishes.marks), order="deterministic")
    )


def _stamp(status: os.stat_result) -> int:
    return status.st_mtime_ns + status.st_size
