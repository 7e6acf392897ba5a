"""One conversation with `hermes acp`, on a thread of its own. No method waits for Hermes."""

import asyncio
import itertools
import subprocess
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

from engine import VERSION
from engine.bridge.child import SERVER
from engine.bridge.locate import child_environment, find_runtime
from engine.chat.edit_history import EditHistory
from engine.chat.events import (
    ChatEvent,
    ChatFailed,
    ChatReady,
    ChatTitled,
    ChatToolCall,
    ChatWarning,
    ContextUsed,
    TextChunk,
    TurnEnded,
    _Json,
    event_of,
    permission_of,
)
from engine.chat.passages import Passages
from engine.chat.plugin import plugin_serves_chats
from engine.errors import ClewError, explain
from engine.home.clew_command import clew_command, clew_environment
from engine.workspace import Workspace

_PROTOCOL = 1
_NO_ACP = 3
_INSTALL_ACP = "This Hermes has no ACP support. Install its `acp` extra; `hermes acp --check` tells when it is there."
_START_S = 120
_GRACE_S = 2
_STOP_S = 10
_NO_WINDOW = getattr(subprocess, "CREATE_NO_WINDOW", 0)


def why_no_chat(workspace: Workspace) -> str:
    """Why this Hermes can't chat. Empty if it can."""
    try:
        command, environment = _launch(workspace, "check")
        done = subprocess.run(
            command, env=environment, input=b"", capture_output=True, timeout=_START_S, creationflags=_NO_WINDOW
        )
    except (ClewError, OSError, subprocess.TimeoutExpired) as error:
        return explain(error)
    return _INSTALL_ACP if done.returncode else ""


def _launch(workspace: Workspace, mode: str) -> tuple[list[str], dict[str, str]]:
    home = workspace.home
    runtime = find_runtime(home.root, workspace.settings.hermes_python)
    command = [runtime.python, "-I", str(SERVER.with_name("launch_acp.py")), mode, home.profile, *runtime.paths]
    return command, child_environment() | {"HERMES_HOME": str(home.path)}


