"""Which changes to a job are refused: what Hermes denies an agent, and what would put a job at odds with its flow."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

from engine.alerts.budget_states import is_paused_by_budget
from engine.alerts.watch_job import is_watch
from engine.api.core.context import Context
from engine.errors import ClewError, Refused
from engine.home.config import config_in_effect, section
from engine.home.crons.editing import JobChange
from engine.home.crons.fields import JOB_FIELDS, values_of
from engine.home.crons.jobs import Job
from engine.home.lenient_reading import text_of
from engine.triggers.scripts import Link, link_of, linked_flow

if TYPE_CHECKING:
    from engine.flow.model import Flow

_MAKE_IT_A_FLOWS = ("script", "no_agent")
_WITH_JOB_TOOL = ("cronjob", "hermes", "all", "*")
"""How the names begin of the toolsets that hold Hermes' tool for jobs."""
_FOLLOW_THE_TRIGGER = ("name", "schedule", "repeat")


def check_change(context: Context, change: JobChange) -> None:
    """Raises Refused for a change that this actor may not make."""
    job = change.job
    if context.actor.is_agent and job:
        _refuse_lifting_budget(job, change)
    if context.actor.is_agent and change.action != "delete":
        _check_agents(change)
    link = link_of(context.home, job.script) if job else None
    if job and link and change.action == "delete":
        _check_deletion(context, job, link)
    elif job and link and change.action == "update":
        _check_update(context, job, link, change)


def require_job_tool(context: Context) -> None:
    """An agent from which Hermes withholds its own tool for jobs can't make or edit them here either."""
    if not context.actor.is_agent:
        return
    config = config_in_effect(context.home.config_file)
    if "cronjob" in text_of(section(config, "agent").get("disabled_toolsets")):
        raise Refused("Hermes' cronjob toolset is switched off, so an agent can't do this. Ask the user to do it.")
    is_in_job = context.actor.chat.startswith("cron_")
    if is_in_job and not section(config, "cron").get("allow_agent_scheduling"):
        raise Refused("Hermes lets no job's agent make or edit jobs, unless cron.allow_agent_scheduling is on.")
    platform = "cron" if is_in_job else context.actor.platform
    chosen = section(config, "platform_toolsets").get(platform)
    if isinstance(chosen, list) and not any(str(name).startswith(_WITH_JOB_TOOL) for name in chosen):
        raise Refused(f"Hermes' cronjob toolset is switched off for {platform}. Ask the user to do this.")


def refuse_flows_script(context: Context, script: str | None) -> None:
    if link_of(context.home, script):
        raise Refused(f"The script {script} belongs to one job or route of a flow. Schedule the flow instead.")


def check_copy(context: Context, job: Job, link: Link, fields: dict[str, Any]) -> None:
    """For a job that runs a flow."""
    if link.trigger or link.run:
        raise Refused(f"{_whose(context, job, link)}, so it can't be duplicated.")
    _check_update(context, job, link, JobChange("update", job, fields))


def _refuse_lifting_budget(job: Job, change: JobChange) -> None:
    if is_watch(job):
        raise Refused("That job enforces the user's budgets, so only they can change it.")
    if is_paused_by_budget(job) and change.action == "update" and change.fields.keys() & {"enabled", "paused_reason"}:
        raise Refused(f"{job.name} is past its budget. Only the user can resume it.")


def _check_agents(change: JobChange) -> None:
    is_new = change.action in ("create", "restore")
    fields = values_of(change.job) if change.job and change.action == "restore" else change.fields
    for name, value in fields.items():
        # A copy may keep its origin: Hermes lets an agent deliver to any chat.
        is_denied = name in JOB_FIELDS and not JOB_FIELDS[name].for_agents and not (is_new and name == "origin")
        if is_denied and (value is not None or not is_new):
            raise Refused(f"Hermes leaves a job's {name} to the user. Ask them to do this, in Clew or at a terminal.")


def _check_update(context: Context, job: Job, link: Link, change: JobChange) -> None:
    now = values_of(job)
    changed = [name for name, value in change.fields.items() if name in now and value != now[name]]
    if fixed := [name for name in changed if name in _MAKE_IT_A_FLOWS]:
        raise Refused(f"{job.name} runs a flow, so its {fixed[0]} can't be changed.")
    if (link.trigger or link.run) and (fixed := [name for name in changed if name in _FOLLOW_THE_TRIGGER]):
        remedy = " Change it in the flow." if link.trigger else ""
        raise Refused(f"{_whose(context, job, link)}, which sets its {fixed[0]}.{remedy}")


def _check_deletion(context: Context, job: Job, link: Link) -> None:
    from engine.triggers.active_flows import is_active

    if link.run and job.state != "completed":
        raise Refused(f"{_whose(context, job, link)}. Stop that run, and the job goes with it.")
    if link.trigger and (flow := _flow(context, link)) and is_active(context.home.data_dir, flow.id):
        raise Refused(f"{_whose(context, job, link)}. Deactivate the flow, or pause the job.")


def _whose(context: Context, job: Job, link: Link) -> str:
    flow = _flow(context, link)
    part = f"the waiting run {link.run}" if link.run else "a trigger"
    return f"{job.name} belongs to {part} of the flow {flow.name if flow else link.flow}"


def _flow(context: Context, link: Link) -> "Flow | None":
    with suppress(ClewError, OSError):
        return linked_flow(context.workspace.library, link)
    return None
