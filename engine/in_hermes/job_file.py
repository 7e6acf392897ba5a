"""The shapes of cron/jobs.json. Clew's reader shares this, so that both sides name a job alike."""

import json
import zlib
from typing import Any

DELETED_RECORD, DELETED_OUTPUTS = "job.json", "output"
"""In the folder that Clew keeps for a deleted job."""
CONVERSION = "clew_conversion"
"""The key of a converted job that names its flow, and holds what the conversion replaced."""
_REPLACED = ("script", "no_agent", "monitor_script", "monitor_url", "interpreter")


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


def conversion_in(entry: dict[str, Any]) -> dict[str, Any] | None:
    """What a converted job keeps of its conversion, while Hermes still runs that conversion's script for it."""
    kept = entry.get(CONVERSION)
    is_whole = isinstance(kept, dict) and kept.get("version") == 1 and isinstance(kept.get("replaced"), dict)
    return kept if is_whole and kept and kept.get("script") and kept["script"] == entry.get("script") else None


def converted(entry: dict[str, Any], conversion: dict[str, Any]) -> dict[str, Any]:
    """An agent's job as one that runs a flow. What it loses is kept in the job itself, so one write does it all."""
    replaced = {key: entry[key] for key in _REPLACED if key in entry}
    running = {"script": conversion["script"], "no_agent": True}
    return entry | dict.fromkeys(replaced) | running | {CONVERSION: conversion | {"version": 1, "replaced": replaced}}


def unconverted(entry: dict[str, Any]) -> dict[str, Any]:
    """The agent's job again. A key that was absent is absent, and one that somebody has set since stays as it is."""
    kept = entry.get(CONVERSION)
    if not isinstance(kept, dict) or not isinstance(replaced := kept.get("replaced"), dict):
        return entry
    as_set = {"script": kept.get("script"), "no_agent": True}
    untouched = [key for key in _REPLACED if entry.get(key) == as_set.get(key)]
    gone = [CONVERSION, *(key for key in untouched if key in as_set and key not in replaced)]
    rest = {key: value for key, value in entry.items() if key not in gone}
    return rest | {key: replaced[key] for key in untouched if key in replaced}
