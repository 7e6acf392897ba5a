"""A cron job's good runs, as the learner and the proof read them."""

import re
import shlex
import sqlite3
from collections.abc import Iterator
from contextlib import suppress
from datetime import tzinfo
from itertools import islice
from pathlib import Path

from msgspec import Struct

from engine.bridge.locate import find_runtime
from engine.errors import ClewError, NotFound, Refused
from engine.home.config import config_in_effect, section
from engine.home.crons.history import PastRun, job_history
from engine.home.crons.jobs import Job
from engine.home.crons.schedule import zone_of
from engine.home.profiles import Home
from engine.home.scripts import Script
from engine.home.settings import load_settings
from engine.home.state_db import reading
from engine.learning.chats import find_chat
from engine.learning.transcript import ChatCall, transcript_of

LATEST_RUNS = 50
SCRIPT_INPUT, PROMPT_INPUT = "Script output", "Job prompt"
_GOOD = ("ok", "silent", "undelivered")
_CRON_HINT = "[IMPORTANT: You are running as a scheduled cron job."
_SCRIPT_OUTPUT = re.compile(r"## Script Output\n[^\n]*\n\n```\n(.*)\n```", re.DOTALL)
_SKILL_HEADING = re.compile(r'\[IMPORTANT: The user has invoked the "([^"]+)" skill[^\n]*\n*')
_SAVED_WITHIN_S = 120


class NotLearnable(Refused):
    """The job can't become a flow. The message says why."""

    code = "not_learnable"


class AgentRun(Struct, frozen=True, eq=False):
    """One run of a job by Hermes' agent. Nothing in it is masked."""

    id: str
    """That of its session."""
    started_at: float
    calls: list[ChatCall]
    answer: str
    is_silent: bool = False
    script_output: str = ""
    folder: str = ""
    """Where its commands began."""
    model_calls: int = 1
    tokens: int = 0
    cost_usd: float | None = None
    prompt: str = ""
    """The whole first message, as Hermes built it."""


class JobScript(Struct, frozen=True):
    """The script that Hermes runs before the agent."""

    command: str
    folder: str


class JobRuns(Struct, frozen=True):
    """A job with its latest good runs, and all else that a flow needs to do its work."""

    job: Job
    runs: list[AgentRun]
    """Newest first. Only those of its present prompt, skills and script."""
    zone: tzinfo | None = None
    skills: str = ""
    """Their instructions, as the agent got them."""
    script: JobScript | None = None
    """None also where a flow's commands run on another machine than the script."""
    is_local: bool = True
    """The agent's commands and files are on Hermes' own machine."""
    outdated: int = 0
    """How many good runs were left out, since the job has changed."""


def read_good_runs(home: Home, job: Job, limit: int = LATEST_RUNS) -> JobRuns:
    """Raises NotLearnable for a kind of job that no flow can stand in for."""
    is_local = section(config_in_effect(home.config_file), "terminal").get("backend") in (None, "", "local")
    if job.no_agent:
        raise NotLearnable("It runs a script and no agent, so there is no model call to save.")
    zone = job.zone(zone_of(home))
    good = [run for run in job_history(home, job, zone).runs if run.status in _GOOD and run.spend]
    changed_at = _last_change(home, job, good)
    runs: list[AgentRun] = []
    skills, outdated = None, 0
    with suppress(NotFound), reading(home) as db:
        for past, run, prompt in islice(_with_prompts(db, home, job, good), limit):
            given, _, task = prompt.partition(_CRON_HINT)
            if "## Job notepad" in task.removesuffix(job.prompt):
                raise NotLearnable("Its agent keeps a notepad between runs, which a flow can't read.")
            is_present = past.started_at >= changed_at and _is_of_present_job(job, given, task)
            skills = given if skills is None and is_present else skills
            if is_present and given == skills:
                runs.append(run)
            else:
                outdated += 1
    instructions = _SKILL_HEADING.sub("", (skills or "").rpartition("\n")[0]).strip()
    return JobRuns(job, runs, zone, instructions, _script_of(home, job) if is_local else None, is_local, outdated)


