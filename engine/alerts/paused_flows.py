"""Keeps the cron jobs of a flow that is past its budget from starting it."""

from msgspec.structs import replace

from engine.home.crons.jobs import Job, read_jobs
from engine.home.profiles import Home
from engine.records.budgets import editing_budgets, read_budgets
from engine.run.delivery import defused
from engine.run.flow_budget import FlowBudget
from engine.triggers.scripts import CONVERTED_LINK, Link, link_of
from engine.workspace import Workspace


def pause_notice(workspace: Workspace, link: Link) -> str | None:
    """None if the flow may start. Otherwise what its job is to say: why not the first time, and then nothing."""
    home = workspace.home
    flow_id = flow_of(home, read_jobs(home).find(link.key)) if link.version == CONVERTED_LINK else link.flow
    if ("flow", flow_id) not in read_budgets(home.data_dir) or (flow := workspace.library.stored(flow_id)) is None:
        return None
    check = FlowBudget(workspace.home, workspace.runs.usage, flow.id, flow.name)
    if not (why := check.why_paused()):
        return None
    period = check.first_day.isoformat()
    with editing_budgets(workspace.data_dir) as budgets:
        if (budget := budgets.get(("flow", flow.id))) is None or budget.paused_in == period:
            return ""
        budgets[budget.key] = replace(budget, paused_in=period)
    return defused(why)


def flow_of(home: Home, job: Job) -> str:
    """The id of the flow that the job starts. Empty if it starts none."""
    if job.conversion:
        return job.conversion.flow
    link = link_of(home, job.script)
    return link.flow if link and not link.run else ""
