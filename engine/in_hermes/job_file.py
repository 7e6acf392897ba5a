"""The shapes of cron/jobs.json. Clew's reader shares this, so that both sides name a job alike."""

import json
import zlib
from typing import Any

DELETED_RECORD, DELETED_OUTPUTS = "job.json", "output"
"""In the folder that Clew keeps for a deleted job."""


def entries_of(document: Any) -> list[Any] | None:
    jobs = document.get("jobs", []) if isinstance(document, dict) else document
    if isinstance(jobs, dict):
        return [{"id": key} | job if isinstance(job, dict) else job for key, job in jobs.items()]
    return jobs if isinstance(jobs, list) else None


def id_of(entry: dict[str, Any], place: int) -> str:
    """A job that was written without an id gets this one at the first change through Clew."""
    if given := entry.get("id") or entry.get("job_id"):
        return str(given)
    identity = json.dumps([entry.get(key) for key in ("name", "prompt", "script")]).encode()
    return f"{zlib.crc32(identity):08x}{place:04x}"
