"""What a bridge method is given, and how it is declared."""

import importlib
import threading
from collections.abc import Callable
from contextlib import suppress
from queue import SimpleQueue
from typing import Any, TypeVar

Method = TypeVar("Method", bound=Callable[..., Any])


class Refusal(Exception):
    """An expected failure: its message goes to the user as it is."""

    def __init__(self, message: str, code: str = "refused") -> None:
        super().__init__(message)
        self.code = code


class HermesChanged(Refusal):
    """Hermes lacks something that Clew relies on. The message says what, as in "it has no X"."""


class BridgeCall:
    def __init__(self, call_id: int, send: Callable[[dict[str, Any]], None]) -> None:
        self.id = call_id
        self._send = send
        self.cancelled = threading.Event()
        self.on_cancel: Callable[[], object] = lambda: None
        self.on_answer: Callable[[bool], object] = lambda approved: None
        self.replies: SimpleQueue[Any] = SimpleQueue()
        self._reporting = threading.Lock()

    def ask(self, approval: dict[str, Any]) -> None:
        self._send({"id": self.id, "approval": approval})

    def report(self, news: dict[str, Any]) -> Any:
        """Tell Clew something midway, and wait for its reply. That is None once the call is cancelled."""
        with self._reporting:
            if self.cancelled.is_set():
                return None
            self._send({"id": self.id, "report": news})
            return self.replies.get()

    def cancel(self) -> None:
        self.cancelled.set()
        self.replies.put(None)
        with suppress(Exception):
            self.on_cancel()

    def stop_if_cancelled(self) -> None:
        if self.cancelled.is_set():
            raise Refusal("Stopped.", "cancelled")


def method(function: Method) -> Method:
    """Offer `function(call, **params)` to Clew."""
    function.__dict__["is_bridge_method"] = True
    return function


def moved(name: str, *modules: str) -> Any:
    """A Hermes function that lives in different modules in different releases."""
    for module in modules:
        with suppress(ImportError, AttributeError):
            return getattr(importlib.import_module(module), name)
    raise HermesChanged(f"it has no {name}")
