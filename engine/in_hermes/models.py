"""Asks a model through Hermes' provider set-up, so that Clew never holds a key."""

import importlib.util
import sys
import threading
from contextlib import suppress
from typing import Any

from .calls import BridgeCall, Refusal, method
from .endings import Overheard, ending_of

_resolving = threading.Lock()
_REJECTED = "provider_refused"
"""The code of a failure that another attempt would meet again."""
_PASSING_STATUSES = (408, 409, 425, 429)


@method
def complete(
    call: BridgeCall,
    messages: list[dict[str, Any]],
    model: str = "",
    provider: str = "",
    temperature: float | None = None,
    max_tokens: int | None = None,
    timeout_s: float = 120,
    response_format: dict[str, Any] | None = None,
) -> dict[str, Any]:
    client, model, provider = _client(provider, model)
    limit = "max_completion_tokens" if "api.openai.com" in str(getattr(client, "base_url", "")) else "max_tokens"
    wanted = {"temperature": temperature, limit: max_tokens, "response_format": response_format}
    options = {key: value for key, value in wanted.items() if value is not None}
    if hasattr(client, "with_options"):
        # Retrying is the flow's decision.
        client = client.with_options(max_retries=0)
    # Each call has a client of its own, so Stop hangs up on it alone.
    connection, overheard = _Connection(), Overheard()
    for http in _http_clients(client):
        http.event_hooks["request"].append(connection.watch)
        http.event_hooks["response"].append(overheard.listen)
    call.on_cancel = connection.hang_up
    call.stop_if_cancelled()
    try:
        reply = client.chat.completions.create(model=model, messages=messages, timeout=timeout_s, **options)
    except Exception as error:
        code = _REJECTED if _is_rejection(error) else "provider"
        if response_format and _may_reject_format(error):
            code = "format_rejected"
        raise Refusal(f"{model} did not answer: {_cause(error)}", code) from None
    if not hasattr(reply, "choices"):
        raise Refusal(f"{model} sent no answer.", "provider")
    choice = reply.choices[0] if reply.choices else None
    ending, reason = ending_of(choice, overheard.documents())
    usage = getattr(reply, "usage", None)
    return {
        "text": _text_of(getattr(choice, "message", None)),
        "ending": ending,
        "reason": reason,
        "asked": model,
        "model": getattr(reply, "model", None) or model,
        "provider": provider,
        "input_tokens": getattr(usage, "prompt_tokens", None),
        "output_tokens": getattr(usage, "completion_tokens", None),
        "cost_usd": stated_cost(usage),
    }


def stated_cost(usage: Any) -> Any:
    """In dollars, where the provider says."""
    cost = getattr(usage, "cost", None)
    return cost.get("total_cost") if isinstance(cost, dict) else cost


@method
def names(call: BridgeCall) -> list[str]:
    """The models that the main provider has, as `hermes model` would list them."""
    from hermes_cli.models import provider_model_ids

    return [str(name) for name in provider_model_ids(chosen_model("", "")[0])]


def _http_clients(client: Any) -> set[Any]:
    """The httpx clients in a provider's client, or in the one that Hermes' adapter wraps."""
    import httpx

    holders = [client, *vars(client).values()]
    parts = (part for holder in holders for part in getattr(holder, "__dict__", {}).values())
    return {part for part in parts if isinstance(part, httpx.Client)}


def _text_of(message: Any) -> str:
    content = getattr(message, "content", None) or ""
    if isinstance(content, list):
        # Some providers send parts, with the model's thinking among them.
        return "".join(part.get("text") or "" for part in content if part.get("type") == "text")
    return str(content)


def _is_rejection(error: Exception) -> bool:
    status, response = getattr(error, "status_code", None), getattr(error, "response", None)
    if isinstance(response, dict):  # Bedrock
        status = response.get("ResponseMetadata", {}).get("HTTPStatusCode")
    return isinstance(status, int) and 400 <= status < 500 and status not in _PASSING_STATUSES


def _may_reject_format(error: Exception) -> bool:
    """Providers have no common words for it, and some local servers answer with a 500."""
    status = getattr(error, "status_code", None)
    names_it = any(word in str(error).lower() for word in ("response_format", "schema", "grammar", "structured"))
    return status in (400, 422) or (names_it and status not in _PASSING_STATUSES)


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


def chosen_model(provider: str, model: str) -> tuple[str, str]:
    """The provider and the model, with Hermes' main ones for what is blank."""
    from hermes_cli.config import load_config

    main = load_config().get("model") or {}
    main = main if isinstance(main, dict) else {"default": main}
    main_provider = str(main.get("provider") or "auto")
    if provider in ("", main_provider):
        provider, model = main_provider, model or str(main.get("default") or main.get("model") or "")
        if not model:
            raise Refusal("Hermes has no model set up. Run `hermes model`.", _REJECTED)
    return provider, model


def _put_off_other_services() -> None:
    """For its chat part, OpenAI's library would import those of all its services: a tenth of a short run's time."""
    name = "openai.resources"
    if "openai" not in sys.modules or name in sys.modules or not (spec := importlib.util.find_spec(name)):
        return
    package = sys.modules[name] = importlib.util.module_from_spec(spec)

    def load_whole(attribute: str) -> Any:
        assert spec.loader
        if not attribute.startswith("__") and vars(package).pop("__getattr__", None):
            spec.loader.exec_module(package)
        return object.__getattribute__(package, attribute)

    vars(package)["__getattr__"] = load_whole
    vars(sys.modules["openai"])["resources"] = package


def _client(provider: str, model: str) -> tuple[Any, str, str]:
    # Hermes' own call_llm, and its "auto" provider, move to another model without saying so.
    from agent.auxiliary_client import resolve_provider_client

    provider, model = chosen_model(provider, model)
    with _resolving:
        client, resolved = resolve_provider_client(provider, model or None)
        _put_off_other_services()
    if client is None:
        raise Refusal(f"Hermes has no working provider {provider!r}. Run `hermes model`.", _REJECTED)
    return client, resolved or model, provider
