"""The bridge's process: JSON lines in, JSON lines out."""

import subprocess
import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Literal

import msgspec

from engine.bridge.locate import Runtime, child_environment
from engine.storage.redact import redact

SERVER = Path(__file__).parent.parent / "in_hermes" / "launch.py"
_GRACE_S = 3
BridgeMessage = dict[str, Any]


class Child:
    def __init__(
        self, runtime: Runtime, home: Path, announce: Callable[[Literal["ready", "crashed"], str], None]
    ) -> None:
        self._announce = announce
        self._inboxes: dict[int, SimpleQueue[BridgeMessage]] = {}
        self._outbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._last_words: deque[bytes] = deque(maxlen=5)
        self._lost = ""
        self._closing = self._greeted = False
        self._process = subprocess.Popen(
            # Without -I, a stray utils.py in the working folder shadows Hermes' own.
            [runtime.python, "-I", str(SERVER), *runtime.paths],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=child_environment() | {"HERMES_HOME": str(home)},
            # Ctrl+C at a terminal must reach Clew alone, which then stops its calls in order.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self.pid = self._process.pid
        self._log_reader = threading.Thread(target=self._read_log, name="bridge log", daemon=True)
        self._log_reader.start()
        threading.Thread(target=self._read_replies, name="bridge replies", daemon=True).start()
        # A child that stops reading must not block the callers, so one thread does all writing.
        threading.Thread(target=self._write_requests, name="bridge requests", daemon=True).start()

    @property
    def alive(self) -> bool:
        return not self._lost and self._process.poll() is None

    @contextmanager
    def expecting(self, call_id: int, inbox: SimpleQueue[BridgeMessage]) -> Iterator[None]:
        self._inboxes[call_id] = inbox
        if self._lost:
            inbox.put({"lost": self._lost})
        try:
            yield
        finally:
            del self._inboxes[call_id]

    def send(self, message: BridgeMessage) -> None:
        self._outbox.put(msgspec.json.encode(message) + b"\n")

    def close(self) -> None:
        self._closing = True
        self._outbox.put(None)
        self._reap(_GRACE_S if self._greeted else 0)

    def _reap(self, patience_s: float) -> int:
        with suppress(subprocess.TimeoutExpired):
            return self._process.wait(patience_s)
        self._process.kill()
        return self._process.wait()

    def _write_requests(self) -> None:
        assert self._process.stdin
        with suppress(OSError), self._process.stdin as stream:
            while (line := self._outbox.get()) is not None:
                stream.write(line)
                stream.flush()

    def _read_log(self) -> None:
        assert self._process.stderr
        with self._process.stderr as stream:
            self._last_words.extend(line[:500] for line in stream if line.strip())

    def _read_replies(self) -> None:
        assert self._process.stdout
        with self._process.stdout as stream:
            for line in stream:
                try:
                    message = msgspec.json.decode(line, type=dict)
                except msgspec.DecodeError:
                    continue  # Printed by a site hook before the server took the stream over.
                if "hello" in message:
                    self._greeted = True
                    self._announce("ready", message["hello"])
                elif inbox := self._inboxes.get(message.get("id", 0)):
                    inbox.put(message)
        self._outbox.put(None)
        self._lost = self._cause_of_exit()
        for inbox in list(self._inboxes.values()):
            inbox.put({"lost": self._lost})
        if not self._closing:
            self._announce("crashed", self._lost)

    def _cause_of_exit(self) -> str:
        status = self._reap(_GRACE_S)
        self._log_reader.join(0.2)
        last = redact(self._last_words[-1].decode(errors="replace").strip()) if self._last_words else ""
        if not self._greeted and status > 0:
            return f"Hermes could not start: {last or f'exit status {status}'}. `clew doctor` says more."
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        return f"The bridge to Hermes {how}, so the call's outcome is unknown. The next call restarts it."
