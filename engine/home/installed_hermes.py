"""The Hermes that runs a home, whose rules decide what the home's files mean."""

import os
import time
from functools import lru_cache

from engine.bridge.locate import HermesMissing, find_runtime
from engine.bridge.source import HermesSource, source_folder
from engine.home.profiles import Home
from engine.home.settings import load_settings

# Hermes may be installed or upgraded while the window is open.
_REMEMBERED_S = 60


def installed_hermes(home: Home) -> HermesSource:
    """Ask it `has(feature)`. Hermes is not started."""
    return _look_for(home, os.environ.get("CLEW_HERMES_PYTHON"), time.monotonic() // _REMEMBERED_S)


@lru_cache(maxsize=32)
def _look_for(home: Home, chosen_python: str | None, period: float) -> HermesSource:
    if home.demo:
        return HermesSource(None)
    try:
        configured = "" if chosen_python else load_settings(home).hermes_python
        return HermesSource(source_folder(find_runtime(home.root, configured)))
    except (HermesMissing, OSError):
        return HermesSource(None)
