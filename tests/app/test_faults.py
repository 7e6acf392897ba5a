"""A kill, a full disk or a read-only home, at any point of a write, leaves the old state or the new one."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.support.faults import KILLED
from tests.support.hermes import REPO

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="The commands run in forks.")

WRITES = {
    "flow new Mine --template local-list-cleanup": "flow list Mine",
    "flow rename 'List clean-up' Other": "flow list clean",
    "flow delete 'List clean-up'": "flow list List",
    "flow save-template 'List clean-up' --name Mine": "flow templates",
    "settings max_parallel=7": "settings",
    "cron edit 'Nightly backup check' script --text 'print(1)'": "cron text 'Nightly backup check' script",
    "webhook edit github-pr prompt --text Changed": "webhook text github-pr prompt",
    "layers checkpoint 'Team style' --note Mine": "layers status 'Team style'",
    "routine save Mine --chat last": "routine show Mine",
    "budget set --flow 'List clean-up' --usd 2 --per day": "budget show --flow 'List clean-up'",
    "cron mark 'Sync my notes' fine": "cron runs 'Sync my notes'",
    "watch check --as-job": "watch check",
}
# These are slow, so only each Nth of their writes is broken, unless EVERY_FAULT is set.
STRIDES = {} if os.environ.get("EVERY_FAULT") else {"cron mark": 5, "watch check": 8}


@pytest.mark.parametrize("command", WRITES)
def test_a_broken_write_is_whole_or_not_at_all_and_can_be_done_again(command):
    stride = STRIDES.get(" ".join(command.split()[:2]), 1)
    words = map(json.dumps, (shlex.split(command), shlex.split(WRITES[command]), stride))
    found = json.loads(subprocess.check_output([sys.executable, "-m", "tests.support.faults", *words], cwd=REPO))
    before, after = found["before"], found["unbroken"]["seen"]
    assert found["unbroken"]["status"] == 0, found["unbroken"]["said"]
    assert before != after
    assert len(found["broken"]) >= 7
    for trial in found["broken"]:
        assert trial["seen"] in (before, after), trial["fault"]
        if trial["seen"] == before:
            assert trial["status"] != 0, trial["fault"]
            assert (trial["again"], trial["seen_again"]) == (0, after), trial["fault"]
        if trial["status"] not in (0, KILLED):
            assert trial["status"] == 1, trial
            assert "No space left" in trial["said"] or "Read-only file system" in trial["said"], trial
