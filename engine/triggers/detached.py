"""Runs that outlive whoever asked for them: each has a process of its own."""

import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import msgspec
from msgspec import Struct

from engine.bridge.locate import child_environment
from engine.errors import ClewError, Conflict, Refused
from engine.home.clew_command import clew_command, clew_environment
from engine.records.options import RunOptions
from engine.records.view import RunView
from engine.run.limits import refuse_going_round, refuse_steering, refuse_ungranted
from engine.run.runner import Run
from engine.storage.locks import locked
from engine.workspace import Workspace

MAX_AT_ONCE = 24
_SLOWEST_POLL_S = 0.1


class RunRequest(Struct, frozen=True):
    """A run that an agent asks for. It has no field that could bring a person, or a person's answer."""

    flow: str = ""
    inputs: dict[str, Any] = {}
    to_node: str | None = None
    fresh: bool = False
    from_node: str | None = None
    resume: str = ""
    redo: list[str] = []


class Relayed(ClewError):
    """A failure in the run's process."""

    def __init__(self, failure: dict[str, Any]) -> None:
        super().__init__(failure["error"])
        vars(self).update(failure)


def spawn(workspace: Workspace, words: list[str], data: bytes = b"", heard: bool = False) -> "subprocess.Popen[bytes]":
    """Starts Clew apart from this process, its streams and its signals."""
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


def start(workspace: Workspace, order: RunRequest) -> str:
    """Gives the run's id once it is on record. Raises what preparing it raised."""
    process = spawn(workspace, ["agent", "work"], msgspec.json.encode(order), heard=True)
    assert process.stdout
    with process.stdout as stream:
        line = stream.readline()
    if not line:
        raise ClewError(f"The run's process ended with status {process.wait()} before it began.")
    answer = msgspec.json.decode(line)
    if "error" in answer:
        raise Relayed(answer)
    return str(answer["id"])


def prepare(workspace: Workspace, order: RunRequest) -> Run:
    if order.resume:
        header = workspace.runs.header(order.resume)
        if header.status == "waiting":
            raise Refused("That run waits for the user's answer, and carries on once they give it.")
        # The recorded graph may be one that the user never saw, and so must not get the grants of the saved one.
        flow = workspace.library.get(header.flow_id)
        refuse_going_round(workspace.runs.setup(header.id), flow)
        run = workspace.prepare_resume(header.id, flow, redo=order.redo, by_agent=True)
        if header.origin in ("chat", "webhook"):
            refuse_steering(workspace, flow, run)
    else:
        flow = workspace.library.find(order.flow)
        options = RunOptions(
            inputs=order.inputs, from_node=order.from_node, to_node=order.to_node, fresh=order.fresh, origin="chat"
        )
        run = workspace.prepare_run(flow, options)
        refuse_steering(workspace, flow, run)
    refuse_ungranted(workspace, run)
    return run


@contextmanager
def slot(workspace: Workspace) -> Iterator[None]:
    """Each such run may start a Hermes of its own, so a loop of calls must not start them without end."""
    with ExitStack() as held:
        for number in range(MAX_AT_ONCE):
            with suppress(Conflict):
                held.enter_context(locked(workspace.data_dir / "locks" / f"run-{number}.lock", 0))
                break
        else:
            raise Refused(f"{MAX_AT_ONCE} runs from chats and webhooks are under way. Wait for one to end.")
        yield


def work(workspace: Workspace, order: RunRequest, begun: Callable[[str], object]) -> None:
    """The other end of `start`."""
    with slot(workspace):
        run = prepare(workspace, order)
        # The first steps are heard once the run is on record. An empty flow has none.
        run.execute(lambda steps: begun(run.header.id))
        begun(run.header.id)


def wait_for(workspace: Workspace, run_id: str, seconds: float) -> RunView:
    """The run once it has ended or needs a person, or as it is after that long."""
    deadline, pause = time.monotonic() + seconds, 0.002
    while workspace.runs.header(run_id).status == "running" and (left := deadline - time.monotonic()) > 0:
        time.sleep(min(pause, left))
        pause = min(pause * 1.5, _SLOWEST_POLL_S)
    return RunView.load(workspace.runs, run_id)
