"""The bridge server: reads requests as JSON lines and answers each on a thread of its own."""

import importlib
import json
import os
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, BinaryIO

from .calls import BridgeCall, Refusal, moved
from .needs import explain_failure

# A call that ignores its interrupt keeps its thread, so there must be plenty.
_MAX_THREADS = 512
_WIND_DOWN_S = 2
# A Clew that an agent or a job started inherits these, and each would have Hermes answer approvals by itself.
_OTHER_APPROVAL_CONTEXTS = (
    "HERMES_YOLO_MODE",
    "HERMES_CRON_SESSION",
    "HERMES_INTERACTIVE",
    "HERMES_SINGLE_QUERY_SESSION",
    "HERMES_SESSION_PLATFORM",
)
at_exit: list[Callable[[], object]] = []


def serve() -> None:
    requests, replies = _take_streams()
    server = _Server(replies)
    server.send({"hello": _load_hermes()})
    with suppress(OSError):
        for line in requests:
            server.handle(json.loads(line))
    server.wind_down()


def _take_streams() -> tuple[BinaryIO, BinaryIO]:
    # Plugins print and tools spawn children; neither may touch the protocol.
    streams = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return streams


def _load_hermes() -> str:
    # A newer bootstrap may finish an update and restart the process, which would lose the streams.
    lazy_installs = os.environ.get("HERMES_DISABLE_LAZY_INSTALLS")
    os.environ["HERMES_DISABLE_LAZY_INSTALLS"] = "1"
    with suppress(ModuleNotFoundError):
        importlib.import_module("hermes_bootstrap")
    if lazy_installs is None:
        del os.environ["HERMES_DISABLE_LAZY_INSTALLS"]
    import hermes_cli
    from hermes_cli.env_loader import load_hermes_dotenv

    load_hermes_dotenv(hermes_home=os.environ["HERMES_HOME"])
    # Outside a declared context Hermes approves everything. Only gateway mode also guards execute_code.
    for name in _OTHER_APPROVAL_CONTEXTS:
        os.environ.pop(name, None)
    os.environ["HERMES_GATEWAY_SESSION"] = "1"
    version = str(getattr(hermes_cli, "__version__", "0.0.0"))
    # A source install keeps its version in git, which is slower to ask.
    with suppress(Exception):
        if version == "0.0.0":
            version = moved("get_version_info", "hermes_cli.version_info")().display_version
    return version


class _Server:
    def __init__(self, replies: BinaryIO) -> None:
        self._replies = replies
        self._write_lock = threading.Lock()
        self._calls: dict[int, BridgeCall] = {}
        self._pool = ThreadPoolExecutor(_MAX_THREADS)

    def send(self, message: dict[str, Any]) -> None:
        line = json.dumps(message, ensure_ascii=False, allow_nan=False, default=str).encode(errors="replace")
        with self._write_lock, suppress(OSError):
            self._replies.write(line + b"\n")
            self._replies.flush()

    def handle(self, message: dict[str, Any]) -> None:
        if "method" in message:
            self._calls[message["id"]] = BridgeCall(message["id"], self.send)
            self._pool.submit(self._answer, self._calls[message["id"]], message["method"], message["params"])
        elif call := self._calls.get(message["id"]):
            if message.get("cancel"):
                call.cancel()
            elif "reply" in message:
                call.replies.put(message["reply"])
            else:
                call.on_answer(message.get("approved") is True)

    def wind_down(self) -> None:
        """Clew has gone: leave no command or MCP server running."""
        threading.Timer(_WIND_DOWN_S, os._exit, [0]).start()
        for call in list(self._calls.values()):
            call.cancel()
        deadline = time.monotonic() + _WIND_DOWN_S / 2
        while self._calls and time.monotonic() < deadline:
            time.sleep(0.01)
        for clean_up in at_exit:
            with suppress(Exception):
                clean_up()
        sys.stderr.flush()
        os._exit(0)

    def _answer(self, call: BridgeCall, name: str, params: dict[str, Any]) -> None:
        module, _, attribute = name.partition(".")
        try:
            function = getattr(importlib.import_module(f".{module}", __package__), attribute)
            if not getattr(function, "is_bridge_method", False):
                raise Refusal(f"The bridge has no method {name}.")
            self.send({"id": call.id, "result": function(call, **params)})
        except Refusal as refusal:
            self.send({"id": call.id, "error": explain_failure(module, refusal) or str(refusal), "code": refusal.code})
        except BaseException as error:
            cause = explain_failure(module, error) or f"Hermes failed: {error} ({type(error).__name__})"
            reply = {"id": call.id, "error": cause, "code": "hermes"}
            if isinstance(error, OSError) and error.strerror:
                reply["os_error"] = (error.errno, error.strerror, error.filename)
            self.send(reply)
        finally:
            del self._calls[call.id]
