"""Starting Hermes takes seconds, so the tests of a module share one. It allows the shell and file tools."""

import sys

import pytest

from tests.support.hermes import make_hermes_home
from tests.support.providers import Providers
from tests.support.shared_hermes import started_hermes

ALLOWED = ["terminal", "execute_code", "write_file", "patch", "process", "skill_manage"]


@pytest.fixture(scope="module")
def _running(request, tmp_path_factory, hermes_python):
    """A module may add to config.yaml with `config(folder)`."""
    if sys.platform == "win32":
        pytest.skip("It runs POSIX commands.")
    folder, providers = tmp_path_factory.mktemp("tools"), Providers()
    more = getattr(request.module, "config", lambda *_: {})(folder, providers)
    make_hermes_home(folder / "home", providers.url, plugins={"config": {"clew": {"allow_tools": ALLOWED}}}, **more)
    with started_hermes(folder, providers) as workspace:
        yield workspace, providers


@pytest.fixture
def workspace(_running, hermes_python, monkeypatch):
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(hermes_python))
    _running[1].reset()
    return _running[0]


@pytest.fixture
def providers(_running, workspace):
    return _running[1]
