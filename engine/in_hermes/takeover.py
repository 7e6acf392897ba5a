"""Runs a converted job as the agent's job that it was, with Hermes' own `run_job`. It needs a process of its own."""

import importlib.util
import os
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from . import private
from .calls import BridgeCall, Refusal, method, moved
from .job_file import unconverted


class _FlowDidIt(BaseException):
    """Ends a run before its model is called. Hermes catches every Exception."""


@method
def run(call: BridgeCall, job_id: str, folder: str) -> dict[str, Any]:
    """The job's monitor and script run once, and may end the run. Else Clew gets a report with the prompt.

    Its reply is None if the flow has done the work, or a note for the agent. Nothing is delivered or marked as run:
    the Hermes that started the job's script does that.
    """
    import cron.jobs as jobs
    import cron.scheduler as scheduler

    os.environ.pop("HERMES_GATEWAY_SESSION", None)
    os.chdir(folder)
    if (job := jobs.get_job(job_id)) is None:
        raise Refusal(f"Hermes has no job {job_id}.", "not_found")
    takeover = _Takeover(call)
    call.on_cancel = takeover.stop
    with ExitStack() as stack:
        if private.JOB_SECRETS.exists:
            stack.enter_context(private.JOB_SECRETS.get()())
            moved("install_profile_terminal_scope", "tools.terminal_scope")(Path(os.environ["HERMES_HOME"]))
        try:
            ok, _, answer, error = scheduler.run_job(unconverted(job) | {"run_claim": None})
        except _FlowDidIt:
            return {"ok": True, "answer": "", "error": ""}
    if ok and private.DECLARED_FAILURE.exists:
        error = private.DECLARED_FAILURE.get()(answer)
    if ok and not answer.strip():
        error = "The agent gave no answer."
    is_silent = private.IS_SILENT_ANSWER.get()(answer)
    return {"ok": ok and not error, "answer": "" if is_silent else answer, "error": error or ""}


class _Takeover:
    def __init__(self, call: BridgeCall) -> None:
        self._call = call
        self._found: dict[str, Any] = {}
        self._run_script, self._build_prompt = private.RUN_JOB_SCRIPT.get(), private.BUILD_JOB_PROMPT.get()
        private.RUN_JOB_SCRIPT.replace(self._script)
        private.BUILD_JOB_PROMPT.replace(self._prompt)
        if importlib.util.find_spec("cron.monitor"):
            self._read_monitor = private.READ_MONITOR.get()
            private.READ_MONITOR.replace(self._monitor)

    def stop(self) -> None:
        """A script or a command has a session of its own, and would outlive this process."""
        import psutil

        for child in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                child.kill()

    def _script(self, *arguments: Any, **options: Any) -> tuple[bool, str]:
        ok, output = self._run_script(*arguments, **options)
        self._found["script_output" if ok else "script_error"] = output
        return ok, output

    def _monitor(self, job: dict[str, Any]) -> tuple[bool, str]:
        ok, self._found["monitor_output"] = self._read_monitor(job)
        return ok, self._found["monitor_output"]

    def _prompt(self, *arguments: Any, **options: Any) -> str | None:
        if (prompt := self._build_prompt(*arguments, **options)) is None:
            return None
        if (note := self._call.report(self._found | {"prompt": prompt})) is None:
            raise _FlowDidIt
        # Where Hermes' own mark of a cron run is lost, as in a new thread, it would approve everything.
        os.environ["HERMES_CRON_SESSION"] = "1"
        return prompt + note
