"""One run of a converted job: its own script and monitor, then its flow, and its agent if the flow fails."""

import json
import os
import threading
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

from engine.bridge.client import Bridge
from engine.conversion.adopting import script_timeout_s
from engine.conversion.handover import steps_begun
from engine.conversion.jobs_model import with_jobs_model
from engine.errors import ClewError, NotFound, Refused, explain
from engine.flow.model import Flow
from engine.home.crons.conversion import MONITOR_INPUT, PROMPT_INPUT, SCRIPT_INPUT, RunCost
from engine.home.crons.converted_runs import SCRIPT_FAILED, record_converted_run, why_outdated
from engine.home.crons.jobs import Job, read_jobs
from engine.home.crons.journaling import job_records
from engine.home.crons.output_text import run_failed, run_was_silent
from engine.home.crons.takeover_note import HandedStep, takeover_note
from engine.home.installed_hermes import installed_hermes
from engine.nodes.budget import BUDGET_USED
from engine.records.options import RunOptions
from engine.run.delivery import message_of
from engine.run.limits import refuse_ungranted
from engine.run.runner import Run
from engine.storage.redact import redact, without_secrets
from engine.triggers.schedules import targets_of
from engine.triggers.scripts import Link, linked_flow
from engine.triggers.wakeups import after_attempt, execute_unattended
from engine.workspace import Workspace

_FLOWS_SHARE = 0.4
"""Of the time that Hermes allows. The rest is the agent's."""
_LONGEST_CAUSE = 500
_UNDONE = "The job's conversion was undone."
_TOKENS = ("input_tokens", "output_tokens")


def run_converted_job(workspace: Workspace, link: Link) -> tuple[bool, str]:
    """Whether the job succeeded, and what Hermes is to deliver."""
    job = read_jobs(workspace.home).find(link.key)
    if job.conversion and not json.loads(job_records(workspace.home)[job.id]).get("no_agent"):
        # The agent follows this script, and would do all of it again.
        raise Refused(f"no_agent was switched off in the converted job {job.name}. Undo its conversion in Clew.")
    attempt = _FlowAttempt(workspace, job)
    # Only then is there anything for Hermes to do before the flow.
    if not (job.script or job.monitor or attempt.wants_prompt) and attempt.note({}) is None:
        return attempt.succeeded, attempt.message
    with closing(Bridge(workspace.home.path, workspace.bridge.find_runtime)) as bridge:
        try:
            request = {"job_id": job.id, "folder": _hermes_folder()}
            reply = bridge.call("takeover.run", request, on_report=attempt.note, timeout_s=None)
        except ClewError as error:
            reply = {"ok": False, "answer": "", "error": explain(error)}
    if attempt.is_made and not attempt.cause:
        return attempt.succeeded, attempt.message
    if reply["ok"]:
        return True, without_secrets(reply["answer"])
    return False, f"{reply['error']}\nThe agent had taken over: {attempt.cause}" if attempt.cause else reply["error"]


