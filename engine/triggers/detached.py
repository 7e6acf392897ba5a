"""Runs that outlive whoever asked for them: each has a process of its own."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct

from engine.errors import ClewError, Conflict, Refused
from engine.home.clew_command import clew_command, clew_environment
from engine.storage.locks import locked
from engine.workspace import Workspace

if TYPE_CHECKING:
    import subprocess

MAX_AT_ONCE = 24


class RunRequest(Struct, frozen=True):
    """A run that an agent asks for. It has no field that could bring a person, or a person's answer."""

    flow: str = ""
    inputs: dict[str, Any] = {}
    to_node: str | None = None
    fresh: bool = False
    from_node: str | None = None
    resume: str = ""
    redo: list[str] = []
    dry_run: bool = False
    max_calls: int | None = None


def spawn(workspace: Workspace, words: list[str], data: bytes = b"", heard: bool = False) -> "subprocess.Popen[bytes]":
    """Starts Clew apart from this process, its streams and its signals."""
    import subprocess

    from engine.bridge.locate import child_environment

    process = subprocess.Popen(
        [*clew_command(workspace.home), *words],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE if heard else subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=child_environment() | clew_environment(),
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    assert process.stdin
    with suppress(OSError), process.stdin as stream:
        stream.write(data)
    threading.Thread(target=process.wait, name="reaper", daemon=True).start()
    return process


def hand_over(workspace: Workspace, request: RunRequest) -> str:
    """Has a new process carry out the request, and gives the line that it answers with."""
    process = spawn(workspace, ["agent", "work"], msgspec.json.encode(request), heard=True)
    assert process.stdout
    with process.stdout as stream:
        line = stream.readline()
    if not line:
        raise ClewError(f"The run's process ended with status {process.wait()} before it began.")
    return line.decode().strip()


@contextmanager
def slot(workspace: Workspace) -> Iterator[None]:
    """Holds one of the places for runs of agents and routes. Each may start a Hermes of its own."""
    with ExitStack() as held:
        for number in range(MAX_AT_ONCE):
            with suppress(Conflict):
                held.enter_context(locked(workspace.data_dir / "locks" / f"run-{number}.lock", 0))
                break
        else:
            raise Refused(f"{MAX_AT_ONCE} runs from chats and webhooks are under way. Wait for one to end.")
        yield
