"""Submits a long job once, and asks after it until it ends."""

import re
import time
from typing import Any

from msgspec.structs import replace

from engine.bridge.cancellation import Cancellation
from engine.bridge.client import BridgeLost, HermesError
from engine.errors import Cancelled, ClewError, explain
from engine.nodes.definition import Call
from engine.nodes.files.formats import BadMedia
from engine.nodes.files.importing import require
from engine.nodes.files.references import payload_of, references_in, with_links_from_prose
from engine.nodes.files.store import Media
from engine.nodes.media.discovery import names_a_job
from engine.nodes.media.pending_jobs import PendingJobs, Ticket
from engine.nodes.media.providers import Provider
from engine.nodes.tools.calls import permit_tool, use_tool

FIRST_WAIT_S, LONGEST_WAIT_S = 0.25, 5
# Longer than the minute for which Hermes shuts out a server after three errors.
PATIENCE_S = 90
_DONE = ("COMPLETE", "COMPLETED", "DONE", "FINISHED", "SUCCESS", "SUCCEEDED")
_FAILED = ("CANCELED", "CANCELLED", "ERROR", "FAILED", "FAILURE", "TIMED_OUT")
_GONE = re.compile(r"\b(?:404|FAILED|CANCELL?ED)\b")
_UNANSWERED = re.compile(r"time(?:d ?)?out|terminal status|MCP call failed|connection|\b504\b", re.IGNORECASE)
_KEPT = "Run it again to fetch the result: the job is not submitted or paid for a second time."


class JobFailed(ClewError):
    code = "job_failed"


def pay(call: Call, tool: str, arguments: dict[str, Any]) -> Any:
    """A call that is billed. One that got no answer may have been billed all the same, so it is not retried."""
    call.spend_call()
    call.info["paid"] = True
    try:
        return use_tool(call, tool, arguments)
    except HermesError as error:
        if _UNANSWERED.search(str(error)):
            call.info["outcome"] = "unknown"
        raise


def run_job(call: Call, provider: Provider, arguments: dict[str, Any], request: str, kind: str) -> list[Media]:
    """Submit a job, or pick up one that was paid for, and wait for its media.

    `request` is the same for the same work.
    """
    pending_jobs = PendingJobs(call.services.data_dir, call.flow_id, call.vertex.node.id)
    with pending_jobs.ticket(request, call.cancellation) as ticket:
        answer: dict[str, Any] = {}
        if ticket.job:
            call.info["note"] = "It picked up the job that an earlier attempt had paid for."
        else:
            answer = _submit(call, provider, arguments, ticket, kind)
        call.info["if_interrupted"] = f"The job was not done after {call.timeout_s:g} s. {_KEPT}"
        try:
            answer = _await(call, provider, ticket.job, answer, kind)
            links = {"urls": answer["urls"]} if answer.get("urls") else answer
            result = answer["whole"] if provider.route.status_tool else {"structuredContent": links}
            found = require(call, provider.tool, result, kind, most=1)
        except (JobFailed, BadMedia):
            ticket.close()
            raise
        except Cancelled:
            raise
        except (ClewError, OSError) as error:
            raise HermesError(f"{explain(error)} {_KEPT}", "job_waiting") from None
        call.cancellation.raise_if_cancelled()
        ticket.close()
        return found


def _submit(call: Call, provider: Provider, arguments: dict[str, Any], ticket: Ticket, kind: str) -> dict[str, Any]:
    call.progress({"progress": "Submitting", "resumable": False})
    call.cancellation.raise_if_cancelled()
    if provider.route.status_tool:
        permit_tool(call, provider.route.status_tool.tool)
    else:
        arguments = arguments | {"operation": "submit"}
    # Stop must not cut this short: the answer is the only word of a job that is already billed.
    answer = _answer(pay(replace(call, cancellation=Cancellation()), provider.tool, arguments), provider, kind)
    if provider.route.status_tool and answer["runId"] and not answer["urls"]:
        # Its `success` is about the submitting.
        answer["status"] = None
    if answer.get("runId"):
        ticket.record({"runId": answer["runId"], "modelSlug": answer.get("modelSlug") or arguments.get("model")})
    elif not answer.get("urls"):
        call.info["outcome"] = "unknown"
        raise JobFailed(f"{provider.tool} gave no job id. Look at the provider's account before you run it again.")
    return answer


def _await(call: Call, provider: Provider, job: dict[str, Any], answer: dict[str, Any], kind: str) -> dict[str, Any]:
    # Hermes makes one call at a time to a server, so a long poll would hold up every other node.
    brief = {"timeout_ms": max(1000, (provider.arguments.get("timeout_ms") or {}).get("minimum", 0))}
    poll = {"operation": "poll", **job, **(brief if "timeout_ms" in provider.arguments else {})}
    tool = provider.tool
    if status_tool := provider.route.status_tool:
        tool, poll = status_tool.tool, {status_tool.id_argument: job.get("runId")}
    wait, shown, heard = FIRST_WAIT_S, "", time.monotonic()
    while (status := _status(answer)) not in _DONE and (status or not answer.get("urls")):
        if status in _FAILED:
            raise JobFailed(f"The job ended as {status}: {_detail(answer, 'error') or 'the provider gave no reason'}")
        if (words := _progress(status, answer)) != shown:
            shown = words
            call.progress({"progress": words, "job": job["runId"], "resumable": True})
        call.cancellation.sleep(wait)
        wait = min(wait * 1.5, LONGEST_WAIT_S)
        try:
            answer, heard = _answer(use_tool(call, tool, poll), provider, kind), time.monotonic()
        except (HermesError, BridgeLost) as error:
            if _GONE.search(str(error)):
                raise JobFailed(str(error)) from None
            if time.monotonic() - heard > PATIENCE_S:
                raise
    return answer


def _answer(result: Any, provider: Provider, kind: str) -> dict[str, Any]:
    """In the words of NanoGPT's server: `runId`, `status` and `urls`."""
    answer = payload_of(result)
    answer = answer if isinstance(answer, dict) else {}
    if not provider.route.status_tool:
        return answer
    fields = answer | (answer["data"] if isinstance(answer.get("data"), dict) else {})
    whole = with_links_from_prose(result, kind)
    return {
        "runId": next((value for name, value in fields.items() if names_a_job(name)), None),
        "status": fields.get("status") or fields.get("state"),
        "progress": fields.get("progress"),
        "error": fields.get("error") or fields.get("message"),
        "urls": [reference.text for reference in references_in(whole, True) if reference.kind == kind],
        "whole": whole,
    }


def _detail(answer: dict[str, Any], name: str) -> Any:
    """The innermost value of that name, along `status.data`."""
    levels: list[Any] = [answer]
    for key in ("status", "data"):
        levels.append(levels[-1].get(key) if isinstance(levels[-1], dict) else None)
    values = (level.get(name) for level in reversed(levels) if isinstance(level, dict))
    return next((value for value in values if value is not None), None)


def _status(answer: dict[str, Any]) -> str:
    status = _detail(answer, "status")
    return status.upper() if isinstance(status, str) else ""


def _progress(status: str, answer: dict[str, Any]) -> str:
    share = _detail(answer, "progress")
    percent = f" · {share * 100 if 0 < share < 1 else share:.0f}%" if isinstance(share, int | float) else ""
    return (status.replace("_", " ").capitalize()[:40] or "Submitted") + percent
