"""What a job would save in a month if its flow ran in the agent's place."""

import time
from statistics import fmean

from msgspec.structs import replace

from engine.conversion.proof import ExpectedSaving, Proof
from engine.home.crons.conversion import RunCost
from engine.home.crons.converted_runs import SAVING_DAYS
from engine.home.crons.cron_expression import fields_of
from engine.home.crons.history import job_history
from engine.home.crons.schedule import Schedule
from engine.home.profiles import Home
from engine.learning.agent_runs import JobRuns

_MINUTES = SAVING_DAYS * 24 * 60


def mean_agent_run(history: JobRuns) -> RunCost:
    runs = history.runs
    costs = [run.cost_usd for run in runs if run.cost_usd is not None]
    calls, tokens = fmean(run.model_calls for run in runs), fmean(run.tokens for run in runs)
    return RunCost(calls, tokens, fmean(costs) if costs else None)


def expected_saving(home: Home, history: JobRuns, proof: Proof) -> ExpectedSaving:
    """A run that falls back saves nothing. The flow's tokens are priced as the agent's were."""
    agent, runs = mean_agent_run(history), _runs_in_a_month(history.job.schedule) * _share_with_agent(home, history)
    fallbacks = 1 - proof.matched / len(proof.runs)
    calls = fmean(run.flow_model_calls for run in proof.runs) + fallbacks * agent.model_calls
    tokens = agent.tokens - fmean(run.flow_tokens for run in proof.runs) - fallbacks * agent.tokens
    share = tokens / agent.tokens if agent.tokens else 1 - calls / agent.model_calls
    return ExpectedSaving(
        calls_before=_rounded(agent.model_calls),
        calls_after=_rounded(calls),
        runs=round(runs),
        model_calls=round(runs * (agent.model_calls - calls)),
        tokens=round(runs * tokens) if agent.tokens else 0,
        cost_usd=None if agent.cost_usd is None else round(runs * agent.cost_usd * share, 4),
    )


def _runs_in_a_month(schedule: Schedule) -> float:
    if schedule.kind == "interval":
        return _MINUTES / schedule.minutes
    if schedule.kind != "cron" or schedule.fault:
        return 0
    # Days times runs in a day, since the cron library is slow to list every minute of a month.
    fields, now = fields_of(schedule.text), time.time()
    daily = replace(schedule, text=" ".join(["0", "12", *schedule.text.split()[2:5]]))
    days = sum(day < now + 60 * _MINUTES for day in daily.upcoming(SAVING_DAYS, now))
    return days * (len(fields.minutes) or 60) * (len(fields.hours) or 24)


def _share_with_agent(home: Home, history: JobRuns) -> float:
    """A script or a monitor lets the agent sleep through some runs."""
    job = history.job
    if not (job.script or job.monitor):
        return 1
    until = job.conversion.adopted_at if job.conversion else time.time()
    runs = [run for run in job_history(home, job, history.zone).runs if run.output and run.started_at < until]
    return fmean(run.spend is not None for run in runs) if runs else 1


def _rounded(calls: float) -> int | float:
    rounded = round(calls, 2)
    return int(rounded) if rounded.is_integer() else rounded
