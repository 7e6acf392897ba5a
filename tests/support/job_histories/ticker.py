"""Runs in Hermes' Python: creates jobs and ticks its scheduler, at the time that each line of its input names."""

import json
import os
import sys
import time
from datetime import datetime

replies = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)
real_time, offset = time.time, 0.0
time.time = lambda: real_time() + offset


class ShiftedDatetime(datetime):
    @classmethod
    def now(cls, tz=None):
        return datetime.fromtimestamp(time.time(), tz)


def tick(job_id):
    """Other jobs skip their turn, since only this one's world is laid out."""
    for job in jobs.list_jobs():
        is_due = job["next_run_at"] and datetime.fromisoformat(job["next_run_at"]).timestamp() <= time.time()
        if job["id"] == job_id and not is_due:
            jobs.trigger_job(job_id)
        elif job["id"] != job_id and is_due:
            jobs.advance_next_run(job["id"])
    return scheduler.tick(verbose=False)


if __name__ == "__main__":
    import hermes_time

    hermes_time.datetime = ShiftedDatetime
    from cron import jobs, scheduler

    for line in sys.stdin:
        request = json.loads(line)
        offset = request["at"] - real_time() if request["at"] else 0.0
        reply = jobs.create_job(**request["create"])["id"] if "create" in request else tick(request["tick"])
        print(json.dumps(reply), file=replies)
