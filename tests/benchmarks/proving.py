"""Converting a job with 50 runs: reading them, learning, and replaying each twice."""

import os
from pathlib import Path

from engine.api import Actor, open_api
from engine.api.crons import converting
from tests.benchmarks.figures import Figure, elapsed_ms
from tests.support.conversions import add_disk_job


def measure():
    home = Path(os.environ["HERMES_HOME"])
    home.mkdir(exist_ok=True)
    add_disk_job(home, 50)
    with open_api(Actor("person")) as api:
        reviews = []
        took = elapsed_ms(lambda: reviews.append(converting.convert(api, "job1")))
    assert not reviews[0].reason, reviews[0].reason
    yield Figure("Learn a job's flow and prove it, with 50 runs", took, at_most=2000)
