"""From a history that real Hermes made, through `clew cron convert --adopt`, to real ticks on new data."""

import pytest

from tests.support.job_histories.first_jobs import InboxTriage, LeadsSync
from tests.support.job_histories.machine import Machine
from tests.support.job_histories.trials import try_conversion


@pytest.fixture(scope="module")
def machine(hermes_python, tmp_path_factory):
    with Machine(tmp_path_factory.mktemp("user")) as machine:
        yield machine


def test_a_sync_runs_without_its_agent_which_finishes_a_broken_run_and_repeats_nothing(machine):
    job = LeadsSync()
    job.faults = job.faults[:1]
    machine.make_history(job, days=7)
    trial = try_conversion(machine, job, new_days=2)
    assert trial.findings() == []
    assert [(run.agent_calls, len(run.effects)) for run in trial.new_runs] == [(0, 3), (0, 0)]


def test_an_open_ended_job_is_refused_and_left_as_it_was(machine):
    machine.make_history(job := InboxTriage(), days=6)
    before = machine.stored(job)
    assert "differ" in try_conversion(machine, job).refusal
    assert machine.stored(job) == before
