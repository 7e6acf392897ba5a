"""The Hermes behind a profile: starting it, and what works with it."""

from collections.abc import Iterator
from queue import SimpleQueue

from msgspec import Struct

from engine.api.core.context import Context, OpenProfile, watches
from engine.api.core.events import Event
from engine.api.core.use_case import command, query
from engine.bridge.cancellation import Cancellation
from engine.bridge.client import BridgeState
from engine.in_hermes.needs import NEEDS
from engine.workspace import Workspace


class BrokenNeed(Struct, frozen=True):
    """Something that Clew needs of Hermes, and that this Hermes does not give."""

    title: str
    message: str


class HermesState(Event, frozen=True):
    """Also the event of each change."""

    state: BridgeState
    detail: str
    """Hermes' version when it is ready, and otherwise what went wrong."""
    broken: list[BrokenNeed]


@query()
def state(context: Context) -> HermesState:
    """How Hermes is now. It is not started."""
    return _state_of(context.workspace)


@command()
def start(context: Context, restart: bool = False) -> HermesState:
    """Start Hermes, list its tools, and try what Clew needs of it. A restart makes it read its settings again."""
    if restart:
        context.workspace.bridge.close()
    context.workspace.try_hermes(context.cancellation)
    return _state_of(context.workspace)


@watches(HermesState)
def _watch(profile: OpenProfile, stop: Cancellation) -> Iterator[HermesState]:
    news: SimpleQueue[None] = SimpleQueue()
    listeners = profile.workspace.bridge.listeners
    listeners.append(wake := lambda: news.put(None))
    try:
        with stop.waking(wake):
            while not stop.cancelled:
                yield _state_of(profile.workspace)
                news.get()
    finally:
        listeners.remove(wake)


def _state_of(workspace: Workspace) -> HermesState:
    broken = [BrokenNeed(NEEDS[name].title, message) for name, message in workspace.toolbox.broken.items()]
    return HermesState(workspace.bridge.state, workspace.bridge.detail, broken)
