"""The sets of sample jobs, which the benchmark reports apart. To add one, write a module like `first_jobs`."""

from tests.support.job_histories import first_jobs, later_jobs
from tests.support.job_histories.definitions import jobs_in

JOB_SETS = {"first": jobs_in(first_jobs), "later": jobs_in(later_jobs)}