def _with_prompts(
    db: sqlite3.Connection, home: Home, job: Job, good: list[PastRun]
) -> Iterator[tuple[PastRun, AgentRun, str]]:
    for past in good:
        assert past.spend
        session = past.spend.session_id
        said = db.execute(
            "SELECT role, content, tool_calls FROM messages WHERE session_id = ? AND role IN ('user', 'assistant') "
            "ORDER BY id",
            (session,),
        ).fetchall()
        # A run that is still going on, or that went on in another session, does not end with an answer.
        if len(said) < 2 or said[-1]["role"] != "assistant" or said[-1]["tool_calls"]:
            continue
        prompt, answer = str(said[0]["content"] or ""), str(said[-1]["content"] or "").strip()
        transcript = transcript_of(db, home, find_chat(db, session))
        printed = _SCRIPT_OUTPUT.search(_before_task(job, prompt) or "") if job.script else None
        run = AgentRun(
            session,
            past.spend.started_at,
            transcript.calls,
            answer,
            past.status == "silent" or bool(past.output and past.output.silent) or answer.startswith("[SILENT]"),
            printed[1] if printed else "",
            transcript.folder,
            sum(message["role"] == "assistant" for message in said),
            past.spend.tokens,
            past.spend.cost_usd,
            prompt,
        )
        yield past, run, prompt


def _is_of_present_job(job: Job, given: str, task: str) -> bool:
    """`given` is what stands before Hermes' hint in the prompt, and `task` what follows its start."""
    before = _before_task(job, task.partition("]\n\n")[2] if task else given)
    if before and job.script:
        has_prompt = bool(_SCRIPT_OUTPUT.search(before)) and before.endswith("```")
    else:
        has_prompt = before is not None and not job.script and (not before or has_context(job))
    names = _SKILL_HEADING.findall(given)
    has_skills = " skill bundle," in given or not task or names == list(job.skills)
    return has_prompt and has_skills


def _before_task(job: Job, prompt: str) -> str | None:
    """What stands before the job's own prompt. None if the text does not end with that."""
    text = prompt.partition("\n\n## Run Context\n")[0] if job.monitor else prompt
    return text.strip().removesuffix(job.prompt.strip()).strip() if text.strip().endswith(job.prompt.strip()) else None


def has_context(job: Job) -> bool:
    """Whether Hermes gives its agent earlier answers, or what a monitor saw change."""
    return bool(job.context_from or job.monitor)


def _last_change(home: Home, job: Job, good: list[PastRun]) -> float:
    """When its script or one of its skills was last written. 0 in a copy of a home, where file times mean nothing."""
    from engine.home.skills.scan import scan_skills

    newest = next((run.output for run in good if run.output), None)
    files = [Script(home, job.script).path()] if job.script else []
    if job.skills:
        skills = scan_skills(home, False)
        files += [Path(file) for name in job.skills for file in skills.resolve(name).files]
    with suppress(OSError):
        saved = (home.path / "cron" / "output" / job.id / newest.name).stat().st_mtime if newest else 0
        if newest and abs(saved - newest.saved_at) < _SAVED_WITHIN_S:
            return max((file.stat().st_mtime for file in files), default=0)
    return 0


def _script_of(home: Home, job: Job) -> JobScript | None:
    if not job.script:
        return None
    path = Script(home, job.script).path()
    if path.suffix.lower() in (".sh", ".bash"):
        program = "bash"
    elif not (program := job.setting("interpreter")):
        try:
            program = find_runtime(home.root, load_settings(home).hermes_python).python
        except ClewError:
            program = "python3"
    return JobScript(
        shlex.join([Path(program).expanduser().as_posix(), path.as_posix()]), job.workdir or str(path.parent)
    )


def inputs_of(run: AgentRun) -> dict[str, str]:
    """By title, what the input nodes of a learned flow would have held in this run. A flow may lack either."""
    return {SCRIPT_INPUT: run.script_output, PROMPT_INPUT: run.prompt}
