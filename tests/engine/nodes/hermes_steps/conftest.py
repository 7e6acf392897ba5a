"""Real Hermes takes seconds to start, so these tests share it."""

import shutil

import pytest

from tests.support.hermes import HERMES_PYTHON, make_hermes_home
from tests.support.providers import Providers
from tests.support.shared_hermes import started_hermes

SKILL = "---\nname: haiku\ndescription: Writes haiku.\n---\nCount five, seven, five.\n"
HOOK = """import json, sys
if "forbidden-word" in sys.stdin.read():
    print(json.dumps({"action": "block", "message": "The hook says no."}))
"""


@pytest.fixture(scope="package")
def _running(tmp_path_factory, hermes_python):
    folder = tmp_path_factory.mktemp("steps")
    (folder / "hook.py").write_text(HOOK)
    hooks = {"pre_tool_call": [{"matcher": "terminal", "command": f"{hermes_python} -S {folder / 'hook.py'}"}]}
    providers, env = Providers(), {"DOOR_CODE": r"'open \ sesame%s'"}
    home = make_hermes_home(folder / "home", providers.url, env, hooks=hooks, hooks_auto_accept=True)
    (home / "skills" / "haiku").mkdir(parents=True)
    (home / "skills" / "haiku" / "SKILL.md").write_text(SKILL)
    with started_hermes(folder, providers) as workspace:
        yield workspace, providers


@pytest.fixture
def model(_running, monkeypatch):
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(HERMES_PYTHON))
    _running[1].reset()
    return _running[1]


@pytest.fixture
def live(_running, model):
    """The shared workspace, with nothing left of the last test."""
    workspace = _running[0]
    workspace.cache.clear()
    shutil.rmtree(workspace.data_dir / "grants", ignore_errors=True)
    return workspace
