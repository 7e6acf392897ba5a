"""Real Hermes takes seconds to start, so the tests of one module share it."""

import contextlib
import os
import shutil

import pytest

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.hermes import HERMES_PYTHON, make_hermes_home
from tests.support.media import MediaProviders
from tests.support.providers import Providers
from tests.support.scratch import is_personal


@contextlib.contextmanager
def _started(folder, **tools):
    media = MediaProviders(Providers())
    make_hermes_home(folder / "home", media.url, **media.config(**tools))
    with contextlib.closing(media.providers), Workspace(Home(folder / "home")) as workspace:
        with pytest.MonkeyPatch.context() as patch:
            for name in filter(is_personal, list(os.environ)):
                patch.delenv(name)
            patch.setenv("HOME", str(folder))
            patch.setenv("CLEW_HERMES_PYTHON", str(HERMES_PYTHON))
            workspace.refresh_tools()
        yield workspace, media


@pytest.fixture(scope="module")
def _running(request, tmp_path_factory, hermes_python):
    """A module names what Hermes has as `TOOLS`, the arguments of `MediaProviders.config`."""
    with _started(tmp_path_factory.mktemp("media"), **request.module.TOOLS) as running:
        yield running


@pytest.fixture
def media(_running, monkeypatch):
    _running[1].reset()
    monkeypatch.setenv("CLEW_MEDIA_HOSTS", _running[1].host)
    monkeypatch.setenv("CLEW_HERMES_PYTHON", str(HERMES_PYTHON))
    return _running[1]


@pytest.fixture
def live(_running, media):
    """The shared workspace, with nothing left of the last test."""
    workspace = _running[0]
    workspace.cache.clear()
    for folder in ("jobs", "grants", "models"):
        shutil.rmtree(workspace.data_dir / folder, ignore_errors=True)
    return workspace
