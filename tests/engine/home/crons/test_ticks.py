"""Clew's verdict on an oddly stored job, beside what a real tick does with it and with the job next to it."""

import json
import os
from datetime import UTC, datetime, timedelta

import pytest

from engine.home.crons.checkup import check_jobs
from engine.home.profiles import Home
from tests.support.crons import in_hermes, iso, job, put, write_jobs
from tests.support.hermes import HERMES_IS_0_19

# Each home ticks in a fork, so that Hermes starts once and remembers nothing.
TICK_EACH = """
import logging, os, shutil
from cron import scheduler
logging.disable()
slot = os.environ["HERMES_HOME"]
for source in SOURCES:
    if not os.fork():
        shutil.rmtree(slot)
        shutil.copytree(source, slot)
        try:
            scheduler.tick(verbose=False)
        finally:
            os._exit(0)
    os.wait()
"""


def odd_fields():
    yesterday = iso(-86400)
    stray = (datetime.now(UTC) - timedelta(minutes=1)).replace(second=0, microsecond=0)
    schedules = [
        *({"kind": "interval", "minutes": minutes} for minutes in (30, "30", "soon", [30], 1e12)),
        *({"kind": "cron", "expr": expression} for expression in ("0 0 30 2 *", "61 * * * *", 5)),
    ]
    return [
        *({"schedule": schedule} for schedule in schedules),
        *({"schedule": schedules[1], "next_run_at": due} for due in (iso(-600), iso(-1200), None)),
        {"schedule": schedules[5], "next_run_at": iso(-600)},
        {"schedule": schedules[5], "enabled": False},
        {"schedule": {"kind": "once", "run_at": yesterday}, "next_run_at": yesterday},
        {"schedule": {"kind": "cron", "expr": f"{(stray.minute + 7) % 60} * * * *"}, "next_run_at": stray.isoformat()},
        *({"skills": skills} for skills in (5, False, "notes")),
        {"skills": True, "enabled": False},
        *({"id": job_id} for job_id in (777, ["odd"], "good")),
        {"workdir": 5},
        {"script": "odd.sh "},
        None,
    ]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Hermes ticks each home in a fork")
def test_a_job_with_no_alarm_runs_and_a_banner_means_that_none_does(tmp_path, hermes_python, monkeypatch):
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(hermes_python))
    due = {"no_agent": True, "schedule": {"kind": "interval", "minutes": 60}, "next_run_at": iso(-1)}
    cases = {tmp_path / f"home-{number}": fields for number, fields in enumerate(odd_fields())}
    for folder, fields in cases.items():
        for name in ("good", "odd"):
            put(folder / "scripts" / f"{name}.sh", f"touch '{folder}/{name}.ran'\n")
        odd = fields and job("odd", script="odd.sh", **due) | fields
        jobs = [job("good", script="good.sh", **due), odd]
        write_jobs(folder, *(jobs if fields and fields.get("id") == "good" else jobs[::-1]))
    checkups = {folder: check_jobs(Home(folder), remember=False) for folder in cases}
    (tmp_path / "slot").mkdir()
    in_hermes(tmp_path / "slot", f"SOURCES = {list(map(str, cases))!r}\n{TICK_EACH}")
    differences = []
    for folder, checkup in checkups.items():
        good_ran, odd_ran = ((folder / f"{name}.ran").exists() for name in ("good", "odd"))
        odd = next((report for report in checkup.reports if report.job.name == "Name of odd"), None)
        if bool(checkup.scheduler) == good_ran or (odd and not good_ran and odd.job.name not in checkup.scheduler):
            differences.append(f"{json.dumps(cases[folder])}: {good_ran=} and {checkup.scheduler!r}")
        # Hermes 0.19 runs some jobs late, or without recording the run.
        alarmed = odd and odd.trouble and not HERMES_IS_0_19
        if odd and odd.job.active and (alarmed if odd_ran else not odd.trouble):
            differences.append(f"{json.dumps(cases[folder])}: {odd_ran=} and {odd.problems}")
    assert not differences, "\n".join(differences)
    assert 5 < sum(bool(checkup.scheduler) for checkup in checkups.values()) < len(cases) - 5
