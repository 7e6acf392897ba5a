"""Real Hermes takes seconds to start, so the tests of one module share it."""

import contextlib
import shutil

import pytest

from tests.support.hermes import HERMES_PYTHON, make_hermes_home
from tests.support.media import MediaProviders
from tests.support.providers import Providers
from tests.support.shared_hermes import started_hermes


@contextlib.contextmanager
def _started(folder, **tools):
    media = MediaProviders(Providers())
    make_hermes_home(folder / "home", media.url, **media.config(**tools))
    with started_hermes(folder, media.providers) as workspace:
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
