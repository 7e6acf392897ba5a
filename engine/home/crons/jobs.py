"""Reads cron/jobs.json, in every shape that Hermes or a person gives it."""

from datetime import tzinfo
from functools import lru_cache
from typing import Any, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from engine.bridge.source import HermesFeature
from engine.errors import InvalidInput, NotFound
from engine.home.config import section
from engine.home.crons.conversion import JobConversion, conversion_of
from engine.home.crons.schedule import Schedule, date_in_words, schedule_rules, stored_schedule, zone_of
from engine.home.installed_hermes import installed_hermes
from engine.home.lenient_reading import foreign_zone, moment_of, names_of, parse_records, text_of
from engine.home.profiles import Home
from engine.in_hermes.job_file import CONVERSION, entries_of, id_of, unconverted
from engine.storage.files import MIB, read_text
from engine.storage.redact import redact, start_with_whole_secrets

HEALTHS = ("completed", "paused", "never", "error", "blocked", "suspect", "undelivered", "ok", "other")
MAX_JOBS_BYTES = 64 * MIB
SUCCESSES = ("ok", "delivery_queued")
"""The last statuses that Hermes counts as a run that worked."""
PAUSE_MARKS = HermesFeature("cron/jobs.py", "_has_pause_marker")
_SHOWN_CONFIG = (
    *("model", "provider", "enabled_toolsets", "profile", "workdir", "context_from", "repeat", "no_agent"),
    *("failure_deliver", "monitor_script", "monitor_url", "reasoning_effort", "interpreter"),
)


class Job(Struct, frozen=True, gc=False):
    id: str
    name: str
    prompt: str
    skills: tuple[str, ...]
    script: str
    no_agent: bool
    schedule: Schedule
    deliver: tuple[str, ...]
    context_from: tuple[str, ...]
    enabled: bool
    state: str
    last_status: str
    last_error: str
    last_delivery_error: str
    next_run_at: float | None
    last_run_at: float | None
    raw: dict[str, Any]
    """As stored, `base_url` included: never show it whole."""
    active: bool
    """Whether Hermes' scheduler looks at it."""
    failed_unrecorded: bool = False
    """Its last run failed or was cut off, though its status does not say so. Only a checkup can tell."""
    repeats_id: bool = False
    """An earlier job has its stored id, so `id` has its place in the file added."""
    suspect: bool = False
    """Its last run seems not to have done its task. Only a checkup can tell."""
    conversion: JobConversion | None = None
    """Set if it runs a flow and falls back to its agent. All else, `raw` too, is then as the agent's job has it."""

    @property
    def health(self) -> str:
        if not self.active:
            return "completed" if self.state == "completed" else "paused"
        status = self.last_status.lower()
        if "error" in (status, self.state) or self.failed_unrecorded:
            return "error"
        if not status:
            return "never"
        if status == "blocked_config":
            return "blocked"
        if self.suspect:
            return "suspect"
        if status == "delivery_failed" or self.last_delivery_error:
            return "undelivered"
        return "ok" if status in SUCCESSES else "other"

    @property
    def workdir(self) -> str:
        return self.setting("workdir")

    @property
    def failure_deliver(self) -> tuple[str, ...]:
        """Where failures go instead of `deliver`."""
        return split_targets(self.raw["failure_deliver"]) if self.setting("failure_deliver") else ()

    @property
    def monitor(self) -> str:
        """The script or address whose output must change before the agent runs."""
        return self.setting("monitor_script") or self.setting("monitor_url")

    @property
    def monitor_changed_at(self) -> float | None:
        return moment_of(section(self.raw, "monitor_state").get("last_changed_at"))

    @property
    def last_failure(self) -> tuple[float | None, str]:
        """When and how it last failed, which Hermes keeps after the job has recovered."""
        failure = section(self.raw, "last_failure")
        return moment_of(failure.get("at")), text_of(failure.get("detail"))

    @property
    def script_feeds_agent(self) -> bool:
        return bool(self.script) and not self.no_agent

    @property
    def continuity(self) -> bool:
        """Whether each run is given the output of the one before."""
        return any(map(self.is_itself, self.context_from))

    def zone(self, configured: tzinfo | None) -> tzinfo | None:
        """Hermes' zone. Where none is set, the stored times show if Hermes' clock is not this machine's."""
        return configured or foreign_zone(self.raw.get("next_run_at") or self.raw.get("last_run_at"), None)

    def time_in_words(self, moment: float, configured: tzinfo | None) -> str:
        return date_in_words(moment, self.zone(configured))

    def is_itself(self, source: str) -> bool:
        return source == self.id or source.lower() == "self"

    def setting(self, key: str) -> str:
        value = self.raw.get(key)
        return text_of(value).strip() if value else ""

    @property
    def unattached(self) -> bool:
        return not (self.skills or self.script or self.no_agent)

    @property
    def config(self) -> dict[str, Any]:
        return {key: self.raw.get(key) for key in _SHOWN_CONFIG}


