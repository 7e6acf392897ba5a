"""On a real file system, where the tests may mount one."""

import subprocess
from contextlib import suppress

import pytest

from engine.errors import ClewError
from engine.home.crons.editing import CronEditor
from engine.home.crons.jobs import read_jobs
from engine.home.profiles import Home
from engine.records.options import RunOptions
from engine.workspace import Workspace
from tests.support.crons import job, write_jobs
from tests.support.flows import build
from tests.support.hermes import make_hermes_home


@pytest.fixture
def disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(f"mount -t tmpfs -o size=4m tmpfs {folder.name}", shell=True, cwd=tmp_path).returncode:
        pytest.skip("Mounting needs root on Linux.")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(disk):
    with suppress(OSError):
        (disk / "filling").write_bytes(bytes(4 << 20))


def protect(disk):
    subprocess.run(["mount", "-o", "remount,ro", disk], check=True)


@pytest.mark.parametrize(
    ("spoil", "remedy"), [(fill, "Make room on that disk"), (protect, "Make that folder writable")]
)
def test_a_run_and_a_cron_change_name_the_cause_and_lose_nothing(disk, hermes, providers, spoil, remedy):
    hermes()
    home = Home(make_hermes_home(disk / "home", providers.url))
    write_jobs(home.path, job("a1"))

    def attempts(workspace):
        run = workspace.prepare_run(build({"text": "input.text"}), RunOptions())
        return run.execute, lambda: CronEditor(home, workspace.bridge).pause("a1", "Holiday")

    with Workspace(home) as workspace:
        for attempt in attempts(workspace):
            attempt()
    jobs = read_jobs(home)
    spoil(disk)
    with Workspace(home) as workspace:
        for attempt in attempts(workspace):
            with pytest.raises(ClewError, match=remedy):
                attempt()
    assert read_jobs(home) == jobs
    subprocess.run(["mount", "-o", "remount,rw,size=8m", disk], check=True)
    with Workspace(home) as workspace:
        assert [run.status for run in workspace.runs.recent()] == ["done"]
