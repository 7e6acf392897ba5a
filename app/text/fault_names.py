"""The short names of a job's and a route's problems, for a row's badge and for the card that the problem is about."""

_NAMES = {
    "last_error": "Failed",
    "lost_run": "Failed",
    "failure_streak": "Failing",
    "unmet_expectation": "Not as expected",
    "fire_error": "Can't start",
    "delivery_error": "Undelivered",
    "unreachable_target": "Reaches nobody",
    "unreachable_failure_target": "Failures unsent",
    "unconfirmed_delivery": "Unconfirmed",
    "schedule": "Bad schedule",
    "script_error": "Script failed",
    "missing_workdir": "Folder gone",
    "unready_skill": "Skill not set up",
    "paused": "Stopped",
    "late": "Ran late",
    "listener_down": "Not served",
    "unread_file": "Not served",
    "stops_listener": "Stops all routes",
}


def fault_name(kind: str) -> str:
    return _NAMES.get(kind) or kind.replace("_", " ").capitalize()
