"""Counts the requests that go to a model while a tool runs, whichever part of Hermes sends them."""

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, wraps
from typing import Any

_MODEL_PATH = re.compile(
    r"(/completions|/responses|/v1/messages|/embeddings|/images/(generations|edits)|/audio/\w+|/api/(chat|generate)"
    r"|:(stream)?generateContent|/converse(-stream)?|/invoke(-with-response-stream)?)/?$",
    re.IGNORECASE,
)


class Tally:
    def __init__(self) -> None:
        self.requests = 0
        self.pool = _pool_of_this_thread()


_own: ContextVar[Tally | None] = ContextVar("clew_tally", default=None)
before_request: ContextVar[Callable[[], None] | None] = ContextVar("clew_before_request", default=None)
"""Is called before each request to a model that is not a tool's. To raise there is to hold the request back."""
_open: set[Tally] = set()


@contextmanager
def counting(own_only: bool = False) -> Iterator[Tally]:
    """`own_only` leaves out the requests of helper threads, where those may be an agent's, which are counted anyway."""
    tally = Tally()
    token = _own.set(tally)
    if not own_only:
        _open.add(tally)
    try:
        yield tally
    finally:
        _open.discard(tally)
        _own.reset(token)


@cache
def watch_requests() -> None:
    """The OpenAI, Anthropic and Gemini clients all send through httpx."""
    import httpx

    for client in (httpx.Client, httpx.AsyncClient):
        setattr(client, "send", _watched(client.send))  # noqa: B010 - a plain assignment fails type checks


def _watched(send: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(send)
    def watched(client: Any, request: Any, **options: Any) -> Any:
        if request.method == "POST" and _MODEL_PATH.search(request.url.path):
            if (announce := before_request.get()) and not _own.get():
                announce()
            _count()
        return send(client, request, **options)

    return watched


def _count() -> None:
    # Another bridge call's request is that call's own. One from a helper thread may be any running tool's,
    # and counts for each of them: too many is a better mistake than a false zero.
    own, pool = _own.get(), _pool_of_this_thread()
    for tally in [own] if own else [tally for tally in list(_open) if tally.pool != pool]:
        tally.requests += 1


def _pool_of_this_thread() -> str:
    return threading.current_thread().name.rpartition("_")[0]
