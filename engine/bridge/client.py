"""One long-lived child in Hermes' Python, serving many calls at once."""

import itertools
import threading
from collections.abc import Callable
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any, Literal

from engine.bridge.cancellation import Cancellation
from engine.errors import Cancelled, ClewError, explain

if TYPE_CHECKING:
    from engine.bridge.child import Child
    from engine.bridge.locate import Runtime

BridgeState = Literal["idle", "starting", "ready", "missing", "crashed"]
Approver = Callable[[dict[str, Any]], bool]


class HermesError(ClewError):
    """Hermes answered, and the answer is a failure."""

    def __init__(self, message: str, code: str = "hermes") -> None:
        super().__init__(message)
        self.code = code


class BridgeLost(ClewError):
    """The call may or may not have had its effect."""

    code = "bridge_lost"


class Bridge:
    """Starts at the first call, and again at the next call after a crash."""

    def __init__(self, home: Path, find_runtime: Callable[[], "Runtime"]) -> None:
        self._home = home
        self.find_runtime = find_runtime
        self._lock = threading.Lock()
        self._ids = itertools.count(1)
        self._child: Child | None = None
        self.state: BridgeState = "idle"
        self.detail = ""
        """Hermes' version when it is ready; otherwise what went wrong."""
        self.listeners: list[Callable[[], None]] = []
        """Told of each change of state, from any thread."""
        self._for_agents: Bridge | None = None

    @property
    def for_agents(self) -> "Bridge":
        """A second child. The first lifts the limits and the masking of tools' results, which a model needs."""
        with self._lock:
            self._for_agents = self._for_agents or Bridge(self._home, self.find_runtime)
            return self._for_agents

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child and self._child.alive else None

    def call(
        self,
        method: str,
        params: dict[str, Any] | None = None,
        *,
        cancellation: Cancellation | None = None,
        approve: Approver | None = None,
        on_report: Callable[[dict[str, Any]], Any] = lambda report: None,
        timeout_s: float | None = 120,
    ) -> Any:
        """Run `<module>.<function>` of `engine.in_hermes`. With no `approve`, every approval is a no.

        The function waits for what `on_report` gives for each of its reports.
        """
        inbox: SimpleQueue[dict[str, Any]] = SimpleQueue()
        cancellation = cancellation or Cancellation()
        child, call_id = self._running(), next(self._ids)
        with child.expecting(call_id, inbox), cancellation.waking(lambda: inbox.put({"cancelled": True})):
            child.send({"id": call_id, "method": method, "params": params or {}})
            try:
                while "approval" in (reply := inbox.get(timeout=timeout_s)) or "report" in reply:
                    if "report" in reply:
                        child.send({"id": call_id, "reply": on_report(reply["report"])})
                    else:
                        approved = approve is not None and approve(reply["approval"]) is True
                        child.send({"id": call_id, "approved": approved})
                if "cancelled" in reply:
                    raise Cancelled("Stopped.")
            except Empty:
                child.send({"id": call_id, "cancel": True})
                raise BridgeLost(f"Hermes did not answer within {timeout_s:g} s.") from None
            except BaseException:
                child.send({"id": call_id, "cancel": True})
                raise
        if "lost" in reply:
            raise BridgeLost(reply["lost"])
        if "error" in reply:
            cause = explain(OSError(*reply["os_error"])) if "os_error" in reply else reply["error"]
            raise HermesError(cause, reply["code"])
        return reply["result"]

    def close(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        if self._for_agents:
            self._for_agents.close()
        if child:
            child.close()
            self._announce("idle", "")

    def _running(self) -> "Child":
        with self._lock:
            if self._child is None or not self._child.alive:
                from engine.bridge.child import Child

                try:
                    runtime = self.find_runtime()
                except ClewError as error:
                    self._announce("missing", str(error))
                    raise
                self._announce("starting", "")
                self._child = Child(runtime, self._home, self._announce)
            return self._child

    def _announce(self, state: BridgeState, detail: str) -> None:
        self.state, self.detail = state, detail
        for listener in list(self.listeners):
            listener()
