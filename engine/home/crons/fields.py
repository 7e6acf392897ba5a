"""The fields of a job that can be set, under their names in jobs.json, and how a typed value is read for each."""

import hashlib
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct

from engine.bridge.source import HermesFeature, HermesSource
from engine.errors import InvalidInput
from engine.home.crons.jobs import Job
from engine.home.lenient_reading import names_of, text_of

CONTINUITY = HermesFeature("cron/*.py", "Your previous run's output")
NO_TOOLSETS = HermesFeature("cron/jobs.py", "_normalize_enabled_toolsets")
NEWER_FIELDS = {
    "failure_deliver": HermesFeature("cron/*.py", "failure_deliver"),
    "monitor_script": HermesFeature("cron/*.py", "monitor_script"),
    "monitor_url": HermesFeature("cron/*.py", "monitor_url"),
    "interpreter": HermesFeature("cron/*.py", "_resolve_cron_interpreter"),
    "reasoning_effort": HermesFeature("cron/jobs.py", "_normalize_reasoning_effort"),
}
REASONING_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra")
MAX_NAME = 200
MAX_PROMPT = 2**20


class JobField(Struct, frozen=True):
    name: str
    kind: Literal["line", "text", "boolean", "count", "list", "targets", "chat"]
    title: str
    help: str = ""
    for_agents: bool = True
    """Whether Hermes' own tool lets an agent set it."""


_FIELDS = (
    JobField("name", "line", "Name"),
    JobField("schedule", "line", "Schedule"),
    JobField("repeat", "count", "Limit of runs", "It counts all runs, the earlier ones too."),
    JobField("prompt", "text", "Prompt"),
    JobField("skills", "list", "Skills", "Loaded before the prompt, in this order."),
    JobField("model", "line", "Model", for_agents=False),
    JobField("provider", "line", "Provider", for_agents=False),
    JobField("base_url", "line", "Provider's address", "Only for a custom provider.", for_agents=False),
    JobField("reasoning_effort", "line", "Reasoning", for_agents=False),
    JobField("enabled_toolsets", "list", "Toolsets"),
    JobField("workdir", "line", "Working folder", "Its tools and its script start here."),
    JobField("script", "line", "Script", "A file in scripts/. What it prints goes before the prompt."),
    JobField("no_agent", "boolean", "Run the script alone", "What it prints is delivered, and no model is called."),
    JobField("interpreter", "line", "Python for its scripts", "The full path.", for_agents=False),
    JobField("monitor_url", "line", "Address to watch", "The agent runs only when this page has changed."),
    JobField("monitor_script", "line", "Script to watch", "The agent runs only when this prints something new."),
    JobField("context_from", "list", "Output of jobs", "The latest output of each goes before the prompt."),
    JobField("deliver", "targets", "Delivery"),
    JobField("failure_deliver", "targets", "If it fails, tell", "With local, nobody is told."),
    JobField("attach_to_session", "boolean", "Replies continue from its message"),
    JobField("origin", "chat", "Chat of origin", "What the target origin means.", for_agents=False),
    JobField("enabled", "boolean", "Enabled"),
    JobField("paused_reason", "line", "Why it is paused"),
)
JOB_FIELDS = {field.name: field for field in _FIELDS}
DEFINITION = tuple(name for name in JOB_FIELDS if name not in ("enabled", "paused_reason"))
"""What a job is, apart from how its runs have gone and whether it is paused."""
RUN_STATE = frozenset(
    (
        *("id", "state", "created_at", "paused_at", "schedule_display", "next_run_at", "last_run_at", "last_status"),
        *("last_error", "last_delivery_error", "last_delivery_queued", "last_delivery_unverified", "last_dispatch"),
        *("last_failure", "last_fire_error", "failure_streak", "fire_claim", "run_claim", "pending_slot"),
        *("monitor_state", "model_snapshot", "provider_snapshot", "preflight_alerted", "manual_run_at"),
        *("manual_run_prompt", "quota_hold_until", "unreachable_retry"),
    )
)
"""What Hermes writes by itself."""
_READ_AS_STORED = tuple(
    name
    for name in DEFINITION
    if name not in ("name", "schedule", "repeat", "prompt", "skills", "script", "no_agent", "deliver", "context_from")
)
_LIKE_RUN_STATE = re.compile(r"^(?:last|latest|next|pending)_|_(?:at|until|claim|state|streak|snapshot)$")
_BOOLEANS = dict.fromkeys(("true", "yes", "on", "1"), True) | dict.fromkeys(("false", "no", "off", "0"), False)
_NEVER_EMPTY = ("name", "schedule", "enabled")
_WHEN_CLEARED: dict[str, Any] = {"prompt": "", "skills": [], "no_agent": False, "deliver": "local"}