class ChatSession:
    """One chat. Hermes starts with the first message; if it dies, the next starts it again, in the same session."""

    def __init__(self, workspace: Workspace, tell: Callable[[ChatEvent], object]) -> None:
        """`tell` is called on the chat's threads. Each `send` ends in one TurnEnded or one ChatFailed."""
        self._workspace, self._tell = workspace, tell
        self.session_id = ""
        self._process: asyncio.subprocess.Process | None = None
        self._connection: Any = None
        self._turn: asyncio.Task[None] | None = None
        self._watcher: asyncio.Task[None] | None = None
        self._prompting = self._stopping = False
        self._last_words: deque[str] = deque(maxlen=1)
        self._questions: dict[int, asyncio.Future[str]] = {}
        self._numbers = itertools.count()
        self._calls_of_turn: set[str] = set()
        self._passages = Passages(lambda passage: self._tell(passage))
        self._history = EditHistory(workspace.home)
        self._history_thread = ThreadPoolExecutor(1, "chat-history")
        self._loop = asyncio.new_event_loop()
        self._closing = asyncio.Event()
        self._thread = threading.Thread(target=self._serve, name="chat", daemon=True)
        self._thread.start()

    def send(self, text: str) -> None:
        def begin() -> None:
            self._stopping = False
            self._calls_of_turn.clear()
            self._turn = asyncio.create_task(self._take_turn(text))

        self._loop.call_soon_threadsafe(begin)

    def answer(self, question: int, option: str) -> None:
        self._loop.call_soon_threadsafe(self._settle, question, option)

    def cancel(self) -> None:
        asyncio.run_coroutine_threadsafe(self._cancel(), self._loop)

    def close(self, wait: bool = False) -> None:
        self._tell = lambda event: None
        self._loop.call_soon_threadsafe(self._closing.set)
        if wait:
            self._thread.join(2 * _GRACE_S)

    def _serve(self) -> None:
        async def until_closed() -> None:
            await self._closing.wait()
            in_a_turn = self._prompting
            await self._end_process()
            if in_a_turn:
                await self._keep_edits()

        with self._history_thread, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(until_closed())

    async def _take_turn(self, text: str) -> None:
        sent = False
        try:
            if self._process is None or self._process.returncode is not None:
                await asyncio.wait_for(self._start(), _START_S)
            await self._loop.run_in_executor(self._history_thread, self._history.remember_texts)
            sent = self._prompting = True
            request = {"sessionId": self.session_id, "prompt": [{"type": "text", "text": text}]}
            reply = await self._connection.send_request("session/prompt", request)
            outcome: ChatEvent = TurnEnded(str(reply.get("stopReason")))
        except (Exception, asyncio.CancelledError) as error:
            gone = isinstance(error, ConnectionError)
            status = await self._end_process() if gone or not sent else None
            if self._stopping:
                outcome = TurnEnded("cancelled") if sent else ChatFailed("Stopped before it was sent.", sent)
            else:
                outcome = ChatFailed(self._cause_of_exit(status, sent) if gone else _cause(error), sent)
        self._prompting = False
        self._passages.end()
        self._refuse_all()
        if sent:
            await self._keep_edits()
        self._tell(outcome)

    def _keep_edits(self) -> asyncio.Future[None]:
        def keep() -> None:
            for fault in self._history.keep_changes():
                self._tell(ChatWarning(fault))

        return self._loop.run_in_executor(self._history_thread, keep)

    async def _start(self) -> None:
        await self._end_process()
        command, environment = _launch(self._workspace, "serve")
        pipe = subprocess.PIPE
        process = self._process = await asyncio.create_subprocess_exec(
            *command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, creationflags=_NO_WINDOW
        )
        # Slow to import, so it is loaded while Hermes starts.
        from acp.connection import Connection

        assert process.stdin
        connection = self._connection = Connection(self._handle, process.stdin, process.stdout)
        self._watcher = asyncio.create_task(self._read_log(process))
        client = {
            "protocolVersion": _PROTOCOL,
            "clientCapabilities": {},
            "clientInfo": {"name": "clew", "version": VERSION},
        }
        spoken = (await connection.send_request("initialize", client)).get("protocolVersion")
        if spoken != _PROTOCOL:
            raise ClewError(
                f"This Hermes speaks version {spoken} of the Agent Client Protocol, and Clew speaks version "
                f"{_PROTOCOL}. Upgrade the older of the two."
            )
        program, *arguments = clew_command(self._workspace.home)
        variables = [{"name": name, "value": value} for name, value in clew_environment().items()]
        server = {"name": "clew", "command": program, "args": [*arguments, "mcp"], "env": variables}
        setup = {"cwd": str(Path.home()), "mcpServers": [] if plugin_serves_chats(self._workspace.home) else [server]}
        known = self.session_id and await connection.send_request(
            "session/load", setup | {"sessionId": self.session_id}
        )
        session = known or await connection.send_request("session/new", setup)
        self.session_id = session.get("sessionId") or self.session_id
        model = str((session.get("models") or {}).get("currentModelId") or "")
        self._tell(ChatReady(self.session_id, model, resumed=bool(known)))

    async def _handle(self, method: str, params: Any, is_notification: bool) -> _Json | None:
        from acp.exceptions import RequestError

        if method == "session/request_permission":
            number = next(self._numbers)
            question = permission_of(number, params)
            self._questions[number] = answer = self._loop.create_future()
            self._passages.end()
            if self._stopping:
                self._settle(number, "")
            else:
                self._tell(question)
            chosen = await answer
            return {"outcome": {"outcome": "selected", "optionId": chosen} if chosen else {"outcome": "cancelled"}}
        if not is_notification:
            raise RequestError.method_not_found(method)
        event = event_of(params["update"]) if method == "session/update" else None
        if isinstance(event, ChatTitled | ContextUsed):
            self._tell(event)
        elif not self._prompting:
            pass  # Outside a turn, Hermes only repeats what was said before.
        elif isinstance(event, TextChunk):
            self._passages.add(event)
        elif isinstance(event, ChatToolCall):
            self._report_call(event)
        return None

    def _report_call(self, call: ChatToolCall) -> None:
        # News of a call that is already shown does not break into the text below it.
        if call.id not in self._calls_of_turn:
            self._calls_of_turn.add(call.id)
            self._passages.end()
        self._tell(call)
        if call.status in ("completed", "failed"):
            self._keep_edits()

    def _settle(self, question: int, option: str) -> None:
        if (answer := self._questions.pop(question, None)) and not answer.done():
            answer.set_result(option)

    def _refuse_all(self) -> None:
        for question in list(self._questions):
            self._settle(question, "")

    async def _cancel(self) -> None:
        if (turn := self._turn) is None or turn.done() or self._stopping:
            return
        self._stopping = True
        if not self._prompting:
            turn.cancel()
            return
        with suppress(ConnectionError):
            await self._connection.send_notification("session/cancel", {"sessionId": self.session_id})
        self._refuse_all()
        await asyncio.wait([turn], timeout=_STOP_S)
        if not turn.done():
            await self._end_process()

    async def _read_log(self, process: asyncio.subprocess.Process) -> None:
        assert process.stderr
        while chunk := await process.stderr.read(65536):
            self._last_words.extend(filter(str.strip, chunk.decode(errors="replace").splitlines()))

    async def _end_process(self) -> int | None:
        process, self._process = self._process, None
        if process is None:
            return None
        assert process.stdin
        process.stdin.close()
        # Hermes ends at the end of its input, unless it is in the middle of something.
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), _GRACE_S)
        if process.returncode is None:
            _kill_with_children(process.pid)
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), _GRACE_S)
        if self._connection:
            with suppress(ConnectionError):
                await self._connection.close()
        return process.returncode

    def _cause_of_exit(self, status: int | None, sent: bool) -> str:
        if status == _NO_ACP:
            return _INSTALL_ACP
        if sent:
            return "Hermes stopped in the middle of its answer. Your next message starts it again."
        return f"Hermes could not start: {''.join(self._last_words)[:300] or f'exit status {status}'}"


def _kill_with_children(pid: int) -> None:
    import psutil

    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in [parent, *parent.children(recursive=True)]:
            with suppress(psutil.Error):
                process.kill()


def _cause(error: BaseException) -> str:
    if isinstance(error, TimeoutError):
        return f"Hermes did not start within {_START_S} seconds. `clew doctor` says more."
    if isinstance(data := getattr(error, "data", None), dict):
        return f"Hermes says: {data.get('details') or error}"
    return explain(error)
