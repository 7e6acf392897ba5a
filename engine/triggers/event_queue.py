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


def enqueue(workspace: Workspace, event: WebhookEvent) -> None:
    if len(_queued(workspace)) >= MAX_QUEUED:
        raise Refused(f"{MAX_QUEUED:,} webhook events are waiting for their turn already.")
    write_atomic(_folder(workspace) / f"{new_id(f'{time.time_ns():020}', 6)}.json", msgspec.json.encode(event))


def work_off(workspace: Workspace, handle: Callable[[WebhookEvent], None]) -> None:
    """Handles events, oldest first, until none is left. When all slots are taken, only one process stays to wait."""
    while _queued(workspace):
        with ExitStack() as held:
            try:
                held.enter_context(slot(workspace))
            except Refused:
                if _waited(workspace):
                    continue
                return
            if event := _take_oldest(workspace):
                handle(event)


def _waited(workspace: Workspace) -> bool:
    """Wait a moment for a slot. Gives False at once if another process is the one that waits."""
    with suppress(Conflict), locked(workspace.data_dir / "locks" / "webhook-waiter.lock", 0):
        time.sleep(_PAUSE_S)
        return True
    return False


def _take_oldest(workspace: Workspace) -> WebhookEvent | None:
    with locked(workspace.data_dir / "locks" / "webhook-queue.lock"):
        for path in _queued(workspace):
            try:
                event = msgspec.json.decode(path.read_bytes(), type=WebhookEvent)
            except msgspec.DecodeError:
                path.rename(path.with_suffix(".damaged"))
            else:
                path.unlink()
                return event
    return None


def _queued(workspace: Workspace) -> list[Path]:
    return sorted(_folder(workspace).glob("*.json"))


def _folder(workspace: Workspace) -> Path:
    return workspace.data_dir / "webhook-queue"
