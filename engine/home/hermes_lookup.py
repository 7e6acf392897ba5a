"""Finds the Hermes installed for a home, using no reader of the home that itself depends on that Hermes."""

import os
import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from engine.bridge.locate import HermesMissing, find_runtime
from engine.bridge.source import HermesSource, source_folder
from engine.errors import ClewError
from engine.home.yaml_text import parse_yaml, section
from engine.storage.files import MIB, read_text

MAX_CONFIG_BYTES = 4 * MIB
SETTINGS_KEYS = ("plugins", "config", "clew")
# Hermes may be installed or upgraded while the window is open.
_REMEMBERED_S = 60


def hermes_at(folder: Path) -> HermesSource:
    """The Hermes installed for a home's root, or for one of its profiles. It is not started."""
    return _look_for(folder, os.environ.get("CLEW_HERMES_PYTHON"), time.monotonic() // _REMEMBERED_S)


@lru_cache(maxsize=32)
def _look_for(folder: Path, chosen_python: str | None, period: float) -> HermesSource:
    root = folder.parent.parent if folder.parent.name == "profiles" else folder
    return _source_for(root, chosen_python, "" if chosen_python else _configured_python(folder), period)


@lru_cache(maxsize=32)
def _source_for(root: Path, chosen_python: str | None, configured_python: str, period: float) -> HermesSource:
    """Asking a Python takes a process, and a home's profiles mostly have the same."""
    try:
        return HermesSource(source_folder(find_runtime(root, configured_python)))
    except (HermesMissing, OSError):
        return HermesSource(None)


def _configured_python(folder: Path) -> str:
    path = folder / "config.yaml"
    with suppress(ClewError, OSError):
        settings = section(parse_yaml(read_text(path, MAX_CONFIG_BYTES), str(path)), *SETTINGS_KEYS)
        return os.path.expandvars(str(settings.get("hermes_python") or "").strip())
    return ""
