"""Tells whether another process is still there."""

import os
import threading
from contextlib import suppress

import psutil

# Process start times are rounded, and drift a little from the wall clock.
_SLACK_S = 5


def alive_since(pid: int, moment: float) -> bool:
    """Whether the process that had this id at `moment` still runs."""
    try:
        process = psutil.Process(pid)
        return process.create_time() <= moment + _SLACK_S and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def end_with(pid: int) -> None:
    """Ends this process when that one ends. For Windows, where a script can't become the program that it starts."""

    def follow() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).wait()
        os._exit(1)

    threading.Thread(target=follow, name="end with", daemon=True).start()
