"""What a front end holds: a connection to one profile, and who it speaks for."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol, Self, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from engine.api.core.actor import Actor, Masking
from engine.api.core.events import Event
from engine.storage.files import new_id

AnyEvent = TypeVar("AnyEvent", bound=Event)


class Request(Struct, frozen=True):
    """One call of a use case."""

    name: str
    """Such as `crons.pause`."""
    actor: Actor
    task: str
    """The id by which it can be followed and stopped. Empty if nobody will."""
    arguments: tuple[Any, ...]
    options: dict[str, Any]


class Subscription(Protocol):
    def close(self) -> None: ...


class Connection(Protocol):
    """The way to the engine: in this process, or through the serialised form."""

    address: str
    """As `--remote` takes it. Empty for this machine."""

    def call(self, request: Request) -> Any: ...

    def subscribe(self, kind: type[AnyEvent], actor: Actor, listener: Callable[[AnyEvent], object]) -> Subscription: ...

    def stop_task(self, task: str) -> None: ...

    def local_file(self, file_id: str) -> Path: ...

    def open_profile(self, name: str) -> "Connection": ...

    def now(self) -> float: ...

    def reconnect(self) -> None: ...

    def close(self) -> None: ...


class Api:
    """The first argument of every use case, as in `crons.pause(api, job)`. Calls block, on any thread."""

    def __init__(self, connection: Connection, actor: Actor, task: str = "") -> None:
        self.connection = connection
        self.actor = actor
        self.task = task

    @property
    def is_remote(self) -> bool:
        """The engine has a machine or a process of its own, and its runs outlive this connection."""
        return bool(self.connection.address)

    def now(self) -> float:
        """The time by the engine's clock, which all of its times are by. It makes no call."""
        return self.connection.now()

    def reconnect(self) -> None:
        """Try a lost link again now."""
        self.connection.reconnect()

    def as_agent(self, chat: str = "") -> "Api":
        """For whatever a model or a chat asks for, whoever started this process."""
        return Api(self.connection, replace(self.actor, kind="agent", chat=chat or self.actor.chat), self.task)

    def masked_as(self, masking: Masking) -> "Api":
        """With `none`, the secrets themselves come, from another machine too: for when the user asks to see one."""
        return Api(self.connection, replace(self.actor, masking=masking, takes_stand_ins=False), self.task)

    def revealing(self) -> "Api":
        """For what is edited, or masked only on screen. A window on another machine gets stand-ins for its secrets."""
        return Api(self.connection, replace(self.actor, masking="none"), self.task)

    def new_task(self) -> "Api":
        """For long work. `stop` ends the calls made with it, and their Progress events carry its `task`."""
        return Api(self.connection, self.actor, new_id("task", 12))

    def stop(self) -> None:
        """Its calls raise Cancelled, also those that have yet to start."""
        self.connection.stop_task(self.task)

    def subscribe(self, kind: type[AnyEvent], listener: Callable[[AnyEvent], object]) -> Subscription:
        """`listener` is called on one of the engine's threads, and must not block it."""
        return self.connection.subscribe(kind, self.actor, listener)

    def local_file(self, file_id: str) -> Path:
        """A file on this machine with the bytes of one of a run's, a pin's or the uploads' files."""
        return self.connection.local_file(file_id)

    def in_profile(self, name: str, read_only: bool = False) -> "Api":
        """A connection of its own, to another profile of the same home."""
        return Api(self.connection.open_profile(name), replace(self.actor, read_only=read_only))

    def close(self) -> None:
        self.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *fault: object) -> None:
        self.close()
