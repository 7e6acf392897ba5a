"""How a model's answer ended, by the provider's own word.

Hermes' adapters report some cut or filtered answers as an ordinary stop, so the provider's reply is read too.
"""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

_REASONS = {
    "refused": "refusal",
    "filtered": "content_filter content_filtered guardrail_intervened sensitive safety recitation blocklist "
    "prohibited_content spii image_safety language",
    "broken": "error failed cancelled abort aborted network_error insufficient_system_resource other unfinished "
    "pause_turn tool_calls function_call malformed_function_call malformed_response unexpected_tool_call",
    "cut": "length max_tokens max_output_tokens model_length model_context_window_exceeded continuation incomplete",
}
"""The gravest ending comes first."""


class Overheard:
    """The body of the provider's last reply, as Hermes' client reads it."""

    def __init__(self) -> None:
        self._chunks: list[bytes] = []

    def listen(self, response: Any) -> None:
        """An httpx response hook."""
        self._chunks = chunks = []
        read = response.iter_bytes

        def copying(*arguments: Any, **options: Any) -> Iterator[bytes]:
            for chunk in read(*arguments, **options):
                chunks.append(chunk)
                yield chunk

        response.iter_bytes = copying

    def documents(self) -> list[dict[str, Any]]:
        """The reply, or each event of a streamed one."""
        body = b"".join(self._chunks)
        events = [line[5:] for line in body.splitlines() if line.startswith(b"data:")]
        documents = []
        for text in events or [body]:
            with suppress(ValueError):
                documents.append(json.loads(text))
        return [document for document in documents if isinstance(document, dict)]


def ending_of(choice: Any, documents: list[dict[str, Any]]) -> tuple[str, str]:
    """How an answer ended. `whole`, `cut`, `broken`, `filtered` or `refused`, and the reason that was given."""
    refusal = getattr(getattr(choice, "message", None), "refusal", None) or next(_refusals(documents), "")
    if refusal:
        return "refused", str(refusal)[:500]
    stated = [getattr(choice, "finish_reason", None), *_stated_reasons(documents)]
    reasons = [str(reason).lower() for reason in stated if reason]
    for ending, words in _REASONS.items():
        for reason in reasons:
            if reason in words.split():
                return ending, "" if ending == "refused" else reason
    return "whole", ""


def _stated_reasons(documents: list[dict[str, Any]]) -> Iterator[Any]:
    for document in documents:
        # Chat completions, then Gemini, Anthropic and OpenAI's Responses.
        yield _at(document, "choices", 0, "native_finish_reason")
        yield _at(document, "candidates", 0, "finishReason")
        yield "content_filter" if _at(document, "promptFeedback", "blockReason") else None
        yield document.get("stop_reason") or _at(document, "delta", "stop_reason")
        yield _at(document, "response", "status")
        yield _at(document, "response", "incomplete_details", "reason")
    events = {str(document.get("type")) for document in documents}
    streamed = any(event.startswith("response.") for event in events)
    if streamed and not events & {"response.completed", "response.incomplete"}:
        yield "unfinished"


def _refusals(documents: list[dict[str, Any]]) -> Iterator[str]:
    for document in documents:
        for part in _at(document, "item", "content") or ():
            if refusal := _at(part, "refusal"):
                yield refusal


def _at(value: Any, *path: str | int) -> Any:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return None
    return value
