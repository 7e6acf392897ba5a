"""Webhook events that wait on disk for their turn. Hermes has answered the sender, who will not send them again."""

import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from engine.errors import Conflict, Refused
from engine.storage.files import new_id, write_atomic
from engine.storage.locks import locked
from engine.triggers.detached import slot
from engine.triggers.scripts import Link
from engine.workspace import Workspace

MAX_QUEUED = 2000
_PAUSE_S = 0.5


class WebhookEvent(Struct, frozen=True):
    link: Link
    payload: str


EventHandler = Callable[[WebhookEvent, Callable[[], None]], None]
"""It calls its second argument once a run's record holds the event. Until then a kill leaves the event waiting."""


def enqueue(workspace: Workspace, event: WebhookEvent) -> None:
    if len(_queued(workspace)) >= MAX_QUEUED:
        raise Refused(f"{MAX_QUEUED:,} webhook events are waiting for their turn already.")
    write_atomic(_folder(workspace) / f"{new_id(f'{time.time_ns():020}', 6)}.json", msgspec.json.encode(event))


def work_off(workspace: Workspace, handle: EventHandler) -> None:
    """Handles events, oldest first, until none is left. When all slots are taken, only one process stays to wait."""
    while _queued(workspace):
        with ExitStack() as held:
            try:
                held.enter_context(slot(workspace))
            except Refused:
                if _waited(workspace):
                    continue
                return
            # Any that are left are in the hands of other processes.
            if not any(_handled(path, handle) for path in _queued(workspace)):
                return


def _waited(workspace: Workspace) -> bool:
    """Wait a moment for a slot. Gives False at once if another process is the one that waits."""
    with suppress(Conflict), locked(workspace.data_dir / "locks" / "webhook-waiter.lock", 0):
        time.sleep(_PAUSE_S)
        return True
    return False


def _handled(path: Path, handle: EventHandler) -> bool:
    """False if another process has this event, or had it."""
    lock = path.with_suffix(".lock")
    with ExitStack() as held:

        def remove() -> None:
            path.unlink(missing_ok=True)
            held.close()
            with suppress(OSError):
                lock.unlink()

        try:
            held.enter_context(locked(lock, 0))
            event = msgspec.json.decode(path.read_bytes(), type=WebhookEvent)
        except Conflict:
            return False
        except (FileNotFoundError, msgspec.DecodeError):
            with suppress(FileNotFoundError):
                path.rename(path.with_suffix(".damaged"))
            remove()
            return False
        handle(event, remove)
        return True


def _queued(workspace: Workspace) -> list[Path]:
    return sorted(_folder(workspace).glob("*.json"))


def _folder(workspace: Workspace) -> Path:
    return workspace.data_dir / "webhook-queue"
