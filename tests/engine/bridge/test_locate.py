import sys

import pytest

from engine.bridge.client import Bridge, BridgeLost
from engine.bridge.locate import HermesMissing, Runtime, find_runtime

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="The launchers are POSIX scripts.")


@pytest.fixture(autouse=True)
def _path(tmp_path, monkeypatch):
    monkeypatch.delenv("CLEW_HERMES_PYTHON")
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))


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


def test_the_exe_that_pip_makes_on_windows_is_read_and_not_run(tmp_path, monkeypatch):
    (python := tmp_path / "Zoë K" / "python.exe").parent.mkdir()
    python.touch()
    script = f'#!"{python}"\r\nPK\3\4from hermes_cli.main import main'
    (launcher := tmp_path / "hermes.exe").write_bytes(b"MZ\x90\0#!\0" + bytes(100_000) + script.encode())
    launcher.chmod(0o755)
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(launcher))
    assert find_runtime(tmp_path).python == str(python)
