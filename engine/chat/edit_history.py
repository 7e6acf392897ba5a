"""Keeps the old text of what the agent edits in a chat. Hermes writes those files itself, past the guarded write."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from engine.errors import ClewError, explain
from engine.home.crons.jobs import read_jobs
from engine.home.guarded import GuardedWriter, exact_text, versions
from engine.home.profiles import Home
from engine.home.scripts import MAX_SCRIPT_BYTES
from engine.home.skills.header import MAX_SKILL_BYTES
from engine.home.skills.scan import scan_skills
from engine.home.webhooks.reading import read_routes
from engine.storage.file_cache import Stamp, stamp_of


class HistoryKey(NamedTuple):
    """A text with a history, by the two names that History files it under."""

    kind: str
    ref: str


class _ReadFile(NamedTuple):
    stamp: Stamp
    text: str


class EditHistory:
    """Notices edits. Call `remember_texts` before the agent can act and `keep_changes` after, on one thread."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._texts: dict[HistoryKey, str] = {}
        self._files: dict[Path, _ReadFile] = {}

    def remember_texts(self) -> None:
        self._texts = dict(self._read())

    def keep_changes(self) -> list[str]:
        """Gives a message for each old text that could not be kept."""
        before, faults = self._texts, []
        self.remember_texts()
        for subject, old in before.items():
            if old and old != self._texts.get(subject):
                try:
                    self._keep(subject, old)
                except (ClewError, OSError) as error:
                    faults.append(f"The old text of {subject.ref} could not be kept in History. {explain(error)}")
        return faults

    def _keep(self, subject: HistoryKey, old: str) -> None:
        # A save in Clew during the chat has kept it already.
        if not any(version.content == old for version in versions(self._home, *subject)[:1]):
            GuardedWriter(self._home.data_dir).write(*subject, old, "", read=lambda: old, store=lambda text: None)

    def _read(self) -> Iterator[tuple[HistoryKey, str]]:
        """Each text that has a history. A list that can't be read hides no other."""
        scripts = (self._home.path / "scripts").resolve()
        for path in scripts.rglob("*"):
            if not path.is_symlink():
                yield HistoryKey("script", path.relative_to(scripts).as_posix()), self._text_of(path, MAX_SCRIPT_BYTES)
        with suppress(ClewError, OSError):
            for skill in scan_skills(self._home, remember=False).skills:
                yield HistoryKey("skill", skill.id), self._text_of(skill.path, MAX_SKILL_BYTES)
        with suppress(ClewError, OSError):
            for job in read_jobs(self._home).jobs:
                yield HistoryKey("cron-prompt", job.id), job.prompt
                yield HistoryKey("cron-deliver", job.id), ",".join(job.deliver)
                yield HistoryKey("cron-schedule", job.id), job.schedule.text
        with suppress(ClewError, OSError):
            for route in read_routes(self._home).routes:
                yield HistoryKey("webhook-prompt", route.id), route.prompt

    def _text_of(self, path: Path, limit: int) -> str:
        """The file's text. Empty for what Clew can't edit, and so has no History of."""
        try:
            status = path.stat()
            stamp = stamp_of(status)
            if path not in self._files or self._files[path].stamp != stamp:
                self._files[path] = _ReadFile(stamp, "")
                if path.is_file() and status.st_size <= limit:
                    self._files[path] = _ReadFile(stamp, exact_text(path))
        except (ClewError, OSError):
            return ""
        return self._files[path].text
