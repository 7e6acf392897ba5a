import json

from app.converting.review import open_conversion
from engine.storage.files import read_json
from tests.support.conversions import DISK_PROMPT, add_agent_runs, disk_run
from tests.support.crons import job, put


def take(studio):
    home = studio.home.path
    jobs = read_json(home / "cron" / "jobs.json")
    jobs["jobs"].append(job(name="Disk space", prompt=DISK_PROMPT))
    put(home / "cron" / "jobs.json", json.dumps(jobs))
    (home / "state.db").unlink()
    add_agent_runs(home, map(disk_run, range(12)))
    window = studio.open("crons")
    dialog = open_conversion(window, window.api, "job1", open_flow=print)
    assert studio.until(lambda: dialog.review).saving, dialog.review.reason
    studio.shoot("converting", dialog)
    dialog.reject()
