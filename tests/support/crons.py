"""Homes with cron jobs and webhook routes, and real Hermes acting on them."""

import json
import os
import subprocess
import time
from datetime import UTC, datetime

from engine.storage.files import write_atomic
from tests.support.hermes import HERMES_PYTHON

KEY = "sk-proj-" + "a1B2" * 8


def iso(from_now_s=0):
    return datetime.fromtimestamp(time.time() + from_now_s, UTC).isoformat()


def job(job_id="job1", **fields):
    return {
        "id": job_id,
        "name": f"Name of {job_id}",
        "prompt": "Say hello.",
        "schedule": {"kind": "cron", "expr": "0 9 * * *", "display": "0 9 * * *"},
        "enabled": True,
        "state": "scheduled",
        "next_run_at": iso(3600),
        "last_status": "ok",
        "deliver": "local",
    } | fields


def put(path, text, mode=0o600):
    write_atomic(path, text.encode(), mode)
    return path


def write_jobs(folder, *jobs, **other_keys):
    put(folder / "cron" / "ticker_heartbeat", str(time.time()))
    return put(folder / "cron" / "jobs.json", json.dumps({"jobs": jobs, **other_keys}, indent=2))


def stored(folder, job_id="job1"):
    return next(j for j in json.loads((folder / "cron" / "jobs.json").read_text())["jobs"] if j["id"] == job_id)


def write_routes(folder, **routes):
    return put(folder / "webhook_subscriptions.json", json.dumps(routes, indent=2))


def write_skill(folder, relative):
    name = relative.rpartition("/")[2]
    put(folder / "skills" / relative / "SKILL.md", f"---\nname: {name}\ndescription: About {name}.\n---\nDo it.\n")


def files_of(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def start_hermes(folder, code):
    """Python code in Hermes' interpreter, on this home."""
    return subprocess.Popen(
        [HERMES_PYTHON, "-I", "-c", code],
        env=os.environ | {"HERMES_HOME": str(folder)},
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def in_hermes(folder, code):
    with start_hermes(folder, code) as process:
        output = process.communicate(timeout=200)[0]
    assert process.returncode == 0
    return output
