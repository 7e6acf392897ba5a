"""Gives the demo's flows a past: a month of spending, budgets, a converted job, and a run that waits for an answer."""

import random
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from engine.demo.crons import FlowStory
from engine.flow.model import Flow
from engine.home.crons.conversion import JobConversion, RunCost
from engine.home.crons.converted_runs import instructions_of, record_converted_run
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.in_hermes.job_file import converted
from engine.records.budgets import Allowance, StoredBudget, editing_budgets
from engine.records.options import RunOptions
from engine.records.usage import PaidCall
from engine.storage.files import read_json, write_json
from engine.triggers.converted_jobs import script_for
from engine.triggers.scripts import CONVERTED_LINK, Link, write_script
from engine.workspace import Workspace

_DAY = 86400
# By template: days between two runs, the model, its tokens, its dollars for a million, and the monthly budget.
_SPENDING = {"web-research-digest": (2, "small-1", 46_000, 3.4, 4), "blog-post-writer": (5, "large-1", 70_000, 5, 10)}


def seed(home: Home, flows: Mapping[str, Flow], stories: Sequence[FlowStory], now: float) -> None:
    for story in stories:
        _convert(home, story, flows[story.template])
    with Workspace(home) as workspace, editing_budgets(home.data_dir) as budgets:
        for name, (days, model, tokens, price, allowed) in _SPENDING.items():
            flow = flows[name]
            workspace.runs.usage.put(
                _paid_calls(flow, [now - 600 - day * _DAY for day in range(0, 30, days)], model, tokens, price)
            )
            budgets["flow", flow.id] = StoredBudget("flow", flow.id, Allowance(allowed, "usd", "month"))
        options = RunOptions(unattended=True, started_in=str(home.path))
        workspace.prepare_run(flows["approve-expenses"], options).execute()


def _paid_calls(flow: Flow, times: list[float], model: str, usual_tokens: int, price: float) -> list[PaidCall]:
    calls, dice = [], random.Random(flow.name)
    for number, at in enumerate(times):
        tokens = int(usual_tokens * dice.uniform(0.6, 1.5))
        run = (f"{flow.id}-{number}", at, "", flow.id, flow.name, "window", None, "", "done")
        calls.append(PaidCall(*run, model, 1, tokens - tokens // 10, tokens // 10, tokens * price / 1e6))
    return calls


def _convert(home: Home, story: FlowStory, flow: Flow) -> None:
    """As adopting does, but with no Hermes to write the job."""
    job, jobs_file = read_jobs(home).find(story.job_id), home.path / "cron" / "jobs.json"
    agent_run = RunCost(3, story.agent_tokens, story.agent_cost_usd)
    conversion = JobConversion(flow.id, script_for(job), story.runs[0][0] - 3600, instructions_of(job), agent_run)
    write_script(home, Path(conversion.script).stem, Link("", key=job.id, version=CONVERTED_LINK))
    stored = read_json(jobs_file)
    kept = msgspec.to_builtins(conversion)
    write_json(
        jobs_file,
        stored | {"jobs": [converted(each, kept) if each["id"] == job.id else each for each in stored["jobs"]]},
    )
    job = read_jobs(home).find(story.job_id)
    for started, cause in story.runs:
        record_converted_run(home, job, started, cause=cause)
