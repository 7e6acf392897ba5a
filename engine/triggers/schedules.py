"""Flows that Hermes' scheduler runs, as cron jobs with a script and no agent."""

from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace

from engine.errors import ClewError, InvalidInput, NotFound
from engine.flow.model import Flow
from engine.home.crons.delivery import read_channels
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import Job, read_jobs
from engine.home.crons.schedule import schedule_for
from engine.home.profiles import Home
from engine.nodes.steps.permission import refuse_unless_ready
from engine.nodes.steps.store import RoutineStore, is_routine_id
from engine.records.options import RunOptions
from engine.run.delivery import defused, message_of
from engine.run.limits import refuse_ungranted
from engine.storage.files import new_id
from engine.storage.trash import keep_in_trash
from engine.triggers.job_inputs import flow_as_run, is_agents, link_with_inputs
from engine.triggers.linked_jobs import ONCE, clear_spent_scripts, create_job, drop_if_unused, linked_jobs
from engine.triggers.readiness import inputs_of_unfired_triggers, require_ready
from engine.triggers.scripts import Link, link_of, linked_flow, write_script
from engine.triggers.wakeups import after_attempt, execute_unattended
from engine.workspace import Workspace


def reference_to(flow: Flow, typed: str) -> str:
    """How a script finds the flow again, whatever it is called by then."""
    return str(Path(typed).resolve()) if flow.id.startswith("file_") else flow.id


def schedule_flow(
    workspace: Workspace,
    reference: str,
    when: str,
    deliver: str = "local",
    name: str = "",
    inputs: Mapping[str, str] | None = None,
    by_agent: bool = False,
) -> str:
    """Make the job and its script, and give the job's id. Each run takes the flow as it is saved then."""
    home, library = workspace.home, workspace.library
    flow = linked_flow(library, Link(reference)) if is_routine_id(reference) else library.open(reference)
    once = schedule_for(home, when).kind == "once"
    key = new_id(ONCE if once else "job", 8)
    link = link_with_inputs(workspace, flow, Link(reference_to(flow, reference), key=key), inputs or {}, by_agent)
    require_ready(workspace, flow_as_run(workspace, flow, link))
    clear_spent_scripts(home)
    # Hermes puts the name at the head of each delivery.
    title = defused(" ".join((name or flow.name).split()))
    return create_job(workspace, f"{flow.id}-{key}", link, when, title, deliver)


def link_of_schedule(home: Home, job: Job) -> Link:
    link = link_of(home, job.script)
    if link is None or link.trigger or link.run or link.route:
        raise InvalidInput(f"The job {job.name} is no schedule of a flow, so it gives no inputs.")
    return link


def change_inputs(workspace: Workspace, job: Job, inputs: Mapping[str, str]) -> None:
    """Replace all that a job gives to its flow. The job itself, with its times and its past, stays as it is."""
    link = link_of_schedule(workspace.home, job)
    flow = linked_flow(workspace.library, link)
    link = link_with_inputs(workspace, flow, Link(link.flow, key=link.key), inputs, by_agent=False)
    require_ready(workspace, flow_as_run(workspace, flow, link))
    write_script(workspace.home, Path(job.script).stem, link)


def unschedule(workspace: Workspace, job_reference: str) -> Job:
    """Remove a job. Its record, script and saved outputs go to Clew's trash. The flow and its runs stay."""
    job = read_jobs(workspace.home).find(job_reference)
    if link_of(workspace.home, job.script) is None:
        raise NotFound(f"The job {job.name} does not run a flow.")
    cron = workspace.home.path / "cron"
    for path in (cron / "jobs.json", cron / "output" / Path(job.id).name):
        keep_in_trash(workspace.data_dir, path)
    CronEditor(workspace.home, workspace.bridge).remove(job.id)
    drop_if_unused(workspace.home, job.script)
    return job


def scheduled(home: Home) -> list[tuple[Job, Link]]:
    """Every job that starts runs of a flow."""
    return [(job, link) for job, link in linked_jobs(home) if not link.run]


def job_options(workspace: Workspace, link: Link) -> RunOptions:
    """For a run that the job with this link starts."""
    jobs = _jobs_of(workspace.home, link)
    targets = targets_of(workspace.home, jobs)
    return RunOptions(unattended=True, origin="cron", deliver=targets, job=jobs[0].id if jobs else link.key)


def run_job(workspace: Workspace, link: Link, options: RunOptions | None = None) -> tuple[bool, str]:
    """Whether the job succeeded, and what Hermes is to deliver. A run that waits for an answer has not failed."""
    clear_spent_scripts(workspace.home)
    flow = linked_flow(workspace.library, link)
    if link.is_of_routine:
        refuse_unless_ready(workspace, RoutineStore(workspace.data_dir).find(link.flow))
    if options is None:
        inputs = inputs_of_unfired_triggers(flow_as_run(workspace, flow, link)) | link.inputs
        options = replace(job_options(workspace, link), inputs=inputs, by_agent=is_agents(workspace, link))
    refuse_ungranted(workspace, run := workspace.prepare_run(flow, options))
    header = execute_unattended(workspace, run)
    after_attempt(workspace, header)
    message = message_of(workspace.runs.view(header.id), workspace.runs)
    # Hermes has it from here, and records on the job whether it arrived.
    workspace.runs.record_delivery(header.id)
    return header.status in ("done", "waiting"), message


def _jobs_of(home: Home, link: Link) -> list[Job]:
    """The job that is running this script, with any copies of it that might be. A paused or finished copy is not."""
    try:
        jobs = [job for job, other in scheduled(home) if other == link]
    except (ClewError, OSError):
        return []
    return [job for job in jobs if job.active] or jobs


def targets_of(home: Home, jobs: list[Job]) -> list[str]:
    """The delivery targets that all the jobs have."""
    try:
        homes = read_channels(home).with_home
    except (ClewError, OSError):
        return []
    # A job that Clew made has no origin, so Hermes takes the first home channel for it.
    meanings = {"local": (), "origin": homes[:1], "all": homes}
    named = [{name for target in job.deliver for name in meanings.get(target.lower(), [target])} for job in jobs]
    return sorted(set.intersection(*named)) if named else []