def values_of(job: Job) -> dict[str, Any]:
    """A job's definition, as `read_fields` would give it. None is unset."""
    raw, toolsets, attach = job.raw, job.raw.get("enabled_toolsets"), job.raw.get("attach_to_session")
    origin = raw.get("origin") if isinstance(raw.get("origin"), dict) else None
    return {name: job.setting(name) or None for name in DEFINITION} | {
        "name": job.name,
        "schedule": job.schedule.text,
        "repeat": _limit_of(job),
        "prompt": job.prompt,
        "skills": list(job.skills),
        "enabled_toolsets": [] if toolsets == [] else list(names_of(toolsets)) or None,
        "no_agent": job.no_agent,
        "context_from": list(job.context_from) or None,
        "deliver": ",".join(job.deliver),
        "failure_deliver": ",".join(job.failure_deliver) or None,
        "attach_to_session": attach if isinstance(attach, bool) else None,
        "origin": origin and {key: text_of(value) for key, value in origin.items() if value is not None},
    }


def unknown_fields(job: Job) -> dict[str, Any]:
    """What a person or a later Hermes has stored in a job, but for what is named like the state of its runs."""
    known = {*JOB_FIELDS, *RUN_STATE, "skill", "job_id"}
    return {key: value for key, value in job.raw.items() if key not in known and not _LIKE_RUN_STATE.search(key)}


def revision_of(job: Job) -> str:
    """Differs after any change to a job's definition, and after none that a run or a pause makes."""
    read = (job.name, job.prompt, job.skills, job.script, job.no_agent, job.deliver, job.context_from)
    parts = (read, job.schedule.text, _limit_of(job), *map(job.raw.get, _READ_AS_STORED))
    return hashlib.blake2b(ascii(parts).encode(), digest_size=6).hexdigest()


def read_fields(given: Mapping[str, Any], job: Job | None, hermes: HermesSource) -> dict[str, Any]:
    """Values as they are stored, from values or from typed text. `skills+` adds to a list, and `skills-` takes out."""
    fields: dict[str, Any] = {}
    for key, value in given.items():
        name = key.strip().lower().rstrip("+-")
        field = _field_named("skills" if name == "skill" else name)
        if key.endswith(("+", "-")):
            before = fields.get(field.name, values_of(job).get(field.name) if job else None)
            value = _amended(field, before, value, adds=key.endswith("+"))
        fields[field.name] = _read(field, value)
        _refuse_lacking(field.name, fields[field.name], hermes)
    return fields


def _field_named(name: str) -> JobField:
    if name in JOB_FIELDS:
        return JOB_FIELDS[name]
    if name in RUN_STATE:
        remedy = " Pause or resume the job instead." if name in ("state", "paused_at") else ""
        raise InvalidInput(f"{name} can't be set: Hermes keeps it by itself.{remedy}")
    from difflib import get_close_matches

    close = get_close_matches(name, JOB_FIELDS, 1, 0.6)
    hint = f"Did you mean {close[0]}?" if close else f"The fields are {', '.join(JOB_FIELDS)}."
    raise InvalidInput(f"A job has no field {name!r}. {hint}")


def _refuse_lacking(name: str, value: Any, hermes: HermesSource) -> None:
    """Such a field can still be cleared."""
    if value is not None and name in NEWER_FIELDS and not hermes.has(NEWER_FIELDS[name]):
        raise InvalidInput(f"This Hermes has no {name}. Upgrade Hermes to use it.")
    if name == "enabled_toolsets" and value == [] and not hermes.has(NO_TOOLSETS):
        raise InvalidInput("This Hermes takes an empty enabled_toolsets for its usual tools. Name a toolset.")
    if name == "context_from" and "self" in (value or ()) and not hermes.has(CONTINUITY):
        raise InvalidInput("This Hermes has no `self` for context_from. Upgrade Hermes to use it.")


