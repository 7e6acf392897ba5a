"""For scripts, what the fixtures do for tests: a machine with nothing of the developer's on it."""

import contextlib
import os
import sys
import tempfile
from pathlib import Path

from tests.support.hermes import HERMES_PYTHON, REPO


def is_personal(variable):
    return variable.startswith(("HERMES_", "CLEW_", "XDG_")) or variable.lower().endswith(("_proxy", "_api_key"))


@contextlib.contextmanager
def scratch_machine():
    """Gives the working folder. HERMES_HOME is its `home`, and real Hermes is at hand."""
    sys.path.insert(0, str(REPO))
    with tempfile.TemporaryDirectory(prefix="clew-", ignore_cleanup_errors=True) as name, contextlib.chdir(name):
        for variable in filter(is_personal, list(os.environ)):
            del os.environ[variable]
        (Path(name) / "home").mkdir()
        os.environ |= {
            "HOME": name,
            "HERMES_HOME": str(Path(name) / "home"),
            "CLEW_HERMES_PYTHON": str(HERMES_PYTHON),
            "PYTHONPATH": str(REPO),
        }
        yield Path(name)
