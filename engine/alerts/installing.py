"""Adds the watch's job to a home, and takes it away."""

from contextlib import closing, suppress

from engine.alerts.watch_job import watch_jobs
from engine.alerts.watch_memory import editing_memory
from engine.bridge.client import Bridge
from engine.errors import InvalidInput
from engine.home.clew_command import WATCH_SCRIPT
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import Job, split_targets
from engine.home.profiles import Home
from engine.triggers.scripts import remove_script, write_watch_script
from engine.workspace import Workspace

# An interval is counted from the end of the last run, and so would miss every other tick.
_EVERY_MINUTE = "* * * * *"
_NAME = "Clew watch"


def install_watch(workspace: Workspace, deliver: str) -> str:
    """Gives the id of the home's one job, which is then in this profile. A paused or edited one is put right."""
    if not deliver.strip():
        raise InvalidInput("Name where the reports go, such as telegram. `local` sends them to nobody.")
    home, editor = workspace.home, CronEditor(workspace.home, workspace.bridge)
    with editing_memory(home) as memory:
        found = list(watch_jobs(home))
        own = next((job for profile, job in found if profile.profile == home.profile), None)
        write_watch_script(home)
        try:
            job_id = _put_right(editor, own, deliver) if own else _create(editor, deliver)
        finally:
            _drop_unused_script(home)
        for profile, job in found:
            if job is not own:
                _remove(workspace, profile, job)
        if own is None or own.deliver != split_targets(deliver):
            # The new targets have heard nothing yet.
            memory.start_afresh()
    return job_id


def remove_watch(workspace: Workspace) -> str:
    """Gives the id that its job had. Empty if there was none."""
    with editing_memory(workspace.home) as memory:
        found = list(watch_jobs(workspace.home))
        for profile, job in found:
            _remove(workspace, profile, job)
        memory.start_afresh()
    return found[0][1].id if found else ""


def _create(editor: CronEditor, deliver: str) -> str:
    return editor.create(_EVERY_MINUTE, _NAME, deliver=deliver, script=WATCH_SCRIPT, no_agent=True)


def _put_right(editor: CronEditor, job: Job, deliver: str) -> str:
    changes: dict[str, object] = {"deliver": deliver}
    if job.schedule.text != _EVERY_MINUTE:
        changes["schedule"] = _EVERY_MINUTE
    if not job.no_agent:
        changes["no_agent"] = True
    editor.update(job, changes if job.active else changes | {"enabled": True})
    return job.id


def _remove(workspace: Workspace, profile: Home, job: Job) -> None:
    with closing(Bridge(profile.path, workspace.bridge.find_runtime)) as bridge:
        CronEditor(profile, bridge).remove(job.id)
    _drop_unused_script(profile)


def _drop_unused_script(home: Home) -> None:
    if all(profile.profile != home.profile for profile, _ in watch_jobs(home)):
        with suppress(OSError):
            remove_script(home, WATCH_SCRIPT)
