import hashlib
import json
import stat
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from engine.home.guarded import VERSIONS_KEPT, ChangedOnDisk, GuardedWriter, exact_text, versions
from engine.home.profiles import Home


@pytest.fixture
def script(home):
    path = home / "job.sh"
    path.write_text("0")
    return path


def save(home, path, text, expected=None):
    before = exact_text(path) if expected is None else expected
    GuardedWriter(Home(home).data_dir).write_file("script", "job.sh", path, before, text)


def ariadne_file(home, kind, ref, number):
    folder = home / "plugin-data/ariadne-thread/history" / kind / hashlib.sha256(ref.encode()).hexdigest()[:24]
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{number * 10**9:020d}.json"


def test_the_newest_versions_are_kept_and_an_unchanged_save_adds_none(home, script, monkeypatch):
    for number in [*range(1, 26), 25]:
        save(home, script, str(number))
    assert [v.content for v in versions(Home(home), "script", "job.sh")] == [str(24 - n) for n in range(25)]
    later = time.time() + 31 * 24 * 3600
    monkeypatch.setattr(time, "time", lambda: later)
    save(home, script, "26")
    assert [v.content for v in versions(Home(home), "script", "job.sh")] == [str(25 - n) for n in range(VERSIONS_KEPT)]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no modes.")
def test_the_mode_is_kept_and_history_is_private(home, script):
    script.chmod(0o750)
    save(home, script, "1")
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (Home(home).data_dir / "history").rglob("*")}
    assert (stat.S_IMODE(script.stat().st_mode), modes) == (0o750, {0o600, 0o700})


def test_a_save_whose_history_cannot_be_kept_fails(home, script):
    Home(home).data_dir.mkdir(parents=True)
    (Home(home).data_dir / "history").touch()
    with pytest.raises(OSError):
        save(home, script, "1")
    assert script.read_text() == "0"


def test_a_save_that_the_disk_refuses_adds_no_version(home, script):
    def store(text):
        raise OSError(28, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        GuardedWriter(Home(home).data_dir).write("script", "job.sh", "0", "1", script.read_text, store)
    assert versions(Home(home), "script", "job.sh") == []


def test_of_saves_that_started_from_one_text_only_one_is_written(home, script):
    with ThreadPoolExecutor(6) as pool:
        errors = [job.exception() for job in [pool.submit(save, home, script, f"text {n}", "0") for n in range(6)]]
    assert script.read_text() == f"text {errors.index(None)}"
    assert [error.current for error in errors if isinstance(error, ChangedOnDisk)] == [script.read_text()] * 5


def test_a_clock_set_back_keeps_the_order(home, script, monkeypatch):
    save(home, script, "1")
    monkeypatch.setattr("time.time_ns", lambda: 5)
    save(home, script, "2")
    assert [version.content for version in versions(Home(home), "script", "job.sh")] == ["1", "0"]


def test_ariadnes_versions_are_listed_and_a_damaged_one_hides_nothing(home, script):
    record = {"saved_at": "2026-01-02T03:04:05+00:00", "content": "old\r\n"}
    ariadne_file(home, "script", "theirs", 1).write_text("\ufeff" + json.dumps(record), "utf-8")
    ariadne_file(home, "script", "theirs", 2).write_text("{")
    ariadne_file(home, "script", "theirs", 3).write_text("[]")
    save(home, script, "1")
    mine, empty, broken, theirs = versions(Home(home), "script", "job.sh", "theirs")
    assert (mine.source, theirs.source, theirs.content) == ("Clew", "Ariadne's Thread", "old\r\n")
    assert "holds no text" in empty.problem
    assert "line 1" in broken.problem
