"""The cron jobs that run one of Clew's scripts, with no agent."""

import time
from contextlib import suppress
from pathlib import Path

from engine.errors import ClewError
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import Job, read_jobs
from engine.home.profiles import Home
from engine.triggers.scripts import Link, link_of, own_scripts, remove_script, write_script
from engine.workspace import Workspace

ONCE = "once"
"""How the key of a job that runs only once starts."""
# A script is written before its job is made.
_UNCLAIMED_S = 600


def linked_jobs(home: Home) -> list[tuple[Job, Link]]:
    return [(job, link) for job in read_jobs(home).jobs if (link := link_of(home, job.script))]


def create_job(
    workspace: Workspace,
    stem: str,
    link: Link,
    when: str,
    name: str,
    deliver: str = "local",
    repeat: int | None = None,
) -> str:
    """Make a job and its script, both or neither, and give the job's id."""
    script, editor = write_script(workspace.home, stem, link), CronEditor(workspace.home, workspace.bridge)
    try:
        return editor.create(when, name, deliver=deliver, script=script, no_agent=True, repeat=repeat)
    finally:
        drop_if_unused(workspace.home, script)


def clear_spent_scripts(home: Home) -> None:
    """Remove the scripts of one-off jobs that Hermes has dropped: 0.19 does as they end, and 0.22 days later."""
    with suppress(ClewError, OSError):
        stored = read_jobs(home)
        if stored.problems:
            return
        used = {Path(job.script).name for job in stored.jobs if job.script}
        for path in own_scripts(home, f"*-{ONCE}_*"):
            if path.name not in used and time.time() - path.stat().st_mtime > _UNCLAIMED_S:
                remove_script(home, str(path))


def drop_if_unused(home: Home, script: str) -> None:
    if all(job.script != script for job in read_jobs(home).jobs):
        remove_script(home, script)
