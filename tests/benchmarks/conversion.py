"""Sample agent jobs with histories by real Hermes: how many convert, and how they do on new data and on faults.

The model is scripted. A flow's one model call counts as right when it is shown all that the message needs.
What fell short is printed to standard error.
"""

import sys
from pathlib import Path
from statistics import mean

from tests.benchmarks.figures import Figure, side_by_side
from tests.support.job_histories import hidden_cases
from tests.support.job_histories.definitions import OPEN_ENDED, jobs_in
from tests.support.job_histories.first_jobs import LeadsSync
from tests.support.job_histories.machine import Machine
from tests.support.job_histories.sets import JOB_SETS
from tests.support.job_histories.trials import fallback_mistakes, try_conversion


def measure():
    for name, jobs in JOB_SETS.items():
        with Machine(Path(name).absolute()) as machine:
            yield from _set_of_jobs(machine, jobs, f"The {name} {len(jobs)} jobs")
    with Machine(Path("hidden").absolute()) as machine:
        trials = [_trial(machine, job)[1] for job in jobs_in(hidden_cases)]
        safe = [not any(run.mistakes() for run in trial.new_runs) for trial in trials]
        yield _share("Jobs whose history lacks a case that their prompt names: refused, or right on it", safe, 100)
    with Machine(Path("long").absolute()) as machine:
        machine.make_history(job := LeadsSync(), days=51)
        (took,) = side_by_side(lambda: machine.clew("cron", "convert", job.name).check_returncode(), repeats=3)
        yield Figure("`clew cron convert` learns and proves a loop, from 50 runs", took, at_most=2000)


def _trial(machine, job):
    """Gives the agent's model calls in a run, and how the job did once converted."""
    history = machine.make_history(job)
    assert not any(run.mistakes() for run in history), f"The agent of {job.name} fails the job's own check."
    trial = try_conversion(machine, job)
    for finding in trial.findings():
        print(f"{job.name}: {finding}", file=sys.stderr)
    return _calls_a_run(history), trial


def _set_of_jobs(machine, jobs, label):
    calls_before, trials = {}, []
    for job in jobs:
        calls_before[job], trial = _trial(machine, job)
        trials.append(trial)

    open_ended = [trial for trial in trials if trial.job.kind == OPEN_ENDED]
    qualifying = [trial for trial in trials if trial.job.kind != OPEN_ENDED]
    converted = [trial for trial in qualifying if not trial.refusal]
    yield _share(f"{label}: qualifying jobs converted", [not trial.refusal for trial in qualifying], 70)
    right = [not any(run.mistakes() for run in trial.new_runs) for trial in converted]
    yield _share(f"{label}: converted jobs right on every day of new data", right, 100)
    for which, counted in (("converted", converted), ("all qualifying", qualifying)):
        before = sum(calls_before[trial.job] for trial in counted)
        after = sum(calls_before[trial.job] if trial.refusal else _calls_a_run(trial.new_runs) for trial in counted)
        work = f"{label}: fall in model calls of {which} jobs, with fallbacks ({before:.1f} to {after:.1f} a day)"
        yield Figure(work, 100 * (1 - after / before), "%", at_least=70)
    wrongly = sum(not trial.refusal for trial in open_ended)
    yield Figure(f"{label}: open-ended jobs converted, of {len(open_ended)}", wrongly, "jobs", at_most=0)
    fell_back = [not fallback_mistakes(*each) for trial in converted for each in trial.faulty_runs.items()]
    yield _share(f"{label}: injected faults that fell back, with nothing done twice", fell_back, 100)


def _calls_a_run(runs):
    return mean(run.agent_calls + run.single_calls for run in runs)


def _share(work, outcomes, goal):
    return Figure(f"{work} ({sum(outcomes)} of {len(outcomes)})", 100 * mean(outcomes), "%", at_least=goal)
