"""Tells whether the process that left a record is still there."""

import psutil

# Process start times are rounded, and drift a little from the wall clock.
_SLACK_S = 5


def alive_since(pid: int, moment: float) -> bool:
    """False also when the id now belongs to a process that started after `moment`."""
    try:
        process = psutil.Process(pid)
        return process.create_time() <= moment + _SLACK_S and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
