"""Clew's verdicts on generated homes are those of real Hermes. CRON_SEEDS=100-200 tries other homes."""

import os
import re
import time

import pytest

from engine.home.crons.checkup import check_jobs
from tests.support.cron_homes import judged_homes
from tests.support.hermes import HERMES_IS_0_19

SEEDS = range(*map(int, os.environ.get("CRON_SEEDS", "0-6").split("-")))
FINDINGS = {
    "last run failed": {"last_error", "status"},
    "last run finished but": {"delivery_error"},
    "last delivery unverified": {"unconfirmed_delivery"},
    "last fire was": {"late"},
    "missed scheduled fire": {"fire_error"},
    "active job has no next_run_at": {"no_next_run", "paused"},
    "next_run_at is not": {"no_next_run", "paused"},
    "next_run_at is": {"overdue", "paused"},
    "no-agent job has no script": {"missing_script"},
    "script": {"missing_script"},
    "workdir not found": {"missing_workdir"},
}


def chats_of(report):
    chats = (chat.split(":") for target in report.targets for chat in target.chats)
    return {(platform, chat) for platform, chat, *_thread in chats}


def is_chat_id(platform, chat):
    """Hermes hands on a name that it can't look up, and these platforms then refuse it."""
    return platform not in ("telegram", "discord") or re.fullmatch(r"-?\d+|@\w+", chat)


def will_fail(report):
    fatal = {"bad_monitor"} | ({"missing_script", "bad_script", "bad_interpreter"} if report.job.no_agent else set())
    kinds = {problem.kind for problem in report.problems}
    monitored = report.job.setting("monitor_script").endswith(".py") and "bad_interpreter" in kinds
    return report.blocked or bool(kinds & fatal) or monitored


def doctors_findings(text):
    job_id = None
    for line in text.splitlines():
        if found := re.match(r"\s+([0-9a-f]{12}) ", line):
            job_id = found[1]
        elif found := re.match(r"\s+- (.*)", line):
            yield job_id, found[1]


@pytest.mark.skipif(not hasattr(os, "fork"), reason="Hermes judges each home in a fork")
def test_targets_refusals_and_the_doctors_findings(tmp_path, hermes_python, monkeypatch):
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(hermes_python))
    began, differences, refusals, findings = time.time(), [], 0, 0
    for home, hermes in judged_homes(tmp_path, SEEDS):
        reports = {report.job.id: report for report in check_jobs(home, remember=False).reports}
        for job_id, verdict in hermes["jobs"].items():
            report, where = reports[job_id], f"{home.path.name} {job_id}"
            theirs = {tuple(chat) for chat in verdict["chats"] if is_chat_id(*chat)}
            if chats_of(report) != theirs:
                differences.append(f"{where}: {report.targets} and not {theirs}")
            if will_fail(report) != bool(verdict["refusal"]):
                differences.append(f"{where}: {report.problems} and not {verdict['refusal']!r}")
            if (report.job.next_run_at or began + 1) < began and report.job.active != verdict["due"]:
                differences.append(f"{where}: active is {report.job.active}")
            refusals += bool(verdict["refusal"])
        for job_id, finding in doctors_findings(hermes["doctor"]):
            kinds = next(kinds for start, kinds in FINDINGS.items() if finding.startswith(start))
            if not kinds & {problem.kind for problem in reports[job_id].problems}:
                differences.append(f"{home.path.name} {job_id}: nothing on {finding!r}")
            findings += 1
    assert not differences, "\n".join(differences)
    assert 2 * len(SEEDS) < refusals < 20 * len(SEEDS)
    assert findings == 0 if HERMES_IS_0_19 else findings > 5 * len(SEEDS)
