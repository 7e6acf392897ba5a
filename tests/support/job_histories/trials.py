"""Converts a sample job with the real command, and tries it on new data and on faults, through real ticks."""

import json
from dataclasses import dataclass, field

from tests.support.job_histories.definitions import FIRST_NEW_DAY, OPEN_ENDED, Fault, Job
from tests.support.job_histories.machine import Outcome

NEW_DAYS = 4


@dataclass
class Trial:
    job: Job
    refusal: str = ""
    new_runs: list[Outcome] = field(default_factory=list)
    faulty_runs: dict[Fault, Outcome] = field(default_factory=dict)

    def findings(self):
        """All that fell short, in words."""
        if self.refusal:
            return [] if self.job.kind == OPEN_ENDED else [f"refused: {self.refusal}"]
        found = ["converted, though it is open-ended"] if self.job.kind == OPEN_ENDED else []
        runs = [(f"new day {day}", run, run.mistakes()) for day, run in enumerate(self.new_runs)]
        runs += [(fault, run, fallback_mistakes(fault, run)) for fault, run in self.faulty_runs.items()]
        return found + [f"{when}: {'; '.join(wrong)}. It sent {run.messages}" for when, run, wrong in runs if wrong]


def fallback_mistakes(fault, run):
    """The agent must take over and repeat nothing. After a passing fault the job gets done; else the user is told."""
    found = [] if run.agent_calls else ["the agent did not take over"]
    if fault.how == "fails once":
        return found + run.mistakes()
    return found + run.done_in_excess() + ([] if len(run.messages) == 1 else [f"sent {len(run.messages)} messages"])


def try_conversion(machine, job, new_days=NEW_DAYS):
    """The job has its history on this machine."""
    converted = machine.clew("cron", "convert", job.name, "--adopt", "--yes", "--json")
    if converted.returncode:
        assert converted.stdout, converted.stderr
        return Trial(job, json.loads(converted.stdout)["reason"])
    return Trial(
        job,
        new_runs=[machine.run(job, FIRST_NEW_DAY + day) for day in range(new_days)],
        faulty_runs={fault: machine.run(job, FIRST_NEW_DAY, fault=fault) for fault in job.faults},
    )
