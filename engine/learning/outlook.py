"""A quick answer to whether a job could be a flow, from a few of its runs and with no proof."""

from engine.home.crons.jobs import Job
from engine.home.profiles import Home
from engine.learning.agent_runs import NotLearnable, UnreadableHistory, read_good_runs
from engine.learning.learn import learn_plan
from engine.learning.plan import model_calls_of

_RUNS_READ = 8


def could_be_flow(home: Home, job: Job) -> int | None:
    """How many model calls a usual run would take as a flow. None if it can't be one. A read fault is raised."""
    try:
        history = read_good_runs(home, job, _RUNS_READ)
        return model_calls_of(learn_plan(history, history.runs))
    except UnreadableHistory:
        raise
    except NotLearnable:
        return None