class JobFile(Struct, frozen=True):
    jobs: tuple[Job, ...] = ()
    problems: tuple[str, ...] = ()
    is_list_of_jobs: bool = True
    """Its jobs are not mapped by id, and nothing else stands among them."""

    def find(self, reference: str) -> Job:
        return find_named(self.jobs, reference, "cron job")

    def meant_by(self, reference: str) -> list[Job]:
        """As Hermes looks a job up: by its id, else by its name in any case. Of several, it takes none."""
        by_id = [job for job in self.jobs if job.id == reference]
        return by_id or [job for job in self.jobs if job.name.lower() == reference.lower()]


class _Named(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def name(self) -> str: ...


Named = TypeVar("Named", bound=_Named)


def find_named(things: tuple[Named, ...], reference: str, noun: str) -> Named:
    found = (
        [thing for thing in things if thing.id == reference]
        or [thing for thing in things if thing.name == reference]
        or [thing for thing in things if thing.name.casefold() == reference.strip().casefold()]
    )
    if len(found) > 1:
        raise InvalidInput(f"{reference!r} fits more than one {noun}. Use an id: {', '.join(t.id for t in found)}.")
    if not found:
        raise NotFound(f"There is no {noun} {reference!r}.")
    return found[0]


def read_jobs(home: Home, zone: tzinfo | None = None) -> JobFile:
    path = home.path / "cron" / "jobs.json"
    if not path.exists():
        return JobFile()
    document = parse_records(read_text(path, MAX_JOBS_BYTES), path)
    entries = entries_of(document)
    if entries is None:
        raise InvalidInput(f'{path} must hold a list of jobs, as {{"jobs": [...]}}.')
    jobs: dict[str, Job] = {}
    rules, heeds_marks = schedule_rules(home), installed_hermes(home).has(PAUSE_MARKS)
    top_level = document if isinstance(document, dict) else {}
    problems = [
        f"{path} holds a job under the key {text_of(key)!r}, outside its list of jobs. Hermes ignores it."
        for key, value in top_level.items()
        if key != "jobs" and isinstance(value, dict) and "schedule" in value
    ]
    for place, entry in enumerate(entries):
        if not isinstance(entry, dict):
            problems.append(f"Entry {place + 1} of {path} is no job, and is left out.")
            continue
        job_id = text_of(id_of(entry, place))
        if repeats_id := job_id in jobs:
            problems.append(f"Entry {place + 1} of {path} repeats the id {job_id}. Give it an id of its own.")
            job_id = f"{job_id}#{place + 1}"
        jobs[job_id] = _job(job_id, entry, stored_schedule(entry.get("schedule"), zone, rules), heeds_marks)
        if repeats_id:
            jobs[job_id] = replace(jobs[job_id], repeats_id=True)
    is_mapped = isinstance(document, dict) and isinstance(document.get("jobs"), dict)
    return JobFile(tuple(jobs.values()), tuple(problems), len(jobs) == len(entries) and not is_mapped)


def job_of(home: Home, record: dict[str, Any]) -> Job:
    """A record that is not in jobs.json, read as if it were."""
    schedule = stored_schedule(record.get("schedule"), zone_of(home), schedule_rules(home))
    return _job(text_of(record["id"]), record, schedule, installed_hermes(home).has(PAUSE_MARKS))


def split_targets(deliver: Any) -> tuple[str, ...]:
    return _split(deliver if isinstance(deliver, str) else ",".join(names_of(deliver)))


@lru_cache(maxsize=1024)
def _split(targets: str) -> tuple[str, ...]:
    return names_of(targets.split(",")) or ("local",)


def _job(job_id: str, raw: dict[str, Any], schedule: Schedule, heeds_marks: bool) -> Job:
    if conversion := conversion_of(raw) if CONVERSION in raw else None:
        raw = unconverted(raw)
    prompt, script = text_of(raw.get("prompt")), text_of(raw.get("script") or "").strip()
    skills = names_of(raw.get("skill") if raw.get("skills") is None else raw["skills"]) or names_of(raw.get("skill"))
    enabled = bool(raw.get("enabled", True))
    state = text_of(raw.get("state")).strip() or ("scheduled" if enabled else "paused")
    marked = state in ("paused", "completed") or bool(raw.get("paused_at"))
    name = text_of(raw.get("name")).strip() or redact(start_with_whole_secrets(prompt, 1000))[:50].strip()
    return Job(
        id=job_id,
        name=name or next(filter(None, (*skills, script, job_id))),
        prompt=prompt,
        skills=skills,
        script=script,
        no_agent=bool(raw.get("no_agent")),
        schedule=schedule,
        deliver=split_targets(raw.get("deliver")),
        context_from=names_of(raw.get("context_from")),
        enabled=enabled,
        state=state,
        last_status=text_of(raw.get("last_status")).strip(),
        last_error=text_of(raw.get("last_error") or ""),
        last_delivery_error=text_of(raw.get("last_delivery_error") or "").strip(),
        next_run_at=moment_of(raw.get("next_run_at")),
        last_run_at=moment_of(raw.get("last_run_at")),
        raw=raw,
        active=enabled and not (marked and heeds_marks),
        conversion=conversion,
    )
