"""The one stream of events by which front ends hear of changes."""

import threading
from collections.abc import Callable, Iterator
from typing import Any, ClassVar, Literal, Self

from msgspec import Struct

from engine.bridge.cancellation import Cancellation
from engine.errors import Cancelled

_RESTART_S = 2
_WIND_DOWN_S = 2


class Event(Struct, frozen=True):
    """Something that has changed. Most only say what to ask for again."""

    masks_itself: ClassVar[bool] = False
    """True for one that holds no text of the user's, so that the time of masking it is saved."""

    @classmethod
    def to_catch_up(cls) -> Self | None:
        """What listeners are told when a lost link is back, so that they ask again."""
        return None if cls.__struct_fields__ else cls()


class Progress(Event, frozen=True):
    """News of the long work that has this task id."""

    task: str
    text: str = ""
    done: int = 0
    total: int = 0


ConnectionFault = Literal[
    "", "lost", "unreachable", "no_answer", "program", "login", "host_key", "not_installed", "version", "home"
]


class ConnectionState(Event, frozen=True):
    """How the link to an engine on another machine is. A new listener is told at once. A local one never sends it."""

    status: Literal["connecting", "online", "offline", "failed"]
    """`offline` tries again by itself. `failed` needs the user, and then `Api.reconnect`."""
    fault: ConnectionFault = ""
    detail: str = ""
    """The cause and its remedy."""
    engine_restarted: bool = False
    """The link is back, but to a new engine: the chats of the old one have ended."""


EventSource = Callable[[type[Event], Cancellation], Iterator[Event]]


class EventStream:
    """Hands each event to those who listen for its kind. A kind's watcher runs for as long as anybody listens."""

    def __init__(self, watch: EventSource) -> None:
        self._watch = watch
        self._lock = threading.Lock()
        self._listeners: dict[type[Event], list[Callable[[Any], object]]] = {}
        self._watchers: dict[type[Event], Cancellation] = {}
        self._threads: list[threading.Thread] = []

    def publish(self, event: Event) -> None:
        for listener in self._listeners.get(type(event), ()):
            listener(event)

    def add(self, kind: type[Event], listener: Callable[[Any], object], watched: bool) -> None:
        with self._lock:
            # A new list, since `publish` may be going through the old one.
            self._listeners[kind] = [*self._listeners.get(kind, ()), listener]
            if watched and kind not in self._watchers:
                stop = self._watchers[kind] = Cancellation()
                thread = threading.Thread(target=self._run, args=(kind, stop), name=kind.__name__, daemon=True)
                self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
                thread.start()

    def remove(self, kind: type[Event], listener: Callable[[Any], object]) -> None:
        with self._lock:
            self._listeners[kind] = [other for other in self._listeners.get(kind, ()) if other is not listener]
            if not self._listeners[kind] and (stop := self._watchers.pop(kind, None)):
                stop.cancel()

    def close(self) -> None:
        with self._lock:
            self._listeners.clear()
            while self._watchers:
                self._watchers.popitem()[1].cancel()
        for thread in self._threads:
            thread.join(_WIND_DOWN_S)

    def _run(self, kind: type[Event], stop: Cancellation) -> None:
        while not stop.cancelled:
            try:
                for event in self._watch(kind, stop):
                    self.publish(event)
                return
            except Cancelled:
                return
            except Exception:
                import logging

                # A disk that is away for a moment must not leave a page deaf for good.
                logging.getLogger(__name__).exception("Watching for %s failed", kind.__name__)
                stop.wait(_RESTART_S)