def _amended(field: JobField, before: Any, value: Any, adds: bool) -> list[str] | None:
    if field.kind not in ("list", "targets"):
        raise InvalidInput(f"{field.name} is no list, so nothing can be added to it or taken out.")
    if field.name == "enabled_toolsets" and before is None:
        raise InvalidInput("The job has Hermes' usual toolsets. Name all that it is to have: enabled_toolsets=A,B.")
    old, named = _names(field, before or []), _names(field, value)
    if absent := [name for name in named if not adds and name not in old]:
        raise InvalidInput(f"{absent[0]!r} is not in the job's {field.name}.")
    return [*old, *named] if adds else [name for name in old if name not in named]


def _read(field: JobField, value: Any) -> Any:
    name = field.name
    blanks = ("",) if name in ("name", "prompt") else ("", "null")
    if value is None or (isinstance(value, str) and value.strip().lower() in blanks):
        if name in _NEVER_EMPTY:
            raise InvalidInput(f"A job's {name} can't be empty.")
        return _WHEN_CLEARED.get(name)
    if field.kind == "boolean":
        if (answer := _BOOLEANS.get(str(value).strip().lower())) is None:
            raise InvalidInput(f"{name} is true or false, not {value!r}.")
        return answer
    if field.kind == "count":
        return _count(value)
    if field.kind == "chat":
        return _chat(value)
    if field.kind in ("list", "targets"):
        names = _names(field, value)
        if field.kind == "targets":
            return ",".join(names) or _WHEN_CLEARED.get(name)
        return names if names or name == "enabled_toolsets" else _WHEN_CLEARED.get(name)
    if not isinstance(value, str):
        raise InvalidInput(f"{name} is text, not {value!r}.")
    return _text(field, text_of(value))


def _text(field: JobField, text: str) -> str:
    name = field.name
    most = MAX_NAME if name == "name" else MAX_PROMPT if name == "prompt" else 4096
    if len(text) > most:
        raise InvalidInput(f"A job's {name} has at most {most:,} characters.")
    if field.kind == "text":
        return text
    text = " ".join(text.split()) if name in ("name", "paused_reason") else text.strip()
    if re.search(r"[\x00-\x1f]", text):
        raise InvalidInput(f"A job's {name} is one line of plain text.")
    if name in ("base_url", "monitor_url") and not re.match(r"(?i)https?://[^/\s]", text):
        raise InvalidInput(f"{name} is an address that begins with http:// or https://.")
    if name == "reasoning_effort" and text.lower() not in REASONING_EFFORTS:
        raise InvalidInput(f"reasoning_effort is one of {', '.join(REASONING_EFFORTS)}.")
    return text.rstrip("/") if name == "base_url" else text


def _names(field: JobField, value: Any) -> list[str]:
    if isinstance(value, str):
        value = _json(field.name, value) if value.lstrip().startswith("[") else re.split("[,\n]", value)
    if not isinstance(value, list | tuple) or not all(isinstance(entry, str) for entry in value):
        raise InvalidInput(f'{field.name} is a list of names, such as a,b or ["a", "b"].')
    names = names_of(list(value))
    return list(dict.fromkeys("self" if field.name == "context_from" and n.lower() == "self" else n for n in names))


def _count(value: Any) -> int | None:
    if isinstance(value, str) and value.lstrip().startswith("{"):
        value = _json("repeat", value)
    if isinstance(value, dict) and value.keys() == {"times"}:
        value = value["times"] or 0
    text = str(value).strip().lower()
    text = {"forever": "0", "once": "1"}.get(text, text)
    if not re.fullmatch(r"[0-9]{1,9}", text):
        raise InvalidInput(f"repeat is a number of runs, or `forever`, not {value!r}.")
    return int(text) or None


def _chat(value: Any) -> dict[str, Any]:
    if isinstance(value, str) and not value.lstrip().startswith("{"):
        value = dict(zip(("platform", "chat_id", "thread_id"), value.strip().split(":", 2), strict=False))
    chat = _json("origin", value) if isinstance(value, str) else value
    if not (isinstance(chat, dict) and chat.get("platform") and chat.get("chat_id")):
        raise InvalidInput("origin is a chat, such as telegram:123 or telegram:123:THREAD.")
    return chat


def _json(name: str, text: str) -> Any:
    with suppress(ValueError, RecursionError):
        return json.loads(text, parse_constant=str)
    raise InvalidInput(f"The value of {name} begins as JSON does, but is no valid JSON.")


def _limit_of(job: Job) -> int | None:
    repeat = job.raw.get("repeat")
    times = repeat.get("times") if isinstance(repeat, dict) else repeat
    return times if type(times) is int and times > 0 else None
