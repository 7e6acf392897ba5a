import json
import sys

import pytest

from engine.bridge.client import Bridge, BridgeLost
from engine.bridge.locate import HermesMissing, Runtime, find_runtime
from tests.support.hermes import HERMES_BIN

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The launchers are POSIX scripts.")


def script(path, text=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    path.chmod(0o755)
    return path


@pytest.fixture(autouse=True)
def _path(tmp_path, monkeypatch):
    monkeypatch.delenv("CLEW_HERMES_PYTHON")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


def test_a_pip_install(home, monkeypatch):
    monkeypatch.setenv("PATH", str(HERMES_BIN))
    assert find_runtime(home).python.startswith(str(HERMES_BIN.resolve()))


def test_the_old_installer_and_the_managed_one_that_replaces_it(home, tmp_path):
    source = home / "hermes-agent"
    old = script(source / "venv" / "bin" / "python")
    assert find_runtime(home).python == str(old)
    (source / "hermes_cli").mkdir()
    python = script(tmp_path / "managed" / "python")
    answer = script(
        tmp_path / "answer", json.dumps([str(python), "-I", "-c", f"import sys; sys.path.insert(0, {str(source)!r})"])
    )
    script(source / ".hermes" / "bin" / "hermes", f"#!/bin/sh\n/bin/cat {answer}\n")
    assert (find_runtime(home).python, find_runtime(home).paths) == (str(python), (str(source),))


def test_the_desktop_bundle(home, tmp_path):
    python = script(tmp_path / "store" / "python3")
    script(
        tmp_path / "bin" / "hermes",
        '#!/bin/sh\nPYTHON="$ROOT/store/python3"\nREPO="$ROOT/repo"\nSITE="/site"\nexit 2\n',
    )
    assert (find_runtime(home).python, find_runtime(home).paths) == (str(python), (str(tmp_path / "repo"), "/site"))


def test_the_variable_beats_the_setting_and_both_must_exist(home, monkeypatch):
    with pytest.raises(HermesMissing, match="not found"):
        find_runtime(home)
    assert find_runtime(home, sys.executable).found_by == "hermes_python"
    monkeypatch.setenv("CLEW_HERMES_PYTHON", "/nowhere/python")
    with pytest.raises(HermesMissing, match="/nowhere/python"):
        find_runtime(home, sys.executable)


def test_a_python_without_hermes_says_so(home):
    with pytest.raises(BridgeLost, match="No module named 'hermes_cli'"):
        Bridge(home, lambda: Runtime(sys.executable, "a test")).call("toolbox.catalog")
