"""Asks a model through Hermes' provider set-up, so that Clew never holds a key."""

import threading
from contextlib import suppress
from typing import Any

from .calls import Call, Refusal, method

_resolving = threading.Lock()


@method
def complete(
    call: Call,
    messages: list[dict[str, Any]],
    model: str = "",
    provider: str = "",
    temperature: float | None = None,
    max_tokens: int | None = None,
    timeout_s: float = 120,
) -> dict[str, Any]:
    client, model, provider = _client(provider, model)
    limit = "max_completion_tokens" if "api.openai.com" in str(getattr(client, "base_url", "")) else "max_tokens"
    options = {key: value for key, value in (("temperature", temperature), (limit, max_tokens)) if value is not None}
    if hasattr(client, "with_options"):
        # Retrying is the flow's decision. Each call has a client of its own, so Stop hangs up on it alone.
        client = client.with_options(max_retries=0)
        connection = _Connection()
        client._client.event_hooks["request"].append(connection.watch)
        call.on_cancel = connection.hang_up
    call.stop_if_cancelled()
    try:
        reply = client.chat.completions.create(model=model, messages=messages, timeout=timeout_s, **options)
    except Exception as error:
        raise Refusal(f"{model} did not answer: {_cause(error)}", "provider") from None
    if not getattr(reply, "choices", None):
        raise Refusal(f"{model} sent no answer.", "provider")
    usage = getattr(reply, "usage", None)
    return {
        "text": reply.choices[0].message.content or "",
        "finish": getattr(reply.choices[0], "finish_reason", None),
        "asked": model,
        "model": getattr(reply, "model", None) or model,
        "provider": provider,
        "input_tokens": getattr(usage, "prompt_tokens", None),
        "output_tokens": getattr(usage, "completion_tokens", None),
        "cost_usd": getattr(usage, "cost", None),
    }


def _cause(error: Exception) -> str:
    """The provider's own words, where its client would print the whole reply."""
    body, status = getattr(error, "body", None), getattr(error, "status_code", None)
    return (
        f"{body['message']} (HTTP {status})" if status and isinstance(body, dict) and "message" in body else str(error)
    )


class _Connection:
    """Closing an HTTP client does not wake a thread that is reading from it; shutting its socket does."""

    def __init__(self) -> None:
        self._socket: Any = None

    def watch(self, request: Any) -> None:
        request.extensions["trace"] = self._note

    def hang_up(self) -> None:
        import socket

        with suppress(OSError, AttributeError):
            self._socket.shutdown(socket.SHUT_RDWR)

    def _note(self, event: str, info: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = info["return_value"].get_extra_info("socket")


def _client(provider: str, model: str) -> tuple[Any, str, str]:
    # Hermes' own call_llm, and its "auto" provider, move to another model without saying so.
    from agent.auxiliary_client import resolve_provider_client
    from hermes_cli.config import load_config

    main = load_config().get("model") or {}
    main = main if isinstance(main, dict) else {"default": main}
    main_provider = str(main.get("provider") or "auto")
    if provider in ("", main_provider):
        provider, model = main_provider, model or str(main.get("default") or main.get("model") or "")
        if not model:
            raise Refusal("Hermes has no model set up. Run `hermes model`.", "provider")
    with _resolving:
        client, resolved = resolve_provider_client(provider, model or None)
    if client is None:
        raise Refusal(f"Hermes has no working provider {provider!r}. Run `hermes model`.", "provider")
    return client, resolved or model, provider
