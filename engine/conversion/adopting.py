"""Adopting a flow for an agent's cron job, and undoing that."""

import os
import time
from contextlib import suppress

from engine.conversion.jobs_model import refuse_own_address
from engine.errors import InvalidInput, Refused
from engine.flow.model import Flow
from engine.home.config import config_in_effect, section
from engine.home.crons.conversion import JobConversion, RunCost
from engine.home.crons.converted_runs import instructions_of, skill_texts_of
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import Job
from engine.home.crons.models import JobModels
from engine.home.crons.preflight import why_id_fails
from engine.home.crons.runs import cron_sessions
from engine.home.env_file import read_env
from engine.home.profiles import Home
from engine.in_hermes.job_file import CONVERSION
from engine.triggers.converted_jobs import script_for, set_conversion
from engine.triggers.readiness import require_ready
from engine.workspace import Workspace

_USUAL_TIMEOUT_S = 3600
_RUNS_TIMED = 20


def adopt(workspace: Workspace, editor: CronEditor, job: Job, flow: Flow, agent_run: RunCost) -> None:
    """From its next run the job runs this saved and granted flow, in place of its agent or of an earlier flow."""
    refuse_unfit(workspace, job)
    if workspace.library.stored(flow.id) is None:
        raise InvalidInput(f"{flow.name} is not in the library. Save it first.")
    refuse_own_address(flow, job)
    require_ready(workspace, flow)
    instructions, skill_texts = instructions_of(job), skill_texts_of(workspace.home, job)
    set_conversion(
        editor, job, JobConversion(flow.id, script_for(job), time.time(), instructions, agent_run, skill_texts)
    )


def undo(workspace: Workspace, editor: CronEditor, job: Job) -> None:
    """Give the job back to its agent. The flow and its runs stay."""
    # After another program has changed its script, a job still holds what its conversion replaced.
    if not job.conversion and CONVERSION not in job.raw:
        raise InvalidInput(f"{job.name} has not been converted.")
    set_conversion(editor, job, None)


def refuse_unfit(workspace: Workspace, job: Job) -> None:
    """Raises unless the job's agent could take over a run from a flow."""
    if job.no_agent:
        raise Refused(f"{job.name} runs a script alone, so it has no agent to convert.")
    if fault := why_id_fails(job):
        raise Refused(f"{job.name} can't be converted. {fault}")
    # Hermes gives a script none of the providers' keys in its own environment.
    models = JobModels(workspace.home, config_in_effect(workspace.home.config_file), read_env(workspace.home.path))
    if lacking := next((each for each in models.problems(job) if each.kind == "unusable_provider"), None):
        raise Refused(f"The agent of {job.name} could not take over from a flow. {lacking.message}")
    sessions = cron_sessions(workspace.home, job.id)[:_RUNS_TIMED]
    longest = max((run.ended_at - run.started_at for run in sessions if run.ended_at), default=0)
    if 2 * longest > (limit := script_timeout_s(workspace.home)):
        raise Refused(
            f"A run of {job.name} took {longest:,.0f} s, and Hermes ends a job's script after {limit:,.0f} s. That "
            f"leaves the agent too little time to take over. Set cron.script_timeout_seconds to {3 * longest:.0f}."
        )


def script_timeout_s(home: Home) -> float:
    """How long Hermes lets a job's script run. The flow and the agent that takes over share that time."""
    configured = section(config_in_effect(home.config_file), "cron").get("script_timeout_seconds")
    for given in (os.environ.get("HERMES_CRON_SCRIPT_TIMEOUT"), configured):
        with suppress(ValueError):
            if (seconds := float(str(given))) >= 1:
                return seconds
    return _USUAL_TIMEOUT_S