class _FlowAttempt:
    """The flow's one try at a run."""

    def __init__(self, workspace: Workspace, job: Job) -> None:
        self._workspace, self._job, self._started = workspace, job, time.time()
        self._run: Run | None = None
        self._flow, self._note = Flow(), ""
        self.is_made, self.succeeded, self.message = False, True, ""
        self.cause = why_outdated(workspace.home, job, job.conversion) if job.conversion else _UNDONE
        """Why the agent takes over."""
        if job.conversion and not self.cause:
            try:
                self._flow = linked_flow(workspace.library, Link(job.conversion.flow))
            except NotFound:
                self.cause = "The job's flow was deleted."
            except (ClewError, OSError) as error:
                self.cause = explain(error)

    @property
    def wants_prompt(self) -> bool:
        return bool(self._inputs({"prompt": ""}))

    def note(self, given: dict[str, Any]) -> str | None:
        """Makes the try, unless it is made. Gives the note for the agent, or None if the agent is not needed."""
        if not self.is_made:
            self.is_made = True
            if "script_error" in given:
                self.cause = SCRIPT_FAILED + given["script_error"]
            try:
                if not self.cause:
                    with with_jobs_model(self._workspace, self._flow, self._job) as flow:
                        self.cause = self._try_flow(flow, given)
            except Exception as error:
                self.cause = explain(error)
            self.cause = " ".join(redact(self.cause).split())[:_LONGEST_CAUSE]
            self._note = self._hand_over() if self.cause else ""
            # A full disk must not cost the user the job's message.
            with suppress(ClewError, OSError):
                self._record()
        return self._note or None

    def _try_flow(self, flow: Flow, given: dict[str, Any]) -> str:
        """Gives why it failed, if it did."""
        workspace, job = self._workspace, self._job
        options = RunOptions(
            inputs=self._inputs(given),
            unattended=True,
            origin="cron",
            job=job.id,
            deliver=targets_of(workspace.home, [job]),
            started_in=job.workdir if job.workdir and Path(job.workdir).is_dir() else _hermes_folder(),
        )
        refuse_ungranted(workspace, run := workspace.prepare_run(flow, options))
        allowed_s = _FLOWS_SHARE * (script_timeout_s(workspace.home) - (time.time() - self._started))
        run.begin()
        self._run, began = run, time.monotonic()
        timer = threading.Timer(allowed_s, run.stop)
        timer.start()
        try:
            header = execute_unattended(workspace, run)
        finally:
            timer.cancel()
        if header.status == "cancelled" and time.monotonic() - began >= allowed_s:
            return f"The flow did not end within {allowed_s:,.0f} s."
        if header.error.startswith(BUDGET_USED):
            # The agent would only spend more.
            self.succeeded, self.message = False, header.error
            return ""
        if header.status == "error":
            return header.error or "The flow failed."
        after_attempt(workspace, header)
        message, hermes = message_of(workspace.runs.view(header.id), workspace.runs), installed_hermes(workspace.home)
        if run_failed("", message, hermes):
            return f"The flow's answer is a failure: {message}"
        workspace.runs.record_delivery(header.id)
        # Whoever stopped the run does not want the agent to finish it.
        self.succeeded = header.status != "cancelled"
        self.message = "" if run_was_silent(message, message, hermes) else message
        return ""

    def _inputs(self, given: dict[str, Any]) -> dict[str, str]:
        names = {SCRIPT_INPUT: "script_output", MONITOR_INPUT: "monitor_output", PROMPT_INPUT: "prompt"}
        inputs = (node for node in self._flow.nodes.values() if node.type.startswith("input."))
        return {node.id: given[names[node.title]] for node in inputs if names.get(node.title) in given}

    def _hand_over(self) -> str:
        if not (run := self._run):
            return takeover_note(self.cause, [])
        # So that no call of the flow is still under way beside the agent's.
        self._workspace.bridge.close()
        with suppress(ClewError, OSError):
            self._workspace.runs.mark_taken_over(run.header.id)
        try:
            steps = steps_begun(self._workspace, self._workspace.runs.view(run.header.id), run.plan.clock)
        except (ClewError, OSError):
            steps = [HandedStep("Any step of the job: the flow's record is lost", "unknown", "", {})]
        return takeover_note(self.cause, steps)

    def _record(self) -> None:
        runs, run_id, spent = self._workspace.runs, "", None
        if self._run:
            run_id, used = self._run.header.id, runs.view(self._run.header.id).spent()
            model_calls, tokens = runs.usage.spent_by(self._run.header)[0], sum(used.get(n, 0) for n in _TOKENS)
            spent = RunCost(model_calls, tokens, used.get("cost_usd", None if tokens else 0))
        if self._job.conversion and (self.cause or self.succeeded):
            record_converted_run(self._workspace.home, self._job, self._started, run_id, spent, self.cause)


def _hermes_folder() -> str:
    """Where the agent's relative paths lead. Hermes starts a script in the script's own folder instead."""
    import psutil

    here = Path.cwd()
    with suppress(psutil.Error, OSError):
        folders = (Path(parent.cwd()) for parent in psutil.Process().parents()[:3])
        here = next((folder for folder in folders if folder != here), here)
    named = Path(os.environ.get("TERMINAL_CWD", "")).expanduser()
    return str(named if named.is_absolute() and named.is_dir() else here)
