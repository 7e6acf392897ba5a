"""The connection to an engine in this process. Every call passes here, where its result and its error are masked."""

import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from engine.api.core.actor import Actor
from engine.api.core.client import AnyEvent, Api, Request, Subscription
from engine.api.core.context import WATCHERS, Context, OpenProfile
from engine.api.core.events import Event, EventStream
from engine.api.core.masking import masked, masked_error
from engine.api.core.use_case import use_case_named
from engine.bridge.cancellation import Cancellation
from engine.errors import ClewError, Refused
from engine.home.journal.authors import ChangeAuthor, writing_as
from engine.home.profiles import find_home

# Where the files of media values lie, in Clew's data folder.
_MEDIA_FOLDERS = ("runs", "pins", "uploads")
_TASKS_REMEMBERED = 1000


def open_api(actor: Actor, home: str | None = None, profile: str | None = None, demo: bool = False) -> Api:
    """Open a profile on this machine. With no Hermes home here, the demo home stands in."""
    found = None if demo else find_home(home, profile)
    if found is None:
        from engine.demo.home import demo_home

        found = demo_home().with_profile(profile) if profile else demo_home()
    return Api(LocalConnection(OpenProfile(found)), actor)


def has_home() -> bool:
    """Whether this machine has a Hermes home, so that the demo would not stand in for it."""
    return find_home() is not None


class LocalConnection:
    address = ""

    def __init__(self, profile: OpenProfile) -> None:
        self.profile = profile
        self._lock = threading.Lock()
        self._tasks: dict[str, Cancellation] = {}
        self._last_masked: tuple[Event | None, str, Any] = (None, "", None)

    def call(self, request: Request, cancellation: Cancellation | None = None) -> Any:
        """`cancellation` stops a call that has no task."""
        use_case = use_case_named(request.name)
        cancellation = self._cancellation_of(request.task) if request.task or not cancellation else cancellation
        context = Context(self.profile, request.actor, request.task, cancellation)
        try:
            context.cancellation.raise_if_cancelled()
            with writing_as(ChangeAuthor(request.actor.kind, in_clew=True, chat=request.actor.chat)):
                result = use_case.within(context, *request.arguments, **request.options)
        except (ClewError, OSError) as error:
            raise masked_error(error, request.actor) from None
        return result if use_case.masks_itself else masked(result, request.actor)

    def subscribe(self, kind: type[AnyEvent], actor: Actor, listener: Callable[[AnyEvent], object]) -> Subscription:
        def hear(event: AnyEvent) -> None:
            listener(event if kind.masks_itself else self._masked_event(event, actor))

        self.profile.events.add(kind, hear, watched=kind in WATCHERS)
        return _Listening(self.profile.events, kind, hear)

    def stop_task(self, task: str) -> None:
        self._cancellation_of(task).cancel()

    def local_file(self, file_id: str) -> Path:
        data_dir = self.profile.home.data_dir.resolve()
        path = (data_dir / file_id).resolve()
        if not any(path.is_relative_to(data_dir / folder) for folder in _MEDIA_FOLDERS):
            raise Refused(f"{file_id} is no file of a run, a pin or the uploads.")
        return path

    def open_profile(self, name: str) -> "LocalConnection":
        return LocalConnection(OpenProfile(self.profile.home.with_profile(name), None, self.profile.client_machine))

    def now(self) -> float:
        return time.time()

    def reconnect(self) -> None:
        """There is no link to lose."""

    def close(self) -> None:
        for cancellation in list(self._tasks.values()):
            cancellation.cancel()
        self.profile.close()

    def _masked_event(self, event: AnyEvent, actor: Actor) -> AnyEvent:
        """Several parts of a window hear the same event, which may be large. It is masked once for them all."""
        last_event, last_masking, shown = self._last_masked
        if event is not last_event or actor.masking_in_force != last_masking:
            shown = masked(event, actor)
            self._last_masked = (event, actor.masking_in_force, shown)
        return shown

    def _cancellation_of(self, task: str) -> Cancellation:
        if not task:
            return Cancellation()
        with self._lock:
            # Moved to the end, so that the task which is forgotten is the one longest out of use.
            cancellation = self._tasks[task] = self._tasks.pop(task) if task in self._tasks else Cancellation()
            if len(self._tasks) > _TASKS_REMEMBERED:
                del self._tasks[next(iter(self._tasks))]
        return cancellation


class _Listening:
    def __init__(self, stream: EventStream, kind: type[Event], listener: Callable[[Any], object]) -> None:
        self.close = lambda: stream.remove(kind, listener)
