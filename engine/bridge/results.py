"""Judges what a tool returned. Tool nodes, presets and checkpoints all ask here."""

import re
from typing import Any

import msgspec

from engine.storage.redact import redact

_TEXT_KEYS = ("text", "content", "result", "output", "answer", "analysis", "message", "summary", "markdown", "response")
_FAILED_STATUSES = ("error", "blocked", "timeout", "interrupted")
# A denial goes on to instruct the model that Hermes expects to be reading it.
_TO_THE_MODEL = re.compile(r" (?:The user has NOT consented|Do NOT retry)\b.*", re.DOTALL)


def structured(raw: Any) -> Any:
    """Most tools return JSON as text."""
    try:
        return msgspec.json.decode(raw) if isinstance(raw, str) else raw
    except (msgspec.DecodeError, RecursionError):
        return raw


def failure_of(result: Any) -> str | None:
    """Why a structured result is a failure. Only its own fields count, never text that a command printed."""
    failure = _failure_of(result)
    return _TO_THE_MODEL.sub("", failure) if failure and failure.startswith("BLOCKED") else failure


def _failure_of(result: Any) -> str | None:
    if isinstance(result, str):
        return result if result.startswith(("BLOCKED:", "Tool execution failed", "Error executing")) else None
    if not isinstance(result, dict):
        return None
    if result.get("status") == "pending_approval" or result.get("approval_pending") is True:
        return "It needs an approval, and nobody gave one."
    if error := result.get("error"):
        return str(error.get("message", error) if isinstance(error, dict) else error)
    if result.get("exit_code") not in (None, 0):
        # Masked before the cut, since half of a secret would not be known for one.
        return (
            f"It exited with status {result['exit_code']}. {redact((text_of(result) or '')[-20_000:])[-600:]}".strip()
        )
    if result.get("success") is False or result.get("isError") is True or result.get("status") in _FAILED_STATUSES:
        return text_of(result) or "The tool reported a failure and gave no reason."
    # web_extract reports each page by itself, and nothing at the top even when it got none.
    pages = result.get("results")
    if isinstance(pages, list) and pages and all(_is_failed_page(page) for page in pages):
        return str(pages[0]["error"])
    return None


def _is_failed_page(page: Any) -> bool:
    return isinstance(page, dict) and "url" in page and bool(page.get("error")) and not page.get("content")


def text_of(result: Any) -> str | None:
    """The field that holds a result's main text, if it has one."""
    if isinstance(result, str):
        return result
    texts = [result[key] for key in _TEXT_KEYS if isinstance(result.get(key), str)] if isinstance(result, dict) else []
    return next((text for text in texts if text.strip()), texts[0] if texts else None)
