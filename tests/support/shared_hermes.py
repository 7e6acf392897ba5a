"""One start of real Hermes, for many tests."""

import contextlib
import os

import pytest

from engine.home.profiles import Home
from engine.workspace import Workspace
from tests.support.hermes import HERMES_PYTHON
from tests.support.scratch import is_personal


@contextlib.contextmanager
def started_hermes(folder, providers):
    """The workspace of the home `folder`/home, with its tools listed. `providers` are closed with it."""
    with contextlib.closing(providers), Workspace(Home(folder / "home")) as workspace:
        with pytest.MonkeyPatch.context() as patch:
            for name in filter(is_personal, list(os.environ)):
                patch.delenv(name)
            patch.setenv("HOME", str(folder))
            patch.setenv("CLEW_HERMES_PYTHON", str(HERMES_PYTHON))
            workspace.refresh_tools()
        yield workspace
