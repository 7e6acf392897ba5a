"""Tries a job with Hermes' own `run_job`, less all that records or delivers a run. It needs a process of its own."""

import importlib.util
import os
import sqlite3
import threading
import time
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Any

from . import private, server
from .calls import BridgeCall, Refusal, method, moved
from .job_file import conversion_in, unconverted

SCRIPT_NOT_RUN = "‹what the script prints›"
MONITOR_NOT_READ = "‹what the monitor finds›"


class _PromptIsBuilt(BaseException):
    """Ends a run before its model is called. Hermes catches every Exception."""


@method
def run(call: BridgeCall, job_id: str, until: str, runs_scripts: bool) -> dict[str, Any]:
    """`until` is `script`, `prompt` or `answer`."""
    import cron.jobs as jobs
    import cron.scheduler as scheduler

    os.environ.pop("HERMES_GATEWAY_SESSION", None)
    _record_nothing(jobs)
    if (job := jobs.get_job(job_id)) is None:
        raise Refusal(f"Hermes has no job {job_id}.", "not_found")
    job = (unconverted(job) if conversion_in(job) else job) | {"run_claim": None}
    if until == "script":
        job |= {"no_agent": True, "script": job.get("script") or job.get("monitor_script")}
    trial = _Trial(job_id, until, runs_scripts)
    call.on_cancel = trial.stop
    with ExitStack() as stack:
        if runs_scripts:
            notepad = _KeptNotepad(job_id)
            server.at_exit.append(notepad.put_back)
            stack.callback(lambda: trial.found.update(notepad=notepad.put_back()))
        if private.JOB_SECRETS.exists:
            stack.enter_context(private.JOB_SECRETS.get()())
            moved("install_profile_terminal_scope", "tools.terminal_scope")(Path(os.environ["HERMES_HOME"]))
        if until == "answer" and not job.get("no_agent"):
            trial.watch_agent()
            stack.callback(trial.end_session)
        call.stop_if_cancelled()
        with suppress(_PromptIsBuilt):
            trial.take(*scheduler.run_job(job))
    return trial.found


def _record_nothing(jobs: Any) -> None:
    def ignore(*arguments: Any, **options: Any) -> None:
        return

    jobs.save_jobs = ignore
    importlib.import_module("tools.skill_usage").bump_use = ignore  # type: ignore[attr-defined]
    if importlib.util.find_spec("cron.monitor"):
        private.SAVE_MONITOR.replace(ignore)
    if private.AUDIT_JOB_RUN.exists:
        private.AUDIT_JOB_RUN.replace(ignore)


class _Trial:
    def __init__(self, job_id: str, until: str, runs_scripts: bool) -> None:
        self.found: dict[str, Any] = {"ok": True}
        self._job_id = job_id
        self._agent: Any = None
        self._sessions: Any = None
        run_script, build_prompt = private.RUN_JOB_SCRIPT.get(), private.BUILD_JOB_PROMPT.get()

        def script(*arguments: Any, **options: Any) -> tuple[bool, str]:
            if not runs_scripts:
                return True, SCRIPT_NOT_RUN
            ok, output = run_script(*arguments, **options)
            self.found.update(script_ok=ok, script_output=output)
            return ok, output

        def prompt(*arguments: Any, **options: Any) -> str | None:
            built = self.found["prompt"] = build_prompt(*arguments, **options)
            if built is not None and until == "prompt":
                raise _PromptIsBuilt
            if built is not None:
                # Where Hermes' own mark of a cron run is lost, as in a new thread, it would approve everything.
                os.environ["HERMES_CRON_SESSION"] = "1"
            return built

        private.RUN_JOB_SCRIPT.replace(script)
        private.BUILD_JOB_PROMPT.replace(prompt)
        if not runs_scripts and importlib.util.find_spec("cron.monitor"):
            private.READ_MONITOR.replace(lambda job: (True, MONITOR_NOT_READ))

    def watch_agent(self) -> None:
        """Its session gets a name that is none of the job's runs, and it gets no tool to change jobs with."""
        agent_class = moved("AIAgent", "run_agent")
        construct = agent_class.__init__

        def construct_for_trial(agent: Any, *arguments: Any, **options: Any) -> None:
            if self._agent is None:
                self._agent, self._sessions = agent, options.get("session_db")
                session = f"cron_trial_{self._job_id}_{time.strftime('%Y%m%d_%H%M%S')}_{os.urandom(2).hex()}"
                options["session_id"] = self.found["session"] = session
                options["disabled_toolsets"] = [*(options.get("disabled_toolsets") or ()), "cronjob"]
            construct(agent, *arguments, **options)

        agent_class.__init__ = construct_for_trial

    def take(self, ok: bool, document: str, answer: str, error: str | None) -> None:
        if ok and self._agent and private.DECLARED_FAILURE.exists:
            error = private.DECLARED_FAILURE.get()(answer)
        if ok and self._agent and not answer.strip():
            error = "The agent gave no answer."
        is_silent = ok and not error and private.IS_SILENT_ANSWER.get()(answer)
        self.found.update(ok=ok and not error, answer=answer if ok else "", error=error or "", silent=bool(is_silent))

    def end_session(self) -> None:
        if self._sessions:
            # Hermes has closed its own connection by now.
            with suppress(sqlite3.Error), closing(moved("SessionDB", "hermes_state")()) as sessions:
                self.found["session"] = getattr(self._agent, "session_id", self.found["session"])
                sessions.end_session(self.found["session"], "cron_complete")

    def stop(self) -> None:
        """A script has a session of its own, and would outlive this process."""
        import psutil

        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()
        private.BUILD_JOB_PROMPT.replace(lambda *arguments, **options: None)
        if self._agent:
            self._agent.interrupt("Stopped.")


class _KeptNotepad:
    """A script or an agent writes the notepad through another process, so its notes are put back afterwards."""

    def __init__(self, job_id: str) -> None:
        self._job_id, self._lock = job_id, threading.Lock()
        self._path = Path(os.environ["HERMES_HOME"]) / "cron" / "notepad.db"
        self._notes, self._last_run = self._read(), self._latest_run()

    def put_back(self) -> str:
        """Gives `restored`, `left` if a real run may have written them, or nothing if they did not change."""
        with self._lock:
            if self._read() == self._notes:
                return ""
            run = self._latest_run()
            if run != self._last_run or run.get("status") in ("claimed", "running"):
                return "left"
            with closing(sqlite3.connect(self._path, timeout=10)) as db, db:
                db.execute("DELETE FROM cron_notepad WHERE job_id = ?", [self._job_id])
                for note in self._notes:
                    db.execute(f"INSERT INTO cron_notepad VALUES ({', '.join('?' * len(note))})", note)
            return "restored"

    def _read(self) -> list[tuple[Any, ...]]:
        if not self._path.exists():
            return []
        with closing(sqlite3.connect(self._path, timeout=10)) as db:
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'cron_notepad'").fetchone():
                return []
            return db.execute("SELECT * FROM cron_notepad WHERE job_id = ? ORDER BY key", [self._job_id]).fetchall()

    def _latest_run(self) -> dict[str, Any]:
        if not self._path.with_name("executions.db").exists():
            return {}
        return moved("latest_execution", "cron.executions")(self._job_id) or {}
