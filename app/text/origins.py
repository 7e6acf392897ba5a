"""Where a run was started."""

_ORIGINS = {"window": "the window", "cli": "a terminal", "cron": "a schedule"}


def origin_in_words(origin: str) -> str:
    """It follows "from"."""
    return _ORIGINS.get(origin, f"a {origin}")
