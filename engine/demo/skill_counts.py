"""Gives the demo's skills the counts of use that Hermes would have kept."""

import time

from engine.home.profiles import Home
from engine.home.skills.counts import counts_file
from engine.storage.files import utc_stamp, write_json

_USES_AND_IDLE_DAYS = {
    "morning-briefing": (112, 0),
    "house-style": (87, 0),
    "pr-triage": (64, 1),
    "arxiv-digest": (41, 1),
    "backup-verify": (38, 0),
    "release-notes": (12, 6),
    "deploy-checklist": (9, 6),
    "resumen-semanal": (3, 75),
}


def seed(home: Home) -> None:
    def days_ago(days: int) -> str:
        return utc_stamp(time.time() - days * 86400 - 7200)

    counts = {
        name: {"use_count": uses, "last_used_at": days_ago(idle), "created_at": days_ago(idle + uses + 20)}
        for name, (uses, idle) in _USES_AND_IDLE_DAYS.items()
    }
    write_json(counts_file(home), counts)
