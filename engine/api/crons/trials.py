"""Trying a job without a trace in it: its prompt, its script alone, or a whole run that delivers nothing."""

import re
import time
from typing import Any, Literal

from msgspec import Struct

from engine.api.core.context import Context
from engine.api.core.use_case import command
from engine.api.crons.answers import RunAnswer, answer_of, start_of
from engine.api.crons.finding import stored_job
from engine.bridge.client import Bridge
from engine.errors import InvalidInput, Refused
from engine.home.crons.jobs import Job
from engine.triggers.scripts import link_of

TrialKind = Literal["prompt", "prompt_with_script", "script", "run"]
_UNTIL = {"prompt": "prompt", "prompt_with_script": "prompt", "script": "script", "run": "answer"}
_CHARACTERS_PER_TOKEN = 4
_PROMPT_SHOWN = 4 * 2**20
_NOTEPAD = {
    "restored": "It wrote to the job's notepad, which has been put back.",
    "left": "The notepad has changed, and was left so, since a real run of the job was under way.",
}


class JobTrial(Struct, frozen=True):
    id: str
    name: str
    kind: TrialKind
    ok: bool
    verdict: str
    """What a real run would do next, or why it would stop."""
    seconds: float
    prompt: str | None
    """The message that the model gets, after Hermes' system prompt. None if it did not come to that."""
    characters: int
    tokens: int
    """Of the prompt, estimated from its length."""
    is_exact: bool
    """False if the prompt has a placeholder for a script or a monitor that was not run."""
    script_output: str | None
    answer: RunAnswer


@command()
def try_job(context: Context, job: str, kind: TrialKind) -> JobTrial:
    """Have Hermes take a job, paused or not, as far as `kind` says. Stopping the task stops it.

    `prompt` runs nothing. Otherwise the script and the agent's tools are real, but no run is recorded or delivered.
    """
    found = stored_job(context, job)
    _check(context, found, kind)
    started = time.monotonic()
    # A trial replaces parts of Hermes, so it gets a process of its own.
    bridge = Bridge(context.home.path, context.workspace.bridge.find_runtime)
    try:
        request = {"job_id": found.id, "until": _UNTIL[kind], "runs_scripts": kind != "prompt"}
        reply = bridge.call("job_trial.run", request, cancellation=context.cancellation, timeout_s=None)
    finally:
        bridge.close()
    prompt, printed = reply.get("prompt"), reply.get("script_output")
    script_error = printed if reply.get("script_ok") is False else ""
    error, by_agent = reply.get("error") or script_error, "session" in reply
    error = re.sub(r"^\[blocked_config\S*\] ", "", error or "")
    text = "" if reply.get("silent") and not by_agent else reply.get("answer", "")
    if kind == "script" and not error:
        text = printed or ""
    answer = answer_of(context.home, found, text, by_agent, error, reply.get("session", ""))
    if note := _NOTEPAD.get(reply.get("notepad")):
        answer.notes.append(note)
    is_exact = kind != "prompt" or not (found.script or found.monitor)
    return JobTrial(
        found.id,
        found.name,
        kind,
        ok=reply["ok"] and not error,
        verdict=_verdict(found, kind, reply),
        seconds=time.monotonic() - started,
        prompt=prompt and start_of(prompt, _PROMPT_SHOWN),
        characters=len(prompt or ""),
        tokens=-(-len(prompt or "") // _CHARACTERS_PER_TOKEN),
        is_exact=is_exact,
        script_output=printed and start_of(printed),
        answer=answer,
    )


def _check(context: Context, job: Job, kind: TrialKind) -> None:
    from engine.api.crons.rules import require_job_tool

    require_job_tool(context)
    if kind not in _UNTIL:
        raise InvalidInput(f"A trial is one of {', '.join(_UNTIL)}.")
    if job.repeats_id:
        raise InvalidInput(f"Hermes can't reach {job.name}, since an earlier job has its id.")
    if context.actor.is_agent and kind != "prompt" and not job.active:
        raise Refused(f"Hermes lets no agent run {job.name} while it is {job.health}. Ask the user to try it.")
    if kind != "prompt" and link_of(context.home, job.script):
        raise Refused(f"{job.name} runs a flow, which sends its own messages. Try the flow with a dry run instead.")
    if _UNTIL[kind] == "prompt" and job.no_agent:
        raise InvalidInput(f"{job.name} runs its script alone, so it has no prompt.")
    if kind == "script" and not (job.script or job.setting("monitor_script")):
        raise InvalidInput(f"{job.name} has no script.")


def _verdict(job: Job, kind: TrialKind, reply: dict[str, Any]) -> str:
    is_monitor = kind == "script" and not job.script
    if reply.get("script_ok") is False:
        is_end = job.no_agent or is_monitor
        return "The script failed." if is_end else "The script failed. Hermes then runs the agent with that error."
    if not reply["ok"]:
        return "The run failed." if "session" in reply or job.no_agent else "Hermes stops before it calls the model."
    if is_monitor:
        return "The monitor's script ran. Hermes runs the agent when this differs from the last time."
    if reply.get("silent"):
        if "session" in reply:
            return "The agent had nothing to report, so nothing would be sent."
        if "script_ok" not in reply:
            return "The monitor sees no change, so the agent would not run."
        skipped = "nothing would be sent" if job.no_agent else "the agent would not run"
        return f"The script has nothing to report, so {skipped}."
    if kind == "script":
        return "The script ran. A real run " + ("sends this." if job.no_agent else "puts this before the prompt.")
    if kind == "run":
        return "It ran, and nothing was delivered."
    if kind == "prompt" and (job.script or job.monitor):
        return f"The {'script' if job.script else 'monitor'} was not run, so ‹…› stands for its output."
    return "This is the message that the model would get."
