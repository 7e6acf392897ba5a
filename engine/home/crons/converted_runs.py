"""How the runs of converted jobs went: what each really saved, and why the agent had to take some over."""

import sqlite3
import zlib
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from msgspec import Struct
from msgspec.structs import astuple

from engine.home.crons.conversion import JobConversion, RunCost
from engine.home.crons.jobs import Job
from engine.home.crons.scheduler import scheduler_clock
from engine.home.profiles import Home
from engine.storage.database import Database

SAVING_DAYS = 30
SCRIPT_FAILED = "Its script failed: "
_KEPT_DAYS = 90
_LATEST_RUNS, _TOO_MANY_FALLBACKS = 10, 3
_DAY_S = 86400
_SCHEMA = """
CREATE TABLE IF NOT EXISTS runs (
    job TEXT NOT NULL, started REAL NOT NULL, flow TEXT NOT NULL, run TEXT NOT NULL, cause TEXT NOT NULL,
    model_calls REAL NOT NULL, tokens REAL NOT NULL, cost_usd REAL, PRIMARY KEY (job, started)
) WITHOUT ROWID"""


class Fallback(Struct, frozen=True):
    """A run that the agent took over."""

    at: float
    cause: str
    run_id: str
    """The flow's run. Empty if it did not start."""


class ConversionReport(Struct, frozen=True):
    """A converted job's last 30 days."""

    flow: str
    adopted_at: float
    flow_runs: int
    """Those that the flow did alone."""
    fallbacks: int
    saved: RunCost
    """What the agent would have spent on those, less all that the flow spent."""
    latest_fallbacks: list[Fallback]
    """Newest first."""
    learn_again: str
    """Why the flow should be learned again. Empty while it does well."""


def instructions_of(job: Job) -> dict[str, str]:
    """Digests of what tells the agent what to do. A flow does not follow a change to any of them."""
    parts = {
        "prompt": job.prompt.split(),
        "skills": job.skills,
        "script": job.script,
        "monitor": job.monitor,
        "working folder": job.workdir,
        "context": job.context_from,
        "toolsets": job.raw.get("enabled_toolsets"),
    }
    return {name: _digest(part) for name, part in parts.items()}


def skill_texts_of(home: Home, job: Job) -> dict[str, str]:
    """As `JobConversion.skill_texts`."""
    from engine.home.skills import scan_skills

    known = scan_skills(home, remember=False) if job.skills else None
    files = [Path(skill.file) for name in job.skills if known is not None for skill in known.resolve(name).skills]
    paths = (file.relative_to(home.path) if file.is_relative_to(home.path) else file for file in files)
    return {path.as_posix(): _digest_of_file(home.path / path) for path in paths}


def why_outdated(home: Home, job: Job, conversion: JobConversion) -> str:
    now = instructions_of(job)
    changed = [name for name, was in conversion.instructions.items() if now.get(name, was) != was]
    edited = (path for path, was in conversion.skill_texts.items() if _digest_of_file(home.path / path) != was)
    changed += [f"skill {Path(path).parent.name}" for path in edited]
    return f"The job's {' and '.join(changed)} changed after its flow was learned." if changed else ""


def record_converted_run(
    home: Home, job: Job, started: float, run_id: str = "", spent: RunCost | None = None, cause: str = ""
) -> None:
    """`spent` is the flow's. With a `cause` the agent took over, so that is lost and nothing is saved."""
    assert job.conversion
    spared, spent = RunCost(cost_usd=0) if cause else job.conversion.agent_run, spent or RunCost(cost_usd=0)
    cost_usd = None if spared.cost_usd is None or spent.cost_usd is None else spared.cost_usd - spent.cost_usd
    saved = RunCost(spared.model_calls - spent.model_calls, spared.tokens - spent.tokens, cost_usd)
    row = (job.id, started, job.conversion.flow, run_id, cause, *astuple(saved))

    def add(connection: sqlite3.Connection) -> None:
        connection.execute("INSERT OR REPLACE INTO runs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)
        connection.execute("DELETE FROM runs WHERE job = ? AND started < ?", (job.id, started - _KEPT_DAYS * _DAY_S))

    with closing(_database(home)) as database:
        database.write(add)


def conversion_reports(home: Home, jobs: Iterable[Job]) -> dict[str, ConversionReport]:
    """By job id, for those that are converted."""
    with closing(_database(home)) as database:
        return {job.id: _report(home, database, job, job.conversion) for job in jobs if job.conversion}


def conversion_report(home: Home, job: Job) -> ConversionReport | None:
    return conversion_reports(home, [job]).get(job.id)


def script_failures(home: Home, job_id: str) -> list[tuple[float, str]]:
    """When and how a converted job's own script failed. Hermes' saved outputs of such a job don't say."""
    with closing(_database(home)) as database:
        query = "SELECT started, cause FROM runs WHERE job = ? AND cause GLOB ? || '*'"
        rows = database.rows(query, (job_id, SCRIPT_FAILED))
    return [(started, cause.removeprefix(SCRIPT_FAILED)) for started, cause in rows]


def _report(home: Home, database: Database, job: Job, conversion: JobConversion) -> ConversionReport:
    recent, since = "FROM runs WHERE job = ? AND started >= ?", (job.id, scheduler_clock(home) - SAVING_DAYS * _DAY_S)
    sums = f"SELECT count(*), total(cause != ''), total(model_calls), total(tokens), total(cost_usd) {recent}"
    runs, fallbacks, model_calls, tokens, cost_usd = next(iter(database.rows(sums, since)), (0, 0, 0, 0, 0))
    newest = f"ORDER BY started DESC LIMIT {_LATEST_RUNS}"
    latest = database.rows(f"SELECT started, cause, run {recent} AND cause != '' {newest}", since)
    causes = [row["cause"] for row in database.rows(f"SELECT cause {recent} {newest}", (job.id, conversion.adopted_at))]
    # No other flow would mend the job's own script.
    failed = sum(1 for cause in causes if cause and not cause.startswith(SCRIPT_FAILED))
    mounting = f"The agent took over {failed} of its last {len(causes)} runs." if failed >= _TOO_MANY_FALLBACKS else ""
    return ConversionReport(
        conversion.flow,
        conversion.adopted_at,
        flow_runs=runs - int(fallbacks),
        fallbacks=int(fallbacks),
        saved=RunCost(model_calls, tokens, None if conversion.agent_run.cost_usd is None else cost_usd),
        latest_fallbacks=[Fallback(*row) for row in latest],
        learn_again=why_outdated(home, job, conversion) or mounting,
    )


def _digest(value: object) -> str:
    return f"{zlib.crc32(ascii(value).encode()):08x}"


def _digest_of_file(file: Path) -> str:
    """Blanks and line ends don't count."""
    with suppress(OSError):
        return _digest(file.read_bytes().split())
    return ""


def _database(home: Home) -> Database:
    return Database(home.data_dir / "converted.db", _SCHEMA)
