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


class Subject(NamedTuple):
    """A text with a history, by the two names that History files it under."""

    kind: str
    ref: str


class EditHistory:
    """Call `look` before the agent can act, and `keep_changes` after each thing that it does, on one thread."""

    def __init__(self, home: Home) -> None:
        self._home = home
        self._texts: dict[Subject, str] = {}
        self._files: dict[Path, tuple[tuple[int, int, int], str]] = {}

    def look(self) -> None:
        self._texts = dict(self._read())

    def keep_changes(self) -> list[str]:
        """Gives a message for each old text that could not be kept."""
        before, faults = self._texts, []
        self.look()
        for subject, old in before.items():
            if old and old != self._texts.get(subject):
                try:
                    self._keep(subject, old)
                except (ClewError, OSError) as error:
                    faults.append(f"The old text of {subject.ref} could not be kept in History. {explain(error)}")
        return faults

    def _keep(self, subject: Subject, old: str) -> None:
        # A save in Clew during the chat has kept it already.
        if not any(version.content == old for version in versions(self._home, *subject)[:1]):
            GuardedWriter(self._home.data_dir).write(*subject, old, "", read=lambda: old, store=lambda text: None)

    def _read(self) -> Iterator[tuple[Subject, str]]:
        """A list that can't be read hides no other."""
        scripts = (self._home.path / "scripts").resolve()
        for path in scripts.rglob("*"):
            if not path.is_symlink():
                yield Subject("script", path.relative_to(scripts).as_posix()), self._text_of(path, MAX_SCRIPT_BYTES)
        with suppress(ClewError, OSError):
            for skill in scan_skills(self._home, remember=False).skills:
                yield Subject("skill", skill.id), self._text_of(skill.path, MAX_SKILL_BYTES)
        with suppress(ClewError, OSError):
            for job in read_jobs(self._home).jobs:
                yield Subject("cron-prompt", job.id), job.prompt
                yield Subject("cron-deliver", job.id), ",".join(job.deliver)
                yield Subject("cron-schedule", job.id), job.schedule.text
        with suppress(ClewError, OSError):
            for route in read_routes(self._home).routes:
                yield Subject("webhook-prompt", route.id), route.prompt

    def _text_of(self, path: Path, limit: int) -> str:
        """Empty for what Clew can't edit, and so has no History of."""
        try:
            status = path.stat()
            mark = (status.st_ctime_ns, status.st_mtime_ns, status.st_size)
            if path not in self._files or self._files[path][0] != mark:
                self._files[path] = (mark, "")
                if path.is_file() and status.st_size <= limit:
                    self._files[path] = (mark, exact_text(path))
        except (ClewError, OSError):
            return ""
        return self._files[path][1]
