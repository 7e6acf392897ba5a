"""Starting Hermes takes seconds, so the tests of a module share one. It allows the shell and file tools."""

import contextlib
import os
import sys

import pytest

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.hermes import make_hermes_home
from tests.support.providers import Providers
from tests.support.scratch import is_personal

ALLOWED = ["terminal", "execute_code", "write_file", "patch", "process", "skill_manage"]


@pytest.fixture(scope="module")
def _running(request, tmp_path_factory, hermes_python):
    """A module may add to config.yaml with `config(folder)`."""
    if sys.platform == "win32":
        pytest.skip("It runs POSIX commands.")
    folder, providers = tmp_path_factory.mktemp("tools"), Providers()
    more = getattr(request.module, "config", lambda *_: {})(folder, providers)
    make_hermes_home(folder / "home", providers.url, plugins={"config": {"clew": {"allow_tools": ALLOWED}}}, **more)
    with contextlib.closing(providers), Workspace(Home(folder / "home")) as workspace:
        with pytest.MonkeyPatch.context() as patch:
            for name in filter(is_personal, list(os.environ)):
                patch.delenv(name)
            patch.setenv("HOME", str(folder))
            patch.setenv("CLEW_HERMES_PYTHON", str(hermes_python))
            workspace.refresh_tools()
        yield workspace, providers


@pytest.fixture
def workspace(_running, hermes_python, monkeypatch):
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(hermes_python))
    _running[1].reset()
    return _running[0]


@pytest.fixture
def providers(_running, workspace):
    return _running[1]
