"""What a use case is given: the open profile, and who is asking."""

import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from engine.api.core.actor import Actor
from engine.api.core.events import Event, EventStream, Progress
from engine.bridge.cancellation import Cancellation
from engine.errors import Refused
from engine.home.profiles import Home
from engine.home.secrets import mask_secrets_of

if TYPE_CHECKING:
    from engine.workspace import Workspace

Part = TypeVar("Part")
Watcher = Callable[["OpenProfile", Cancellation], Iterator[Event]]
AnyWatcher = TypeVar("AnyWatcher", bound=Watcher)
WATCHERS: dict[type[Event], Watcher] = {}


def watches(kind: type[Event]) -> Callable[[AnyWatcher], AnyWatcher]:
    """Marks a generator of this kind of event. It runs on a thread for as long as anybody listens."""

    def register(watcher: AnyWatcher) -> AnyWatcher:
        WATCHERS[kind] = watcher
        return watcher

    return register


class OpenProfile:
    """All that the engine keeps in memory for one connection."""

    def __init__(self, home: Home, workspace: "Workspace | None" = None, client_machine: str = "") -> None:
        self.home = home
        self.client_machine = client_machine
        """The name of the front end's machine. Empty if the front end is in this process."""
        mask_secrets_of(home.root)
        self.events = EventStream(lambda kind, stop: WATCHERS[kind](self, stop))
        self._workspace = workspace
        self._lock = threading.RLock()
        self._parts: dict[Callable[..., Any], Any] = {}

    @property
    def workspace(self) -> "Workspace":
        """Loaded when it is first needed, since a command such as `cron list` does without it."""
        with self._lock:
            if self._workspace is None:
                from engine.workspace import Workspace

                self._workspace = Workspace(self.home)
            return self._workspace

    @property
    def has_workspace(self) -> bool:
        return self._workspace is not None

    def part(self, make: Callable[["OpenProfile"], Part]) -> Part:
        """The one object that `make` gives for this profile, such as an index. Its `close`, if any, is called last."""
        with self._lock:
            if make not in self._parts:
                self._parts[make] = make(self)
            return self._parts[make]

    def leave(self) -> None:
        """The front end has gone, and its runs go on. A part that is only for it ends in its `leave`."""
        self.events.close()
        for part in list(self._parts.values()):
            if hasattr(part, "leave"):
                part.leave()

    def close(self) -> None:
        self.events.close()
        for part in reversed(list(self._parts.values())):
            if hasattr(part, "close"):
                part.close()
        self._parts.clear()
        if self._workspace:
            self._workspace.close()


class Context:
    """One call of a use case."""

    def __init__(self, profile: OpenProfile, actor: Actor, task: str, cancellation: Cancellation) -> None:
        self.profile = profile
        self.home = profile.home
        self.actor = actor
        self.cancellation = cancellation
        """Hand it to whatever may take long."""
        self._task = task

    @property
    def workspace(self) -> "Workspace":
        return self.profile.workspace

    def publish(self, event: Event) -> None:
        self.profile.events.publish(event)

    def report(self, text: str = "", done: int = 0, total: int = 0) -> None:
        """Tell whoever follows this call how far it is."""
        if self._task:
            self.publish(Progress(self._task, text, done, total))

    def require_person(self) -> None:
        if self.actor.is_agent:
            raise Refused("An agent can't do this. Ask the user to do it, in Clew's window or at a terminal.")
        if not self.actor.is_person:
            raise Refused("This needs a person's answer. Run it at a terminal, or use the window.")

    def require_writable(self) -> None:
        if self.actor.read_only:
            raise Refused(f"The profile {self.home.profile} is open read-only. Nothing was changed.")
