"""Makes a home with the sample jobs' histories: `python -m tests.support.job_histories FOLDER [JOB ...]`."""

import sys
from pathlib import Path

from tests.support.job_histories.machine import Machine
from tests.support.job_histories.sets import JOB_SETS

with Machine(Path(sys.argv[1]).absolute()) as machine:
    for job in (job for jobs in JOB_SETS.values() for job in jobs if job.name in sys.argv[2:] or not sys.argv[2:]):
        if not machine.stored(job):
            wrong = [(run.mistakes(), run.messages) for run in machine.make_history(job) if run.mistakes()]
            print(job.name, *wrong, flush=True)
