import errno
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from engine.home.skills import scan_skills
from engine.layers.layers import Layers
from tests.support.hermes import REPO
from tests.support.layers import Bench, edit, read

FILES = {"references/a.md": "a", "scripts/b.sh": "b"}
# Each fork publishes in a home of its own, and is killed just before its nth change to a file.
KILLER = """
import os, shutil, signal, sys
from pathlib import Path
from engine.home.profiles import Home
from engine.layers.layers import Layers
import filelock
home, candidate, review_hash = sys.argv[1:]
for stage in range(500):
    copy = shutil.copytree(home, f"{home}-{stage:03}")
    if not os.fork():
        left = [stage]
        def count_down(event, arguments):
            writes = event == "open" and arguments[2] & (os.O_WRONLY | os.O_RDWR)
            if writes or event in ("os.mkdir", "os.rename", "os.chmod", "os.remove", "os.rmdir"):
                left[0] -= 1
                if left[0] == -1:
                    os.kill(os.getpid(), signal.SIGKILL)
        sys.addaudithook(count_down)
        Layers(Home(Path(copy)), "request").publish(candidate, 1, review_hash)
        os._exit(0)
    if (status := os.wait()[1]) != signal.SIGKILL:
        sys.exit(status > 0)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="It forks.")
def test_killed_at_each_stage_it_leaves_the_whole_skill_or_none(home):
    review = (first := Bench(home, FILES)).diff(first.layers.derive("notes"))
    request = (review.candidate_id, 1, review.review_hash)
    subprocess.run([sys.executable, "-c", KILLER, home, request[0], request[2]], cwd=REPO, check=True)
    whole, outcomes = read(first.publish(review)), set()
    for folder in sorted(home.parent.glob("home-*")):
        bench = Bench(folder, FILES)
        target = bench.skills / "sl-notes"
        published, recorded = target.exists(), bool(bench.reports.status("notes").exports)
        assert not published or read(target) == whole
        assert {skill.name for skill in scan_skills(bench.home, False).skills} <= {"notes", "sl-notes"}
        if published:
            edit(target, "Rule 1.", "Edited before the next start.")
        outcomes.add((published, recorded, bool(bench.layers.recover())))
        assert bool(bench.reports.status("notes").exports) == published
        assert not (bench.layers.store.folder / "staging").exists()
        assert Layers(bench.home, "request").publish(*request).name == "sl-notes"
        assert (read(target) == whole) != published
    assert outcomes == {(False, False, False), (False, False, True), (True, False, True), (True, True, False)}


def test_of_publishers_at_once_one_wins_each_layer(bench):
    bench.start()
    rivals = [bench.diff(bench.layers.refresh("Mine")) for _ in range(2)]
    reviews = [*rivals, rivals[0], bench.diff(bench.layers.derive("notes", "Other"))]
    command = [sys.executable, "-m", "app", "layers", "publish", "--revision", "1"]
    processes = [
        subprocess.Popen([*command, review.candidate_id, "--review-hash", review.review_hash], cwd=REPO)
        for review in reviews
    ]
    statuses = [process.wait() for process in processes]
    assert (sorted(statuses[:3]), statuses[3]) == ([0, 1, 1], 0)
    assert [layer.copies for layer in bench.reports.layers()] == [["sl-mine", "sl-mine-2"], ["sl-other"]]
    assert sorted(path.name for path in bench.skills.glob("sl-*")) == ["sl-mine", "sl-mine-2", "sl-other"]


@pytest.mark.parametrize("code", [errno.EXDEV, errno.ENOSPC])
def test_a_rename_that_fails(bench, monkeypatch, code):
    rename = Path.rename

    def failing(path, target):
        if not path.is_relative_to(bench.skills):
            raise OSError(code, "It failed")
        assert [skill.name for skill in scan_skills(bench.home, False).skills] == ["notes"]
        return rename(path, target)

    prepared = bench.layers.derive("notes")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "rename", failing)
        if code == errno.ENOSPC:
            with pytest.raises(OSError, match="It failed"):
                bench.publish(prepared)
            patch.undo()
        copy = bench.publish(prepared)
    shutil.rmtree(bench.source)
    assert list(read(bench.skills)) == [f"{copy.name}/SKILL.md"]
