"""Brings the engine's events to the GUI thread."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from app.common.background import Background
from engine.api import Api, Event, Subscription

AnyEvent = TypeVar("AnyEvent", bound=Event)


class Subscriptions:
    """The events that one part of the window listens for. Nothing is heard after `close`."""

    def __init__(self, background: Background) -> None:
        self._background = background
        self._open: list[Subscription] = []

    @property
    def is_listening(self) -> bool:
        return bool(self._open)

    def listen(self, api: Api, kind: type[AnyEvent], handler: Callable[[AnyEvent], object]) -> None:
        """Subscribe to one kind of event.

        `handler` is called on the GUI thread. A burst of an event that has no fields is heard once.
        """
        posted, is_bare = threading.Event(), not kind.__struct_fields__

        def deliver(event: AnyEvent) -> None:
            posted.clear()
            if subscription in self._open:
                handler(event)

        def hear(event: AnyEvent) -> None:
            if not (is_bare and posted.is_set()):
                posted.set()
                self._background.post(partial(deliver, event))

        subscription = api.subscribe(kind, hear)
        self._open.append(subscription)

    def close(self) -> None:
        while self._open:
            self._open.pop().close()
