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
from engine.home.crons.conversion import PROMPT_INPUT, SCRIPT_INPUT
from engine.home.crons.history import PastRun, job_history
from engine.home.crons.jobs import Job
from engine.home.crons.output_text import SILENT
from engine.home.crons.schedule import zone_of
from engine.home.crons.takeover_note import calls_in_note, without_note
from engine.home.profiles import Home
from engine.home.scripts import Script
from engine.home.settings import load_settings
from engine.home.skills.scan import scan_skills
from engine.home.state_db import reading
from engine.learning.calls import same_call
from engine.learning.chats import find_chat
from engine.learning.transcript import ChatCall, transcript_of

LATEST_RUNS = 50
_GOOD = ("ok", "silent", "undelivered")
_CRON_HINT = "[IMPORTANT: You are running as a scheduled cron job."
_SCRIPT_OUTPUT = re.compile(r"## Script Output\n[^\n]*\n\n```\n(.*)\n```", re.DOTALL)
_SKILL_HEADING = re.compile(r'\[IMPORTANT: The user has invoked the "([^"]+)" skill[^\n]*\n*')


class NotLearnable(Refused):
    """The job can't become a flow. The message says why."""

    code = "not_learnable"


class UnreadableHistory(NotLearnable):
    """The job's runs can't be read just now, which says nothing of the job."""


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
    home_folder: str = ""


def read_good_runs(home: Home, job: Job, limit: int = LATEST_RUNS) -> JobRuns:
    """Raises NotLearnable for a kind of job that no flow can stand in for."""
    is_local = section(config_in_effect(home.config_file), "terminal").get("backend") in (None, "", "local")
    if job.no_agent:
        raise NotLearnable("It runs a script and no agent, so there is no model call to save.")
    zone = job.zone(zone_of(home))
    history = job_history(home, job, zone)
    good = [run for run in history.runs if run.status in _GOOD and run.spend]
    if history.notes and not good:
        raise UnreadableHistory(f"Its history can't be read. {history.notes[0]}")
    skill_files = _skill_files(home, job)
    runs: list[AgentRun] = []
    skills, outdated = None, 0
    with suppress(NotFound), reading(home) as db:
        for run in islice(_agent_runs(db, home, job, good), limit):
            given, _, task = run.prompt.partition(_CRON_HINT)
            if "## Job notepad" in task.removesuffix(job.prompt):
                raise NotLearnable("Its agent keeps a notepad between runs, which a flow can't read.")
            is_present = _is_of_present_job(job, given, task) and _had_present_skills(run, skill_files)
            skills = given if skills is None and is_present else skills
            if is_present and given == skills:
                runs.append(run)
            else:
                outdated += 1
    if job.script:
        present = _of_present_script(runs, Script(home, job.script).path().stat().st_mtime)
        runs, outdated = present, outdated + len(runs) - len(present)
    instructions = _SKILL_HEADING.sub("", (skills or "").rpartition("\n")[0]).strip()
    return JobRuns(
        job,
        runs,
        zone,
        instructions,
        _script_of(home, job) if is_local else None,
        is_local,
        outdated,
        home.root.as_posix(),
    )


def _agent_runs(db: sqlite3.Connection, home: Home, job: Job, good: list[PastRun]) -> Iterator[AgentRun]:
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
        first, answer = str(said[0]["content"] or ""), str(said[-1]["content"] or "").strip()
        prompt = without_note(first)
        transcript = transcript_of(db, home, find_chat(db, session))
        printed = _SCRIPT_OUTPUT.search(_before_task(job, prompt) or "") if job.script else None
        yield AgentRun(
            session,
            past.spend.started_at,
            [*_calls_before_takeover(first, transcript.calls, transcript.folder), *transcript.calls],
            answer,
            past.status == "silent" or bool(past.output and past.output.silent) or answer.startswith(SILENT),
            printed[1] if printed else "",
            transcript.folder,
            sum(message["role"] == "assistant" for message in said),
            past.spend.tokens,
            past.spend.cost_usd,
            prompt,
        )


def _calls_before_takeover(prompt: str, own: list[ChatCall], folder: str) -> Iterator[ChatCall]:
    """Those that a flow made before it handed the run to the agent, and that the agent did not make again."""
    for tool, arguments, result in calls_in_note(prompt):
        if not any(same_call(tool, arguments, call, folder) for call in own):
            yield ChatCall(tool, arguments, outcome="done", told=result)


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


def _skill_files(home: Home, job: Job) -> list[Path]:
    if not job.skills:
        return []
    skills = scan_skills(home, False)
    return [Path(file) for name in job.skills for file in skills.resolve(name).files]


def _had_present_skills(run: AgentRun, files: list[Path]) -> bool:
    """A file's time alone proves nothing, since a copy or a checkout changes it too."""
    for file in files:
        if file.stat().st_mtime > run.started_at:
            lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
            # Hermes fills in a line that has a variable or a command.
            if any(line.strip() not in run.prompt for line in lines if "${" not in line and "!`" not in line):
                return False
    return True


def _of_present_script(runs: list[AgentRun], changed_at: float) -> list[AgentRun]:
    """Hermes keeps no script's text. A run from before its file's time counts if it printed the same kind of thing."""

    def opening(run: AgentRun) -> str:
        return re.sub(r"[\d.]+", "0", re.split(r"[:=\n]", run.script_output)[0])

    since = {opening(run) for run in runs if run.started_at >= changed_at}
    return [run for run in runs if not since or opening(run) in since]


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
