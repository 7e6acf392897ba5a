"""The command line that runs this Clew, for programs that start it later: the plugin, cron jobs and chats."""

import os
import sys
from pathlib import Path

from engine.home.profiles import Home

_SOURCE = Path(__file__).resolve().parents[2]
WATCH_SCRIPT = "clew/watch.py"
"""The script through which the watch's job starts Clew, as that job names it."""
BUNDLED_SOURCE = "source"
"""The folder in which an installer's bundle keeps Clew's source for servers, since its own modules are compiled."""


def source_folder() -> Path:
    """The one that holds the source of this Clew's packages."""
    return _SOURCE / BUNDLED_SOURCE if getattr(sys, "frozen", False) else _SOURCE


def clew_command(home: Home | None = None) -> list[str]:
    """The command that runs this Clew from any folder. It names no version. With a home, it opens that profile."""
    return [*_program(), *(["--home", str(home.path)] if home else [])]


def clew_environment() -> dict[str, str]:
    """What that command needs of this process' environment, to find the same data and the same Hermes."""
    chosen = {name: value for name in ("CLEW_DATA_DIR", "CLEW_HERMES_PYTHON") if (value := os.environ.get(name))}
    return {
        name: _absolute(value) if name == "CLEW_DATA_DIR" or Path(value).name != value else value
        for name, value in chosen.items()
    }


def _absolute(path: str) -> str:
    return str(Path(path).expanduser().absolute())


def _program() -> list[str]:
    # On Windows, the window's executable has no standard streams. Its twin has.
    executable = Path(sys.executable)
    if getattr(sys, "frozen", False):
        return [str(executable.with_name(f"clew{executable.suffix}"))]
    # On a server that `clew remote setup` prepared, this outlasts the release.
    if (releases := _SOURCE.parent.parent).name == "releases" and (launcher := releases.parent / "bin/clew").is_file():
        return [str(launcher)]
    # The caller's PYTHONPATH and working folder may hold another `app` or `engine`.
    python = [str(executable.with_name(executable.name.replace("pythonw", "python"))), "-E", "-P"]
    if _SOURCE.name in ("site-packages", "dist-packages"):
        return [*python, "-m", "app"]
    return [*python, "-c", f"import sys; sys.path.insert(0, {str(_SOURCE)!r}); import app.__main__"]
