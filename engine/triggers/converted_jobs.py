"""Makes an agent's cron job run a flow, and makes it the agent's again."""

from contextlib import suppress
from pathlib import Path

import msgspec

from engine.errors import ClewError
from engine.home.crons.conversion import JobConversion
from engine.home.crons.editing import CronEditor, JobChange
from engine.home.crons.jobs import Job
from engine.home.scripts import FLOW_SCRIPTS
from engine.storage.files import digest
from engine.triggers.scripts import CONVERTED_LINK, Link, remove_script, write_script


def script_for(job: Job) -> str:
    return f"{FLOW_SCRIPTS}converted-{digest(job.id)[:12]}.py"


def set_conversion(editor: CronEditor, job: Job, conversion: JobConversion | None) -> None:
    """One write of jobs.json decides it. A kill before or after that leaves at most a script that nothing runs."""
    if conversion:
        # The job names its flow, so that adopting another changes the job alone.
        write_script(editor.home, Path(conversion.script).stem, Link("", key=job.id, version=CONVERTED_LINK))
    watched = ("prompt", "skills", "script", "no_agent") if conversion else ()
    editor.write_one(JobChange("convert", job, watched=watched, beside=msgspec.to_builtins(conversion) or {}))
    if not conversion:
        with suppress(ClewError, OSError):
            remove_script(editor.home, script_for(job))
